// The names of archives and of their members.
#pragma once

#include <string>
#include <string_view>

namespace archives {

/// A name as an archive stores it, in UTF-8. Most programs write that, though not all say so. Any other name is in the
/// format's older character set.
std::string decoded_name(std::string_view stored, const std::string& older_charset);

/// A relative path with "/" between its parts, or empty for "./". Invalid if it could lead out of a folder.
std::string safe_path(std::string_view name);

/// What macOS and Windows add to an archive unasked.
bool is_clutter(std::string_view path);

/// Whether the path, or its last part, fits one of the patterns, which have ";" between them. No patterns fit all.
bool fits(std::string_view patterns, const std::string& path);

/// prices.csv for prices.csv.gz.
std::string uncompressed_name(const std::string& name);

bool is_name_of_tar(const std::string& name);

/// Whether its suffix is that of anything that Unpack opens.
bool is_name_of_archive(const std::string& name);

/// All up to the last "/", with that.
std::string folder_of(const std::string& path);

/// The media type that the suffix suggests, or application/octet-stream.
std::string_view media_type_of(const std::string& name);

}  // namespace archives
