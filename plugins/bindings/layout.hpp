// A file NAME.layout, which declares a fixed-length record.
#pragma once

#include <filesystem>
#include <sluice/payload/fields.hpp>

namespace sluice::bindings {

struct LayoutField {
  enum class Type : std::uint8_t { text, integer, packed, zoned, bytes, padding, group };
  enum class Sign : std::uint8_t { trailing, leading, trailing_separate, leading_separate };
  enum class Overpunch : std::uint8_t { letters, zone };

  Type type = Type::group;
  std::string name{};
  std::size_t count = 1;
  std::size_t length = 0;  ///< The bytes of one.
  unsigned digits = 0;
  unsigned scale = 0;
  bool is_signed = true;
  payload::ByteOrder order = payload::ByteOrder::of_format;
  Sign sign = Sign::trailing;
  Overpunch overpunch = Overpunch::letters;
  bool align_right = false;
  std::string fill{};  ///< A character. Padding with none is NULs.
  std::optional<std::string> exception_unless{};
  std::vector<LayoutField> members{};
};

struct Layout {
  /// Invalid, with the line, if the file has a mistake.
  explicit Layout(const std::filesystem::path& path);

  LayoutField record;
  std::string wrapper;  ///< The element around any number of records, or empty for just one.
  std::string xml_namespace;
  std::string line_end;
  DataFormat format;  ///< Its numbers hold for a message that does not give its own.
};

}  // namespace sluice::bindings
