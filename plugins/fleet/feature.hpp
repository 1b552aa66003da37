// A feature on its way to the sites is one body: a manifest, which is a list of Parts, and then each part's bytes.
#pragma once

#include <sluice/command.hpp>
#include <sluice/run.hpp>

#include "protocol.hpp"

namespace sluice::fleet {

struct Part {
  enum class Sort : std::uint8_t { plugin, flow, configuration };

  Sort sort = Sort::flow;
  std::string path{};
  bool replaces = false;
  bool is_isolated = false;
  std::uint64_t size = 0;

  void fields(auto& each) { each.nest(sort, path, replaces, is_isolated, size); }
};

/// Each variable that a feature uses, and whether a site must have it, because there is no default.
using VariableUses = std::map<std::string, bool>;

struct Bundle {
  std::string feature{};
  std::string version{};
  std::uint64_t manifest_size = 0;
  VariableUses uses{};
};

/// Reads the operator's folder, by its site.xml, into `body`. Invalid, with the file and line, if it is no feature.
Bundle read_feature(Call& call, const std::filesystem::path& folder, Run& run, Body& body);

/// The site.xml that `feature install` takes for these plugins and flows.
std::string site_xml(const std::string& feature, const std::string& version, const std::vector<Part>& parts);

/// Replaces each ${site:NAME} and ${site:NAME|default} in a flow or a configuration. A value stays text, whatever it
/// holds. A file without variables is given back as it is.
std::string fill_in(const Host& host, const Part& part, const std::string& bytes, const Variables& variables);

/// Tells a site's values from those that it had before.
std::string digest_of(const Variables& variables);

/// 1 to 100 letters, digits, _ and -, as sites, groups and variables are named.
bool is_name(std::string_view text);

}  // namespace sluice::fleet
