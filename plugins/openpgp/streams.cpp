#include "streams.hpp"

#include <utility>

namespace openpgp {

Input::Input(sluice::Run& run, const sluice::Body& body) : run_(run), reader_(body) {
  const auto read = [](void* data, void* buffer, std::size_t size, std::size_t* got) {
    auto& self = *static_cast<Input*>(data);
    try {
      if (self.piece_.empty()) {
        self.report_progress();
        self.piece_ = self.reader_.next();
      }
      *got = self.piece_.copy(static_cast<char*>(buffer), size);
      self.piece_.remove_prefix(*got);
      return true;
    } catch (...) {
      self.thrown_ = std::current_exception();
      return false;
    }
  };
  rnp_input_t made = nullptr;
  check(rnp().input_from_callback(&made, read, nullptr, this), "read");
  handle_ = {made, rnp().input_destroy};
}

void Input::rethrow() const {
  if (thrown_) {
    std::rethrow_exception(thrown_);
  }
}

Output::Output(const Input& input, sluice::payload::Sink sink) : input_(input), sink_(std::move(sink)) {
  const auto write = [](void* data, const void* bytes, std::size_t size) {
    auto& self = *static_cast<Output*>(data);
    try {
      self.input_.report_progress();
      self.sink_({static_cast<const char*>(bytes), size});
      return true;
    } catch (...) {
      self.thrown_ = std::current_exception();
      return false;
    }
  };
  rnp_output_t made = nullptr;
  check(rnp().output_to_callback(&made, write, nullptr, this), "write");
  handle_ = {made, rnp().output_destroy};
}

void Output::finish() {
  rnp().output_finish(get());
  input_.rethrow();
  if (thrown_) {
    std::rethrow_exception(thrown_);
  }
}

}  // namespace openpgp
