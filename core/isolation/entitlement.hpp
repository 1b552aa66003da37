// Works out what the kernel is to let an isolated plugin do, from what the plugin declares and what the site gives it.
// Whatever either says, the store, the configuration, the flows and the files of secrets stay out of reach.
#pragma once

#include "flow/plan.hpp"
#include "wire/setup.hpp"

namespace sluice::core {

/// A file or folder that is the value of one of the plugin's parameters.
struct NamedPath {
  std::filesystem::path path;
  bool is_writable = false;
  bool is_the_sites = true;  ///< Otherwise it is the parameter's default, and so the plugin's own choice.

  friend auto operator<=>(const NamedPath&, const NamedPath&) = default;
};

/// The paths among a declaration's values, but for those that came with the input.
std::vector<NamedPath> paths_among(const Values& values, const Declaration& declaration, const Config& config);

/// True if input can choose a path for it, which may then lie anywhere in the roots.
bool takes_paths_from_input(const Declaration& activity);

/// What counts of the site. It pins no plugin, as a Plan would.
struct SiteFacts {
  /// `offer` is null until the plugin has declared itself.
  SiteFacts(const Plan& plan, const Offer* offer);

  std::shared_ptr<const Config> config;
  std::vector<std::filesystem::path> secret_files;
  /// Those that must be granted before any instance is made with them. The plugin may read its settings as it starts,
  /// and an intent from before a restart may need a folder that only a mapping or an adapter's extra parameter names.
  std::vector<NamedPath> early_paths;
};

/// What counts of the plugin.
struct Claims {
  std::string plugin{};
  std::vector<Right> declared{};
  /// It has had all of the host's rights until now, and has never said which it needs. To take them away would break a
  /// site that worked, so it keeps them.
  bool keeps_all_rights = false;
  bool uses_roots = false;
  bool is_python = false;
  std::filesystem::path scratch{};
  /// Each with the folder that was granted for it. That stays, so that a path which comes into being changes nothing.
  std::map<NamedPath, std::filesystem::path> named{};
};

struct Entitlement {
  wire::Confinement confinement;
  std::vector<std::string> rights;    ///< In words, for operators.
  std::vector<std::string> withheld;  ///< What was asked for or named, and why it is not granted.
};

/// With `may_create`, it creates the missing folders that the plugin is to write to in the home.
Entitlement entitle(Claims& claims, const SiteFacts& site, bool may_create);

/// Whether the kernel would let a process with this confinement write the file.
bool may_write(const wire::Confinement& confinement, const std::filesystem::path& file);

/// In words, one for each but SLUICE_RIGHT_NONE and SLUICE_RIGHT_HOST_PROCESS.
std::vector<std::string> describe_rights(const std::vector<Right>& rights);

}  // namespace sluice::core
