#include "keeper.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <sluice/text.hpp>
#include <span>

namespace scripts {
namespace {

/// Above the descriptors that a shell's redirections can name.
constexpr int lock_in_script = 10;

int milliseconds_until(Deadline deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Deadline::clock::now()).count();
  return static_cast<int>(std::max<std::int64_t>(left, 0));
}

void close_between(unsigned first, unsigned end) {
  if (first < end && ::close_range(first, end - 1, 0) != 0) {
    // Linux before 5.9.
    rlimit most{};
    ::getrlimit(RLIMIT_NOFILE, &most);
    for (unsigned number = first; number < std::min<rlim_t>(end, most.rlim_cur); ++number) {
      ::close(static_cast<int>(number));
    }
  }
}

/// The child's copies would keep the host's ports and the lock of its home taken.
void close_all_but(std::span<int> kept) {
  std::ranges::sort(kept);
  unsigned next = 0;
  for (const int number : kept) {
    close_between(next, static_cast<unsigned>(number));
    next = static_cast<unsigned>(number) + 1;
  }
  close_between(next, ~0U);
}

/// The child is in a session of its own, with every signal blocked, so none of the host's handlers runs in it.
pid_t fork_apart() {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t child = ::fork();
  if (child == 0) {
    ::setsid();
    ::prctl(PR_SET_NAME, "script-keeper");
  } else {
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }
  return child;
}

void send_report(const Orders& orders, Report::Kind kind, std::int32_t value = 0) {
  const Report report{kind, value};
  ::send(orders.line, &report, sizeof report, MSG_NOSIGNAL);
}

[[noreturn]] void become_script(Orders orders, pid_t keeper) {
  ::setsid();
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Any of them may have the number that another is about to get.
  for (int* number : {&orders.input, &orders.output, &orders.errors, &orders.line, &orders.lock}) {
    const int old = *number;
    ::fcntl(old, F_SETFD, FD_CLOEXEC);
    *number = ::fcntl(old, F_DUPFD_CLOEXEC, lock_in_script + 1);
  }
  const bool ready = ::getppid() == keeper && ::dup2(orders.input, STDIN_FILENO) >= 0 &&
                     ::dup2(orders.output, STDOUT_FILENO) >= 0 && ::dup2(orders.errors, STDERR_FILENO) >= 0 &&
                     ::dup2(orders.lock, lock_in_script) >= 0 && ::chdir(orders.folder) == 0;
  if (ready) {
    for (int number = 1; number < NSIG; ++number) {
      ::signal(number, SIG_DFL);
    }
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    ::execve(orders.words[0], orders.words, orders.environment);
  }
  send_report(orders, Report::Kind::cannot_run, errno);
  ::_exit(127);
}

/// `name` is an entry of /proc.
bool is_own_child(int proc, const char* name) {
  const int folder = ::openat(proc, name, O_RDONLY | O_DIRECTORY);
  const int file = ::openat(folder, "stat", O_RDONLY);
  std::array<char, 256> buffer{};
  const auto got = ::read(file, buffer.data(), buffer.size());
  ::close(file);
  ::close(folder);
  // It reads "12 (any name) S 7 …", where 7 is the parent.
  std::string_view rest(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  const auto name_end = rest.rfind(')');
  if (name_end == std::string_view::npos || name_end + 4 > rest.size()) {
    return false;
  }
  rest.remove_prefix(name_end + 4);
  return sluice::to_number<pid_t>(rest.substr(0, rest.find(' '))) == ::getpid();
}

/// A child keeps its id until it is waited for, so no stranger can be hit.
void kill_own_children() {
  const int proc = ::open("/proc", O_RDONLY | O_DIRECTORY);
  alignas(dirent64) std::array<char, 8192> buffer{};
  for (ssize_t got = 0; (got = ::getdents64(proc, buffer.data(), buffer.size())) > 0;) {
    for (ssize_t at = 0; at < got;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
      at += entry->d_reclen;
      if (const auto id = sluice::to_number<pid_t>(entry->d_name); id && is_own_child(proc, entry->d_name)) {
        ::kill(-*id, SIGKILL);
        ::kill(*id, SIGKILL);
      }
    }
  }
  ::close(proc);
}

class Keeper {
 public:
  Keeper(const Orders& orders, pid_t script) : orders_(orders), script_(script) {}

  /// Returns when all have ended, or when they must.
  void wait(int child_signals) {
    while (reap() && !failed_) {
      if (milliseconds_until(orders_.deadline) == 0) {
        return send_report(orders_, Report::Kind::overdue);
      }
      std::array<pollfd, 2> events{{{orders_.line, POLLIN, 0}, {child_signals, POLLIN, 0}}};
      ::poll(events.data(), events.size(), milliseconds_until(orders_.deadline));
      if (events[0].revents != 0) {
        return;
      }
      signalfd_siginfo heard{};
      while (::read(child_signals, &heard, sizeof heard) > 0) {
      }
    }
  }

  /// The children of those that are killed become the keeper's own, and are found in the next round. One that has
  /// changed its user cannot be killed, and is waited for.
  void end_all() {
    for (int pause = 1; reap(); pause = std::min(2 * pause, 500)) {
      if (script_ != 0) {
        ::kill(-script_, SIGKILL);
      }
      kill_own_children();
      ::poll(nullptr, 0, pause);
    }
  }

 private:
  /// False once no child is left.
  bool reap() {
    int status = 0;
    pid_t ended = 0;
    while ((ended = ::waitpid(-1, &status, WNOHANG)) > 0) {
      if (ended == script_) {
        script_ = 0;
        failed_ = WIFSIGNALED(status) || (orders_.ends_at_failure && WEXITSTATUS(status) != 0);
        send_report(orders_, Report::Kind::ended, status);
      }
    }
    return ended == 0;
  }

  const Orders& orders_;
  pid_t script_;
  bool failed_ = false;
};

[[noreturn]] void keep(const Orders& orders) {
  std::array kept{orders.input, orders.output, orders.errors, orders.line, orders.lock};
  close_all_but(kept);
  ::signal(SIGCHLD, SIG_DFL);
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  const int child_signals = ::signalfd(-1, &children, SFD_NONBLOCK | SFD_CLOEXEC);
  const pid_t self = ::getpid();
  const pid_t script = child_signals >= 0 && ::prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 ? ::fork() : -1;
  if (script == 0) {
    become_script(orders, self);
  }
  if (script < 0) {
    send_report(orders, Report::Kind::cannot_run, errno);
  } else {
    send_report(orders, Report::Kind::started, script);
    Keeper keeper(orders, script);
    keeper.wait(child_signals);
    keeper.end_all();
  }
  send_report(orders, Report::Kind::all_gone);
  ::_exit(0);
}

}  // namespace

pid_t start_keeper(const Orders& orders) {
  const pid_t keeper = fork_apart();
  if (keeper == 0) {
    keep(orders);
  }
  return keeper;
}

pid_t start_timekeeper(pid_t script, int process, Deadline deadline) {
  const pid_t keeper = fork_apart();
  if (keeper != 0) {
    return keeper;
  }
  close_all_but({&process, 1});
  pollfd ended{process, POLLIN, 0};
  while (::poll(&ended, 1, milliseconds_until(deadline)) < 0) {
  }
  if (ended.revents == 0) {
    ::kill(-script, SIGKILL);
  }
  ::_exit(0);
}

}  // namespace scripts
