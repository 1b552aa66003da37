// The host's end of a line. The plugin names the host's objects by numbers, and each is checked here: it can use only
// what it has been handed for a call that is still under way.
#pragma once

#include "base/clock.hpp"
#include "wire/calls.hpp"

namespace sluice::core {

class Body;
class Life;
class Run;

/// How long the host waits for a call, before it takes the process for hung and ends it.
enum class Patience : std::uint8_t {
  brief,        ///< For loading, starting, and making an instance.
  while_heard,  ///< Until it has been silent for StepTimeout. A step has the limits that it has in the host.
  endless,      ///< For a task or a command, which may take as long as it likes.
};

class HostLine final : public wire::Line {
 public:
  /// What is known of the innermost call that the host has under way.
  struct Wait {
    Patience patience = Patience::endless;
    Clock::time_point began{};
    Clock::time_point heard{};
    std::optional<Clock::time_point> overdue_since{};
  };

  HostLine(Life& its_life, Descriptor socket);

  std::uint64_t number() const { return number_; }
  void add_body(Run& run, std::uint64_t number);
  void remove_body(Run& run, std::uint64_t number);

  sluice_host* host() override;
  void write_run(wire::Writer& out, const sluice_run& run) override;
  sluice_run& read_run(wire::Reader& in) override;
  void write_body(wire::Writer& out, const sluice_body& body, bool writable) override;
  sluice_body& read_body(wire::Reader& in, bool writable) override;
  void write_source(wire::Writer& out, const sluice_source& source) override;
  sluice_source& read_source(wire::Reader& in) override;
  void write_call(wire::Writer& out, const sluice_call& call) override;
  sluice_call& read_call(wire::Reader& in) override;
  const void* find_table(wire::Reader& in, std::uint16_t sort, std::uint32_t number) override;

  Life& life;
  Wait wait;
  sluice_registrar* registrar = nullptr;  ///< Only while the plugin declares itself for the first time.

 private:
  struct LentRun;

  LentRun& record_of(Run& run) const;
  Run& lent_run(std::uint64_t id) const;
  Body& named_body(wire::Reader& in, bool writable);
  std::optional<std::string> why_overdue(Clock::time_point now) const;
  void on_wait(bool has_heard) override;
  Error on_break(const Error* cause) override;

  const std::uint64_t number_;
  mutable std::uint64_t last_run_id_ = 0;
  Clock::time_point next_check_;
};

/// The tables that the host has for a plugin's process alone.
extern const wire::HostCalls host_calls;
extern const wire::Registration registration;

}  // namespace sluice::core
