#pragma once

#include <cstdint>
#include <sluice/payload/stream.hpp>

namespace sluice::records {

using LineVisitor = std::function<void(std::string_view text, std::uint64_t number)>;

/// Gives each line without its end, which is LF, CRLF or CR. A line of more than 16 MiB is invalid.
void read_lines(const payload::Feed& text, const LineVisitor& visit);

inline std::string line_label(std::uint64_t number) { return "line " + std::to_string(number); }

}  // namespace sluice::records
