// The fields of fixed-length records, in the character set and the byte order of a DataFormat.
#pragma once

#include <sluice/payload/charset.hpp>
#include <sluice/services/binding.hpp>
#include <utility>

namespace sluice::payload {

enum class ByteOrder : std::uint8_t { of_format, big, little };

/// The name for a Converter. Invalid if there is no such CCSID.
std::string charset_of(const DataFormat& format);

/// A number with a fixed number of decimal places, held as digits so that it stays exact.
struct Decimal {
  bool negative = false;
  std::string digits{};  ///< Those before and after the point, together.

  /// Invalid unless the text is such as "-12.50", and needs no more places than `scale`. It gives no leading zeros.
  static Decimal parse(std::string_view text, unsigned scale);
  std::string text(unsigned scale) const;
};

std::string to_hex(std::string_view bytes);
/// Invalid unless it is pairs of hexadecimal digits.
std::string from_hex(std::string_view text);

/// Reads one field after another. Input that ends early or cannot be converted is invalid, with its offset.
class FieldReader {
 public:
  FieldReader(const Bytes& input, const DataFormat& format);

  std::uint64_t offset() const { return offset_; }
  std::uint64_t left() const { return input_.end() - offset_; }

  /// The view lasts until the next call.
  std::string_view bytes(std::size_t length);
  /// The same for up to that many, which are not consumed.
  std::string_view peek(std::size_t length);
  /// As UTF-8, with its padding.
  std::string characters(std::size_t length);
  /// Without the blanks and NULs at its end.
  std::string text(std::size_t length);
  /// Of 1 to 8 bytes.
  std::int64_t integer(std::size_t length = 4, ByteOrder order = ByteOrder::of_format);
  std::uint64_t unsigned_integer(std::size_t length, ByteOrder order = ByteOrder::of_format);

  /// An error about the field that was read last.
  Error fault(const std::string& reason) const;

 private:
  Bytes input_;
  std::int32_t encoding_;
  Converter converter_;
  std::uint64_t offset_;
  std::uint64_t field_offset_;
  std::string window_;
  std::uint64_t window_offset_;
};

/// Collects one field after another. A value that does not fit is invalid, and is never cut or rounded.
class FieldWriter {
 public:
  explicit FieldWriter(const DataFormat& format);

  void bytes(std::string_view bytes) { written_ += bytes; }
  /// Padded with `fill`, on the right unless `align_right`.
  void text(std::string_view text, std::size_t length, std::string_view fill = " ", bool align_right = false);
  void integer(std::int64_t value, std::size_t length = 4, ByteOrder order = ByteOrder::of_format);
  void unsigned_integer(std::uint64_t value, std::size_t length, ByteOrder order = ByteOrder::of_format);

  /// What a text is in this character set.
  std::string encoded(std::string_view text) { return converter_(text); }
  /// All that has been written since the last call.
  std::string take() { return std::exchange(written_, {}); }

 private:
  void low_bytes(std::uint64_t bits, std::size_t length, ByteOrder order);

  std::int32_t encoding_;
  Converter converter_;
  std::string written_;
};

}  // namespace sluice::payload
