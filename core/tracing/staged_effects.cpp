#include "tracing/staged_effects.hpp"

#include <fmt/format.h>

namespace sluice::core {
namespace {

class EffectList {
 public:
  EffectList(const Transaction& transaction, const Lens& lens, std::size_t most, Trace& trace)
      : transaction_(transaction), lens_(lens), most_(most), trace_(trace) {}

  void add_all(const Effects& effects) {
    for (const Intent& intent : effects.intents) {
      add("outside", intent.summary);
    }
    effects.each_put([&](const Put& put) {
      // An event that triggers a flow waits in such a queue, and is shown as the event that it is.
      if (!put.message.queue.starts_with(trigger_queue_prefix)) {
        add_message("message", "put a message on " + put.message.queue, put.message);
      }
    });
    for (const Taken& taken : effects.takes) {
      add("take", "take a message from " + taken.queue);
    }
    for (const auto& [key, value] : effects.state) {
      if (auto* effect = add("state", fmt::format("{} the state {}", value.empty() ? "erase" : "set", key))) {
        effect->body = lens_.bytes(value);
      }
    }
    for (const Event& event : effects.events) {
      if (auto* effect = add("event", "post the event " + event.topic)) {
        effect->headers = lens_.headers(event.properties);
      }
    }
    for (const Parked& parked : effects.parked) {
      add("parked", fmt::format("park {}: {}", parked.name, parked.reason));
    }
  }

 private:
  /// Null if it is only counted.
  TracedEffect* add(const std::string& sort, std::string_view what) {
    if (++counts_[sort] > most_) {
      ++trace_.more_effects;
      return nullptr;
    }
    return &trace_.effects.emplace_back(TracedEffect{sort, lens_.text(what)});
  }

  void add_message(const std::string& sort, std::string_view what, const Message& message) {
    if (TracedEffect* effect = add(sort, what)) {
      effect->headers = lens_.headers(decode_headers(message.headers));
      effect->body = lens_.body(transaction_.body_of(message));
    }
  }

  const Transaction& transaction_;
  const Lens& lens_;
  const std::size_t most_;
  Trace& trace_;
  std::map<std::string, std::size_t> counts_;
};

}  // namespace

void add_staged_effects(Transaction& transaction, const Lens& lens, std::size_t most, Trace& trace) {
  EffectList(transaction, lens, most, trace).add_all(transaction.staged());
}

}  // namespace sluice::core
