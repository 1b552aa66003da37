#include "work/later.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <sluice/record_codec.hpp>

#include "flow/address.hpp"
#include "work/header_limit.hpp"

namespace sluice::core {
namespace {

constexpr std::string_view address_header = "SluiceAddress";

/// The failure of a run under sluice/run/ raises no event, or a flow that gathers failures would feed itself.
std::string topic_for_held_steps(const Run& run) {
  return run.topic.starts_with("sluice/run/") ? "sluice/run/later" : "sluice/later";
}

std::string queue_for(const Address& address) {
  std::string place = address.step.empty() ? address.flow : address.flow + '/' + address.step;
  std::ranges::replace(place, '@', '_');
  return fmt::format("{}{}:{}{}{}", trigger_queue_prefix, address.topic, place, address.adapter.empty() ? "" : "@",
                     address.adapter);
}

/// Input that was parked and retried comes from a queue that has its adapter's name at the end.
std::string adapter_of(const Run& run) {
  const std::string_view source = run.transaction.source();
  if (!source.starts_with(trigger_queue_prefix)) {
    return std::string(source);
  }
  const auto mark = source.find('@');
  return std::string(mark != std::string_view::npos ? source.substr(mark + 1) : std::string_view());
}

const Step& running_step(Run& run) {
  run.return_from_failure();
  const Step* step = run.position.step;
  if (step == nullptr || !step->activity || step->activity.pin.get() != run.caller) {
    throw failed("only an activity's `run` can ask for an address");
  }
  return *step;
}

void write_address_of_steps(Run& run, sluice_sink sink) {
  const Step& step = running_step(run);
  if (step.holds() != SLUICE_HOLDS_LATER) {
    throw failed("the declaration does not say that the activity holds steps for a later run");
  }
  abi::write(sink, encode_record(address_of_steps(*run.position.flow, step, topic_for_held_steps(run))));
}

/// The flow that the trigger has started, if the step stands in one that was called.
const Flow& triggered_flow(const Run& run) {
  std::vector<const Flow*> found;
  for (const auto& flow : run.route.flows) {
    if (flow.get() == run.position.flow || std::ranges::count(flow->calls, run.position.flow) > 0) {
      found.push_back(flow.get());
    }
  }
  if (found.size() != 1) {
    throw invalid("several flows of this trigger call this one; move the step into those");
  }
  return *found.front();
}

Address address_of_input(Run& run) {
  const std::string& plugin = running_step(run).activity.pin->plugin;
  Address address;
  if (run.route.holder != nullptr) {
    address = address_of_steps(*run.route.flows.front(), *run.route.holder, run.topic);
  } else {
    address = {.topic = run.topic, .flow = triggered_flow(run).file->name, .adapter = adapter_of(run)};
  }
  address.keeper = plugin;
  address.turn = run.transaction.own_turn();
  return address;
}

void load_input(Run& run) {
  if (run.input.loaded || run.input.kind == SLUICE_KIND_EVENT) {
    return;
  }
  Body body = run.frame.body;
  const sluice_kind kind = run.frame.kind;
  run.read_input();
  run.frame.body = std::move(body);
  run.frame.kind = kind;
}

void visit_input(Run& run, sluice_input_visitor visitor) {
  const std::string address = encode_record(address_of_input(run));
  load_input(run);
  // A message's own headers are taken, since the configuration fills in the others afresh for each run.
  Headers headers = run.input.message ? decode_headers(run.input.message->headers) : run.input.headers;
  headers.remove(address_header);
  headers.remove(trigger_topic_header);
  headers.add({"TransactionId", std::string(run.input.headers.get("TransactionId"))});
  const auto views = headers.to_abi();
  sluice_item input{};
  input.size = sizeof input;
  input.kind = run.input.kind;
  input.headers = {views.data(), views.size()};
  input.body = &run.input.body;
  input.label = abi::str(run.input.label().name);
  abi::call(visitor.visit, visitor.self, abi::str(address), &input);
}

void locate(const Run& run, std::string_view encoded, sluice_sink flow, sluice_sink step) {
  const auto address = decode_record<Address>(encoded);
  const auto plan = run.engine().plan.get();
  // A host that stops lets go of its flows, and they must not be taken for gone.
  run.require_not_stopping();
  const Destination found = find_destination(*plan, address);
  if (found.entry == nullptr) {
    return;
  }
  if (found.holder != nullptr || address.step.empty() || !found.entry->flow->faults.empty()) {
    abi::write(flow, found.entry->flow->file->name);
    abi::write(step, found.holder != nullptr ? found.holder->text->name : address.step);
  }
}

void hand_over(Run& run, std::string_view encoded, const sluice_item& item, std::uint32_t flags) {
  const auto address = decode_record<Address>(encoded);
  if (run.caller == nullptr || run.caller->plugin != (address.is_of_input() ? address.keeper : address.plugin)) {
    throw failed("an address is for the plugin that asked for it");
  }
  if (item.body == nullptr || !std::has_single_bit(item.kind) || (item.kind & SLUICE_KIND_ANY) == 0) {
    throw failed("an item needs a body, and one kind");
  }
  check_header_count(item.headers.count + 1);
  Envelope envelope{.headers = Headers(item.headers), .kind = item.kind};
  std::ranges::for_each(envelope.headers, check_header);
  envelope.headers.set({std::string(address_header), std::string(encoded)});
  if (address.is_of_input()) {
    envelope.turn = address.turn;
    envelope.standing = (flags & SLUICE_LATER_REPLACE_NEWER) != 0 ? Standing::insisted : Standing::late;
  } else {
    // It is a new input, and is not late because something that it was made from was.
    envelope.turn = ++run.engine().last_arrival;
    run.transaction.disown_parts_of_step();
  }
  Body body = usable_body(item.body);
  run.transaction.put(queue_for(address), envelope, body);
}

std::optional<Address> address_in(const Message& message) {
  if (!holds_addressed_input(message.queue)) {
    return std::nullopt;
  }
  try {
    return decode_record<Address>(decode_headers(message.headers).get(address_header));
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

bool holds_addressed_input(std::string_view queue) {
  return queue.starts_with(trigger_queue_prefix) && queue.find(':') < queue.find('@');
}

void accept_addressed_input(Run& run) {
  run.frame.headers.remove(address_header);
  if (const auto address = address_in(*run.input.message); address && address->is_of_input()) {
    run.notes[SLUICE_RESENT_NOTE] = "yes";
  }
}

Route route_of(const Plan& plan, const Run& run) {
  if (!run.input.message || !holds_addressed_input(run.input.message->queue)) {
    return plan.route(run.topic);
  }
  if (const auto address = address_in(*run.input.message)) {
    return route_to(plan, *address);
  }
  Route nowhere;
  nowhere.refusal = fmt::format("its header {} is missing or has been changed", address_header);
  return nowhere;
}

const sluice_later_api later_api{
    .size = sizeof(sluice_later_api),
    .address_of_steps =
        [](sluice_run* run, sluice_sink address, sluice_error* error) {
          return abi::guard(error, [&] { write_address_of_steps(*static_cast<Run*>(run), address); });
        },
    .visit_input =
        [](sluice_run* run, sluice_input_visitor visitor, sluice_error* error) {
          return abi::guard(error, [&] { visit_input(*static_cast<Run*>(run), visitor); });
        },
    .locate =
        [](sluice_run* run, sluice_str address, sluice_sink flow, sluice_sink step, sluice_error* error) {
          return abi::guard(error, [&] { locate(*static_cast<Run*>(run), abi::view(address), flow, step); });
        },
    .hand_over =
        [](sluice_run* run, sluice_str address, const sluice_item* item, std::uint32_t flags, sluice_error* error) {
          return abi::guard(error,
                            [&] { hand_over(*static_cast<Run*>(run), abi::view(address), copy_sized(item), flags); });
        },
};

}  // namespace sluice::core
