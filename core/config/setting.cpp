#include "config/setting.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <sluice/error.hpp>
#include <sluice/text.hpp>

#include "base/small_file.hpp"

namespace sluice::core {
namespace {

constexpr std::string_view from_environment = "${env:";
constexpr std::string_view from_file = "${file:";

std::size_t find_reference(std::string_view text) {
  return std::min(text.find(from_environment), text.find(from_file));
}

/// `reference` lacks its closing brace.
std::string resolve(std::string_view reference, const std::filesystem::path& home, Setting& setting) {
  if (reference.starts_with(from_file)) {
    std::string content = read_small_file(setting.files.emplace_back(home / reference.substr(from_file.size())));
    content.erase(content.find_last_not_of("\r\n") + 1);
    return content.starts_with("\xef\xbb\xbf") ? content.substr(3) : content;
  }
  const std::string name(reference.substr(from_environment.size()));
  const char* value = std::getenv(name.c_str());
  if (value == nullptr) {
    throw invalid(fmt::format("the environment variable {} is not set", name));
  }
  return value;
}

}  // namespace

const Setting* find_setting(const Settings& settings, std::string_view name) {
  const auto found = std::ranges::find_if(settings, [&](const Setting& one) { return same_name(one.name, name); });
  return found != settings.end() ? &*found : nullptr;
}

bool sounds_secret(std::string_view name) {
  const std::string lowered = lower(name);
  return std::ranges::any_of(std::initializer_list<std::string_view>{"password", "passphrase", "secret", "token"},
                             [&](std::string_view word) { return lowered.ends_with(word); });
}

Setting read_setting(const Attribute& attribute, const std::filesystem::path& home, FaultList& faults) {
  Setting setting{attribute.name, "", attribute.line, sounds_secret(attribute.name)};
  std::string_view rest = attribute.value;
  try {
    for (auto start = find_reference(rest); start != std::string_view::npos; start = find_reference(rest)) {
      const auto end = rest.find('}', start);
      if (end == std::string_view::npos) {
        throw invalid("${ is never closed by }");
      }
      setting.secret = true;
      setting.has_reference = true;
      setting.value += rest.substr(0, start);
      setting.value += resolve(rest.substr(start, end - start), home, setting);
      rest.remove_prefix(end + 1);
    }
  } catch (const Error& error) {
    faults.add(attribute.line, fmt::format("{}: {}", attribute.name, error.what()));
  }
  setting.value += rest;
  return setting;
}

bool is_reference(std::string_view text) { return find_reference(text) == 0 && text.find('}') == text.size() - 1; }

}  // namespace sluice::core
