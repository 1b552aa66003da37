#pragma once

#include <list>

#include "simulation/plugin.hpp"
#include "work/sources.hpp"

namespace sluice::core::simulation {

/// One life of a host, from its start to its stop: the real engine, sources and lanes, with a store in memory.
/// It does for them what core/host does, but has no files.
class Life {
 public:
  Life(const Site& site, Findings& findings);
  /// The life that follows if the power fails now. It has what the store has committed, and what the world has synced.
  explicit Life(Life& crashed);
  Life(const Life&) = delete;
  Life& operator=(const Life&) = delete;
  ~Life();

  /// Opens the engine, which is enough for an operator's commands.
  void open();
  void start();
  /// Ends all threads, and checks that the plugin could be unloaded.
  void stop();

  /// Puts a new version of the plugin in force.
  void update_plugin();
  void stop_plugin();
  void set_paused(const std::set<std::string_view>& topics);
  /// What the host does every few seconds.
  void maintain();

  Engine& engine() { return *engine_; }
  Sources& sources() { return *sources_; }

  World world;

 private:
  void publish();

  const Site& site_;
  Findings& findings_;
  const std::vector<std::shared_ptr<const FlowFile>> flow_files_;
  Log log_;
  Store store_{""};
  bool last_commit_failed_ = false;
  std::list<Version> versions_;
  Pin plugin_;
  std::set<std::string_view> paused_;
  std::optional<Engine> engine_;
  std::optional<Sources> sources_;
};

}  // namespace sluice::core::simulation
