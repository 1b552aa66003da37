#pragma once

#include <string>

namespace sluice::csv {

/// Backslash escapes, as MySQL and PostgreSQL write them. libcsv knows none, so an escaped character that it would act
/// on passes through it as a byte that UTF-8 never has.
class Escapes {
 public:
  explicit Escapes(char delimiter) : special_(std::string("\"\r\n\t ") + delimiter) {}

  /// Takes the next piece of a text. The view lasts until the next call.
  std::string_view hide(std::string_view piece);
  /// Gives a cell its real characters back.
  void restore(std::string& cell) const;
  /// True if the last piece ended in the middle of an escape.
  bool is_open() const { return after_backslash_; }

  /// A value with its quotes and backslashes escaped.
  static std::string written(std::string_view value);

 private:
  void add_escaped(char letter);

  std::string special_;
  std::string hidden_;
  bool after_backslash_ = false;
  bool after_escaped_return_ = false;
};

}  // namespace sluice::csv
