#include "isolation/entitlement.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <set>

#include "base/paths.hpp"
#include "base/shortage.hpp"
#include "isolation/python_project.hpp"
#include "loader/library.hpp"
#include "registry/settings.hpp"

namespace sluice::core {
namespace {

namespace fs = std::filesystem;

constexpr sluice_meaning read_only_meanings = SLUICE_MEANS_CERTIFICATES | SLUICE_MEANS_PRIVATE_KEY;
constexpr sluice_meaning path_meanings = SLUICE_MEANS_FOLDER | SLUICE_MEANS_FILE | read_only_meanings;

/// What libraries need in order to load, to tell the time, to look up names and to check certificates. The rest of
/// /etc is left out, since services keep their passwords there.
constexpr const char* system_paths[] = {"/usr",
                                        "/lib",
                                        "/lib64",
                                        "/bin",
                                        "/opt",
                                        "/dev/urandom",
                                        "/dev/random",
                                        "/dev/zero",
                                        "/proc/cpuinfo",
                                        "/sys/devices/system/cpu",
                                        "/etc/hosts",
                                        "/etc/host.conf",
                                        "/etc/gai.conf",
                                        "/etc/services",
                                        "/etc/protocols",
                                        "/etc/passwd",
                                        "/etc/group",
                                        "/etc/localtime",
                                        "/etc/timezone",
                                        "/etc/mime.types",
                                        "/etc/gnutls",
                                        "/etc/ssl/certs",
                                        "/etc/os-release",
                                        "/etc/resolv.conf",
                                        "/etc/nsswitch.conf",
                                        "/etc/python3",
                                        "/etc/ld.so.cache",
                                        "/etc/ssl/openssl.cnf"};

/// The folders in var that are the host's own. A plugin can ask for any other.
constexpr std::string_view folders_of_host[] = {"bodies", "isolated", "log", "plugins", "snapshot", "staged-at-backup"};

fs::path real_path(const fs::path& path) {
  std::error_code unknown;
  const fs::path real = fs::weakly_canonical(path, unknown);
  return real.has_filename() || !real.has_relative_path() ? real : real.parent_path();
}

bool is_there(const fs::path& path) { return ::access(path.c_str(), F_OK) == 0; }

bool is_folder(const fs::path& path) {
  std::error_code unknown;
  return fs::is_directory(path, unknown);
}

std::optional<NamedPath> path_in(const Parameter& param, std::string_view text, const Config& config) {
  if ((param.meanings & path_meanings) == 0 || trim(text).empty()) {
    return std::nullopt;
  }
  const fs::path path = (config.home / trim(text)).lexically_normal();
  return NamedPath{path, (param.meanings & read_only_meanings) == 0,
                   param.fallback.empty() || path != (config.home / trim(param.fallback)).lexically_normal()};
}

class Drafter {
 public:
  Drafter(const SiteFacts& site, bool may_create)
      : config_(*site.config),
        may_create_(may_create),
        home_(real_path(config_.home)),
        var_(real_path(home_ / "var")),
        etc_(real_path(home_ / "etc")),
        flows_(real_path(home_ / config_.host.flow_folder)),
        secrets_{real_path(home_ / config_file), "/etc/default/sluice", "/etc/shadow", "/etc/ssl/private"} {
    std::ranges::transform(site.secret_files, std::back_inserter(secrets_), real_path);
  }

  /// Operators are not told of these.
  void add_quietly(const fs::path& path, bool is_writable) { grant(real_path(path), is_writable); }

  void add(const Right& right, bool is_the_sites) {
    const auto port = to_number<std::uint16_t>(right.what).value_or(wire::Confinement::any_port);
    if (right.kind == SLUICE_RIGHT_READ || right.kind == SLUICE_RIGHT_WRITE) {
      const NamedPath wanted{real_path(home_ / right.what), right.kind == SLUICE_RIGHT_WRITE, is_the_sites};
      if (wanted.is_writable && may_create_ && is_in_home(wanted.path) && !is_there(wanted.path) &&
          objection_to(wanted).empty()) {
        if_possible([&] { create_folder(wanted.path, lies_in(wanted.path, var_) ? 0700 : 0777); });
      }
      return add_path(wanted);
    }
    if (right.kind == SLUICE_RIGHT_CONNECT) {
      draft_.connects.push_back(port);
    } else if (right.kind == SLUICE_RIGHT_LISTEN) {
      draft_.listens.push_back(port);
    }
    draft_.starts_programs |= right.kind == SLUICE_RIGHT_PROGRAMS;
    std::ranges::copy(describe_rights({right}), std::inserter(rights_, rights_.end()));
  }

