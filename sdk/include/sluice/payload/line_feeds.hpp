#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace sluice::payload {

/// XML reads CR LF and CR as LF, which libxml2's push parser leaves undone in CDATA. This does it to pieces of UTF-8.
class LineFeeds {
 public:
  /// The result lasts as long as `piece`, or until the next call.
  std::string_view operator()(std::string_view piece) {
    if (!after_return_ && piece.find('\r') == std::string_view::npos) {
      return piece;
    }
    text_.clear();
    for (const char byte : piece) {
      if (!std::exchange(after_return_, byte == '\r') || byte != '\n') {
        text_ += byte == '\r' ? '\n' : byte;
      }
    }
    return text_;
  }

 private:
  std::string text_;
  bool after_return_ = false;
};

}  // namespace sluice::payload
