// A letter is a signed message between head office and one site. Its note is a struct of protocol.hpp.
//
// Head office has one key, and each site's box has one of its own. A signature covers the direction, the site's name
// and the box's key. So a letter cannot be passed off as one from or for another site, or another box of that name.
#pragma once

#include <seal.hpp>
#include <sluice/run.hpp>

#include "protocol.hpp"

namespace sluice::fleet {

enum class Way : std::uint8_t { to_site, to_office };

/// The two ends of a letter.
struct Route {
  Way way = Way::to_site;
  std::string site;
  std::string box_key;  ///< The public half.
};

/// The headers of a letter with this body.
Envelope seal_letter(const signing::Key& key, const Route& route, std::string_view kind, std::string_view note,
                     const Body& body);

template <class Note>
Envelope seal_letter(const signing::Key& key, const Route& route, const Note& note, const Body& body) {
  return seal_letter(key, route, Note::kind, encode_record(note), body);
}

/// A letter as it has come. Believe nothing of it before `fits` has said yes, and the signer is known.
struct Letter {
  /// Invalid if the headers are not those of a letter.
  explicit Letter(const Headers& headers);

  bool fits(const Route& route, const Body& body) const;

  std::string site;
  std::string kind;
  std::string note;
  signing::Seal seal;
  std::string proof;  ///< From a site: see ticket.hpp.
};

constexpr const char* proof_header = "FleetProof";

/// A message's id, priority, expiry and headers, to travel inside a note.
std::string pack_envelope(const Envelope& envelope);
Envelope unpack_envelope(std::string_view record);

/// What a person would search the history for: the name of the message's file, or else its id.
std::string name_in_history(const Envelope& message);

signing::Key read_key(const std::filesystem::path& file);
/// Makes a key that only its owner can read, unless the file exists.
signing::Key read_or_make_key(const std::filesystem::path& file);

}  // namespace sluice::fleet
