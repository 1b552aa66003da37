#include "base/child_process.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <sluice/posix.hpp>

namespace sluice::core {
namespace {

pid_t spawn(std::vector<std::string>& arguments, std::vector<std::string>& environment, int answer, int output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, answer, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int code = posix_spawn(&child, "/proc/self/exe", &actions, &attributes, pointers_to(arguments).data(),
                               pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) {
    throw system_error("start", "a child process", code);
  }
  return child;
}

bool ends_by(pid_t child, Clock::time_point deadline) {
  const Descriptor process(static_cast<int>(::syscall(SYS_pidfd_open, child, 0)));
  pollfd ended{process.get(), POLLIN, 0};
  while (process && Clock::now() < deadline && ::poll(&ended, 1, 50) <= 0) {
  }
  return ended.revents != 0;
}

Descriptor memory_file() {
  Descriptor file(::memfd_create("output", MFD_CLOEXEC));
  if (!file) {
    throw system_error("start", "a child process");
  }
  return file;
}

/// Standard output goes to `answer`, if that is open.
Exit run_child(std::vector<std::string> arguments, Clock::time_point deadline, std::vector<std::string> environment,
               const Descriptor& answer) {
  arguments.insert(arguments.begin(), "sluice");
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    environment.emplace_back(*inherited);
  }
  const Descriptor output = memory_file();
  const pid_t child = spawn(arguments, environment, answer ? answer.get() : output.get(), output.get());
  Exit exit;
  exit.timed_out = !ends_by(child, deadline);
  if (exit.timed_out) {
    ::kill(child, SIGKILL);
  }
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  exit.status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
  exit.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  constexpr off_t kept = 16 << 10;
  ::lseek(output.get(), std::max<off_t>(::lseek(output.get(), 0, SEEK_END) - kept, 0), SEEK_SET);
  read_all(output.get(), "a child's output", [&](std::string_view piece) { exit.output += piece; });
  return exit;
}

}  // namespace

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) {
    pointers.push_back(word.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

Exit run_self(std::vector<std::string> arguments, Clock::time_point deadline, std::vector<std::string> environment) {
  return run_child(std::move(arguments), deadline, std::move(environment), Descriptor());
}

Exit ask_self(std::vector<std::string> arguments, Clock::time_point deadline) {
  const Descriptor answer = memory_file();
  Exit exit = run_child(std::move(arguments), deadline, {}, answer);
  ::lseek(answer.get(), 0, SEEK_SET);
  read_all(answer.get(), "a child's answer", [&](std::string_view piece) { exit.answer += piece; });
  return exit;
}

}  // namespace sluice::core
