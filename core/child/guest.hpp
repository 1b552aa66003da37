// The one plugin of this process: what it has registered, and the host's calls on it.
#pragma once

#include <deque>
#include <functional>
#include <mutex>

#include "child/child_line.hpp"

namespace sluice::child {

/// What is registered changes only while the plugin declares itself, when no other call is under way.
class Guest {
 public:
  /// Loads the plugin, and gives its entry. It throws why that cannot be done.
  using Loader = std::function<sluice_plugin()>;

  /// Most functions of the ABI have no argument from which it could be found.
  static Guest& the_one();

  void load_with(Loader loader) { loader_ = std::move(loader); }
  sluice_host* host() { return &host_; }
  const void* find_table(std::uint16_t sort, std::uint32_t number) const;
  /// Null unless the plugin provides it itself.
  const void* own_service(std::string_view name) const;
  /// It lasts until its adapter is destroyed. Any thread.
  FarSource& add_source(FarSource source);
  void add_settings(const sluice_declaration* settings);

  /// Passes on something that the plugin declares, unless the host knows it from an earlier process.
  template <auto member, class... Arguments>
  void tell(Arguments... arguments) {
    require_declaring();
    wire::Writer spelled = wire::begin_call<member>(*declaring_, 0);
    spelled(arguments...);
    spelling_ += spelled.bytes;
    if (is_first_) {
      wire::ask<member>(*declaring_, arguments...);
    }
  }

 private:
  /// An activity, an adapter, a command or the settings. The other tables are empty.
  struct Declared {
    sluice_declaration declaration{};
    sluice_activity activity{};
    sluice_adapter adapter{};
    sluice_command command{};
  };

  struct Service {
    std::string name;
    const void* table;
  };

  static const sluice_registrar_api registrar_api;
  static const wire::ChildCalls calls;

  void require_declaring() const;
  Declared& add_declared(const sluice_declaration* declaration);
  void declare(wire::Line& line, bool is_first);
  void destroy_instance(std::uint32_t declaration, void* instance, std::uint64_t source);
  void collect_metrics(sluice_metric_sink sink) const;

  Loader loader_;
  sluice_plugin entry_{};
  void* self_ = nullptr;
  sluice_host host_{&far_host_api};
  wire::Line* declaring_ = nullptr;
  bool is_first_ = false;
  std::string spelling_;
  std::deque<Declared> declared_;
  std::deque<sluice_resource> resources_;
  std::vector<Service> services_;
  std::mutex mutex_;  // Guards sources_.
  std::map<std::uint64_t, FarSource> sources_;
};

}  // namespace sluice::child
