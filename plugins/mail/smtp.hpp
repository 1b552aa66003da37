#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "account.hpp"
#include "letter.hpp"

namespace mail {

/// Gives `length` bytes of a letter's content, from `offset`.
using Content = std::function<std::string(std::uint64_t offset, std::size_t length)>;

/// A recipient for whom the server has not taken a letter.
struct Refusal {
  std::string address;
  std::string reply;

  bool is_permanent() const { return reply.starts_with('5'); }
};

/// Such as "<a@example.com> (550 No such mailbox); nor to <b@example.com> (452 Full)".
std::string describe_refusals(const std::vector<Refusal>& refusals);

/// Sends letters over one connection, for as long as that lasts. For one thread at a time.
class SmtpClient {
 public:
  SmtpClient(SmtpAccount account, std::function<bool()> give_up);
  SmtpClient(const SmtpClient&) = delete;
  SmtpClient& operator=(const SmtpClient&) = delete;
  ~SmtpClient();

  /// The server has taken the letter for all its recipients but those that this gives.
  ///
  /// Unavailable if the trouble is not with this letter, as when the server is down or refuses the login, and soon
  /// after `give_up` turns true. If the link broke after the last byte, the server may then have taken the letter.
  std::vector<Refusal> send(const Letter& letter, const Content& content);

 private:
  SmtpAccount account_;
  std::function<bool()> give_up_;
  void* curl_;
};

}  // namespace mail
