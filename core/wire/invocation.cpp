#include "wire/invocation.hpp"

namespace sluice::wire {
namespace {

constexpr std::size_t lot_size = std::size_t{512} << 10U;

/// The callee's side of a sink. Each piece has its length before it, since some callers take each for one item.
struct Gathering {
  void* self = nullptr;
  sluice_status (*send_lot)(void* self, sluice_str pieces, sluice_error* error) = nullptr;
  std::string pieces{};

  void add(std::string_view bytes) {
    do {
      if (pieces.size() >= lot_size) {
        abi::call(send_lot, self, abi::str(std::exchange(pieces, {})));
      }
      const std::string_view piece = bytes.substr(0, lot_size);
      const auto size = static_cast<std::uint32_t>(piece.size());
      pieces.append(reinterpret_cast<const char*>(&size), sizeof size).append(piece);
      bytes.remove_prefix(size);
    } while (!bytes.empty());
  }
};

sluice_status write_pieces(sluice_sink sink, std::string_view pieces, sluice_error* error) {
  return abi::guard(error, [&] {
    for (std::uint32_t size = 0; !pieces.empty(); pieces.remove_prefix(sizeof size + size)) {
      pieces.copy(reinterpret_cast<char*>(&size), sizeof size);
      if (pieces.size() < sizeof size + size) {
        throw nonsense("a piece that is cut short");
      }
      abi::call(sink.write, sink.self, abi::str(pieces.substr(sizeof size, size)));
    }
  });
}

}  // namespace

void fields(Writer& out, sluice_sink& sink) {
  // The sink is an argument of the call, so it stays where it is for as long as the loan lasts.
  callbacks(
      out, &sink, +[](void* self, sluice_str pieces, sluice_error* error) {
        return write_pieces(*static_cast<sluice_sink*>(self), abi::view(pieces), error);
      });
}

void fields(Reader& in, sluice_sink& sink) {
  auto& gathering = in.make<Gathering>();
  callbacks(in, gathering.self, gathering.send_lot);
  sink = {&gathering, [](void* self, sluice_str bytes, sluice_error* error) {
            return abi::guard(error, [&] { static_cast<Gathering*>(self)->add(abi::view(bytes)); });
          }};
}

void write_return(Writer& out, sluice_error* error) {
  out(sluice_str{error->message, ::strnlen(error->message, sizeof error->message - 1)});
}

void write_return(Writer& out, sluice_sink sink) { out(static_cast<Gathering*>(sink.self)->pieces); }

sluice_status Returns::conclude(const Line& line, sluice_status status) const {
  if (const auto& earlier = line.deferred()) {
    return abi::guard(error, [&] { throw Error(*earlier); });
  }
  if (status != SLUICE_OK) {
    error->message[message.copy(error->message, sizeof error->message - 1)] = '\0';
    return status;
  }
  for (auto lot = last_lots.begin(); lot != last_lots.end() && status == SLUICE_OK; ++lot) {
    status = write_pieces(lot->first, lot->second, error);
  }
  return status;
}

}  // namespace sluice::wire
