// Armour as people pass it on. Mail programs and editors add blanks to lines, and text or blank lines around a key.
// OpenPGP gives those no meaning, but RNP refuses them.
#pragma once

#include <sluice/run.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace openpgp {

inline constexpr std::string_view armour_start = "-----BEGIN PGP ";
inline constexpr std::string_view armour_end = "\n-----END PGP ";

/// A text from `offset` on, without blanks at the ends of its lines. A clear signature does not cover those either.
sluice::Body without_trailing_blanks(sluice::Run& run, const sluice::Body& text, std::uint64_t offset);

/// Each armour in a file of keys or signatures, tidied. A binary file is given as it is.
std::vector<std::string> blocks_of(std::string_view file);

}  // namespace openpgp
