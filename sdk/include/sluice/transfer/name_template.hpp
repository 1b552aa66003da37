#pragma once

#include <chrono>
#include <sluice/run.hpp>

namespace sluice::transfer {

/// Builds a file's name from fixed text, headers and the time, as in
/// `sales_<LocationId>_<Till,width=3,pad=0>_<TIMESTAMP,format=%Y%m%d>.csv`.
class NameTemplate {
 public:
  NameTemplate() = default;
  /// Throws `invalid` if the text is malformed.
  explicit NameTemplate(std::string_view text);

  bool empty() const { return fields_.empty(); }

  /// Throws `invalid` if a header is missing. Headers can hold anything, so check the result as any name from outside.
  /// `escape`, if given, is applied to the value of each field.
  std::string expand(const Run& run, std::string (*escape)(const std::string&) = nullptr) const;

 private:
  enum class Align : std::uint8_t { right, left };

  struct Field {
    std::string before{};  ///< Fixed text.
    std::string header{};  ///< Empty after the last fixed text.
    std::string format = "%Y%m%d%H%M%S%L";
    std::size_t width = 0;
    char pad = '_';
    Align align = Align::right;
  };

  static void set_option(Field& field, std::string_view option);
  static std::string value_of(const Field& field, const Run& run, std::chrono::system_clock::time_point now);

  std::vector<Field> fields_;
};

}  // namespace sluice::transfer
