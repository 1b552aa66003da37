// The C side of a Run. No exception may cross it, so the calls that cannot report a failure wait for memory.
#include <fmt/format.h>
#include <sluice/extensions/header_notes.h>

#include <sluice/record.hpp>

#include "base/shortage.hpp"
#include "work/calling_plugin.hpp"
#include "work/header_limit.hpp"
#include "work/rehearsal.hpp"
#include "work/run.hpp"
#include "work/staged_command.hpp"

namespace sluice::core {
namespace {

using abi::guard;
using abi::str;
using abi::view;
using abi::write;

Run& self(sluice_run* run) { return *static_cast<Run*>(run); }
const Run& self(const sluice_run* run) { return *static_cast<const Run*>(run); }

Transaction::Visitor show_to(sluice_message_visitor visitor) {
  return [visitor](const Message& message, const Body& body) {
    const auto views = view_headers(message.headers);
    const sluice_message shown{sizeof shown, message.priority(), str(message.id), {views.data(), views.size()},
                               &body,        message.expires,    message.created};
    abi::call(visitor.visit, visitor.self, &shown);
  };
}

/// Calls `use(Envelope, Body&)` with a plugin's message.
template <class Use>
void with_message(Run& run, const sluice_message* given, Use use) {
  const sluice_message message = copy_sized(given);
  Body none(run.engine().bodies);
  // Storing a body may move its bytes, but never changes them.
  Body& body = message.body != nullptr ? const_cast<Body&>(usable_body(message.body)) : none;
  use(Envelope{Headers(message.headers), std::string(view(message.id)), message.priority, message.expires}, body);
}

Pinned<Resource> resource_of(sluice_host* owner, sluice_str name) {
  if (const Pin pin = static_cast<Caller*>(owner)->pin.lock()) {
    for (const Resource& resource : pin->resources) {
      if (resource.name == view(name)) {
        return {pin, &resource};
      }
    }
  }
  throw failed(fmt::format("the plugin has not added a resource \"{}\"", view(name)));
}

sluice_str fact(const sluice_run* handle, sluice_run_fact which) {
  const Run& run = self(handle);
  switch (which) {
    case SLUICE_RUN_TOPIC:
      return str(run.topic);
    case SLUICE_RUN_FLOW:
      return str(run.flow_name());
    case SLUICE_RUN_STEP:
      return str(run.step_name());
    case SLUICE_RUN_ITEM:
      return str(run.position.item);
    case SLUICE_RUN_SOURCE:
      return str(run.transaction.source());
    case SLUICE_RUN_QUEUE:
      return run.input.message && run.input.message->kind == SLUICE_KIND_MESSAGE ? str(run.input.message->queue)
                                                                                 : sluice_str{};
    default:
      return {};
  }
}

bool show_header(const Header* found, sluice_header* header) {
  if (found != nullptr) {
    *header = Headers::to_abi(*found);
  }
  return found != nullptr;
}

bool header_at(const sluice_run* run, std::size_t place, sluice_header* header) {
  return show_header(place < self(run).frame.headers.size() ? &self(run).frame.headers[place] : nullptr, header);
}

bool find_header(const sluice_run* run, sluice_str name, sluice_header* header) {
  return show_header(self(run).frame.headers.find(view(name)), header);
}

void forget_note_on(Run& run, std::string_view header) {
  constexpr std::string_view prefix = SLUICE_HEADER_NOTE;
  for (auto one = run.notes.lower_bound(prefix); one != run.notes.end() && one->first.starts_with(prefix); ++one) {
    if (same_name(std::string_view(one->first).substr(prefix.size()), header)) {
      run.notes.erase(one);
      return;
    }
  }
}

void remove_header(sluice_run* run, sluice_str name) {
  forget_note_on(self(run), view(name));
  self(run).frame.headers.remove(view(name));
}

sluice_status set_header(sluice_run* run, const sluice_header* given, sluice_error* error) {
  return guard(error, [&] {
    Header header = Headers::from_abi(*given);
    check_header(header);
    Headers& headers = self(run).frame.headers;
    if (headers.size() >= limits::headers && headers.find(header.name) == nullptr) {
      check_header_count(headers.size() + 1);
    }
    forget_note_on(self(run), header.name);
    headers.set(std::move(header));
  });
}

sluice_str note(const sluice_run* run, sluice_str name) {
  const auto found = self(run).notes.find(view(name));
  return found != self(run).notes.end() ? str(found->second) : sluice_str{};
}

void set_note(sluice_run* run, sluice_str name, sluice_str value) {
  insist([&] { self(run).notes[std::string(view(name))] = view(value); });
}

sluice_body* new_body(sluice_run* run) {
  Body* made = nullptr;
  insist([&] { made = &self(run).new_body(); });
  return made;
}

sluice_status read_input(sluice_run* run, sluice_error* error) {
  return guard(error, [&] { self(run).read_input(); });
}

sluice_status visit_input(sluice_run* run, sluice_message_visitor visitor, sluice_error* error) {
  return guard(error, [&] {
    if (const auto& message = self(run).input.message; message && message->kind == SLUICE_KIND_MESSAGE) {
      show_to(visitor)(*message, Body(self(run).engine().bodies, message->body));
    }
  });
}

void on_failure(sluice_run* run, sluice_status status, sluice_failure_action action) {
  (status == SLUICE_INVALID ? self(run).input.policy.when_invalid : self(run).input.policy.when_failed) = action;
}

sluice_status set_dead_letter_queue(sluice_run* run, sluice_str queue, sluice_error* error) {
  return guard(error, [&] {
    self(run).input.policy.dead_letter_queue = self(run).transaction.queue_name(queue_in_reach(self(run), queue));
  });
}

sluice_status put(sluice_run* run, sluice_str queue, const sluice_message* message, sluice_error* error) {
  return guard(error, [&] {
    check_header_count(copy_sized(message).headers.count);
    with_message(self(run), message, [&](const Envelope& envelope, Body& body) {
      self(run).transaction.put(queue_in_reach(self(run), queue), envelope, body);
    });
  });
}

sluice_status take(sluice_run* run, sluice_str queue, std::uint64_t limit, sluice_message_visitor visitor,
                   sluice_error* error) {
  return guard(error, [&] {
    self(run).transaction.take(self(run).transaction.queue_name(queue_in_reach(self(run), queue)), limit,
                               show_to(visitor));
  });
}

sluice_status browse(sluice_run* run, sluice_str queue, std::uint64_t limit, sluice_message_visitor visitor,
                     sluice_error* error) {
  return guard(error, [&] {
    self(run).transaction.browse(self(run).transaction.queue_name(queue_in_reach(self(run), queue)), limit,
                                 show_to(visitor));
  });
}

sluice_status park(sluice_run* handle, sluice_str queue, const sluice_message* message, sluice_str reason,
                   sluice_error* error) {
  return guard(error, [&] {
    Run& run = self(handle);
    with_message(run, message, [&](const Envelope& envelope, Body& body) {
      Message stored =
          run.transaction.to_message(run.transaction.queue_name(queue_in_reach(run, queue)), envelope, body);
      std::string name = run.input.label().name.empty() ? stored.id : run.input.label().name;
      run.transaction.park(
          {.name = std::move(name), .reason = std::string(view(reason)), .message = std::move(stored)});
    });
  });
}

sluice_status get_state(sluice_run* run, sluice_str key, sluice_sink value, sluice_error* error) {
  return guard(error, [&] { write(value, self(run).transaction.state(key_in_reach(self(run), key))); });
}

sluice_status set_state(sluice_run* run, sluice_str key, sluice_str value, sluice_error* error) {
  return guard(error, [&] { self(run).transaction.set_state(key_in_reach(self(run), key), view(value)); });
}

sluice_status list_state(sluice_run* run, sluice_str prefix, sluice_sink keys, sluice_error* error) {
  return guard(error, [&] {
    for (const std::string& key : self(run).transaction.state_keys(view(prefix))) {
      if (is_key_in_reach(self(run), key)) {
        write(keys, key);
      }
    }
  });
}

sluice_status join(sluice_run* run, sluice_host* owner, sluice_str resource, void** transaction, sluice_error* error) {
  return guard(error, [&] { *transaction = self(run).transaction.batch().join(resource_of(owner, resource)); });
}

void before_write_to(std::string_view endpoint, const Run& run) {
  if (run.rehearsal != nullptr) {
    run.rehearsal->before_write_to(endpoint);
  }
}

sluice_status enlist(sluice_run* run, sluice_host* owner, sluice_str resource, sluice_str endpoint,
                     sluice_error* error) {
  return guard(error, [&] {
    before_write_to(view(endpoint), self(run));
    self(run).transaction.enlist(resource_of(owner, resource), view(endpoint));
  });
}

sluice_status staging_name(sluice_run* run, sluice_host* owner, sluice_str resource, sluice_str endpoint,
                           sluice_str place, sluice_sink name, sluice_error* error) {
  return guard(error, [&] {
    before_write_to(view(place), self(run));
    write(name,
          self(run).transaction.batch().staging_name(resource_of(owner, resource)->name, view(endpoint), view(place)));
  });
}

sluice_status add_intent(sluice_run* run, sluice_host* owner, sluice_str name, const sluice_intent* given,
                         sluice_error* error) {
  return guard(error, [&] { self(run).add_intent(intent_from(owner, name, given)); });
}

sluice_status reserve_target(sluice_run* run, sluice_str target, sluice_sink last_intent, sluice_error* error) {
  return guard(error, [&] { write(last_intent, self(run).transaction.reserve_target(std::string(view(target)))); });
}

sluice_status post(sluice_run* run, sluice_str topic, sluice_headers properties, sluice_error* error) {
  return guard(error, [&] {
    check_header_count(properties.count);
    self(run).transaction.post({std::string(view(topic)), Headers(properties)});
  });
}

sluice_status command_after_commit(sluice_run* run, const sluice_str* words, std::size_t count, sluice_error* error) {
  return guard(error, [&] { stage_command(self(run), {request_of_words(std::span(words, count))}); });
}

sluice_status progress(sluice_run* run, std::uint64_t done, std::uint64_t total, sluice_error* error) {
  return guard(error, [&] { self(run).progress(done, total); });
}

sluice_status claim(sluice_run* run, sluice_str key, bool* granted, sluice_error* error) {
  return guard(error, [&] { *granted = self(run).input.claim(view(key)); });
}

sluice_status take_input(sluice_run* run, sluice_str queue, bool* found, sluice_error* error) {
  return guard(error, [&] { *found = self(run).take_input(queue_in_reach(self(run), queue)); });
}

void identify(sluice_run* run, sluice_str name, sluice_str version) {
  insist([&] { self(run).input.identify(view(name), view(version)); });
}

sluice_status raise(sluice_run* run, sluice_str topic, sluice_error* error) {
  return guard(error, [&] { self(run).raise(view(topic)); });
}

}  // namespace

Intent intent_from(sluice_host* owner, sluice_str name, const sluice_intent* given) {
  const auto resource = resource_of(owner, name);
  const sluice_intent intent = copy_sized(given);
  if (resource->table.complete == nullptr || intent.target.size == 0) {
    throw failed("an intent needs a target, and a resource that has `complete`");
  }
  return {.resource = resource->name,
          .format = resource->table.format,
          .endpoint = std::string(view(intent.endpoint)),
          .target = std::string(view(intent.target)),
          .staged = std::string(view(intent.staged)),
          .summary = std::string(view(intent.summary)),
          .data = std::string(view(intent.data))};
}

const sluice_run_api run_api{
    .size = sizeof(sluice_run_api),
    .fact = fact,
    .kind = [](const sluice_run* run) { return self(run).frame.kind; },
    .set_kind = [](sluice_run* run, sluice_kind kind) { self(run).frame.kind = kind; },
    .header_at = header_at,
    .find_header = find_header,
    .set_header = set_header,
    .remove_header = remove_header,
    .body = [](sluice_run* run) -> sluice_body* { return &self(run).frame.body; },
    .new_body = new_body,
    .free_body = [](sluice_run* run, sluice_body* body) { self(run).free_body(*static_cast<Body*>(body)); },
    .note = note,
    .set_note = set_note,
    .read_input = read_input,
    .visit_input = visit_input,
    .on_failure = on_failure,
    .set_dead_letter_queue = set_dead_letter_queue,
    .put = put,
    .take = take,
    .browse = browse,
    .park = park,
    .get_state = get_state,
    .set_state = set_state,
    .list_state = list_state,
    .join = join,
    .staging_name = staging_name,
    .add_intent = add_intent,
    .reserve_target = reserve_target,
    .post = post,
    .command_after_commit = command_after_commit,
    .trace = [](sluice_run* run, sluice_str text) { insist([&] { self(run).transaction.trace(view(text)); }); },
    .finish_flow = [](sluice_run* run) { self(run).frame.finished = true; },
    .progress = progress,
    .claim = claim,
    .take_input = take_input,
    .identify = identify,
    .raise = raise,
    .enlist = enlist,
    .speculate = [](sluice_run* run) { return self(run).transaction.batch().speculate(); },
};

}  // namespace sluice::core
