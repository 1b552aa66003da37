// Plain data for intents and state: a sequence of fields, each a base-128 length and that many bytes.
#pragma once

#include <concepts>
#include <sluice/error.hpp>
#include <sluice/text.hpp>

namespace sluice {

inline void append_field(std::string& record, std::string_view field) {
  auto length = field.size();
  for (; length >= 0x80; length >>= 7U) {
    record += static_cast<char>((length & 0x7fU) | 0x80U);
  }
  record += static_cast<char>(length);
  record += field;
}

/// A number is stored as its decimal digits.
template <std::integral Number>
void append_field(std::string& record, Number number) {
  append_field(record, std::to_string(number));
}

template <class... Fields>
std::string make_record(const Fields&... fields) {
  std::string record;
  (append_field(record, fields), ...);
  return record;
}

/// Reads the fields of a record, which must outlive it, in order.
class RecordReader {
 public:
  explicit RecordReader(std::string_view record) : rest_(record) {}

  bool done() const { return rest_.empty(); }

  std::string_view text() {
    std::uint64_t length = 0;
    for (unsigned shift = 0; shift < 63 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      length |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) {
        return take(length);
      }
    }
    throw damaged();
  }

  template <class Number = std::int64_t>
  Number number() {
    const auto number = to_number<Number>(text());
    if (!number) {
      throw damaged();
    }
    return *number;
  }

 private:
  static Error damaged() { return invalid("a record is damaged"); }

  std::string_view take(std::uint64_t length) {
    if (length > rest_.size()) {
      throw damaged();
    }
    const auto field = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return field;
  }

  std::string_view rest_;
};

}  // namespace sluice
