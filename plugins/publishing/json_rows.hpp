#pragma once

#include <sluice/services/polled_call.hpp>

namespace publishing {

/// Shows `results` the outputs and rows of a JSON text, and gives it back without the rows that are not published.
///
/// Rows are the elements of the array whose dotted path is `table`. With none named, or if the whole text is an array,
/// they are those of each outermost array. Numbers keep their digits.
std::string filter_json_rows(std::string text, const std::string& table, sluice::PolledResults& results);

/// An object of strings.
std::string to_json_object(const sluice::Headers& values);

}  // namespace publishing
