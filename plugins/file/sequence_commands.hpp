// The sequences of all adapters, whichever plugin they come from.
#pragma once

#include <sluice/command.hpp>
#include <sluice/transfer/name_sequence.hpp>

namespace sluice::file {

struct ShowSequence {
  std::string adapter;

  static void describe(Spec<ShowSequence>& spec) {
    spec.name("sequence show").summary("Prints the number of the file that an adapter collects next.");
    spec.param("adapter", &ShowSequence::adapter).positional().required().help("The adapter's name.");
  }

  void execute(Call& call) const {
    const Event section = find(call.host(), adapter);
    std::string next;
    call.host().transact([&](Run& run) { next = run.state(key_of(section)); });
    const auto first = to_number(trim(section.properties.get("SequenceFirst"))).value_or(1);
    call.report(R"({"next": )" + (next.empty() ? std::to_string(first) : next) + '}');
  }

  static Event find(const Host& host, const std::string& name) {
    for (Event& section : host.sections()) {
      const auto has = [&](std::string_view parameter) { return !section.properties.get(parameter).empty(); };
      if (same_name(section.topic, "adapter/" + name) &&
          (has("SequencePattern") || has("SequencePosition") || has("SequenceLength"))) {
        return std::move(section);
      }
    }
    throw invalid("there is no adapter " + in_quotes(name) + " with a sequence");
  }

  static std::string key_of(const Event& section) {
    return std::string(transfer::NameSequence::key_prefix) + section.topic.substr(section.topic.find('/') + 1);
  }
};

struct SetSequence {
  std::string adapter;
  std::uint64_t number = 0;

  static void describe(Spec<SetSequence>& spec) {
    spec.name("sequence set").summary("Sets the number of the file that an adapter collects next.");
    spec.param("adapter", &SetSequence::adapter).positional().required().help("The adapter's name.");
    spec.param("number", &SetSequence::number).positional().required().help("The next number.");
  }

  void execute(Call& call) const {
    const Event section = ShowSequence::find(call.host(), adapter);
    const auto limit = [&](std::string_view name) {
      return to_number<std::uint64_t>(trim(section.properties.get(name)));
    };
    if (const auto last = limit("SequenceLast"); last && number > *last) {
      throw invalid("the sequence ends at " + std::to_string(*last));
    }
    call.host().transact([&](Run& run) { run.set_state(ShowSequence::key_of(section), std::to_string(number)); });
  }
};

}  // namespace sluice::file
