#include "process.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <optional>
#include <sluice/posix.hpp>
#include <thread>

#include "keeper.hpp"

namespace scripts {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// How long processes that have been killed may take to go.
constexpr auto time_to_die = 5s;

std::vector<char*> null_ended(std::vector<std::string>& texts) {
  std::vector<char*> list(texts.size() + 1);
  std::ranges::transform(texts, list.begin(), [](std::string& text) { return text.data(); });
  return list;
}

sluice::Error cannot_run(const Launch& launch, int code) {
  if (code == ENOEXEC || code == ENOENT) {
    return sluice::invalid("cannot run " + launch.words.front() +
                           ": its first line must be #! and an installed interpreter, such as #!/bin/sh");
  }
  if (code == E2BIG) {
    return sluice::invalid("cannot run " + launch.words.front() +
                           ": its arguments and environment, with the headers, are larger than the system allows");
  }
  // ETXTBSY: a process that another thread is starting still holds a file that has just been written.
  const bool passes = code == ETXTBSY || code == EAGAIN || code == ENOMEM || code == EMFILE || code == ENFILE;
  return {passes ? sluice::ErrorKind::unavailable : sluice::ErrorKind::invalid,
          sluice::system_error("run", launch.words.front(), code).what()};
}

Outcome outcome_of(int status) {
  return WIFSIGNALED(status) ? Outcome{-1, fmt::format("was killed by signal {}", WTERMSIG(status))}
                             : Outcome{WEXITSTATUS(status)};
}

std::string at_deadline(const Launch& launch) {
  return fmt::format("killed at its deadline of {} ms", launch.timeout.count());
}

/// The scripts of a host that was killed take a moment to go, and their repeats must not start beside them. So each
/// script holds a lock on one byte of a file, whose place is its host's process id, and none starts while any other
/// byte is locked.
sluice::Descriptor lock_for_this_host(const std::filesystem::path& home) {
  const auto path = home / "var/scripts.lock";
  sluice::Descriptor file = sluice::open_file(path, O_RDONLY | O_CREAT, 0644);
  const auto is_locked = [&](off_t start, off_t length) {
    struct flock range {
      F_WRLCK, SEEK_SET, start, length, 0
    };
    if (::fcntl(file.get(), F_OFD_GETLK, &range) != 0) {
      throw sluice::system_error("lock", path.native());
    }
    return range.l_type != F_UNLCK;
  };
  const off_t own = ::getpid();
  for (const auto until = Clock::now() + 1s; is_locked(0, own) || is_locked(own + 1, 0);) {
    if (Clock::now() >= until) {
      throw sluice::unavailable("a process of a script that an earlier host started is still running; `fuser " +
                                path.native() + "` names it");
    }
    std::this_thread::sleep_for(10ms);
  }
  struct flock range {
    F_RDLCK, SEEK_SET, own, 1, 0
  };
  if (::fcntl(file.get(), F_OFD_SETLK, &range) != 0) {
    throw sluice::system_error("lock", path.native());
  }
  return file;
}

/// A pipe from the program.
class Stream {
 public:
  explicit Stream(const Launch& launch) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
      throw cannot_run(launch, errno);
    }
    outlet_ = sluice::Descriptor(ends[0]);
    inlet_ = sluice::Descriptor(ends[1]);
    ::fcntl(outlet_.get(), F_SETFL, O_NONBLOCK);
  }

  int inlet() const { return inlet_.get(); }
  int outlet() const { return outlet_.get(); }

  /// False if nothing was waiting.
  bool pass_on(const std::function<void(std::string_view)>& sink) const {
    std::array<char, 1 << 16> buffer;
    const auto got = ::read(outlet_.get(), buffer.data(), buffer.size());
    if (got < 0 && errno != EAGAIN && errno != EINTR) {
      throw sluice::invalid(sluice::system_error("read", "the script's output").what());
    }
    if (got > 0) {
      sink({buffer.data(), static_cast<std::size_t>(got)});
    }
    return got > 0;
  }

 private:
  sluice::Descriptor outlet_;
  sluice::Descriptor inlet_;
};

