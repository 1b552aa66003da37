// An e-mail, and its headers. Any text can stand in a name or a subject: it is encoded, and cannot end its header.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "address.hpp"

namespace mail {

/// The text of a letter, or one attachment.
struct Part {
  std::string file_name{};  ///< Empty for the text, which is UTF-8 with CRLF.
  std::string type{};       ///< Empty if it is not known.
  std::uint64_t size = 0;

  void fields(auto& each) { each(file_name, type, size); }
};

/// All but its content, which is the bytes of one part after the other. Its texts are UTF-8.
struct Letter {
  Mailbox from{};
  std::vector<Mailbox> to{};
  std::vector<Mailbox> cc{};
  std::vector<Mailbox> reply_to{};
  std::string subject{};
  std::string date{};
  std::string id{};
  std::vector<Part> parts{};
  std::vector<std::string> recipients{};  ///< The addresses that it has yet to be sent to, also those of Bcc.

  void add_recipients(const std::vector<Mailbox>& mailboxes);

  void fields(auto& each) { each(from, to, cc, reply_to, subject, date, id, parts, recipients); }
};

/// An empty letter, with the present date and a Message-ID of its own.
Letter new_letter(Mailbox from);

std::vector<std::string> header_lines(const Letter& letter);

/// The header that makes a part an attachment of this name.
std::string disposition_line(std::string_view file_name);

/// What an attachment is declared as, given the header ContentType. Empty if that does not name a fitting type.
std::string attachment_type(std::string_view content_type);

}  // namespace mail
