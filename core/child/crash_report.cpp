#include "child/crash_report.hpp"

#include <backtrace.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

#include <atomic>
#include <charconv>
#include <span>

#include "wire/setup.hpp"

namespace sluice::child {
namespace {

using wire::Sign;

// A signal handler can be given nothing, so these are globals.
[[gnu::tls_model("initial-exec")]] thread_local std::uint64_t line_of_crash = 0;
backtrace_state* symbols = nullptr;
struct sigaction earlier_actions[NSIG];
std::atomic_flag is_crashing;

/// What libbacktrace has found for one address.
struct Spot {
  const char* function = nullptr;
  const char* file = nullptr;
  int line = 0;
};

void ignore_failure(void* /*spot*/, const char* /*message*/, int /*code*/) {}

void add_number(Sign& sign, std::uintptr_t number, int base) {
  char digits[20];
  sign << std::string_view(digits, std::to_chars(digits, std::end(digits), number, base).ptr);
}

void report_frame(void* frame, bool is_return_address) {
  // An address to return to may belong to the next line, or even to the next function.
  const auto address = reinterpret_cast<std::uintptr_t>(frame) - (is_return_address ? 1 : 0);
  Spot spot;
  const auto take_line = [](void* found, std::uintptr_t, const char* file, int line, const char* function) {
    *static_cast<Spot*>(found) = {function, file, line};
    return 1;
  };
  const auto take_symbol = [](void* found, std::uintptr_t, const char* function, std::uintptr_t, std::uintptr_t) {
    static_cast<Spot*>(found)->function = function;
  };
  backtrace_pcinfo(symbols, address, take_line, ignore_failure, &spot);
  if (spot.function == nullptr) {
    backtrace_syminfo(symbols, address, take_symbol, ignore_failure, &spot);
  }
  Sign sign{.kind = Sign::Kind::frame};
  sign << std::string_view(spot.function != nullptr ? spot.function : "?").substr(0, 600) << std::string_view("\0", 1);
  if (spot.file != nullptr) {
    add_number(sign << spot.file << ":", static_cast<std::uintptr_t>(spot.line), 10);
  } else if (dl_find_object found{}; _dl_find_object(frame, &found) == 0) {
    const std::string_view object = found.dlfo_link_map->l_name;
    sign << (object == wire::plugin_path ? "the plugin" : object.empty() ? "the program" : object) << "+0x";
    add_number(sign, address - found.dlfo_link_map->l_addr, 16);
  }
  sign.send(wire::control_descriptor);
}

void on_crash(int number, siginfo_t* info, void* /*context*/) {
  while (is_crashing.test_and_set()) {
    ::pause();
  }
  const bool is_from_outside = info->si_code <= 0 && info->si_pid != ::getpid();
  Sign{.kind = is_from_outside ? Sign::Kind::killed : Sign::Kind::crash, .signal = number, .line = line_of_crash}.send(
      wire::control_descriptor);
  // To walk a stack that was overwritten can crash again, so the host knows all else before that.
  void* frames[34];
  const int count = is_from_outside ? 0 : ::backtrace(frames, std::size(frames));
  // The first two are this handler, and the kernel's way back from it.
  for (int place = 2; place < count; ++place) {
    report_frame(frames[place], place > 2);
  }
  ::sigaction(number, &earlier_actions[number], nullptr);
  std::raise(number);
}

}  // namespace

void report_crashes() {
  symbols = backtrace_create_state(nullptr, 0, ignore_failure, nullptr);
  // Its first use loads the unwinder, which a signal handler must not.
  void* first = nullptr;
  ::backtrace(&first, 1);
  struct sigaction action {};
  action.sa_sigaction = on_crash;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigemptyset(&action.sa_mask);
  const auto fatal = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};
  // A second fault in the handler then ends the process at once.
  for (const int number : fatal) {
    sigaddset(&action.sa_mask, number);
  }
  for (const int number : fatal) {
    ::sigaction(number, &action, &earlier_actions[number]);
  }
}

CrashesOfLine::CrashesOfLine(std::uint64_t line) {
  // Debugging information is read recursively. Only the pages that are used take memory.
  constexpr std::size_t size = std::size_t{512} << 10U;
  stack_ = std::make_unique_for_overwrite<char[]>(size);
  const stack_t stack{stack_.get(), 0, size};
  ::sigaltstack(&stack, &previous_);
  line_of_crash = line;
}

CrashesOfLine::~CrashesOfLine() { ::sigaltstack(&previous_, nullptr); }

}  // namespace sluice::child
