// Addresses as people write them. None that passes can end an SMTP command or a header.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mail {

struct Mailbox {
  std::string name{};  ///< May be empty.
  std::string address{};

  void fields(auto& each) { each(name, address); }
};

/// Reads `a@example.com, "Doe, Jane" <b@example.com>`. `parameter` is for the message of an error.
std::vector<Mailbox> parse_mailboxes(std::string_view parameter, std::string_view list);

/// Invalid unless there is just one.
Mailbox parse_mailbox(std::string_view parameter, std::string_view text);

/// The addresses to which a step may send what an expression has chosen.
class AllowedAddresses {
 public:
  AllowedAddresses() = default;
  /// Reads `buyer@example.com, @example.org`, or `*` for any.
  explicit AllowedAddresses(std::string_view list);

  bool empty() const { return entries_.empty(); }
  bool has(std::string_view address) const;

 private:
  std::vector<std::string> entries_;
};

}  // namespace mail
