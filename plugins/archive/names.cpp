#include "names.hpp"

#include <fnmatch.h>

#include <array>
#include <sluice/file_name.hpp>
#include <sluice/payload/charset.hpp>
#include <utility>

namespace archives {

using sluice::in_quotes;
using sluice::invalid;

std::string decoded_name(std::string_view stored, const std::string& older_charset) {
  using sluice::payload::Converter;
  using sluice::payload::utf8;
  if (std::ranges::all_of(stored, [](char byte) { return static_cast<unsigned char>(byte) < 0x80; })) {
    return std::string(stored);
  }
  try {
    return Converter(utf8, utf8, "")(stored);
  } catch (const sluice::Error&) {
    return Converter(older_charset, utf8, "")(stored);
  }
}

std::string safe_path(std::string_view name) {
  constexpr std::size_t longest = 1024;
  if (name.size() > longest) {
    throw invalid("a member's name is longer than 1,024 bytes");
  }
  if (std::ranges::any_of(name, [](char byte) { return static_cast<unsigned char>(byte) < ' ' || byte == '\x7f'; })) {
    throw invalid("a member's name holds a control character");
  }
  const auto parts = sluice::split(name, "/\\");
  const bool has_drive = name.size() >= 3 && name[1] == ':' && (name[2] == '/' || name[2] == '\\');
  if (name.starts_with('/') || name.starts_with('\\') || has_drive || std::ranges::count(parts, "..") > 0) {
    throw invalid("the member's name " + in_quotes(name) + " would lead out of a folder");
  }
  std::string path;
  for (const std::string& part : parts) {
    if (part != ".") {
      path.append(path.empty() ? "" : "/").append(part);
    }
  }
  return path;
}

bool is_clutter(std::string_view path) {
  const std::string_view last = path.substr(path.rfind('/') + 1);
  return path.starts_with("__MACOSX/") || last.starts_with("._") || last == ".DS_Store" || last == "Thumbs.db";
}

bool fits(std::string_view patterns, const std::string& path) {
  const std::string last = path.substr(folder_of(path).size());
  return patterns.empty() || std::ranges::any_of(sluice::split(patterns, ";"), [&](const std::string& written) {
           const std::string pattern(sluice::trim(written));
           const std::string& subject = pattern.find('/') != std::string::npos ? path : last;
           return ::fnmatch(pattern.c_str(), subject.c_str(), FNM_CASEFOLD) == 0;
         });
}

std::string uncompressed_name(const std::string& name) {
  return sluice::without_suffix(name, {".gz", ".gzip", ".zst", ".zstd"});
}

bool is_name_of_tar(const std::string& name) {
  const std::string inner = uncompressed_name(name);
  return sluice::without_suffix(inner, {".tar", ".tgz", ".tzst"}) != inner;
}

bool is_name_of_archive(const std::string& name) {
  return uncompressed_name(name) != name || is_name_of_tar(name) || sluice::lower(name).ends_with(".zip");
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

std::string_view media_type_of(const std::string& name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> types{{{".csv", "text/csv"},
                                                                                {".tsv", "text/tab-separated-values"},
                                                                                {".json", "application/json"},
                                                                                {".jsonl", "application/x-ndjson"},
                                                                                {".ndjson", "application/x-ndjson"},
                                                                                {".xml", "application/xml"},
                                                                                {".txt", "text/plain"}}};
  const std::string lowered = sluice::lower(name);
  for (const auto& [suffix, type] : types) {
    if (lowered.ends_with(suffix)) {
      return type;
    }
  }
  return "application/octet-stream";
}

}  // namespace archives
