#include "cron.hpp"

#include <fmt/format.h>

#include <array>
#include <set>
#include <sluice/payload/stream.hpp>
#include <sluice/text.hpp>

namespace timer {
namespace {

using sluice::in_quotes;
using sluice::invalid;

struct Field {
  std::string_view what;
  unsigned first = 0;
  unsigned last = 0;
  std::string_view names{};  ///< Those of the values from `first` on.
};

constexpr Field second{"second", 0, 59};
constexpr Field minute{"minute", 0, 59};
constexpr Field hour{"hour", 0, 23};
constexpr Field day_of_month{"day of the month", 1, 31};
constexpr Field month{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"};
/// Both 0 and 7 are Sunday.
constexpr Field day_of_week{"day of the week", 0, 7, "sun mon tue wed thu fri sat"};

unsigned value_of(std::string_view text, const Field& field) {
  const auto names = sluice::split(field.names, " ");
  if (const auto named = std::ranges::find(names, text); named != names.end()) {
    return field.first + static_cast<unsigned>(named - names.begin());
  }
  const auto number = sluice::to_number<unsigned>(text);
  if (!number || *number < field.first || *number > field.last) {
    throw invalid(
        fmt::format("{} is no {}, which is from {} to {}", in_quotes(text), field.what, field.first, field.last));
  }
  return *number;
}

/// An item is "*", "5" or "5-9", perhaps followed by a step such as "/2".
void add_item(std::string_view item, const Field& field, std::set<unsigned>& values) {
  const auto slash = item.find('/');
  const bool has_step = slash != std::string_view::npos;
  const unsigned step = has_step ? sluice::to_number<unsigned>(item.substr(slash + 1)).value_or(0) : 1;
  if (step == 0 || step > field.last) {
    throw invalid(fmt::format("the step in {} must be from 1 to {}", in_quotes(item), field.last));
  }
  const std::string_view range = item.substr(0, slash);
  unsigned first = field.first;
  unsigned last = field.last;
  if (range != "*") {
    const auto hyphen = range.find('-');
    first = value_of(range.substr(0, hyphen), field);
    if (hyphen != std::string_view::npos) {
      last = value_of(range.substr(hyphen + 1), field);
    } else if (!has_step) {
      last = first;
    }
  }
  // As in FRI-SUN.
  if (&field == &day_of_week && last == 0 && first > 0) {
    last = 7;
  }
  if (last < first) {
    throw invalid(fmt::format("the range {} runs backwards; write it as two, with a comma", in_quotes(range)));
  }
  for (unsigned value = first; value <= last; value += step) {
    values.insert(value);
  }
}

/// In the day of the month, L gives the value 0.
std::set<unsigned> values_of(std::string_view list, const Field& field) {
  if (list.starts_with(',') || list.ends_with(',')) {
    throw invalid(fmt::format("the list {} has a stray comma; there are no blanks within a field", in_quotes(list)));
  }
  std::set<unsigned> values;
  for (const std::string& item : sluice::split(list, ",")) {
    if (&field == &day_of_month && item == "l") {
      values.insert(0);
    } else {
      add_item(item, field, values);
    }
  }
  return values;
}

template <std::size_t Size>
std::bitset<Size> bits_of(std::string_view list, const Field& field) {
  std::bitset<Size> bits;
  for (const unsigned value : values_of(list, field)) {
    bits.set(value % Size);
  }
  return bits;
}

/// Always six.
std::vector<std::string> fields_of(std::string_view expression) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> words{{{"@hourly", "0 * * * *"},
                                                                                {"@daily", "0 0 * * *"},
                                                                                {"@midnight", "0 0 * * *"},
                                                                                {"@weekly", "0 0 * * 0"},
                                                                                {"@monthly", "0 0 1 * *"},
                                                                                {"@yearly", "0 0 1 1 *"},
                                                                                {"@annually", "0 0 1 1 *"}}};
  for (const auto& [word, meaning] : words) {
    if (sluice::same_name(sluice::trim(expression), word)) {
      expression = meaning;
    }
  }
  auto fields = sluice::split(sluice::lower(expression), " \t\r\n");
  if (fields.size() == 5) {
    fields.insert(fields.begin(), "0");
  }
  if (fields.size() != 6) {
    throw invalid("it needs five fields: minute, hour, day of the month, month and day of the week");
  }
  return fields;
}

Days days_of(std::string in_month, const std::string& months, std::string in_week) {
  // Quartz writes "?" for any day, but counts the days of the week from 1 for Sunday. Its 2 is our 1.
  if (in_month == "?" && in_week.find_first_of("0123456789") != std::string::npos) {
    throw invalid("with \"?\", give the day of the week by its name, since schedulers number the days differently");
  }
  for (std::string* list : {&in_month, &in_week}) {
    if (*list == "?") {
      *list = "*";
    }
  }
  return {.of_week = bits_of<7>(in_week, day_of_week),
          .of_month = bits_of<32>(in_month, day_of_month),
          .months = bits_of<13>(months, month),
          .either_will_do = !in_month.starts_with('*') && !in_week.starts_with('*')};
}

}  // namespace

Calendar parse_cron(std::string_view expression) {
  return sluice::payload::concerning("Cron " + in_quotes(expression), [&] {
    const auto fields = fields_of(expression);
    const auto seconds = values_of(fields[0], second);
    const auto minutes = values_of(fields[1], minute);
    std::vector<std::chrono::seconds> times;
    for (const unsigned at_hour : values_of(fields[2], hour)) {
      for (const unsigned at_minute : minutes) {
        for (const unsigned at_second : seconds) {
          times.emplace_back((at_hour * 60 + at_minute) * 60 + at_second);
        }
      }
    }
    return Calendar(std::move(times), days_of(fields[3], fields[4], fields[5]));
  });
}

}  // namespace timer
