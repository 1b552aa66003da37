#include "connection.hpp"

namespace database {

sluice::Error Connection::error(sluice::ErrorKind kind, std::string_view label, std::string_view reason) const {
  std::string text = source_.uri + ':';
  if (!label.empty()) {
    text.append(" ").append(label) += ':';
  }
  for (const std::string& line : sluice::split(reason, "\r\n\t")) {
    text.append(" ").append(line);
  }
  return {kind, text};
}

sluice::Error Connection::no_result(Access access) const {
  return error(sluice::ErrorKind::invalid, {},
               access == Access::read
                   ? "a query is read-only, and this statement gives no rows"
                   : "the statement gives no rows; it needs RETURNING, and a driver that knows that");
}

bool Connection::may_wait(Clock::time_point since, std::chrono::seconds grace) const {
  const auto waited = Clock::now() - since;
  return waited < std::chrono::seconds(source_.timeout_seconds) + grace &&
         (waited < std::chrono::seconds(1) || !host_.stopping());
}

sluice::ErrorKind kind_of_sql_state(std::string_view state) {
  const auto among = [&](std::initializer_list<std::string_view> codes) {
    return std::ranges::any_of(codes, [&](std::string_view code) { return state.starts_with(code); });
  };
  // Connections, logins, deadlocks, resources, locks, shutdowns, disks and ODBC's time limits.
  if (among({"08", "28", "40001", "40P01", "53", "55P03", "57P", "58", "HYT"})) {
    return sluice::ErrorKind::unavailable;
  }
  // Bad values, broken constraints and bad syntax.
  return among({"22", "23", "42601"}) ? sluice::ErrorKind::invalid : sluice::ErrorKind::failed;
}

}  // namespace database
