// A body stays in the host. The plugin has its handle, so to pass it on, or a part of it, moves none of its bytes. Only
// those that the plugin reads or writes itself cross the line.
#include "child/child_line.hpp"

namespace sluice::child {
namespace {

using wire::Far;
using wire::HostCalls;

constexpr std::uint64_t piece_size = std::uint64_t{256} << 10U;
constexpr std::size_t most_mirrored = std::size_t{64} << 10U;

/// What it knows is no part of its value, so this may change that in a const one.
FarBody& far(const sluice_body* body) { return *const_cast<FarBody*>(static_cast<const FarBody*>(body)); }

bool is_known(const FarBody& body) { return body.era == body.line.era(); }

FarBody& known(const sluice_body* handle) {
  FarBody& body = far(handle);
  if (!is_known(body) && body.run != nullptr) {
    wire::call<&HostCalls::look_again>(body.line, static_cast<sluice_run*>(body.run));
  } else if (!is_known(body)) {
    body.learn({.size = wire::call<&sluice_body_api::length>(body.line, handle)});
  }
  return body;
}

/// `added` has the new bytes, if they are known.
void note_growth(FarBody& body, std::uint64_t size, std::optional<std::string_view> added) {
  body.size += size;
  if (body.bytes && added && body.size <= most_mirrored) {
    *body.bytes += *added;
  } else {
    body.bytes.reset();
  }
}

std::string slice(const std::string& bytes, std::uint64_t offset, std::uint64_t length) {
  return bytes.substr(std::min<std::uint64_t>(offset, bytes.size()), length);
}

std::uint64_t size_of_slice(const FarBody& body, std::uint64_t offset, std::uint64_t length) {
  return std::min(length, body.size - std::min(offset, body.size));
}

sluice_status read(const sluice_body* handle, std::uint64_t offset, std::uint64_t length, sluice_sink sink,
                   sluice_error* error) {
  return abi::guard(error, [&] {
    FarBody& body = known(handle);
    if (body.bytes) {
      return abi::write(sink, slice(*body.bytes, offset, length));
    }
    // Each piece is a call of its own. So the sink runs while the host does nothing, and is free to use the run.
    for (std::uint64_t left = size_of_slice(body, offset, length); left > 0;) {
      const std::uint64_t piece = std::min(left, piece_size);
      wire::ask<&sluice_body_api::read>(body.line, handle, offset, piece, sink);
      offset += piece;
      left -= piece;
    }
  });
}

bool is_regular_file(int descriptor) {
  struct stat status {};
  if (::fstat(descriptor, &status) != 0) {
    throw system_error("examine", "a file");
  }
  return S_ISREG(status.st_mode);
}

sluice_status copy_to(const sluice_body* handle, int descriptor, sluice_error* error) {
  return abi::guard(error, [&] {
    // A pipe or a socket could keep the host's thread waiting for ever, so the host writes only to files.
    if (FarBody& body = known(handle); !body.bytes && is_regular_file(descriptor)) {
      return wire::ask<&HostCalls::copy_to>(body.line, handle, wire::Passed{descriptor});
    }
    auto write = [&](std::string_view piece) { write_all(descriptor, piece, "a file"); };
    abi::call(read, handle, std::uint64_t{0}, UINT64_MAX, abi::sink(write));
  });
}

void clear(sluice_body* handle) {
  forward<&sluice_body_api::clear, Passage::posted>(handle);
  far(handle).learn({});
}

sluice_status append(sluice_body* handle, sluice_str given, sluice_error* error) {
  return abi::guard(error, [&] {
    const std::string_view bytes = abi::view(given);
    for (std::size_t done = 0; done < bytes.size(); done += piece_size) {
      Far<&sluice_body_api::append>::post(far(handle).line, handle, abi::str(bytes.substr(done, piece_size)), error);
    }
    note_growth(far(handle), bytes.size(), bytes);
  });
}

sluice_status append_body(sluice_body* handle, const sluice_body* from, std::uint64_t offset, std::uint64_t length,
                          sluice_error* error) {
  return abi::guard(error, [&] {
    Far<&sluice_body_api::append_body>::post(far(handle).line, handle, from, offset, length, error);
    if (const FarBody& source = far(from); !is_known(source)) {
      far(handle).era = 0;
    } else if (source.bytes) {
      note_growth(far(handle), size_of_slice(source, offset, length), slice(*source.bytes, offset, length));
    } else {
      note_growth(far(handle), size_of_slice(source, offset, length), std::nullopt);
    }
  });
}

sluice_status append_file(sluice_body* handle, int descriptor, sluice_error* error) {
  return abi::guard(error, [&] {
    if (!is_regular_file(descriptor)) {
      throw invalid("only a regular file can be appended to a body");
    }
    far(handle).era = 0;
    wire::ask<&HostCalls::append_file>(far(handle).line, handle, wire::Passed{descriptor});
  });
}

}  // namespace

FarBody::FarBody(ChildLine& its_line, wire::BodyName its_name, FarRun* its_run)
    : sluice_body{&far_body_api}, line(its_line), name(its_name), run(its_run) {}

void FarBody::learn(const wire::BodyPicture& picture) {
  era = line.era();
  size = picture.size;
  bytes = picture.bytes.size == size ? std::optional(std::string(abi::view(picture.bytes))) : std::nullopt;
}

const sluice_body_api far_body_api{
    .size = sizeof(sluice_body_api),
    .length = [](const sluice_body* body) { return known(body).size; },
    .read = read,
    .copy_to = copy_to,
    .clear = clear,
    .append = append,
    .append_body = append_body,
    .append_file = append_file,
};

}  // namespace sluice::child
