#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/xml.hpp"

namespace sluice::core {

/// A parameter as the site's own files give it.
struct Setting {
  std::string name;
  std::string value;
  int line = 0;
  bool secret = false;         ///< Judged by its name until SecretNames::mark has asked the declarations.
  bool has_reference = false;  ///< A part of the value came from ${env:NAME} or ${file:PATH}.
  bool is_template = false;    ///< It has {{...}}, so only a run can tell its value.
  std::vector<std::filesystem::path> files{};  ///< Those that ${file:PATH} has read.

  friend bool operator==(const Setting& one, const Setting& other) {
    return one.name == other.name && one.value == other.value && one.secret == other.secret;
  }
};

using Settings = std::vector<Setting>;

/// In any letter case.
const Setting* find_setting(const Settings& settings, std::string_view name);

/// True for a name such as FtpPassword. This is for names that have no declaration to say so, such as those of headers.
bool sounds_secret(std::string_view name);

/// Replaces ${env:NAME} and ${file:PATH}, which make the setting a secret. What they bring is not expanded again.
Setting read_setting(const Attribute& attribute, const std::filesystem::path& home, FaultList& faults);

/// True if the text is just one such reference, and so gives nothing away.
bool is_reference(std::string_view text);

}  // namespace sluice::core
