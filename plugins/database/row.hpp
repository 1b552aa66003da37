#pragma once

#include <functional>
#include <span>
#include <string_view>

namespace database {

/// Views of one value. Numbers and times are text, spelt as the database spells them, so that no digit is lost.
struct Column {
  enum class Type { null, text, binary };

  Type type = Type::null;
  std::string_view value{};
  std::string_view name{};

  static Column text(std::string_view value) { return {Type::text, value}; }
};

using Row = std::span<const Column>;

/// The row lasts for the call.
using RowSink = std::function<void(Row)>;

}  // namespace database
