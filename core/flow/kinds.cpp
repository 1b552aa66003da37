#include "flow/kinds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "events/topic.hpp"

namespace sluice::core {
namespace {

constexpr sluice_kind any_input = SLUICE_KIND_MESSAGE | SLUICE_KIND_FILE | SLUICE_KIND_ROWS | SLUICE_KIND_TEXT;

/// The kinds of input that can come with one trigger. They are known only if an adapter has exactly that topic.
sluice_kind input_of(const std::string& trigger, const Config& config, const Catalog& catalog) {
  if (std::ranges::count(config.adapters, trigger, &AdapterConfig::topic) == 0) {
    return any_input;
  }
  sluice_kind kinds = 0;
  for (const AdapterConfig& adapter : config.adapters) {
    const auto type = catalog.adapters.find(adapter.type);
    const bool names_its_topics = !type || (type->table.flags & SLUICE_ADAPTER_OWN_TOPICS) != 0;
    if (!names_its_topics && !is_at_or_below(trigger, adapter.topic)) {
      continue;
    }
    const sluice_kind gives = type ? type->declaration.raw.gives : 0;
    kinds |= gives != 0 ? gives & any_input : any_input;
  }
  return kinds != 0 ? kinds : any_input;
}

/// What a step can give if it is given one of these kinds, all of which it takes.
sluice_kind given_by(const Step& step, sluice_kind given, sluice_kind input) {
  const Declaration& declaration = step.activity->declaration;
  sluice_kind kinds = 0;
  for (sluice_kind one = 1; one <= given; one <<= 1U) {
    if ((given & one) == 0) {
      continue;
    }
    const sluice_kind taken = (one & declaration.takes(step.is_short())) != 0 ? declaration.takes_as(one) : one;
    if (step.instance && declaration.raw.gives_of != nullptr) {
      kinds |= declaration.raw.gives_of(step.instance->get(), taken, input);
    } else {
      kinds |= declaration.raw.gives != 0 ? declaration.raw.gives : taken;
    }
  }
  return kinds & SLUICE_KIND_ANY;
}

/// The kinds that can be there at one point of a flow.
struct Passing {
  sluice_kind kinds = 0;
  std::string origin{};  ///< Such as `"Read" gives`.
};

std::string_view advice_on(const Step& step, sluice_kind misfit) {
  if (!step.is_short()) {
    return "";
  }
  if (misfit == SLUICE_KIND_ROWS) {
    return "; convert the rows to a format first";
  }
  return misfit == SLUICE_KIND_EVENT ? "; read the input first" : "";
}

class KindFollower {
 public:
  KindFollower(sluice_kind input, FaultList& faults) : input_(input), faults_(faults) {}

  Passing follow(std::span<const Step> steps, Passing passing) {
    for (const Step& step : steps) {
      const sluice_kind if_skipped = step.text->when ? passing.kinds : 0;
      passing = {kinds_after(step, passing) | if_skipped, fmt::format("\"{}\" gives", step.text->name)};
    }
    return passing;
  }

 private:
  sluice_kind kinds_after(const Step& step, const Passing& before) {
    const std::span<const Step> held = step.steps;
    switch (step.text->form) {
      case StepForm::choice: {
        sluice_kind kinds = 0;
        for (const Step& branch : held) {
          kinds |= kinds_after(branch, before);
        }
        return held.empty() ? before.kinds : kinds;
      }
      case StepForm::attempt:
        return held.empty() ? before.kinds : after_try(held, before);
      case StepForm::call:
        return after_call(step, before);
      case StepForm::long_step:
      case StepForm::short_step:
        return step.activity ? after_activity(step, before) : sluice_kind{SLUICE_KIND_ANY};
      default:
        return follow(held, before).kinds;
    }
  }

  sluice_kind after_try(std::span<const Step> held, const Passing& before) {
    const sluice_kind tried = follow(held.first(held.size() - 1), before).kinds;
    return tried | kinds_after(held.back(), {before.kinds, "the Catch begins as its Try did, with"});
  }

  sluice_kind after_activity(const Step& step, const Passing& before) {
    const Declaration& declaration = step.activity->declaration;
    const sluice_kind takes = declaration.takes(step.is_short());
    sluice_kind given = before.kinds & takes;
    if (given == 0) {
      report(step, fmt::format("takes {}, but {} {}{}", describe_kinds(takes), before.origin,
                               describe_kinds(before.kinds), advice_on(step, before.kinds)));
      // The later steps are checked as if this one had been mended.
      given = takes & SLUICE_KIND_ANY;
    }
    if (step.holds() == SLUICE_HOLDS_IN_PLACE) {
      // It may run its steps or not.
      given |= follow(step.steps, {given, before.origin}).kinds;
    } else if (step.holds() != SLUICE_HOLDS_NOTHING) {
      follow(step.steps, {declaration.raw.item_kinds, fmt::format("\"{}\" gives its steps", step.text->name)});
    }
    return given_by(step, given, input_);
  }

  sluice_kind after_call(const Step& call, const Passing& before) {
    if (!call.called || !call.called->faults.empty()) {
      return SLUICE_KIND_ANY;
    }
    const std::pair key(call.called.get(), before.kinds);
    if (const auto known = followed_.find(key); known != followed_.end()) {
      return known->second;
    }
    calls_.push_back(&call);
    const sluice_kind kinds = follow(call.called->steps, before).kinds;
    calls_.pop_back();
    return followed_[key] = kinds;
  }

  /// A flow may be right for one caller and wrong for another, so a misfit in it is a fault of the Call.
  void report(const Step& step, const std::string& fault) {
    if (calls_.empty()) {
      return faults_.add(step.text->line, fmt::format("step \"{}\" {}", step.text->name, fault));
    }
    const StepText& call = *calls_.front()->text;
    faults_.add(call.line, fmt::format("step \"{}\": step \"{}\" at {}:{} {}", call.name, step.text->name,
                                       calls_.back()->called->file->path, step.text->line, fault));
  }

  const sluice_kind input_;
  FaultList& faults_;
  std::vector<const Step*> calls_;  // Those that it is inside of.
  std::map<std::pair<const Flow*, sluice_kind>, sluice_kind> followed_;
};

}  // namespace

void check_kinds(const Flow& flow, const Config& config, const Catalog& catalog, FaultList& faults) {
  sluice_kind input = 0;
  for (const std::string& trigger : flow.file->triggers) {
    input |= input_of(trigger, config, catalog);
  }
  const sluice_kind first = flow.file->has_trigger ? SLUICE_KIND_EVENT : SLUICE_KIND_ANY;
  KindFollower(input != 0 ? input : any_input, faults).follow(flow.steps, {first, "a flow begins with"});
}

}  // namespace sluice::core
