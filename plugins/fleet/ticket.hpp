// A ticket is all that a new site needs to join. It has a private key of its own, whose public half head office keeps.
//
// The box that joins makes its own key, and signs that with the ticket's. This is its proof. Head office takes the
// first box that shows a proof for the site, so a ticket is of no use to anybody afterwards.
#pragma once

#include <seal.hpp>
#include <sluice/record_codec.hpp>

namespace sluice::fleet {

/// Further parameters for the bridges, such as User and Password.
using BridgeParams = std::vector<std::pair<std::string, std::string>>;

struct Ticket {
  std::string site;
  std::string url;
  std::string office_key;   ///< The public half.
  std::string private_key;  ///< In PEM form.
  BridgeParams params{};

  void fields(auto& each) { each(site, url, office_key, private_key, params); }

  /// One line, without its end.
  std::string text() const;
  /// Invalid unless the bytes hold one whole ticket. It may have been wrapped, or saved as UTF-16.
  static Ticket parse(std::string_view bytes);

  std::string prove(const std::string& box_key) const;
};

bool proof_holds(std::string_view proof, const std::string& ticket_key, const std::string& site,
                 const std::string& box_key);

/// Reads values that are written as Name=Value. `option` is for the message of an error.
BridgeParams parse_pairs(const std::vector<std::string>& texts, const std::string& option);

}  // namespace sluice::fleet
