#include "address.hpp"

#include <algorithm>
#include <sluice/error.hpp>
#include <sluice/text.hpp>

namespace mail {
namespace {

constexpr std::size_t longest_address = 254;
constexpr std::size_t longest_name = 200;

bool is_visible_ascii(char letter) { return letter > ' ' && letter <= '~'; }

bool is_address(std::string_view text) {
  const auto at = text.find('@');
  return at != std::string_view::npos && at > 0 && at + 1 < text.size() && at == text.rfind('@') &&
         text.size() <= longest_address && std::ranges::all_of(text, is_visible_ascii) &&
         text.find_first_of("<>,;\"()\\") == std::string_view::npos &&
         text.substr(0, at).find_first_of(":[]") == std::string_view::npos;
}

sluice::Error no_address(std::string_view parameter, std::string_view text) {
  return sluice::invalid(std::string(parameter) + ": " + sluice::in_quotes(text.substr(0, longest_address)) +
                         " is not an address such as name@example.com");
}

/// Cuts at each comma and semicolon outside double quotes.
std::vector<std::string_view> entries_of(std::string_view list) {
  std::vector<std::string_view> entries;
  bool is_quoted = false;
  std::size_t start = 0;
  for (std::size_t place = 0; place < list.size(); ++place) {
    if (list[place] == '"') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && (list[place] == ',' || list[place] == ';')) {
      entries.push_back(sluice::trim(list.substr(start, place - start)));
      start = place + 1;
    }
  }
  entries.push_back(sluice::trim(list.substr(start)));
  return entries;
}

/// `Jane Doe <jane@example.com>`
Mailbox named_mailbox(std::string_view parameter, std::string_view entry) {
  const auto bracket = entry.rfind('<');
  if (bracket == std::string_view::npos) {
    throw no_address(parameter, entry);
  }
  std::string_view name = sluice::trim(entry.substr(0, bracket));
  const std::string_view address = entry.substr(bracket + 1, entry.size() - bracket - 2);
  const bool is_quoted = name.size() >= 2 && name.front() == '"' && name.back() == '"';
  if (is_quoted) {
    name = name.substr(1, name.size() - 2);
  }
  // In `a@example.com B <b@example.com>` a comma is missing, and the first would pass for a part of the name.
  const bool hides_address = !is_quoted && name.find_first_of("@<>") != std::string_view::npos;
  if (!is_address(address) || hides_address || name.size() > longest_name) {
    throw no_address(parameter, entry);
  }
  return {std::string(name), std::string(address)};
}

}  // namespace

std::vector<Mailbox> parse_mailboxes(std::string_view parameter, std::string_view list) {
  std::vector<Mailbox> mailboxes;
  for (const std::string_view entry : entries_of(list)) {
    if (entry.ends_with('>')) {
      mailboxes.push_back(named_mailbox(parameter, entry));
      continue;
    }
    for (std::string& address : sluice::split(entry, " \t\r\n")) {
      if (!is_address(address)) {
        throw no_address(parameter, address);
      }
      mailboxes.push_back({"", std::move(address)});
    }
  }
  return mailboxes;
}

Mailbox parse_mailbox(std::string_view parameter, std::string_view text) {
  const std::vector<Mailbox> all = parse_mailboxes(parameter, text);
  if (all.size() != 1) {
    throw no_address(parameter, text);
  }
  return all.front();
}

AllowedAddresses::AllowedAddresses(std::string_view list) : entries_(sluice::split(list, ",; \t\r\n")) {
  for (const std::string& entry : entries_) {
    const bool is_plain =
        entry.find('*') == std::string_view::npos && is_address(entry.starts_with('@') ? "name" + entry : entry);
    if (entry != "*" && !is_plain) {
      throw sluice::invalid("AllowedTo: " + sluice::in_quotes(entry) +
                            " is not an address, a domain such as @example.com, or * for any address");
    }
  }
}

bool AllowedAddresses::has(std::string_view address) const {
  const auto at = address.find('@');
  // Many servers pass a letter for "name%other.org@example.com" or "other.org!name@example.com" on to other.org.
  const bool is_routed = address.substr(0, at).find_first_of("%!") != std::string_view::npos;
  return std::ranges::any_of(entries_, [&](const std::string& entry) {
    return entry == "*" || sluice::same_name(entry, address) ||
           (!is_routed && sluice::same_name(entry, address.substr(at)));
  });
}

}  // namespace mail
