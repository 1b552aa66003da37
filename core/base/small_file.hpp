// Flows and configuration: files that are read and written whole.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace sluice::core {

constexpr std::size_t small_file_limit = std::size_t{8} << 20U;

/// Appends a piece of the file `name`, which is invalid once it passes the limit.
void append_small(std::string& whole, std::string_view piece, std::string_view name);

std::string read_small_file(const std::filesystem::path& path);

/// Durably, and whole or not at all. An existing file's permissions stay, and a link to it stays a link.
void replace_small_file(const std::filesystem::path& path, std::string_view content);

}  // namespace sluice::core
