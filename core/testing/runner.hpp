#pragma once

#include "host/command_runner.hpp"
#include "testing/site.hpp"

namespace sluice::core {

struct TestOptions {
  bool crash = false;
  bool keep = false;  ///< The scratch home of a test that fails.
};

struct Verdict {
  Faults problems;
  std::string circumstance;  ///< The crash after which the problems arose, or empty.
  std::string log;           ///< The host's, from the run that failed.
  std::string kept;          ///< The scratch home.
  bool at_least_once = false;
  bool has_stand_ins = false;  ///< One has answered, so what its step really does was not put to the test.
  int crashes = 0;             ///< How many crash points were tried.
};

Verdict run_flow_test(const CommandRunner& commands, const Site& site, const FlowTest& test, TestOptions options);

}  // namespace sluice::core
