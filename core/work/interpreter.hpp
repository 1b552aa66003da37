// Runs flows. interpreter.cpp has the steps in their order, Choice and Call; try_step.cpp has Try; and held_steps.cpp
// lets a plugin's step run those that it holds.
#pragma once

#include <span>

#include "work/run.hpp"

namespace sluice::core {

/// Runs each flow of the route whose condition holds, step by step. After a failure, `run` says where it was.
void interpret(const Route& route, Run& run);

/// Runs them on the run's frame, until one finishes it. `fault` says why the frame's item cannot be read, if it cannot:
/// the first step that is no Try or Call then fails with that, without being run.
void run_steps(std::span<const Step> steps, Run& run, std::string_view fault = {});

void run_try(const Step& step, Run& run, std::string_view fault);

/// The error's text, behind the file, the line and the item at which the run stands.
std::string with_position(const Run& run, const Error& error);

/// While it lives, the steps that run are held to this step's Timeout, if it has one.
class Limiting {
 public:
  Limiting(Run& run, const Step& step) : run_(run), outer_(run.limit) {
    if (step.timeout && Clock::now() + *step.timeout < outer_.at) {
      run.limit = {Clock::now() + *step.timeout, &step};
    }
  }
  Limiting(const Limiting&) = delete;
  Limiting& operator=(const Limiting&) = delete;
  ~Limiting() { run_.limit = outer_; }

 private:
  Run& run_;
  const Run::Limit outer_;
};

}  // namespace sluice::core
