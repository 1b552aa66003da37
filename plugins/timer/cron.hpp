#pragma once

#include "calendar.hpp"

namespace timer {

/// Reads the five fields of a crontab line, or six with the seconds first, or a word such as @daily.
Calendar parse_cron(std::string_view expression);

}  // namespace timer
