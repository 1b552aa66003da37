// Where the header ContentType has come from. That is kept in a note, which no sender can set and no receiver sees.
#pragma once

#include <sluice/extensions/header_notes.h>

#include <cstdint>
#include <sluice/content_type.hpp>
#include <sluice/run.hpp>
#include <string>
#include <string_view>

namespace sluice {

enum class TypeOrigin : std::uint8_t {
  other,       ///< A sender, or a step that has only guessed it.
  stated,      ///< The attribute Format of a step, or the format that a step has written.
  one_member,  ///< The body was an archive's only file, and the flow has stated no format. ForEach takes it whole.
};

inline constexpr std::string_view type_origin_note = SLUICE_HEADER_NOTE "contenttype";

namespace detail {
inline std::string origin_text(TypeOrigin origin, std::string_view type) {
  return std::to_string(static_cast<int>(origin)) + std::string(type);
}
}  // namespace detail

inline TypeOrigin origin_of_type(const Run& run) {
  for (const TypeOrigin origin : {TypeOrigin::stated, TypeOrigin::one_member}) {
    if (run.note(type_origin_note) == detail::origin_text(origin, run.header(ContentType::header))) {
      return origin;
    }
  }
  return TypeOrigin::other;
}

/// An empty type removes the header.
inline void set_content_type(Run& run, std::string_view type, TypeOrigin origin = TypeOrigin::other) {
  if (type.empty()) {
    return run.remove_header(ContentType::header);
  }
  const std::string note = detail::origin_text(origin, type);
  run.set_header(ContentType::header, type);
  run.set_note(type_origin_note, note);
}

}  // namespace sluice
