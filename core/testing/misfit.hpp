// Compares bytes, headers and parameters with what a flow test expects of them. Each function says how they differ,
// in words that follow their name, or gives an empty text.
#pragma once

#include <sluice/headers.hpp>

#include "testing/flow_test.hpp"

namespace sluice::core {

bool has_part(std::string_view text, std::string_view part);

/// In quotes. Of many bytes it shows those near `around`.
std::string excerpt(std::string_view bytes, std::size_t around = 0);

/// `exact` is the content that `wanted` gives, if any.
std::string misfit(std::string_view bytes, const std::optional<std::string>& exact, const Element& wanted);

/// `noun` is "header" or "param": it chooses the children of `wanted` that count.
std::string values_misfit(const Headers& values, const Element& wanted, std::string_view noun);

}  // namespace sluice::core