/// The program's standard input. Writing never blocks, so the program may write before it has read all.
class Feed {
 public:
  Feed(const Launch& launch, std::function<std::string_view()> source) : source_(std::move(source)) {
    if (!source_) {
      outlet_ = sluice::open_file("/dev/null", O_RDONLY);
      return;
    }
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
      throw cannot_run(launch, errno);
    }
    outlet_ = sluice::Descriptor(ends[0]);
    inlet_ = sluice::Descriptor(ends[1]);
    ::fcntl(inlet_.get(), F_SETFL, O_NONBLOCK);
  }

  /// It is -1 once all has been written.
  int inlet() const { return inlet_.get(); }
  int outlet() const { return outlet_.get(); }

  void write_some() {
    if (!inlet_) {
      return;
    }
    if (piece_.empty()) {
      piece_ = source_();
    }
    if (piece_.empty()) {
      inlet_ = sluice::Descriptor();
      return;
    }
    const auto written = ::write(inlet_.get(), piece_.data(), piece_.size());
    if (written < 0 && errno != EAGAIN && errno != EINTR) {
      throw sluice::invalid(sluice::system_error("write", "the script's input").what());
    }
    if (written > 0) {
      piece_.remove_prefix(static_cast<std::size_t>(written));
      written_ += static_cast<std::uint64_t>(written);
    }
  }

  /// The host keeps the program's end open too. So a program that exits early breaks no pipe, and what it has left
  /// there can be counted.
  std::uint64_t taken() const {
    int left = 0;
    if (source_) {
      ::ioctl(outlet_.get(), FIONREAD, &left);
    }
    return written_ - static_cast<std::uint64_t>(left);
  }

 private:
  std::function<std::string_view()> source_;
  sluice::Descriptor outlet_;
  sluice::Descriptor inlet_;
  std::string_view piece_;
  std::uint64_t written_ = 0;
};

/// The host's end of the line to a keeper. When this goes, the program is killed with all that it has started.
class Kept {
 public:
  Kept(Launch& launch, Orders orders) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      throw cannot_run(launch, errno);
    }
    line_ = sluice::Descriptor(ends[0]);
    const sluice::Descriptor far_end(ends[1]);
    const sluice::Descriptor lock = lock_for_this_host(launch.folder);
    const auto words = null_ended(launch.words);
    const auto environment = null_ended(launch.environment);
    orders.words = words.data();
    orders.environment = environment.data();
    orders.folder = launch.folder.c_str();
    orders.line = far_end.get();
    orders.lock = lock.get();
    orders.deadline = deadline = Clock::now() + launch.timeout;
    orders.ends_at_failure = launch.ends_at_failure;
    keeper_ = start_keeper(orders);
    if (keeper_ < 0) {
      throw cannot_run(launch, errno);
    }
  }

  Kept(const Kept&) = delete;
  Kept& operator=(const Kept&) = delete;

  ~Kept() {
    ::shutdown(line_.get(), SHUT_WR);
    pollfd news{line_.get(), POLLIN, 0};
    for (const auto until = Clock::now() + time_to_die; listen() && Clock::now() < until;) {
      ::poll(&news, 1, 50);
    }
    // Somebody has killed the keeper.
    if (closed_ && !all_gone && script_ != 0) {
      ::kill(-script_, SIGKILL);
    }
    ::waitpid(keeper_, nullptr, closed_ ? 0 : WNOHANG);
  }

  int line() const { return line_.get(); }

  /// Takes the reports that have come. False once the keeper has ended.
  bool listen() {
    Report report;
    ssize_t got = 0;
    while ((got = ::recv(line_.get(), &report, sizeof report, MSG_DONTWAIT)) > 0) {
      take(report);
    }
    closed_ = got == 0;
    return !closed_;
  }

  Deadline deadline;
  int start_error = 0;
  std::optional<int> status;  ///< Of the program itself, if it ended in time.
  bool overdue = false;
  bool all_gone = false;

 private:
  void take(const Report& report) {
    switch (report.kind) {
      case Report::Kind::started:
        script_ = report.value;
        break;
      case Report::Kind::cannot_run:
        start_error = report.value;
        break;
      case Report::Kind::ended:
        status = overdue ? std::nullopt : std::optional(report.value);
        break;
      case Report::Kind::overdue:
        overdue = true;
        break;
      case Report::Kind::all_gone:
        all_gone = true;
        break;
    }
  }

  sluice::Descriptor line_;
  pid_t keeper_ = 0;
  pid_t script_ = 0;
  bool closed_ = false;
};

