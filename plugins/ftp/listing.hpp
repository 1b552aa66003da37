// The forms in which FTP servers describe files.
#pragma once

#include <Poco/RegularExpression.h>

#include <sluice/transfer/connection.hpp>

namespace sluice::ftp {

/// From a size and a time in the form YYYYMMDDHHMMSS, as SIZE and MDTM or their facts give them.
transfer::Entry file_entry(std::uint64_t size, std::string_view time);

/// A line of MLSD or MLST (RFC 3659), or nothing if it is not one.
std::optional<transfer::Entry> parse_facts(std::string_view line);

/// Reads the lines of LIST, in the forms of Unix and of DOS. Their times have no zone and often no year, so they are
/// never taken for times: they are only part of a version.
class ListParser {
 public:
  /// Nothing if the line is in neither form.
  std::optional<transfer::Entry> parse(const std::string& line) const;

 private:
  Poco::RegularExpression unix_{
      R"(^([-dlbcps])[-rwxsStTlL]{9}.*? (\d+) +((?:\S+ +\d\d?|\d\d? +\S+) +(?:\d\d?:\d\d|\d{4})|\d{4}-\d\d-\d\d \d\d:\d\d) (.+)$)"};
  Poco::RegularExpression dos_{R"(^(\d\d-\d\d-\d{2,4} +\d\d:\d\d(?:[AP]M)?) +(?:<DIR> +|(\d+) )(.+)$)"};
  Poco::RegularExpression total_{R"(^total \d+\w?$)"};
};

}  // namespace sluice::ftp
