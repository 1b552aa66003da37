#pragma once

#include <sluice/csv/columns.hpp>
#include <sluice/csv/settings.hpp>

namespace sluice::csv {

/// The first column of a reject file.
inline constexpr std::string_view reject_column = "_rejected";

/// Looks at the beginning of a text, which is all of it if `whole`. Invalid if it can be read in more than one way.
CsvDialect find_dialect(std::string_view sample, bool whole, const CsvSettings& settings, const Fields& declared);

/// The dialect of a reject file, which no setting changes, or nothing for any other text.
std::optional<CsvDialect> reject_file_dialect(std::string_view sample, const CsvSettings& settings);

}  // namespace sluice::csv
