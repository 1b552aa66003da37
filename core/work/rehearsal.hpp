#pragma once

#include <sluice/extensions/tracing.h>

#include "work/run.hpp"

namespace sluice::core {

/// Keeps the steps of a run that is only traced from acting outside. sluice/extensions/tracing.h has the rules.
class Rehearsal {
 public:
  virtual bool is_held_back() = 0;
  /// The step names an endpoint. This throws if it must be stopped.
  virtual void before_use_of(std::string_view endpoint) = 0;
  /// It is about to write there, which not even a step that is trusted may do. This throws if it must be stopped.
  virtual void before_write_to(std::string_view endpoint) = 0;
  virtual void would(Run& run, std::string_view what, const Body* content) = 0;

 protected:
  ~Rehearsal() = default;
};

extern const sluice_tracing_api tracing_api;

}  // namespace sluice::core
