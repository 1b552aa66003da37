// Bodies as RNP's inputs and outputs. No exception may pass through RNP, so these keep it until RNP has returned.
#pragma once

#include <exception>
#include <sluice/body_reader.hpp>
#include <sluice/payload/stream.hpp>
#include <sluice/run.hpp>

#include "library.hpp"

namespace openpgp {

class Input {
 public:
  Input(sluice::Run& run, const sluice::Body& body);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;

  rnp_input_t get() const { return handle_.get(); }

  /// Throws if the step should give up.
  void report_progress() const { run_.progress(reader_.offset(), reader_.size()); }

  /// Throws what reading has thrown, if anything.
  void rethrow() const;

 private:
  sluice::Run& run_;
  sluice::BodyReader reader_;
  std::string_view piece_;
  std::exception_ptr thrown_;
  Owned<rnp_input_t> handle_;
};

/// What RNP makes of an Input.
class Output {
 public:
  Output(const Input& input, sluice::payload::Sink sink);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  rnp_output_t get() const { return handle_.get(); }

  /// Passes on what RNP still holds, and throws what reading or writing has thrown, if anything.
  void finish();

 private:
  const Input& input_;
  sluice::payload::Sink sink_;
  std::exception_ptr thrown_;
  Owned<rnp_output_t> handle_;
};

}  // namespace openpgp
