// Times and sizes as people write them.
#pragma once

#include <array>
#include <chrono>
#include <sluice/error.hpp>
#include <sluice/text.hpp>
#include <span>

namespace sluice {

struct Unit {
  std::string_view name;
  std::uint64_t factor;
};

/// Reads digits and one of the units. Nothing if that is not the whole text, or comes to more than `most`.
inline std::optional<std::uint64_t> parse_amount(std::string_view text, std::span<const Unit> units,
                                                 std::uint64_t most) {
  const auto digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto count = to_number<std::uint64_t>(text.substr(0, digits));
  for (const Unit& unit : units) {
    if (count && same_name(trim(text.substr(digits)), unit.name) && *count <= most / unit.factor) {
      return *count * unit.factor;
    }
  }
  return std::nullopt;
}

/// A number of milliseconds, or a number with ms, s, min, h or d.
inline std::optional<std::chrono::milliseconds> read_duration(std::string_view text) {
  // Ten years: far from what the clocks' nanoseconds can hold.
  constexpr std::uint64_t longest = std::uint64_t{3660} * 86'400'000;
  constexpr std::array<Unit, 6> units{
      {{"", 1}, {"ms", 1}, {"s", 1000}, {"min", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}}};
  const auto count = parse_amount(text, units, longest);
  return count ? std::optional(std::chrono::milliseconds(*count)) : std::nullopt;
}

/// A number of bytes with an optional unit, such as 500MB or 2 GiB. Invalid, in the name of `parameter`, if it is none.
inline std::uint64_t parse_size(const std::string& parameter, std::string_view text) {
  constexpr std::array<Unit, 8> units{{{"", 1},
                                       {"B", 1},
                                       {"kB", 1000},
                                       {"MB", 1'000'000},
                                       {"GB", 1'000'000'000},
                                       {"KiB", 1U << 10U},
                                       {"MiB", 1U << 20U},
                                       {"GiB", 1U << 30U}}};
  if (const auto size = parse_amount(trim(text), units, UINT64_MAX)) {
    return *size;
  }
  throw invalid(parameter + ": " + in_quotes(trim(text)) + " is not a size such as 5000, 500MB or 2GiB");
}

}  // namespace sluice
