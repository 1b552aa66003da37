#include "signature.hpp"

#include <fmt/format.h>

#include <sluice/limits.hpp>
#include <sluice/posix.hpp>
#include <sluice/record.hpp>

namespace sluice::bundles {

namespace fs = std::filesystem;

std::string plugin_statement(std::string_view digest) { return make_record("sluice plugin", digest); }

std::string feature_statement(const std::string& folder_name, const std::map<std::string, std::string>& digests) {
  std::string statement = make_record("sluice feature", folder_name);
  for (const auto& [name, digest] : digests) {
    statement += make_record(name, digest);
  }
  return statement;
}

std::vector<std::string> feature_files(const fs::path& folder) {
  if (!fs::is_regular_file(folder / "site.xml")) {
    throw invalid(folder.native() + " is no feature: it has no site.xml");
  }
  std::vector<std::string> names;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    std::string name = entry->path().lexically_relative(folder);
    if (entry->path().filename().native().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file() && name != feature_seal_file) {
      names.push_back(std::move(name));
    }
    if (names.size() > limits::feature_files) {
      throw invalid(fmt::format("{} has more than the limit of {} files", folder.native(), limits::feature_files));
    }
  }
  return names;
}

std::string feature_statement(const fs::path& folder) {
  std::map<std::string, std::string> digests;
  for (const std::string& name : feature_files(folder)) {
    digests[name] = digest_of_file(folder / name);
  }
  return feature_statement(folder.filename(), digests);
}

void check_seal(std::string_view text, std::string_view statement, const std::vector<std::string>& trusted) {
  const auto seal = signing::Seal::parse(text);
  if (!seal) {
    throw invalid("it is not signed, or is cut short; see `sluice plugin sign`");
  }
  if (!seal->is_by_one_of(trusted)) {
    throw invalid("its key " + seal->key + " is no TrustedKey of the component bundle-control");
  }
  if (!seal->fits(statement)) {
    throw invalid("it has changed since it was signed");
  }
}

}  // namespace sluice::bundles
