// Puts parcels together from their pieces.
#pragma once

#include "site/link.hpp"

namespace sluice::fleet {

/// Whole orders wait here for the installer, each with its Order in the header of this name.
constexpr const char* orders_queue = "$fleet/orders";
constexpr const char* order_header = "Order";

/// Where head office's messages go.
struct Destinations {
  std::string requests;
  std::string control;
};

/// Stores a piece if it is the next one, and hands on the parcel that it completes. Gives what to tell head office.
Progress take_piece(Run& run, const Piece& piece, const Body& bytes, const Destinations& destinations);

}  // namespace sluice::fleet
