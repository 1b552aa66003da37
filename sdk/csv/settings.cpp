#include <sluice/csv/settings.hpp>
#include <sluice/truth.hpp>

namespace sluice::csv {
namespace {

std::uint32_t number_of(const std::string& value, std::uint32_t least, std::uint32_t most) {
  const auto given = to_number<std::uint32_t>(value);
  if (!given || *given < least || *given > most) {
    throw invalid("it must be a number from " + std::to_string(least) + " to " + std::to_string(most));
  }
  return *given;
}

Quoting quoting_named(const std::string& value) {
  if (same_name(value, "BACKSLASH")) {
    return Quoting::backslash;
  }
  if (same_name(value, "NONE")) {
    return Quoting::none;
  }
  return same_name(value, "DOUBLED") ? Quoting::doubled : throw invalid("it must be DOUBLED, BACKSLASH or NONE");
}

}  // namespace

bool truth_of(std::string_view value) {
  const std::optional<bool> truth = to_truth(value);
  return truth ? *truth : throw invalid("it must be TRUE or FALSE");
}

bool CsvSettings::set(std::string_view name, const std::string& value) {
  if (same_name(name, "Delimiter")) {
    delimiter = value;
  } else if (same_name(name, "Quoting")) {
    quoting = quoting_named(value);
  } else if (same_name(name, "Encoding")) {
    encoding = value;
  } else if (same_name(name, "HasHeader")) {
    has_header = truth_of(value);
  } else if (same_name(name, "HeaderLine")) {
    header_line = number_of(value, 1, most_first_lines);
  } else if (same_name(name, "SkipFirstLines")) {
    skip_first_lines = number_of(value, 0, most_first_lines);
  } else if (same_name(name, "SkipAfterHeader")) {
    skip_after_header = number_of(value, 0, most_skipped_rows);
  } else if (same_name(name, "SkipLastRows")) {
    skip_last_rows = number_of(value, 0, most_skipped_rows);
  } else if (same_name(name, "TrimSpaces")) {
    trim_spaces = truth_of(value);
  } else if (same_name(name, "AllowShortRows")) {
    allow_short_rows = truth_of(value);
  } else {
    return false;
  }
  return true;
}

std::optional<char> CsvSettings::given_delimiter() const {
  if (same_name(delimiter, "TAB") || delimiter == "\\t") {
    return '\t';
  }
  if (delimiter.size() > 1 || delimiter.find_first_of("\"\r\n") != std::string::npos) {
    throw invalid("Delimiter " + in_quotes(delimiter) + " must be TAB, or one ASCII character other than a quote");
  }
  return delimiter.empty() ? std::nullopt : std::optional(delimiter.front());
}

void CsvSettings::check_csv() const {
  if (given_delimiter() == '\\' && quoting == Quoting::backslash) {
    throw invalid("a backslash cannot be the Delimiter if Quoting is BACKSLASH");
  }
  if (has_header == false && (header_line || skip_after_header)) {
    throw invalid("HasHeader is FALSE, so give SkipFirstLines in place of HeaderLine or SkipAfterHeader");
  }
  if (header_line && *header_line <= skip_first_lines) {
    throw invalid("HeaderLine is one of the lines that SkipFirstLines skips");
  }
}

}  // namespace sluice::csv
