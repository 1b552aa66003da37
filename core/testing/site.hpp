#pragma once

#include "flow/flow_file.hpp"
#include "plugins/trial.hpp"
#include "testing/flow_test.hpp"

namespace sluice::core {

/// What tests take from a home: its configuration, its active flows and its installed plugins.
class Site {
 public:
  /// The defaults of a new home if `home` is none. Invalid if its configuration cannot be read.
  Site(const std::filesystem::path& home, std::vector<Triable> more_plugins);

  std::filesystem::path flow_folder() const { return home_ / flow_folder_; }
  const std::vector<Triable>& plugins() const { return plugins_; }

  /// Where the files of a scratch home came from, so that a fault is shown where it can be mended.
  struct Origins {
    std::vector<std::pair<std::string, int>> config_lines;
    std::vector<std::pair<std::string, std::string>> tested_flows;

    /// Nothing for a fault in a flow that the test did not ask for.
    std::optional<Fault> trace(Fault fault) const;
  };

  /// Writes etc/ and flows/ of a scratch home, as the first round of a test asks.
  Origins write(const std::filesystem::path& scratch, const FlowTest& test, FaultList& faults) const;

 private:
  void write_config(const std::filesystem::path& scratch, const FlowTest& test, Origins& origins,
                    FaultList& faults) const;
  void write_flows(const std::filesystem::path& scratch, const FlowTest& test, Origins& origins,
                   FaultList& faults) const;

  std::filesystem::path home_;
  Element config_;
  std::filesystem::path flow_folder_;
  std::string flow_extension_;
  std::vector<FlowFile> flows_;
  std::vector<Triable> plugins_;
};

}  // namespace sluice::core