  /// `granted` is what this gave the last time.
  void add_named(NamedPath named, fs::path& granted) {
    named.path = real_path(named.path);
    // A plugin creates a folder that is missing, and replaces a file by renaming another. Inside a root it may do both.
    if (const auto root = root_of(named.path); root && named.is_writable) {
      if (!is_folder(granted) || !lies_in(named.path, granted) || !lies_in(granted, *root)) {
        add_root(*root, false);
        for (granted = named.path; granted != *root && !is_folder(granted);) {
          granted = granted.parent_path();
        }
      }
      named.path = granted;
    }
    // The site's own files are only ever read.
    named.is_writable = named.is_writable && !lies_in(named.path, etc_) && !lies_in(named.path, flows_);
    add_path(named);
  }

  void add_root(const fs::path& root, bool is_granted) {
    if (may_create_ && is_in_home(root) && !is_there(root)) {
      if_possible([&] { create_folder(root); });
    }
    if (is_granted) {
      add_path({root, true});
    }
  }

  void add_everything() {
    std::error_code unreadable;
    for (fs::directory_iterator entry("/", unreadable), end; entry != end; entry.increment(unreadable)) {
      // Through these, root could read the disk itself.
      if (const fs::path& top = entry->path(); top != "/dev" && top != "/proc" && top != "/sys") {
        add_quietly(top, true);
      }
    }
    rights_.insert("change any file but the home's var, etc and flows");
    for (const sluice_right kind : {SLUICE_RIGHT_CONNECT, SLUICE_RIGHT_LISTEN, SLUICE_RIGHT_PROGRAMS}) {
      add({kind}, false);
    }
  }

  Entitlement finish() {
    // One that lies in a wider one is left out, so that to name another folder there needs no new process.
    for (const wire::Grant& one : grants_) {
      if (!is_covered(one)) {
        draft_.grants.push_back(one);
      }
    }
    for (const fs::path& path : hidden()) {
      if (std::ranges::any_of(draft_.grants, [&](const wire::Grant& one) { return lies_in(path, one.path); })) {
        draft_.hidden.push_back(path);
      }
    }
    for (const wire::Grant& one : shown_) {
      if (!is_covered(one)) {
        const fs::path path = is_in_home(one.path) ? fs::path(one.path).lexically_relative(home_) : fs::path(one.path);
        rights_.insert(describe_rights({{one.is_writable ? SLUICE_RIGHT_WRITE : SLUICE_RIGHT_READ, path}}).front());
      }
    }
    return {std::move(draft_), {rights_.begin(), rights_.end()}, {withheld_.begin(), withheld_.end()}};
  }

 private:
  bool is_in_home(const fs::path& path) const { return lies_in(path, home_) || lies_in(path, var_); }

  std::set<fs::path> hidden() const {
    std::set<fs::path> all{var_, etc_, flows_};
    all.insert(secrets_.begin(), secrets_.end());
    return all;
  }

  bool is_covered(const wire::Grant& one) const {
    const auto hides = hidden();
    return std::ranges::any_of(grants_, [&](const wire::Grant& wider) {
      // A folder that holds something hidden is granted entry by entry, so it does not cover what comes later.
      return wider != one && wider.is_writable >= one.is_writable && lies_in(one.path, wider.path) &&
             (wider.path == one.path ||
              std::ranges::none_of(hides, [&](const fs::path& path) { return lies_in(path, wider.path); }));
    });
  }

  std::optional<fs::path> root_of(const fs::path& path) const {
    for (const fs::path& root : config_.host.roots) {
      if (const fs::path real = real_path(home_ / root); lies_in(path, real) && !lies_in(etc_, real)) {
        return real;
      }
    }
    return std::nullopt;
  }

