#include "base/log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "base/clock.hpp"

namespace sluice::core {

std::string printable(std::string_view text) {
  std::string shown;
  for (const char letter : text) {
    if (const auto code = static_cast<unsigned char>(letter); code < 0x20 || code == 0x7f) {
      shown += fmt::format("\\x{:02x}", code);
    } else {
      shown += letter;
    }
  }
  return shown;
}

void Log::write(sluice_log_level level, std::string_view text) const {
  if (level < level_) {
    return;
  }
  constexpr const char* names[] = {"debug", "info", "warning", "error"};
  const std::string line = fmt::format("{} {}: {}\n", format_time(wall_time()), names[std::min(level, 3)],
                                       printable(mask(std::string(text))));
  std::fwrite(line.data(), 1, line.size(), stderr);
}

void Log::add_secret(const std::string& secret) {
  const std::scoped_lock lock(mutex_);
  // Masking a letter or two wherever they occur would hide nothing, and garble everything.
  if (secret.size() > 2 && std::ranges::find(secrets_, secret) == secrets_.end()) {
    secrets_.insert(std::ranges::find_if(secrets_, [&](const auto& other) { return other.size() < secret.size(); }),
                    secret);
  }
}

std::string Log::mask(std::string text) const {
  const std::scoped_lock lock(mutex_);
  for (const std::string& secret : secrets_) {
    for (auto at = text.find(secret); at != std::string::npos; at = text.find(secret, at + masked.size())) {
      text.replace(at, secret.size(), masked);
    }
  }
  return text;
}

}  // namespace sluice::core
