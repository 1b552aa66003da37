#pragma once

#include <array>
#include <sluice/services/binding.hpp>

#include "target.hpp"

namespace fuzz {

/// The text must outlive the result.
inline sluice::Bytes bytes_of(std::string_view& text) {
  const auto read = [](void* self, std::uint64_t offset, std::uint64_t length, sluice_sink sink, sluice_error* error) {
    return sluice::abi::guard(
        error, [&] { sluice::abi::write(sink, static_cast<std::string_view*>(self)->substr(offset, length)); });
  };
  return sluice::Bytes({sizeof(sluice_bytes), 0, text.size(), &text, read});
}

/// UTF-8, Latin-1 or EBCDIC, in either byte order.
inline sluice::DataFormat take_format(std::string_view& input) {
  constexpr std::array ccsids{1208, 819, 37};
  const std::size_t choice = take_choice(input, 2 * ccsids.size());
  return {"", ccsids[choice / 2], choice % 2 == 0 ? sluice::DataFormat::big_endian : sluice::DataFormat::little_endian};
}

}  // namespace fuzz
