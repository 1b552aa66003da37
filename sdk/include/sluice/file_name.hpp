// The headers that name the file in the body, for a step that packs, encrypts or opens it.
#pragma once

#include <initializer_list>
#include <sluice/content_type.hpp>
#include <sluice/run.hpp>
#include <string>
#include <string_view>

namespace sluice {

inline constexpr std::string_view source_name_header = "SourceName";
inline constexpr std::string_view destination_name_header = "DestinationName";

/// Empty unless the header DestinationName is a file's name. In a message that carries no file, it names a queue.
inline std::string destination_file_name(const Run& run) {
  const std::string name(run.header(destination_name_header));
  const bool names_a_queue =
      name.empty() || same_name(run.header("TransportType"), "MESSAGE") || run.host().find_queue(name);
  return names_a_queue ? "" : name;
}

/// The name under which the file came, or empty.
inline std::string file_name(const Run& run) {
  const std::string_view name = run.header(source_name_header);
  return name.empty() ? destination_file_name(run) : std::string(name);
}

/// The name without the first of these suffixes that it has, in any letter case. They are given in lower case.
inline std::string without_suffix(const std::string& name, std::initializer_list<std::string_view> suffixes) {
  for (const std::string_view suffix : suffixes) {
    if (name.size() > suffix.size() && lower(name).ends_with(suffix)) {
      return name.substr(0, name.size() - suffix.size());
    }
  }
  return name;
}

/// Replaces each name that the file has by `change(name)`.
template <class Change>
void rename_file(Run& run, Change change) {
  if (const std::string name(run.header(source_name_header)); !name.empty()) {
    run.set_header(source_name_header, change(name));
  }
  if (const std::string name = destination_file_name(run); !name.empty()) {
    run.set_header(destination_name_header, change(name));
  }
}

/// For a step that has packed, encrypted or signed the file: makes the headers describe the result. A DestinationName
/// that has the suffix already is the site's name for that result, and stays.
inline void label_wrapped_file(Run& run, std::string_view suffix, std::string_view media_type) {
  run.set_header(ContentType::header, media_type);
  // With ASCII, whoever writes the file at last would convert its bytes to another character set.
  if (run.find_header("TransferMode")) {
    run.set_header("TransferMode", "BINARY");
  }
  const std::string own = file_name(run);
  rename_file(run, [&](const std::string& name) {
    return name != own && lower(name).ends_with(suffix) ? name : name + std::string(suffix);
  });
}

}  // namespace sluice
