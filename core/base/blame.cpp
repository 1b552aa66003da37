#include "base/blame.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <climits>
#include <sstream>

#include "base/small_file.hpp"

namespace sluice::core {
namespace {

// A signal handler can be given nothing, so these two are globals.
thread_local const Blame* innermost = nullptr;
char crash_file[PATH_MAX];

}  // namespace

Blame::Blame(std::string_view plugin, std::string_view doing, const Input* input)
    : plugin_(plugin),
      doing_(doing),
      outer_(innermost),
      input_(input == nullptr && outer_ != nullptr ? outer_->input_ : input) {
  innermost = this;
}

Blame::~Blame() { innermost = outer_; }

void Blame::record_crashes(const std::filesystem::path& file) {
  file.native().copy(crash_file, sizeof crash_file - 1);
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP}) {
    sigaction(number, &action, nullptr);
  }
}

void Blame::on_signal(int number, siginfo_t* info, void* /*context*/) {
  const bool from_outside = info->si_code <= 0 && info->si_pid != getpid();
  if (const Blame* blame = innermost; blame != nullptr && !from_outside) {
    const int file = open(crash_file, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    const auto line = [file](std::string_view text) {
      // The escape keeps a zero byte inside the text apart from the two that end it.
      for (const char& letter : text) {
        std::ignore = write(file, letter == '\0' ? "\0\1" : &letter, letter == '\0' ? 2 : 1);
      }
      std::ignore = write(file, "\0\0", 2);
    };
    line(blame->plugin_);
    line(blame->doing_);
    if (const Input* input = blame->input_) {
      line(input->key);
      line(input->version);
      line(input->name);
    }
    fsync(file);
  }
  raise(number);
}

SignalStack::SignalStack() {
  constexpr std::size_t size = std::size_t{64} << 10U;
  memory_ = std::make_unique_for_overwrite<char[]>(size);
  const stack_t stack{memory_.get(), 0, size};
  sigaltstack(&stack, &previous_);
}

SignalStack::~SignalStack() { sigaltstack(&previous_, nullptr); }

std::string Crash::text() const {
  const std::string& shown = input.name.empty() ? input.key : input.name;
  return "plugin " + plugin + " crashed the host in " + doing + (shown.empty() ? "" : ", on the input " + shown);
}

std::optional<Crash> read_crash(const std::filesystem::path& file) {
  if (!std::filesystem::exists(file)) {
    return std::nullopt;
  }
  std::istringstream note(read_small_file(file));
  Crash crash;
  for (std::string* field : {&crash.plugin, &crash.doing, &crash.input.key, &crash.input.version, &crash.input.name}) {
    for (std::string part; std::getline(note, part, '\0');) {
      *field += part;
      if (note.get() != 1) {
        break;
      }
      *field += '\0';
    }
  }
  return crash.plugin.empty() ? std::nullopt : std::optional(crash);
}

}  // namespace sluice::core
