#include "site/installed.hpp"

#include <sluice/file_digest.hpp>

#include "json.hpp"

namespace sluice::fleet {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_reasons = 10;
constexpr std::size_t longest_reason = 300;

std::vector<std::string> reasons_in(const Json& status) {
  std::vector<std::string> reasons;
  for (const char* list : {"problems", "attention", "warnings"}) {
    for (const Json& reason : status.at(list)) {
      const auto& text = reason.get_ref<const std::string&>();
      reasons.push_back(text.size() > longest_reason ? text.substr(0, longest_reason) + "..." : text);
    }
  }
  if (const std::size_t count = reasons.size(); count > most_reasons) {
    reasons.resize(most_reasons);
    reasons.push_back("and " + std::to_string(count - most_reasons) + " more");
  }
  return reasons;
}

/// The host gives each copy of a library a new name, and never changes it. So each is read only once.
class LibraryDigests {
 public:
  std::string of(const fs::path& library) {
    const std::scoped_lock lock(mutex_);
    const auto known = digests_.find(library);
    return known != digests_.end() ? known->second : digests_.emplace(library, digest_of_file(library)).first->second;
  }

 private:
  std::mutex mutex_;  // Guards digests_.
  std::map<fs::path, std::string> digests_;
};

void add_flows(const fs::path& folder, Code& code) {
  std::vector<fs::path> files;
  std::error_code missing;
  for (const auto& entry : fs::recursive_directory_iterator(folder, missing)) {
    if (entry.is_regular_file() && !entry.path().filename().native().starts_with('.')) {
      files.push_back(entry.path());
    }
  }
  std::ranges::sort(files);
  for (const fs::path& file : files) {
    // Whichever of the site's own flows has its name now was set aside for it.
    code.files.emplace_back(Part{Part::Sort::flow, file.lexically_relative(folder), true}, file);
  }
}

}  // namespace

std::int64_t errors_between(const Host& host, std::int64_t after, std::int64_t last) {
  if (last <= after) {
    return 0;
  }
  const Json entries = result_of(
      host, Invocation("errors list").with("after", std::to_string(after)).with("limit", std::to_string(1000)));
  return std::count_if(entries.begin(), entries.end(), [&](const Json& entry) { return entry.at("id") <= last; });
}

Vitals read_vitals(const Host& host) {
  const Json status = result_of(host, Invocation("status"));
  Vitals vitals{.reasons = reasons_in(status),
                .version = status.at("version"),
                .last_error = status.at("last_error_id"),
                .is_in_maintenance = status.at("maintenance")};
  if (status.at("healthy")) {
    vitals.health =
        status.at("attention").empty() && !vitals.is_in_maintenance ? Health::healthy : Health::needs_attention;
  }
  vitals.set_aside = status.at("parked").get<std::int64_t>() + status.at("dead_letters").get<std::int64_t>();
  for (const Json& source : status.at("sources")) {
    vitals.backlog += source.at("facts").value("backlog", std::int64_t{0});
  }
  return vitals;
}

std::string Code::fingerprint() const {
  if (version.empty()) {
    return "";
  }
  Sha256 digest;
  digest.add(make_record(version, libraries));
  for (const auto& [part, file] : files) {
    if (part.sort == Part::Sort::flow) {
      digest.add(make_record(part.path, digest_of_file(file)));
    }
  }
  return digest.finish();
}

Installed::Installed(Host& host) {
  const Json all = result_of(host, Invocation("plugin list"));
  for (const Json& plugin : all) {
    plugins.push_back({plugin.at("name"), plugin.at("version"), plugin.at("state")});
  }
  for (const Json& feature : result_of(host, Invocation("feature list"))) {
    Code& code = features[feature.at("name")];
    code.version = feature.at("version");
    const auto names = feature.at("plugins").get<std::vector<std::string>>();
    for (const Json& plugin : all) {
      const std::string name = plugin.at("name");
      const fs::path library = plugin.at("library").get<std::string>();
      if (std::ranges::count(names, name) > 0 && !library.empty()) {
        code.files.emplace_back(Part{.sort = Part::Sort::plugin,
                                     .path = "plugins/" + name + library.extension().native(),
                                     .is_isolated = plugin.at("isolated")},
                                host.home() / library);
        code.libraries += host.shared<LibraryDigests>().of(host.home() / library);
      }
    }
    add_flows(host.home() / feature.at("flows").get<std::string>(), code);
  }
}

Code Installed::code_of(const std::string& feature) const {
  const auto found = features.find(feature);
  return found != features.end() ? found->second : Code{};
}

std::vector<std::string> edited_layers(const Host& host) {
  std::vector<std::string> names;
  for (const Json& layer : result_of(host, Invocation("config layers"))) {
    if (!layer.at("intact")) {
      names.push_back(layer.at("name"));
    }
  }
  return names;
}

}  // namespace sluice::fleet
