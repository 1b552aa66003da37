#pragma once

#include <sluice/payload/whole_input.hpp>
#include <sluice/plugin.hpp>

namespace sluice::records {

void add_for_each(Plugin& plugin);
void add_convert(Plugin& plugin);

/// The kind of a body that a step has written anew. A file stays a file and a message a message, and all else becomes
/// a text. For the checker, `given` may be several kinds.
constexpr Kind kind_once_written(Kind given) {
  const auto kept = static_cast<sluice_kind>(given) & static_cast<sluice_kind>(Kind::file | Kind::message);
  return Kind{kept} == given ? given : Kind{kept} | Kind::text;
}

}  // namespace sluice::records