pid_t start_program(Launch& launch) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addchdir_np(&files, launch.folder.c_str());
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  // Some libraries open files that a child would inherit.
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

  // The host blocks some signals and ignores others.
  posix_spawnattr_t settings;
  posix_spawnattr_init(&settings);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&settings, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&settings, &signals);
  posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);

  pid_t child = 0;
  const int code = posix_spawn(&child, launch.words.front().c_str(), &files, &settings, null_ended(launch.words).data(),
                               null_ended(launch.environment).data());
  posix_spawnattr_destroy(&settings);
  posix_spawn_file_actions_destroy(&files);
  if (code != 0) {
    throw cannot_run(launch, code);
  }
  return child;
}

}  // namespace

Outcome run_kept(Launch launch, const Listener& listener) {
  const Stream output(launch);
  const Stream errors(launch);
  Feed input(launch, listener.input);
  Kept kept(
      launch,
      {.input = input.outlet(), .output = output.inlet(), .errors = listener.errors ? errors.inlet() : output.inlet()});
  while (kept.listen()) {
    if (listener.stopping()) {
      throw sluice::unavailable("the host is stopping");
    }
    if (kept.overdue && Clock::now() >= kept.deadline + time_to_die) {
      return {-1, "has passed its deadline, and one of its processes cannot be killed"};
    }
    std::array<pollfd, 4> events{{{input.inlet(), POLLOUT, 0},
                                  {output.outlet(), POLLIN, 0},
                                  {errors.outlet(), POLLIN, 0},
                                  {kept.line(), POLLIN, 0}}};
    ::poll(events.data(), events.size(), 50);
    input.write_some();
    output.pass_on(listener.output);
    errors.pass_on(listener.errors);
  }
  if (kept.start_error != 0) {
    throw cannot_run(launch, kept.start_error);
  }
  if (!kept.all_gone) {
    return {-1, "was killed, because the process that watched over it was"};
  }
  // Nobody is left who could write, so this is the whole rest.
  while (output.pass_on(listener.output) || errors.pass_on(listener.errors)) {
  }
  if (!kept.status) {
    return {-1, "was " + at_deadline(launch)};
  }
  if (kept.overdue) {
    return {-1, "left a process running, which was " + at_deadline(launch)};
  }
  Outcome outcome = outcome_of(*kept.status);
  outcome.input_read = input.taken();
  return outcome;
}

Outcome run_free(Launch launch, const std::function<bool()>& stopping) {
  const auto deadline = Clock::now() + launch.timeout;
  const pid_t child = start_program(launch);
  const sluice::Descriptor process(static_cast<int>(::syscall(SYS_pidfd_open, child, 0)));
  const pid_t timekeeper = process ? start_timekeeper(child, process.get(), deadline) : -1;
  int status = 0;
  pid_t ended = 0;
  while ((ended = ::waitpid(child, &status, WNOHANG)) == 0) {
    if (stopping()) {
      return {};
    }
    if (Clock::now() >= deadline) {
      ::kill(-child, SIGKILL);
    }
    std::this_thread::sleep_for(20ms);
  }
  if (timekeeper > 0) {
    ::waitpid(timekeeper, nullptr, 0);
  }
  if (ended < 0) {
    return {-1, "has ended, and the host cannot tell how"};
  }
  return WIFSIGNALED(status) && Clock::now() >= deadline ? Outcome{-1, "was " + at_deadline(launch)}
                                                         : outcome_of(status);
}

}  // namespace scripts
