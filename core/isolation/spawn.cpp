#include "isolation/spawn.hpp"

#include <spawn.h>
#include <sys/mman.h>

#include <csignal>
#include <sluice/record_codec.hpp>

#include "base/child_process.hpp"
#include "loader/library.hpp"

namespace sluice::core {
namespace {

/// The host's own variables hold the secrets that its configuration names as ${env:NAME}.
std::vector<std::string> environment_for(const Launch& launch) {
  std::vector<std::string> variables{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + launch.temporary.native(),
                                     "TMPDIR=" + launch.temporary.native()};
  const auto passed_on = {
      "LANG=",           "LC_", "TZ=", "LD_LIBRARY_PATH=", "ASAN_OPTIONS=", "TSAN_OPTIONS=", "UBSAN_OPTIONS=",
      "SLUICE_CRASH_AT="};
  for (char** own = environ; *own != nullptr; ++own) {
    if (std::ranges::any_of(passed_on, [&](const char* start) { return std::string_view(*own).starts_with(start); })) {
      variables.emplace_back(*own);
    }
  }
  return variables;
}

Descriptor setup_file(const wire::Setup& setup) {
  Descriptor file(::memfd_create("setup", MFD_CLOEXEC));
  if (!file) {
    throw system_error("write", "the setup of a plugin's process");
  }
  write_all(file.get(), encode_record(setup), "the setup of a plugin's process");
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

}  // namespace

pid_t spawn_child(const Launch& launch, ChildEnds ends) {
  const Descriptor setup = setup_file(launch.setup);
  const std::pair<int, int> moves[] = {{ends.output, STDOUT_FILENO},
                                       {ends.errors, STDERR_FILENO},
                                       {ends.control, wire::control_descriptor},
                                       {setup.get(), wire::setup_descriptor},
                                       {launch.plugin_file, wire::plugin_descriptor}};
  // One of the host's may have a number that another is to get, so all are copied to higher ones first.
  std::vector<Descriptor> copies;
  for (const auto& [from, to] : moves) {
    if (!copies.emplace_back(::fcntl(from, F_DUPFD_CLOEXEC, wire::plugin_descriptor + 1))) {
      throw system_error("start", "a plugin's process");
    }
  }
  const std::string program = shipped_plugins_folder().parent_path() / "sluice-child";
  std::vector<std::string> arguments{"sluice-child", wire::protocol_name(), launch.plugin};
  std::vector<std::string> environment = environment_for(launch);
  const auto argument_pointers = pointers_to(arguments);
  const auto variable_pointers = pointers_to(environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int code = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (std::size_t place = 0; place < copies.size(); ++place) {
    code |= posix_spawn_file_actions_adddup2(&actions, copies[place].get(), moves[place].second);
  }
  code |= posix_spawn_file_actions_addclosefrom_np(&actions, wire::plugin_descriptor + 1);
  code |= posix_spawn_file_actions_addchdir_np(&actions, launch.folder.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  // Ctrl-C at the host's terminal then reaches only the host, which needs its plugins in order to stop.
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
  pid_t child = 0;
  code = code != 0 ? ENOMEM
                   : posix_spawn(&child, program.c_str(), &actions, &attributes, argument_pointers.data(),
                                 variable_pointers.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) {
    throw system_error("start", program, code);
  }
  return child;
}

}  // namespace sluice::core
