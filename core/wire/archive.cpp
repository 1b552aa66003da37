#include "wire/archive.hpp"

#include "wire/line.hpp"

namespace sluice::wire {

void Writer::put(sluice_str text) {
  if (text.size > Line::largest_message) {
    throw too_large();
  }
  put(static_cast<std::uint32_t>(text.size));
  bytes += abi::view(text);
}

void Writer::put_handle(const sluice_run* run) { line.write_run(*this, *run); }
void Writer::put_handle(const sluice_body* body) { line.write_body(*this, *body, false); }
void Writer::put_handle(sluice_body* body) { line.write_body(*this, *body, true); }
void Writer::put_handle(const sluice_source* source) { line.write_source(*this, *source); }
void Writer::put_handle(const sluice_call* call) { line.write_call(*this, *call); }

void Reader::get(Passed& file) { file.descriptor = make<Descriptor>(line.take_descriptor()).get(); }

void Reader::get_handle(sluice_host*& host) { host = line.host(); }
void Reader::get_handle(sluice_run*& run) { run = &line.read_run(*this); }
void Reader::get_handle(sluice_body*& body) { body = &line.read_body(*this, true); }
void Reader::get_handle(const sluice_body*& body) { body = &line.read_body(*this, false); }
void Reader::get_handle(sluice_source*& source) { source = &line.read_source(*this); }
void Reader::get_handle(sluice_call*& call) { call = &line.read_call(*this); }

std::string_view Reader::next(std::size_t size) {
  if (size > rest_.size()) {
    throw nonsense("a message that is cut short");
  }
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

}  // namespace sluice::wire
