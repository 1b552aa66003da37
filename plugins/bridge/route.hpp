#pragma once

#include <sluice/headers.hpp>
#include <sluice/param.hpp>

namespace bridge {

/// A name at the broker, in which <LocationId> stands for this site and <header.NAME> for a header of the message.
class Address {
 public:
  explicit Address(std::string_view text);

  bool uses_headers() const;

  /// Invalid if a header is missing, or could lead anywhere but to its own place in the name.
  std::string expand(std::string_view site, const sluice::Headers& headers = {}) const;

  /// With a harmless word for each placeholder, to check the rest.
  std::string example() const;

 private:
  struct Piece {
    enum class Sort { text, site, header } sort;
    std::string text;
  };

  std::vector<Piece> pieces_;
};

struct Route {
  std::string queue;
  Address address;
};

/// Pairs Queue1 with Address1, and so on.
std::vector<Route> pair_routes(const sluice::Numbered<sluice::Queue>& queues,
                               const sluice::Numbered<std::string>& addresses);

}  // namespace bridge
