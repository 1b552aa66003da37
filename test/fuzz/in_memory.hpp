// A body and a run without a host, for parsers that read a body. They have only the calls that those parsers make.
#pragma once

#include <algorithm>
#include <sluice/run.hpp>
#include <string>
#include <string_view>

namespace fuzz {

class BodyInMemory : public sluice_body {
 public:
  explicit BodyInMemory(std::string_view bytes = {}) : sluice_body{&calls}, bytes_(bytes) {}

 private:
  static std::uint64_t length(const sluice_body* body) { return static_cast<const BodyInMemory*>(body)->bytes_.size(); }

  static sluice_status read(const sluice_body* body, std::uint64_t offset, std::uint64_t most, sluice_sink sink,
                            sluice_error* error) {
    const std::string_view bytes = static_cast<const BodyInMemory*>(body)->bytes_;
    const std::string_view part = bytes.substr(std::min<std::uint64_t>(offset, bytes.size()), most);
    return part.empty() ? SLUICE_OK : sink.write(sink.self, sluice::abi::str(part), error);
  }

  static sluice_status append(sluice_body* body, sluice_str bytes, sluice_error* /*error*/) {
    static_cast<BodyInMemory*>(body)->bytes_ += sluice::abi::view(bytes);
    return SLUICE_OK;
  }

  static constexpr sluice_body_api calls{
      .size = sizeof(sluice_body_api), .length = length, .read = read, .append = append};

  std::string bytes_;
};

class RunInMemory : public sluice_run {
 public:
  explicit RunInMemory(std::string_view body) : sluice_run{&calls}, body_(body) {}

 private:
  static sluice_body* body(sluice_run* run) { return &static_cast<RunInMemory*>(run)->body_; }

  static constexpr sluice_run_api calls{
      .size = sizeof(sluice_run_api),
      .body = body,
      .new_body = [](sluice_run*) -> sluice_body* { return new BodyInMemory; },
      .free_body = [](sluice_run*, sluice_body* body) { delete static_cast<BodyInMemory*>(body); },
      .progress = [](sluice_run*, std::uint64_t, std::uint64_t, sluice_error*) -> sluice_status { return SLUICE_OK; }};

  BodyInMemory body_;
};

}  // namespace fuzz