  /// Empty if there is none.
  std::string_view objection_to(const NamedPath& wanted) const {
    const fs::path& path = wanted.path;
    if (std::ranges::any_of(secrets_, [&](const fs::path& secret) { return lies_in(path, secret); })) {
      return "it holds secrets of the site";
    }
    if (lies_in(path, var_)) {
      const std::string name = *path.lexically_relative(var_).begin();
      const bool is_free = path != var_ && std::ranges::count(folders_of_host, name) == 0 &&
                           name.find('.') == std::string::npos && !name.starts_with("damaged-") &&
                           !name.starts_with("lost") && name != "lock" && name != "crash" && name != "reserve" &&
                           (is_folder(var_ / name) || !is_there(var_ / name));
      return is_free ? "" : "it belongs to the store";
    }
    if (!lies_in(path, etc_) && !lies_in(path, flows_)) {
      return "";
    }
    std::error_code unknown;
    const fs::file_status status = fs::status(path, unknown);
    const bool is_public = lies_in(path, etc_) && !fs::is_directory(status) &&
                           (status.permissions() & fs::perms::others_read) != fs::perms::none;
    const bool is_free = path != etc_ && path != flows_ && !wanted.is_writable && (wanted.is_the_sites || is_public);
    return is_free ? "" : "it belongs to the site's configuration";
  }

  void add_path(const NamedPath& wanted) {
    if (const std::string_view objection = objection_to(wanted); !objection.empty()) {
      withheld_.insert(fmt::format("{} is not granted, because {}", wanted.path.native(), objection));
    } else if (const wire::Grant* granted = grant(wanted.path, wanted.is_writable)) {
      shown_.insert(*granted);
    } else if (wanted.is_writable && (may_create_ || !is_in_home(wanted.path))) {
      withheld_.insert(fmt::format("{} is not granted until it exists", wanted.path.native()));
    }
  }

  const wire::Grant* grant(const fs::path& path, bool is_writable) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) {
      return nullptr;
    }
    // The kernel numbers the files in /proc anew when they have not been used for a while.
    const std::string identity = lies_in(path, "/proc") ? "" : fmt::format("{}:{}", status.st_dev, status.st_ino);
    return &*grants_.insert({path, is_writable, identity}).first;
  }

  const Config& config_;
  const bool may_create_;
  const fs::path home_;
  const fs::path var_;
  const fs::path etc_;
  const fs::path flows_;
  std::vector<fs::path> secrets_;
  wire::Confinement draft_;
  std::set<wire::Grant> grants_;
  std::set<wire::Grant> shown_;
  std::set<std::string> rights_;
  std::set<std::string> withheld_;
};

void add_what_runs_it(const Claims& claims, const Config& config, Drafter& drafter) {
  for (const char* path : system_paths) {
    drafter.add_quietly(path, false);
  }
  const char* const libraries = std::getenv("LD_LIBRARY_PATH");
  for (const std::string& folder : split(libraries != nullptr ? libraries : "", ":")) {
    drafter.add_quietly(folder, false);
  }
  drafter.add_quietly(shipped_plugins_folder().parent_path(), false);
  drafter.add_quietly("/dev/null", true);
  drafter.add_quietly(claims.scratch, true);
  if (claims.is_python) {
    // An interpreter lies in PREFIX/bin. That of a virtual environment is a link to another.
    for (const fs::path& program : {config.host.python, real_path(config.host.python)}) {
      const fs::path prefix = program.parent_path().parent_path();
      drafter.add_quietly(prefix.has_relative_path() ? prefix : program, false);
    }
    drafter.add_quietly(python_module_folder(), false);
  }
}

}  // namespace

std::vector<NamedPath> paths_among(const Values& values, const Declaration& declaration, const Config& config) {
  std::vector<NamedPath> paths;
  for (const Value& value : values) {
    if (!value.from_header && !value.is_computed) {
      if (auto path = path_in(declaration.params.at(value.param), value.text, config)) {
        paths.push_back(std::move(*path));
      }
    }
  }
  return paths;
}

