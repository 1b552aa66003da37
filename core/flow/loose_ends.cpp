#include "flow/loose_ends.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "events/host_topics.hpp"
#include "events/topic.hpp"

namespace sluice::core {
namespace {

/// The headers and parameters of an adapter that the host itself acts on.
constexpr std::string_view read_by_host[] = {"EventTopics",  "EventFilter", "EventBacklog",
                                             "ResourceType", "SourceName",  "TransactionId"};

/// True if the name stands in the text as a word of its own, as Till does in "sales-<Till>.csv" and in "(Till=7)".
bool mentions(std::string_view text, std::string_view name) {
  const std::string whole = lower(text);
  const std::string word = lower(name);
  const auto is_letter_at = [&](std::size_t place) {
    return place < whole.size() && std::isalnum(static_cast<unsigned char>(whole[place])) != 0;
  };
  for (auto at = whole.find(word); at != std::string::npos; at = whole.find(word, at + 1)) {
    if ((at == 0 || !is_letter_at(at - 1)) && !is_letter_at(at + word.size())) {
      return true;
    }
  }
  return false;
}

bool mentions(const Settings& settings, const Setting& extra) {
  return std::ranges::any_of(settings,
                             [&](const Setting& one) { return !(one == extra) && mentions(one.value, extra.name); });
}

bool mentions(const std::optional<Filter>& condition, const Setting& extra) {
  return condition && mentions(condition->text(), extra.name);
}

/// A plugin that has not declared its settings has not said which headers it reads either, so it may read any.
template <class Item>
bool reads_as_header(const Pinned<Item>& item, const Setting& extra) {
  return !item.pin->settings || std::ranges::any_of(item->declaration.headers, [&](const std::string& header) {
    return header == "*" || same_name(header, extra.name);
  });
}

bool step_reads(const Step& step, const Setting& extra) {
  if (mentions(step.text->params, extra) || mentions(step.text->when, extra) ||
      mentions(step.text->content.value, extra.name)) {
    return true;
  }
  if (!step.activity || reads_as_header(step.activity, extra)) {
    return step.text->runs_an_activity();
  }
  const auto match = match_parameter(step.activity->declaration, extra.name);
  if (!match) {
    return false;
  }
  // An extra cannot give a numbered or prefixed parameter.
  const Parameter& param = step.activity->declaration.params[match->param];
  return param.has(SLUICE_PARAM_GUARDED) || !(param.repeats() || step.insists_on(match->param));
}

bool may_trigger(const SourcePlan& source, const FlowFile& flow) {
  if ((source.adapter->table.flags & SLUICE_ADAPTER_OWN_TOPICS) != 0) {
    return source.adapter->declaration.raw.gives != SLUICE_KIND_NONE;
  }
  return std::ranges::any_of(flow.triggers, [&](const std::string& trigger) {
    return subscribes(trigger, source.config.topic) || is_at_or_below(trigger, source.config.topic);
  });
}

bool is_read(const Setting& extra, const SourcePlan& source, const std::vector<const Flow*>& flows,
             const Config& config) {
  const auto is_it = [&](std::string_view name) { return same_name(name, extra.name); };
  const auto section_mentions_it = [&](const auto& section) { return mentions(section.params, extra); };
  const auto flow_reads_it = [&](const Flow* flow) {
    bool reads = mentions(flow->file->when, extra);
    flow->each_step_in_reach([&](const Step& step) { reads = reads || step_reads(step, extra); });
    return reads;
  };
  // A template or a filter anywhere in the configuration may be applied to this adapter's input, or to its events.
  return std::ranges::any_of(read_by_host, is_it) || reads_as_header(source.adapter, extra) ||
         std::ranges::any_of(flows, flow_reads_it) || std::ranges::any_of(config.adapters, section_mentions_it) ||
         std::ranges::any_of(config.mappings, section_mentions_it) ||
         std::ranges::any_of(config.components, section_mentions_it);
}

void find_unread_extras(const Plan& plan, const SourcePlan& source, FaultList& warnings) {
  std::vector<const Flow*> flows;
  std::vector<std::string> known = source.adapter->declaration.parameter_names();
  for (const FlowEntry& entry : plan.flows) {
    if (!may_trigger(source, *entry.flow->file)) {
      continue;
    }
    flows.push_back(entry.flow.get());
    entry.flow->each_step_in_reach([&](const Step& step) {
      if (step.activity) {
        std::ranges::copy(step.activity->declaration.parameter_names(), std::back_inserter(known));
      }
    });
  }
  for (const Setting& extra : source.extras) {
    if (!is_read(extra, source, flows, *plan.config)) {
      // If the name is right, the step has a locked value of its own, and there is nothing to suggest.
      const bool is_known = std::ranges::any_of(known, [&](const auto& name) { return same_name(name, extra.name); });
      warnings.add(extra.line, fmt::format("adapter \"{}\": nothing reads the parameter \"{}\"{}", source.config.name,
                                           extra.name, is_known ? "" : suggestion(extra.name, known)));
    }
  }
}

/// The topics that the host, a plugin, an adapter or a step is known to raise.
std::vector<std::string> raised_topics(const Plan& plan) {
  std::vector<std::string> topics(std::begin(host_topics), std::end(host_topics));
  for (const Pin& plugin : plan.catalog.plugins) {
    topics.insert(topics.end(), plugin->topics.begin(), plugin->topics.end());
  }
  for (const AdapterConfig& adapter : plan.config->adapters) {
    if (!adapter.topic.empty()) {
      topics.push_back(adapter.topic);
    }
  }
  for (const FlowEntry& entry : plan.flows) {
    each_step(entry.flow->steps, [&](const Step& step) {
      for (const Value& value : step.values) {
        if (step.activity->declaration.params[value.param].type == SLUICE_PARAM_TOPIC) {
          topics.push_back(value.text);
        }
      }
    });
  }
  return topics;
}

/// Why this trigger will not fire, or nothing. An unknown topic as such is no cause: a dispatcher raises topics that
/// its messages name, and `sluice event post` raises any.
std::string why_silent(const std::string& trigger, const std::vector<std::string>& raised, const Plan& plan) {
  const auto is_covered = [&](const std::string& topic) { return subscribes(trigger, topic); };
  const auto raises_below = [&](const AdapterConfig& adapter) { return is_at_or_below(trigger, adapter.topic); };
  if (std::ranges::any_of(raised, is_covered) || std::ranges::any_of(plan.config->adapters, raises_below)) {
    return {};
  }
  if (is_at_or_below(trigger, log_topics)) {
    return "log events trigger no flows; an adapter with EventTopics can forward them";
  }
  for (const std::string& topic : raised) {
    if (subscribes(lower(trigger), lower(topic))) {
      return fmt::format("letter case counts, and the topic is \"{}\"", topic);
    }
  }
  for (const std::string_view topic : host_topics) {
    if (const std::string_view family = topic.substr(0, topic.rfind('/')); is_at_or_below(trigger, family)) {
      std::vector<std::string> members;
      std::ranges::copy_if(raised, std::back_inserter(members),
                           [&](const auto& one) { return is_at_or_below(one, family); });
      return fmt::format("the events of that family are {}", fmt::join(members, ", "));
    }
  }
  const std::string near = nearest(trigger, raised, std::min<std::size_t>(trigger.size() / 5, 2));
  if (!near.empty() && plan.route(near).flows.empty()) {
    return fmt::format("nothing here raises it; did you mean \"{}\"?", near);
  }
  return {};
}

}  // namespace

Faults find_loose_ends(const Plan& plan, const std::vector<SourcePlan>& sources) {
  Faults warnings;
  FaultList in_config(std::string(config_file), warnings);
  for (const AdapterConfig& adapter : plan.config->adapters) {
    if (!adapter.topic.empty() && plan.route(adapter.topic).flows.empty()) {
      in_config.add(adapter.line, fmt::format("no flow subscribes to {}, so the input of adapter \"{}\" will wait",
                                              adapter.topic, adapter.name));
    }
  }
  for (const SourcePlan& source : sources) {
    find_unread_extras(plan, source, in_config);
  }
  const std::vector<std::string> raised = raised_topics(plan);
  for (const FlowEntry& entry : plan.flows) {
    const FlowFile& file = *entry.flow->file;
    const auto calls_it = [&](const FlowEntry& other) {
      return std::ranges::count(other.flow->calls, entry.flow.get()) > 0;
    };
    if (!file.has_trigger && entry.faults.empty() && std::ranges::none_of(plan.flows, calls_it)) {
      FaultList(file.path, warnings)
          .add(file.line, fmt::format("flow \"{}\" never runs: it has no Trigger, and no flow calls it", file.name));
    }
    for (const std::string& trigger : file.triggers) {
      if (const std::string cause = why_silent(trigger, raised, plan); !cause.empty()) {
        FaultList(file.path, warnings).add(file.line, fmt::format("the trigger {} never fires: {}", trigger, cause));
      }
    }
  }
  return warnings;
}

}  // namespace sluice::core
