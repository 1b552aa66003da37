#include "process.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <sluice/posix.hpp>

namespace scripts {
namespace {

using Clock = std::chrono::steady_clock;

/// Keeps the start and the end of what is written.
class CappedOutput {
 public:
  explicit CappedOutput(std::size_t limit) : limit_(limit) {}

  /// False unless it got something.
  bool read_from(sluice::Descriptor& pipe) {
    std::array<char, 1 << 14> buffer{};
    const auto got = ::read(pipe.get(), buffer.data(), buffer.size());
    if (got == 0) {
      pipe = {};
    }
    text_.append(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
    if (const auto excess = text_.size() - std::min(text_.size(), limit_); excess > 0) {
      text_.erase(limit_ / 2, excess);
      left_out_ += excess;
    }
    return got > 0;
  }

  std::string text() const {
    return left_out_ == 0
               ? text_
               : std::string(text_).insert(limit_ / 2, "\n[" + std::to_string(left_out_) + " bytes left out]\n");
  }

 private:
  std::size_t limit_;
  std::string text_;
  std::uint64_t left_out_ = 0;
};

std::vector<char*> null_ended(std::vector<std::string>& texts) {
  std::vector<char*> list(texts.size() + 1);
  std::ranges::transform(texts, list.begin(), [](std::string& text) { return text.data(); });
  return list;
}

pid_t start_program(Launch& launch, int output) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addchdir_np(&files, launch.folder.c_str());
  for (const int standard : {STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_adddup2(&files, output, standard);
  }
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
  if (code == ENOEXEC || code == ENOENT) {
    throw sluice::invalid("cannot run " + launch.words.front() +
                          ": its first line must be #! and an installed interpreter, such as #!/bin/sh");
  }
  if (code != 0) {
    // ETXTBSY: a process that another thread is starting still holds a file that has just been written.
    const bool passes = code == ETXTBSY || code == EAGAIN || code == ENOMEM;
    throw sluice::Error(passes ? sluice::ErrorKind::unavailable : sluice::ErrorKind::invalid,
                        sluice::system_error("run", launch.words.front(), code).what());
  }
  return child;
}

/// A child that is killed, with its group, unless it has ended or is released.
class Child {
 public:
  explicit Child(pid_t id) : id_(id), ended_(static_cast<int>(::syscall(SYS_pidfd_open, id, 0))) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    if (id_ != 0) {
      ::kill(-id_, SIGKILL);
      ::waitpid(id_, nullptr, 0);
    }
  }

  int descriptor() const { return ended_.get(); }
  void release() { id_ = 0; }

  /// Invalid if its status cannot be had: it may have failed.
  bool has_ended(int& status) {
    const pid_t ended = ::waitpid(id_, &status, WNOHANG);
    id_ = ended == 0 ? id_ : 0;
    if (ended < 0) {
      throw sluice::invalid(sluice::system_error("learn", "how the script ended").what());
    }
    return id_ == 0;
  }

 private:
  pid_t id_;
  sluice::Descriptor ended_;
};

}  // namespace

Outcome run_program(Launch launch, const std::function<bool()>& stopping) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw sluice::system_error("run", launch.words.front());
  }
  sluice::Descriptor pipe(ends[0]);
  sluice::Descriptor inlet(ends[1]);
  ::fcntl(pipe.get(), F_SETFL, O_NONBLOCK);
  Child child(start_program(launch, launch.outlives_host ? STDERR_FILENO : inlet.get()));
  inlet = {};
  CappedOutput output(launch.max_output);
  const auto deadline = Clock::now() + launch.timeout;
  int status = 0;
  while (!child.has_ended(status)) {
    if (stopping()) {
      if (launch.outlives_host) {
        child.release();
        return {};
      }
      throw sluice::unavailable("the host is stopping");
    }
    if (Clock::now() >= deadline) {
      return {-1, "was killed at its deadline of " + std::to_string(launch.timeout.count()) + " ms", output.text()};
    }
    std::array<pollfd, 2> events{{{pipe.get(), POLLIN, 0}, {child.descriptor(), POLLIN, 0}}};
    ::poll(events.data(), events.size(), 50);
    output.read_from(pipe);
  }
  // Only what the pipe can hold: a process that the script left behind may go on writing.
  for (int pieces = 0; pieces < 64 && output.read_from(pipe); ++pieces) {
  }
  if (WIFSIGNALED(status)) {
    return {-1, "was killed by signal " + std::to_string(WTERMSIG(status)), output.text()};
  }
  return {WEXITSTATUS(status), "", output.text()};
}

}  // namespace scripts
