#include <sys/syscall.h>

#include <sluice/text.hpp>

#include "child/confinement.hpp"

namespace sluice::child {
namespace {

namespace fs = std::filesystem;

// Debian 12's kernel headers know only Landlock's second version, so the kernel's numbers are given here.
namespace kernel {

constexpr std::uint64_t execute = 1 << 0, write_file = 1 << 1, read_file = 1 << 2, read_folder = 1 << 3,
                        remove_folder = 1 << 4, remove_file = 1 << 5, make_folder = 1 << 7, make_file = 1 << 8,
                        all_of_version_1 = (1 << 13) - 1, move_between_folders = 1 << 13, truncate = 1 << 14;
constexpr std::uint64_t bind_port = 1 << 0, connect_port = 1 << 1;
constexpr std::uint64_t scope_abstract_sockets = 1 << 0, scope_signals = 1 << 1;
constexpr int ask_version = 1, rule_for_path = 1, rule_for_port = 2;
constexpr long version_with_moves = 2, version_with_truncate = 3, version_with_ports = 4, version_with_scopes = 6;

struct Handled {
  std::uint64_t files = 0;
  std::uint64_t ports = 0;
  std::uint64_t scopes = 0;
};

struct [[gnu::packed]] PathRule {
  std::uint64_t allowed;
  std::int32_t descriptor;
};

struct PortRule {
  std::uint64_t allowed;
  std::uint64_t port;
};

}  // namespace kernel

constexpr std::uint64_t to_read = kernel::execute | kernel::read_file | kernel::read_folder;
// No symbolic links: the host follows them when it works out the grants of the plugin's next process.
constexpr std::uint64_t to_write = to_read | kernel::write_file | kernel::truncate | kernel::remove_folder |
                                   kernel::remove_file | kernel::make_folder | kernel::make_file |
                                   kernel::move_between_folders;
constexpr std::uint64_t for_a_file = kernel::execute | kernel::read_file | kernel::write_file | kernel::truncate;

/// Below 1 if there is none.
long landlock_version() { return ::syscall(SYS_landlock_create_ruleset, nullptr, 0, kernel::ask_version); }

bool allows_any(const std::vector<std::uint16_t>& ports) {
  return std::ranges::count(ports, wire::Confinement::any_port) > 0;
}

class Ruleset {
 public:
  explicit Ruleset(kernel::Handled handled)
      : handled_(handled),
        rules_(static_cast<int>(::syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0))) {
    if (!rules_) {
      throw system_error("make", "its Landlock rules");
    }
  }

  /// One that cannot be opened, or lies in no real file system, needs no rule.
  void allow(const fs::path& path, std::uint64_t access, int flags = 0) {
    const Descriptor file(::open(path.c_str(), O_PATH | O_CLOEXEC | flags));
    struct stat status {};
    if (!file || ::fstat(file.get(), &status) != 0 || S_ISLNK(status.st_mode)) {
      return;
    }
    const kernel::PathRule rule{access & handled_.files & (S_ISDIR(status.st_mode) ? access : for_a_file), file.get()};
    if (::syscall(SYS_landlock_add_rule, rules_.get(), kernel::rule_for_path, &rule, 0) != 0 && errno != EBADFD) {
      throw system_error("grant", path.native());
    }
  }

  /// Landlock can only allow. So a folder that holds something hidden gets no rule, and each of its other entries does.
  void allow_but(const fs::path& path, std::uint64_t access, const std::vector<std::string>& hidden) {
    const std::string prefix = (path / "").native();
    if (std::ranges::none_of(hidden, [&](const std::string& one) { return one.starts_with(prefix); })) {
      return allow(path, access, O_NOFOLLOW);
    }
    std::error_code unreadable;
    for (fs::directory_iterator entry(path, unreadable), end; entry != end; entry.increment(unreadable)) {
      if (std::ranges::count(hidden, entry->path().native()) == 0) {
        allow_but(entry->path(), access, hidden);
      }
    }
  }

  void allow_ports(const std::vector<std::uint16_t>& ports, std::uint64_t access) {
    for (const std::uint16_t port : (handled_.ports & access) != 0 ? ports : std::vector<std::uint16_t>()) {
      if (const kernel::PortRule rule{access, port};
          ::syscall(SYS_landlock_add_rule, rules_.get(), kernel::rule_for_port, &rule, 0) != 0) {
        throw system_error("grant", "port " + std::to_string(port));
      }
    }
  }

  void enforce() {
    if (::syscall(SYS_landlock_restrict_self, rules_.get(), 0) != 0) {
      throw system_error("enforce", "its Landlock rules");
    }
  }

 private:
  const kernel::Handled handled_;
  const Descriptor rules_;
};

kernel::Handled choose_handled(long version, const wire::Confinement& confinement, Gaps& gaps) {
  kernel::Handled handled{.files = kernel::all_of_version_1};
  if (version >= kernel::version_with_moves) {
    handled.files |= kernel::move_between_folders;
  }
  if (version >= kernel::version_with_truncate) {
    handled.files |= kernel::truncate;
  }
  // With no port at all, seccomp denies the call itself.
  const auto has_list = [](const auto& ports) { return !ports.empty() && !allows_any(ports); };
  const std::uint64_t listed = (has_list(confinement.connects) ? kernel::connect_port : 0) |
                               (has_list(confinement.listens) ? kernel::bind_port : 0);
  if (version >= kernel::version_with_ports) {
    handled.ports = listed;
  } else if (listed != 0) {
    gaps.emplace_back("it can use any port, and not only its own, because that takes Landlock of Linux 6.7");
  }
  if (version >= kernel::version_with_scopes) {
    handled.scopes = kernel::scope_abstract_sockets | kernel::scope_signals;
  } else if (confinement.starts_programs) {
    gaps.emplace_back("it can send signals to the host, because to prevent that takes Landlock of Linux 6.12");
  }
  return handled;
}

}  // namespace

bool landlock_guards_truncation() { return landlock_version() >= kernel::version_with_truncate; }

void apply_landlock(const wire::Confinement& confinement, Gaps& gaps) {
  const long version = landlock_version();
  const kernel::Handled handled = choose_handled(version, confinement, gaps);
  if (version < 1) {
    gaps.insert(gaps.begin(),
                "it can read and change all that the host can, the store and the secrets too, because this kernel has "
                "no Landlock");
    return;
  }
  Ruleset rules(handled);
  for (const wire::Grant& grant : confinement.grants) {
    rules.allow_but(grant.path, grant.is_writable ? to_write : to_read, confinement.hidden);
  }
  // These two are another file for each process.
  rules.allow("/proc/self", to_read);
  rules.allow(wire::plugin_path, to_read);
  rules.allow_ports(confinement.connects, kernel::connect_port);
  rules.allow_ports(confinement.listens, kernel::bind_port);
  rules.enforce();
}

}  // namespace sluice::child
