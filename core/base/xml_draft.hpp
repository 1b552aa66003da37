// A flow or a configuration on its way to an editor and back. Its layout and comments stay, and its secrets stay here.
#pragma once

#include <functional>

#include "base/fault.hpp"

namespace sluice::core {

/// Is given the name of a parameter and its value, as they are spelled in the file.
using IsSecret = std::function<bool(std::string_view, std::string_view)>;

/// The file in UTF-8, with its secrets masked. It need not be well-formed. Invalid if it is not in its own encoding.
std::string to_draft(std::string_view file, const IsSecret& is_secret);

/// Gives each masked value the one that stands at the same place in `file`. It is a fault if there is none.
std::string from_draft(std::string_view draft, std::string_view file, FaultList& faults);

}  // namespace sluice::core
