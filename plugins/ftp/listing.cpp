#include "listing.hpp"

#include <Poco/DateTimeParser.h>

#include <sluice/transfer/remote_connection.hpp>

namespace sluice::ftp {

using transfer::Entry;
using transfer::EntryType;

Entry file_entry(std::uint64_t size, std::string_view time) {
  Poco::DateTime parsed;
  int zone = 0;
  const bool valid = Poco::DateTimeParser::tryParse("%Y%m%d%H%M%S", std::string(time.substr(0, 14)), parsed, zone);
  return transfer::remote_entry({}, EntryType::file, size, valid ? parsed.timestamp().epochTime() : 0, time);
}

std::optional<Entry> parse_facts(std::string_view line) {
  const auto blank = line.find("; ");
  Headers facts;
  for (const std::string& fact : split(line.substr(0, blank), ";")) {
    const auto equals = fact.find('=');
    facts.set({fact.substr(0, equals), lower(fact.substr(equals + 1))});
  }
  const auto type = facts.get("type");
  if (blank == std::string_view::npos || type.empty()) {
    return std::nullopt;
  }
  const auto size = to_number<std::uint64_t>(facts.get("size"));
  Entry entry = size && !facts.get("modify").empty() ? file_entry(*size, facts.get("modify")) : Entry();
  entry.type = type == "file" ? EntryType::file : (type == "dir" ? EntryType::folder : EntryType::other);
  entry.name = line.substr(blank + 2);
  return entry;
}

std::optional<Entry> ListParser::parse(const std::string& line) const {
  std::vector<std::string> parts;
  const auto size = [&] { return to_number<std::uint64_t>(parts[2]).value_or(0); };
  if (unix_.split(line, parts) > 0) {
    const auto type = parts[1] == "-" ? EntryType::file : (parts[1] == "d" ? EntryType::folder : EntryType::other);
    return transfer::remote_entry(parts[4], type, size(), 0, parts[3]);
  }
  if (dos_.split(line, parts) > 0) {
    return transfer::remote_entry(parts[3], parts[2].empty() ? EntryType::folder : EntryType::file, size(), 0,
                                  parts[1]);
  }
  return total_.match(line) ? std::optional(Entry{".", EntryType::other}) : std::nullopt;
}

}  // namespace sluice::ftp
