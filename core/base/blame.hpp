// If a plugin crashes the host, the signal handler leaves a note of who was running, for the next start to read.
#pragma once

#include <csignal>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/key.hpp"

namespace sluice::core {

/// How an input is known again, and what it is called.
struct InputLabel {
  Key key{};              ///< What the adapter claimed, or empty.
  std::string version{};  ///< Attempts at another version of the key do not count.
  std::string name{};     ///< What a person calls it.
};

/// While one exists, a crash on its thread is laid to this plugin. The strings must outlive it.
class Blame {
 public:
  /// Without an input, that of the enclosing Blame holds.
  Blame(std::string_view plugin, std::string_view doing, const InputLabel* input = nullptr);
  Blame(const Blame&) = delete;
  Blame& operator=(const Blame&) = delete;
  ~Blame();

  /// The innermost one of this thread, or null.
  static const Blame* current();
  std::string_view doing() const { return doing_; }
  /// May be null.
  const InputLabel* input() const { return input_; }

  /// A call on this thread has crashed or hung the process of an isolated plugin.
  static void note_ended_process();
  /// How often that has happened on this thread.
  static std::uint64_t ended_processes();

  /// From now on, a crash inside a Blame writes `file`. A signal that another process sent does not.
  static void record_crashes(const std::filesystem::path& file);

 private:
  static void on_signal(int number, siginfo_t* info, void* context);

  std::string_view plugin_;
  std::string_view doing_;
  const Blame* outer_;
  const InputLabel* input_;
};

/// Gives a thread a stack for the signal handler, so that a stack overflow is recorded too.
class SignalStack {
 public:
  SignalStack();
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;
  ~SignalStack();

 private:
  std::unique_ptr<char[]> memory_;
  stack_t previous_{};
};

struct Crash {
  std::string plugin;
  std::string doing;
  InputLabel input;
  std::vector<std::string> libraries;  ///< Those on the stack, innermost first.

  /// What the plugin has done, as in "crashed the host in ...".
  std::string deed() const;
  std::string text() const { return "plugin " + plugin + ' ' + deed(); }
};

/// Without the libraries, and not synced: it is for a process that may be killed while the machine goes on.
void write_crash(const std::filesystem::path& file, const Crash& crash);
std::optional<Crash> read_crash(const std::filesystem::path& file);

}  // namespace sluice::core
