// The host's side of sluice/extensions/occasions.h.
#include "work/occasions.hpp"

#include <fmt/format.h>

#include <sluice/record.hpp>

#include "store/checksum.hpp"

namespace sluice::core {
namespace {

template <class... Values>
std::string digits_of(const Values&... values) {
  const auto half = [&](int which) { return static_cast<std::uint64_t>(checksum_of(which, values...)); };
  return fmt::format("{:016x}{:016x}", half(1), half(2));
}

/// The id of a parked copy is that of its input, a dot, and something unique.
bool is_parked_copy(const Message& message) {
  return message.queue.starts_with(trigger_queue_prefix) && message.id.find('.') != std::string::npos;
}

bool is_known_by_version(const Input& input) {
  return !input.message && !input.caller && !input.key().empty() && !input.label().version.empty();
}

std::string make_input_id(const Run& run) {
  const Input& input = run.input;
  if (input.caller) {
    return digits_of(input.caller->input_id);
  }
  if (input.message && is_parked_copy(*input.message)) {
    return input.message->id.substr(0, input.message->id.find('.'));
  }
  // Neither will do alone. A sender can give one id to two messages, and all that are made from one input have its
  // TransactionId.
  if (input.message) {
    return digits_of(input.message->id, input.headers.get("TransactionId"));
  }
  if (is_known_by_version(input)) {
    return digits_of(run.config().location_id, run.transaction.source(), input.key().stored(), input.label().version);
  }
  return digits_of(unique_id());
}

const std::string& input_id(Run& run) {
  if (run.input.id.empty()) {
    run.input.id = make_input_id(run);
  }
  return run.input.id;
}

sluice_status write_input(sluice_run* handle, sluice_sink id, bool* may_recur, sluice_error* error) {
  return abi::guard(error, [&] {
    Run& run = *static_cast<Run*>(handle);
    *may_recur = is_known_by_version(run.input) || (run.input.message && is_parked_copy(*run.input.message));
    abi::write(id, input_id(run));
  });
}

sluice_status write_place(sluice_run* handle, sluice_sink place, sluice_error* error) {
  return abi::guard(error, [&] {
    const Run& run = *static_cast<Run*>(handle);
    abi::write(place, make_record(run.timings.path(), run.position.item));
  });
}

}  // namespace

const sluice_occasions_api occasions_api{sizeof(sluice_occasions_api), write_input, write_place};

std::string id_for_parked_copy(Run& run) { return input_id(run) + '.' + unique_id(); }

}  // namespace sluice::core
