#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace database {

/// Views of one value. Numbers and times are text, spelt as the database spells them, so that no digit is lost.
struct Column {
  enum class Type { null, text, binary };

  /// What a value of the type `text` stands for.
  enum class Form {
    unknown,  ///< It has come from XML, which does not tell.
    text,
    number,
    boolean,
    real,  ///< A number that SQLite is to take as floating-point, and not as its digits.
  };

  Type type = Type::null;
  std::string_view value{};
  std::string_view name{};
  Form form = Form::unknown;

  static Column text(std::string_view value) { return {Type::text, value}; }
};

/// The same, but it owns its bytes.
struct Value {
  Column::Type type = Column::Type::null;
  std::string text{};
  Column::Form form = Column::Form::unknown;

  Column view(std::string_view name = {}) const { return {type, text, name, form}; }
};

/// Those of a result, which are known even if it has no row.
using ColumnNames = std::vector<std::string>;

using Row = std::span<const Column>;

/// The row lasts for the call.
using RowSink = std::function<void(Row)>;

}  // namespace database