bool takes_paths_from_input(const Declaration& activity) {
  return std::ranges::any_of(activity.params, [](const Parameter& param) {
    return (param.meanings & (SLUICE_MEANS_FOLDER | SLUICE_MEANS_FILE)) != 0 && (!param.locked() || param.inserts());
  });
}

SiteFacts::SiteFacts(const Plan& plan, const Offer* offer) : config(plan.config) {
  const auto note_secrets = [&](const Settings& settings) {
    for (const Setting& setting : settings) {
      secret_files.insert(secret_files.end(), setting.files.begin(), setting.files.end());
    }
  };
  const auto note_paths = [&](const Setting& setting) {
    for (const Activity& activity : offer != nullptr ? std::span(offer->activities) : std::span<const Activity>()) {
      const auto match = match_parameter(activity.declaration, setting.name);
      if (auto path =
              match ? path_in(activity.declaration.params[match->param], setting.value, *config) : std::nullopt) {
        early_paths.push_back(std::move(*path));
      }
    }
  };
  if (offer != nullptr && offer->settings) {
    Faults told_by_the_check;
    FaultList faults(std::string(config_file), told_by_the_check);
    early_paths = paths_among(bind_settings(*offer, *config, faults), *offer->settings, *config);
  }
  for (const AdapterConfig& adapter : config->adapters) {
    note_secrets(adapter.params);
    const auto type = plan.catalog.adapters.find(adapter.type);
    for (const Setting& setting : adapter.params) {
      if (type && !match_parameter(type->declaration, setting.name)) {
        note_paths(setting);
      }
    }
  }
  for (const Section& mapping : config->mappings) {
    note_secrets(mapping.params);
    std::ranges::for_each(mapping.params, note_paths);
  }
  for (const Section& component : config->components) {
    note_secrets(component.params);
  }
  for (const FlowEntry& entry : plan.flows) {
    each_step(entry.flow->file->steps, [&](const StepText& step) { note_secrets(step.params); });
  }
}

Entitlement entitle(Claims& claims, const SiteFacts& site, bool may_create) {
  const Config& config = *site.config;
  Drafter drafter(site, may_create);
  add_what_runs_it(claims, config, drafter);
  if (claims.keeps_all_rights) {
    drafter.add_everything();
  }
  for (const Right& right : claims.declared) {
    drafter.add(right, false);
  }
  if (const auto allowance = config.host.allowances.find(claims.plugin); allowance != config.host.allowances.end()) {
    for (const Right& right : allowance->second.rights) {
      drafter.add(right, true);
    }
  }
  for (const fs::path& root : claims.uses_roots ? config.host.roots : std::vector<fs::path>()) {
    drafter.add_root(real_path(config.home / root), true);
  }
  for (const NamedPath& path : site.early_paths) {
    claims.named.try_emplace(path);
  }
  for (auto& [path, granted] : claims.named) {
    drafter.add_named(path, granted);
  }
  return drafter.finish();
}

bool may_write(const wire::Confinement& confinement, const fs::path& file) {
  const auto real = landing_place(file);
  return real && std::ranges::any_of(confinement.grants, [&](const wire::Grant& grant) {
           const auto leaves_it_out = [&](const fs::path& hidden) {
             return lies_in(hidden, grant.path) && lies_in(*real, hidden);
           };
           return grant.is_writable && lies_in(*real, grant.path) &&
                  std::ranges::none_of(confinement.hidden, leaves_it_out);
         });
}

std::vector<std::string> describe_rights(const std::vector<Right>& rights) {
  std::vector<std::string> words;
  for (const Right& right : rights) {
    const std::string port = right.what.empty() ? "any port" : "port " + right.what;
    if (right.kind == SLUICE_RIGHT_READ) {
      words.push_back("read " + right.what);
    } else if (right.kind == SLUICE_RIGHT_WRITE) {
      words.push_back("change " + right.what);
    } else if (right.kind == SLUICE_RIGHT_CONNECT) {
      words.push_back("connect to " + port);
    } else if (right.kind == SLUICE_RIGHT_LISTEN) {
      words.push_back("listen on " + port);
    } else if (right.kind == SLUICE_RIGHT_PROGRAMS) {
      words.emplace_back("start programs");
    }
  }
  return words;
}

}  // namespace sluice::core
