#include <cctype>
#include <sluice/csv/escapes.hpp>
#include <utility>

namespace sluice::csv {
namespace {

/// This byte stands for the first special character, the next for the second, and so on.
constexpr std::size_t first_stand_in = 0xF8;

}  // namespace

std::string_view Escapes::hide(std::string_view piece) {
  hidden_.clear();
  for (const char letter : piece) {
    // One backslash escapes both characters of a CRLF.
    const bool completes_line_end = std::exchange(after_escaped_return_, false) && letter == '\n';
    if (std::exchange(after_backslash_, false) || completes_line_end) {
      after_escaped_return_ = letter == '\r';
      add_escaped(letter);
    } else if (letter == '\\') {
      after_backslash_ = true;
    } else {
      hidden_ += letter;
    }
  }
  return hidden_;
}

void Escapes::add_escaped(char letter) {
  // That is how a database writes NULL.
  if (letter == 'N') {
    return;
  }
  if (const auto control = std::string_view("nrt").find(letter); control != std::string_view::npos) {
    letter = std::string_view("\n\r\t")[control];
  }
  if (const auto place = special_.find(letter); place != std::string::npos) {
    hidden_ += static_cast<char>(first_stand_in + place);
    return;
  }
  // An escape that is not known here, such as \0, stays as it is written.
  if (std::ispunct(static_cast<unsigned char>(letter)) == 0) {
    hidden_ += '\\';
  }
  hidden_ += letter;
}

void Escapes::restore(std::string& cell) const {
  for (char& letter : cell) {
    if (const std::size_t byte = static_cast<unsigned char>(letter); byte >= first_stand_in) {
      letter = special_[byte - first_stand_in];
    }
  }
}

std::string Escapes::written(std::string_view value) {
  std::string text;
  for (const char letter : value) {
    text.append(letter == '"' || letter == '\\' ? 1 : 0, '\\') += letter;
  }
  return text;
}

}  // namespace sluice::csv
