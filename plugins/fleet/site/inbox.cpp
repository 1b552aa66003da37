#include "site/inbox.hpp"

#include <sluice/bridge_mark.hpp>
#include <sluice/bytes.hpp>
#include <sluice/savepoint.hpp>

namespace sluice::fleet {
namespace {

constexpr const char* inbox_key = "fleet/inbox";
constexpr const char* pieces_queue = "$fleet/pieces";

struct Inbox {
  std::string token{};
  std::string parcel{};  ///< The one whose pieces are kept.
  std::uint64_t received = 0;
  std::string last_whole{};
  std::string refusal{};  ///< Of that one.

  void fields(auto& each) { each(token, parcel, received, last_whole, refusal); }
};

void hand_on(Run& run, const Piece& piece, const Body& body, const Destinations& destinations) {
  if (piece.sort == Piece::Sort::order) {
    return run.put(orders_queue, {{{order_header, piece.contents}}}, body);
  }
  const std::string& queue = piece.sort == Piece::Sort::control ? destinations.control : destinations.requests;
  Envelope message = unpack_envelope(piece.contents);
  // It has crossed a bridge, so a control message must prove its sender, as any other does.
  message.headers.set({bridge_mark, std::string(run.source())});
  run.put(queue, message, body);
  run.set_header("TransactionId", message.headers.get("TransactionId"));
  run.trace("from head office, to " + queue);
}

/// A message may be larger than its queue can ever hold, and would then keep all later parcels from the site. So this
/// gives the reason, for head office. It is empty if the parcel was taken.
std::string hand_on_or_refuse(Run& run, const Piece& piece, const Body& body, const Destinations& destinations) {
  Savepoint before(run);
  try {
    hand_on(run, piece, body, destinations);
    return "";
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::invalid) {
      throw;
    }
    before.undo();
    run.trace(std::string("refused: ") + error.what());
    return error.what();
  }
}

/// False if pieces that were stored are gone, as when the disk has damaged one.
bool join_pieces(Run& run, const Piece& last, const Body& bytes, Body& whole) {
  run.take(pieces_queue, INT64_MAX, [&](const Envelope&, const Body& earlier) { whole.append(earlier); });
  whole.append(bytes);
  return whole.size() == last.size;
}

}  // namespace

Progress take_piece(Run& run, const Piece& piece, const Body& bytes, const Destinations& destinations) {
  Inbox inbox = load<Inbox>(run, inbox_key).value_or(Inbox{});
  const auto progress = [&] {
    return Progress{piece.parcel,
                    piece.attempt,
                    inbox.token,
                    piece.parcel == inbox.parcel ? inbox.received : 0,
                    piece.parcel == inbox.last_whole,
                    inbox.refusal};
  };
  if (progress().done || piece.token != inbox.token || piece.offset != progress().received) {
    return progress();
  }
  if (piece.parcel != inbox.parcel) {
    empty_queue(run, pieces_queue);
    inbox.parcel = piece.parcel;
  }
  inbox.received = piece.offset + bytes.size();
  if (Body whole = run.new_body(); inbox.received < piece.size) {
    run.put(pieces_queue, {}, bytes);
  } else if (join_pieces(run, piece, bytes, whole)) {
    run.identify(piece.name);
    inbox = {.token = random_token(),
             .last_whole = piece.parcel,
             .refusal = hand_on_or_refuse(run, piece, whole, destinations)};
  } else {
    inbox.received = 0;
  }
  save(run, inbox_key, inbox);
  return progress();
}

}  // namespace sluice::fleet
