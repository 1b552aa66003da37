#include "letter.hpp"

#include <sluice/base64.hpp>
#include <sluice/posix.hpp>
#include <sluice/sha256.hpp>

namespace sluice::fleet {
namespace {

constexpr const char* kind_header = "FleetKind";
constexpr const char* note_header = "FleetNote";
constexpr const char* seal_header = "FleetSeal";

std::string statement_of(const Route& route, std::string_view kind, std::string_view note, const Body& body) {
  Sha256 digest;
  body.read([&](std::string_view piece) { digest.add(piece); });
  return make_record(route.way == Way::to_site ? "sluice letter to a site" : "sluice letter to head office", route.site,
                     route.box_key, kind, note, digest.finish());
}

}  // namespace

Envelope seal_letter(const signing::Key& key, const Route& route, std::string_view kind, std::string_view note,
                     const Body& body) {
  const std::string seal = signing::make_seal(key, statement_of(route, kind, note, body));
  return {{{"LocationId", route.site},
           {kind_header, std::string(kind)},
           {note_header, to_base64(note)},
           {seal_header, std::string(trim(seal))}}};
}

Letter::Letter(const Headers& headers)
    : site(headers.get("LocationId")), kind(headers.get(kind_header)), proof(headers.get(proof_header)) {
  const auto its_note = from_base64(headers.get(note_header));
  const auto its_seal = signing::Seal::parse(headers.get(seal_header));
  if (!its_note || !its_seal) {
    throw invalid("it is not signed by a member of the fleet");
  }
  note = *its_note;
  seal = *its_seal;
}

bool Letter::fits(const Route& route, const Body& body) const {
  return seal.fits(statement_of(route, kind, note, body));
}

std::string pack_envelope(const Envelope& envelope) {
  RecordEncoder encoder;
  encoder(envelope.id, envelope.priority, envelope.expires);
  for (const Header& header : envelope.headers) {
    encoder(header.name, header.value, static_cast<int>(header.type));
  }
  return std::move(encoder.record);
}

Envelope unpack_envelope(std::string_view record) {
  Envelope envelope;
  RecordDecoder decoder(record);
  decoder(envelope.id, envelope.priority, envelope.expires);
  while (decoder.more()) {
    Header header;
    decoder(header.name, header.value, header.type);
    envelope.headers.set(std::move(header));
  }
  return envelope;
}

std::string name_in_history(const Envelope& message) {
  for (const char* header : {"DestinationName", "SourceName"}) {
    if (const std::string_view name = message.headers.get(header); !name.empty()) {
      return std::string(name);
    }
  }
  return message.id;
}

signing::Key read_key(const std::filesystem::path& file) {
  std::string pem;
  read_all(open_file(file, O_RDONLY | O_NONBLOCK).get(), file.native(), [&](std::string_view piece) { pem += piece; });
  return signing::parse_private_key(pem, file.native());
}

signing::Key read_or_make_key(const std::filesystem::path& file) {
  if (!std::filesystem::exists(file)) {
    // It gets its name only when it is whole, so a crash leaves no half of a key.
    const std::filesystem::path partial = file.parent_path() / ('.' + file.filename().native());
    const Descriptor out = open_file(partial, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    write_all(out.get(), signing::new_private_key(), partial.native());
    sync_file(out.get(), partial.native());
    std::filesystem::rename(partial, file);
    sync_folder(file.parent_path());
  }
  return read_key(file);
}

}  // namespace sluice::fleet
