// What a lane does without its lock: it calls a resource to complete intents or to sweep, and records the result.
// completer.cpp decides what each lane does next.
#include <fmt/format.h>

#include "base/crash_point.hpp"
#include "base/shortage.hpp"
#include "store/delivery_table.hpp"
#include "store/error_table.hpp"
#include "work/engine.hpp"
#include "work/plugins_delay.hpp"

namespace sluice::core {
namespace {

/// Intents as the ABI passes them, with what the resource said of each.
class IntentCall {
 public:
  void add(const Intent& intent) { raw_.push_back(intent.to_abi()); }

  const sluice_intents* to_abi() {
    answers.resize(raw_.size());
    for (const sluice_intent& intent : raw_) {
      pointers_.push_back(&intent);
    }
    const auto fail = [](void* self, std::size_t place, sluice_status status, sluice_str reason) {
      auto& failure = static_cast<IntentCall*>(self)->answers.at(place).failure;
      insist([&] { failure.emplace(abi::kind_of_status(status), std::string(abi::view(reason))); });
    };
    const auto postpone = [](void* self, std::size_t place, std::int64_t milliseconds) {
      static_cast<IntentCall*>(self)->answers.at(place).postponement = plugins_delay(milliseconds);
    };
    intents_ = {sizeof intents_, pointers_.data(), pointers_.size(), this, fail, postpone};
    return &intents_;
  }

  std::vector<Completer::Answer> answers;

 private:
  std::vector<sluice_intent> raw_;
  std::vector<const sluice_intent*> pointers_;
  sluice_intents intents_{};
};

std::string_view plugin_of(const Pinned<Resource>& resource) {
  return resource.pin ? std::string_view(resource.pin->plugin) : std::string_view{};
}

}  // namespace

Pinned<Resource> Completer::find_resource(const std::string& name) const {
  for (const Resource* own : {&engine_.command_resource, &engine_.doubt_resource}) {
    if (name == own->name) {
      return {nullptr, own};
    }
  }
  auto resource = engine_.plan.get()->catalog.resources.find(name);
  if (!resource) {
    throw unavailable(fmt::format("no active plugin provides the resource \"{}\"", name));
  }
  return resource;
}

Completer::Result Completer::complete(const std::string& name, const Chosen& chosen) noexcept {
  try {
    const auto resource = find_resource(name);
    const sluice_resource& table = resource->table;
    const Blame blame(plugin_of(resource), "an intent");
    IntentCall call;
    for (const auto& pending : chosen) {
      if (table.complete == nullptr || pending->intent.format < table.oldest_format ||
          pending->intent.format > table.format) {
        throw failed(
            fmt::format("this version of the plugin cannot read intents of format {}", pending->intent.format));
      }
      call.add(pending->intent);
    }
    abi::call(table.complete, table.self, call.to_abi());
    crash_point("completed");
    record(chosen, call.answers);
    crash_point("forgotten");
    // The store has forgotten them, and may give their ids to others. So from here on they cannot count as failed.
    if_possible([&] {
      IntentCall done;
      for (std::size_t place = 0; place < chosen.size(); ++place) {
        if (call.answers[place].is_done()) {
          done.add(chosen[place]->intent);
        }
      }
      if (table.tidy != nullptr) {
        table.tidy(table.self, done.to_abi());
      }
    });
    return {std::move(call.answers)};
  } catch (...) {
    Result result;
    insist([&] {
      const Error error = current_error();
      // The host's own intents have no endpoint in common that could be down.
      result.outage = error.kind() == ErrorKind::unavailable && !chosen.front()->intent.is_of_host();
      result.answers.assign(chosen.size(), {unavailable(error.what())});
    });
    return result;
  }
}

void Completer::record(const Chosen& chosen, const Answers& answers) {
  if (std::ranges::none_of(answers, &Answer::is_over)) {
    return;
  }
  engine_.store.write([&](Database& database) {
    for (std::size_t place = 0; place < chosen.size(); ++place) {
      if (const Intent& intent = chosen[place]->intent; answers[place].is_done()) {
        remove_intent(database, intent.id);
      } else if (answers[place].is_parked()) {
        park_intent(database, intent);
        add_parked(database, {.time = wall_time(),
                              .source = intent.resource,
                              .name = intent.summary,
                              .reason = engine_.log.mask(answers[place].failure->what()),
                              .intent = intent.id,
                              .message = {.turn = intent.turn}});
        // Later intents for its target will now go first, and an operator's retry must learn that it was overtaken.
        // Nothing was noted of them when they were decided, since all was in order then.
        if (const Delivery later{checksum_of(intent.target), latest_turn_after(database, intent)}; later.turn != 0) {
          note_deliveries(database, {&later, 1});
        }
      }
    }
  });
}

bool Completer::sweep(const Sweep& wanted) noexcept {
  const StagingPlace& place = wanted.place;
  try {
    if (!engine_.doubts.all().empty()) {
      throw unavailable("a batch in doubt may have staged files there");
    }
    const auto spared = engine_.store.read([&](Database& database) { return spared_names(database, place); });
    if (wanted.of_this_life && !spared.empty()) {
      throw unavailable("intents still need files there");
    }
    call_sweep(wanted, spared);
    crash_point("swept");
    // A spared file may yet be abandoned, so its place stays on record for the next start.
    if (spared.empty()) {
      engine_.store.write([&](Database& database) { remove_staging(database, place); });
    }
    return true;
  } catch (...) {
    if_possible([&] {
      engine_.log.write(SLUICE_LOG_DEBUG, fmt::format("cannot sweep {} yet: {}", place.place, current_error().what()));
    });
    return false;
  }
}

void Completer::call_sweep(const Sweep& wanted, const std::vector<std::string>& spared) const {
  const StagingPlace& place = wanted.place;
  const auto resource = find_resource(place.resource);
  if (resource->table.sweep == nullptr) {
    return;
  }
  std::vector<sluice_str> views;
  std::ranges::transform(spared, std::back_inserter(views), abi::str);
  const sluice_sweep request{sizeof request,        abi::str(place.endpoint),
                             abi::str(place.place), abi::str(place.prefix),
                             views.data(),          views.size()};
  const Blame blame(plugin_of(resource), "a sweep");
  try {
    abi::call(resource->table.sweep, resource->table.self, &request);
  } catch (const Error& error) {
    // An account that may only upload can never list its folders. No crash has left anything in a place of this life,
    // so one that keeps refusing is given up, or each of that account's folders would stay on record.
    if (!wanted.of_this_life || error.kind() == ErrorKind::unavailable || wanted.failures < 2) {
      throw;
    }
  }
}

}  // namespace sluice::core
