#include "ticket.hpp"

#include <sluice/base64.hpp>
#include <sluice/command_error.hpp>
#include <sluice/sha256.hpp>

namespace sluice::fleet {
namespace {

constexpr std::string_view ticket_start = "sluice-ticket-1";

std::string checksum_of(std::string_view record) { return sha256_hex(record).substr(0, 8); }

std::string statement_of(const std::string& site, const std::string& box_key) {
  return make_record("sluice box of a site", site, box_key);
}

}  // namespace

std::string Ticket::text() const {
  const std::string record = encode_record(*this);
  return std::string(ticket_start) + ':' + site + ':' + to_base64(record) + ':' + checksum_of(record);
}

Ticket Ticket::parse(std::string_view bytes) {
  // A ticket is printable ASCII. All else is a line end, a byte-order mark or the other half of a UTF-16 character.
  std::string text;
  std::ranges::copy_if(bytes, std::back_inserter(text), [](char byte) { return byte > ' ' && byte <= '~'; });
  const auto start = text.find(ticket_start);
  if (start == std::string::npos) {
    throw invalid("this is no ticket; `sluice sites enrol` prints one at head office");
  }
  if (text.find(ticket_start, start + 1) != std::string::npos) {
    throw invalid("this holds the tickets of several sites; give each site only its own line");
  }
  const auto parts = split(std::string_view(text).substr(start), ":");
  const auto record = parts.size() >= 4 ? from_base64(parts[2]) : std::nullopt;
  if (!record || !parts[3].starts_with(checksum_of(*record))) {
    throw invalid("the ticket is damaged or cut short; copy it again");
  }
  auto ticket = decode_record<Ticket>(*record);
  if (ticket.site != parts[1]) {
    throw invalid("the ticket is for the site " + in_quotes(ticket.site) + ", and cannot be made one for another");
  }
  return ticket;
}

std::string Ticket::prove(const std::string& box_key) const {
  const signing::Key key = signing::parse_private_key(private_key, "the ticket's key");
  return std::string(trim(signing::make_seal(key, statement_of(site, box_key))));
}

bool proof_holds(std::string_view proof, const std::string& ticket_key, const std::string& site,
                 const std::string& box_key) {
  const auto seal = signing::Seal::parse(proof);
  return seal && seal->key == ticket_key && seal->fits(statement_of(site, box_key));
}

BridgeParams parse_pairs(const std::vector<std::string>& texts, const std::string& option) {
  BridgeParams pairs;
  for (const std::string& text : texts) {
    const auto equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw usage_error(option + " is written as Name=Value");
    }
    pairs.emplace_back(trim(text.substr(0, equals)), text.substr(equals + 1));
  }
  return pairs;
}

}  // namespace sluice::fleet
