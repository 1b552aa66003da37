// A service is a table of C functions, and only its header says what they take. So just those of the SDK that are
// listed in services.cpp can be used across the border of a process, in either direction.
#pragma once

#include <functional>
#include <optional>

#include "wire/own_tables.hpp"

namespace sluice::wire {

/// Calls its argument with the line on which the calling thread reaches the other end.
using LineFinder = std::function<void(const std::function<void(Line&)>&)>;

/// The `table_sort` of a service, or nothing if it cannot cross.
std::optional<std::uint16_t> sort_of_service(std::string_view name);

/// Empty for a service that cannot cross.
ServiceShape shape_of_service(std::string_view name, const void* table);

/// A table whose functions call those of the table with this number at the other end. The service must be one that can
/// cross.
std::shared_ptr<const void> far_service(std::string_view name, ServiceShape shape, std::uint32_t number,
                                        LineFinder with_line);

}  // namespace sluice::wire
