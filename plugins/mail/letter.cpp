#include "letter.hpp"

#include <algorithm>
#include <sluice/base64.hpp>
#include <sluice/bytes.hpp>
#include <sluice/content_type.hpp>
#include <sluice/percent.hpp>
#include <sluice/text.hpp>
#include <sluice/time.hpp>

namespace mail {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_control(char letter) { return static_cast<unsigned char>(letter) < ' ' || letter == '\x7f'; }

/// Whether it can stand in a header as it is. A reader would decode what follows "=?", and a line has 998 bytes at
/// most.
bool is_plain(std::string_view text) {
  return text.size() <= 900 && text.find("=?") == npos &&
         std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

bool is_plain_in_quotes(std::string_view text) { return is_plain(text) && text.find_first_of("\"\\") == npos; }

std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, is_control, ' ');
  return text;
}

/// As RFC 2047 has it: short words, each on a line of its own, that end only between characters.
std::string encoded_words(std::string_view text) {
  constexpr std::size_t most = 39;
  const auto continues_character = [](char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; };
  std::string words;
  while (!text.empty()) {
    std::size_t length = std::min(most, text.size());
    while (length > most - 3 && length < text.size() && continues_character(text[length])) {
      --length;
    }
    words.append(words.empty() ? "" : "\r\n ").append("=?UTF-8?B?" + sluice::to_base64(text.substr(0, length)) + "?=");
    text.remove_prefix(length);
  }
  return words;
}

std::string spelt(const Mailbox& mailbox) {
  if (mailbox.name.empty()) {
    return mailbox.address;
  }
  const std::string name = on_one_line(mailbox.name);
  return (is_plain_in_quotes(name) ? sluice::in_quotes(name) : encoded_words(name)) + " <" + mailbox.address + '>';
}

void add_list(std::vector<std::string>& lines, std::string_view name, const std::vector<Mailbox>& mailboxes) {
  std::string line;
  for (const Mailbox& mailbox : mailboxes) {
    line.append(line.empty() ? std::string(name) + ": " : ",\r\n ").append(spelt(mailbox));
  }
  if (!line.empty()) {
    lines.push_back(std::move(line));
  }
}

bool is_token(std::string_view text) {
  return !text.empty() && text.size() <= 127 &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.+-_") == npos;
}

}  // namespace

void Letter::add_recipients(const std::vector<Mailbox>& mailboxes) {
  for (const Mailbox& mailbox : mailboxes) {
    if (std::ranges::count(recipients, mailbox.address) == 0) {
      recipients.push_back(mailbox.address);
    }
  }
}

Letter new_letter(Mailbox from) {
  Letter letter;
  letter.date = sluice::format_time(sluice::wall_time(), "%a, %d %b %Y %T +0000");
  letter.id = '<' + sluice::random_token() + from.address.substr(from.address.find('@')) + '>';
  letter.from = std::move(from);
  return letter;
}

std::vector<std::string> header_lines(const Letter& letter) {
  std::vector<std::string> lines{"Date: " + letter.date, "Message-ID: " + letter.id, "From: " + spelt(letter.from)};
  add_list(lines, "To", letter.to);
  add_list(lines, "Cc", letter.cc);
  add_list(lines, "Reply-To", letter.reply_to);
  const std::string subject = on_one_line(letter.subject);
  lines.push_back("Subject: " + (is_plain(subject) ? subject : encoded_words(subject)));
  lines.emplace_back("Auto-Submitted: auto-generated");
  return lines;
}

std::string disposition_line(std::string_view file_name) {
  const std::string start = "Content-Disposition: attachment;\r\n ";
  if (is_plain_in_quotes(file_name)) {
    return start + "filename=" + sluice::in_quotes(file_name);
  }
  return start + "filename*=UTF-8''" + sluice::percent_encode(file_name);
}

std::string attachment_type(std::string_view content_type) {
  const auto type = sluice::ContentType::parse(content_type);
  const std::vector<std::string> name = sluice::split(type.media, "/");
  // These two may not be in base64, as an attachment is.
  if (name.size() != 2 || !is_token(name[0]) || !is_token(name[1]) || name[0] == "multipart" || name[0] == "message") {
    return "";
  }
  std::string charset = sluice::lower(type.option("charset"));
  // A reader would take it for ASCII.
  if (charset.empty() && name[0] == "text") {
    charset = "utf-8";
  }
  return name[0] + '/' + name[1] + (is_token(charset) ? "; charset=" + charset : "");
}

}  // namespace mail
