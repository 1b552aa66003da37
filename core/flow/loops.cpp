#include "flow/loops.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "events/topic.hpp"
#include "flow/places.hpp"

namespace sluice::core {
namespace {

/// An input's arrival in a flow.
struct Visit {
  const Flow* flow;
  const Inlet* inlet;  ///< Null for an event.
  Traveller traveller;
  const Visit* before = nullptr;
  const Step* sent_by = nullptr;  ///< Of the flow before.
  Place through{};
};

/// An adapter that puts all events of some topics on a queue.
struct Forwarding {
  std::vector<std::string> topics;
  Place queue;
};

std::optional<Forwarding> forwarding_of(const SourcePlan& source, const Config& config) {
  const auto listener = std::ranges::find(config.listeners, "$events/" + source.config.name, &EventListener::queue);
  const auto queue = std::ranges::find_if(source.values, [&](const Value& value) {
    const Parameter& param = source.adapter->declaration.params[value.param];
    return param.type == SLUICE_PARAM_QUEUE && (param.meanings & SLUICE_MEANS_DESTINATION) != 0;
  });
  if (listener == config.listeners.end() || !listener->filter.text().empty() || queue == source.values.end()) {
    return std::nullopt;
  }
  return Forwarding{listener->topics, {Place::Sort::queue, queue->text}};
}

bool surely_runs(const Flow& flow) { return flow.faults.empty() && !flow.file->when; }

class LoopFinder {
 public:
  LoopFinder(const Plan& plan, const std::vector<SourcePlan>& sources) : plan_(plan) {
    for (const SourcePlan& source : sources) {
      if (auto inlet = Inlet::of(source, *plan.config)) {
        inlets_.push_back(std::move(*inlet));
      }
      if (auto forwarding = forwarding_of(source, *plan.config)) {
        forwardings_.push_back(std::move(*forwarding));
      }
    }
    for (const FlowEntry& entry : plan.flows) {
      if (surely_runs(*entry.flow)) {
        Traveller::collect_names(*entry.flow, names_);
      }
    }
  }

  Faults find() {
    for (const Inlet& inlet : inlets_) {
      Traveller fresh(names_, *plan_.config);
      fresh.enter(inlet);
      for (const Flow* flow : flows_of(inlet.source->config.topic)) {
        search_from({flow, &inlet, fresh});
      }
    }
    for (const FlowEntry& entry : plan_.flows) {
      if (!entry.shadowed && surely_runs(*entry.flow)) {
        search_from({entry.flow.get(), nullptr, Traveller(names_, *plan_.config)});
      }
    }
    return std::move(warnings_);
  }

 private:
  std::vector<const Flow*> flows_of(const std::string& topic) const {
    std::vector<const Flow*> flows;
    for (const auto& flow : plan_.route(topic).flows) {
      if (surely_runs(*flow)) {
        flows.push_back(flow.get());
      }
    }
    return flows;
  }

  void add_arrivals(const Visit& from, const Step& step, const std::pair<Place, Traveller>& delivery,
                    std::vector<Visit>& arrivals) const {
    const auto& [place, delivered] = delivery;
    if (place.sort == Place::Sort::topic) {
      for (const Flow* flow : flows_of(place.name)) {
        arrivals.push_back({flow, nullptr, delivered, &from, &step, place});
      }
    }
    for (const Inlet& inlet : inlets_) {
      const auto brings_it_there = [&](const Forwarding& one) {
        return one.queue == inlet.place && delivery.first.sort == Place::Sort::topic &&
               subscribes(one.topics, delivery.first.name);
      };
      if (!delivered.reaches(inlet, place) && std::ranges::none_of(forwardings_, brings_it_there)) {
        continue;
      }
      for (const Flow* flow : flows_of(inlet.source->config.topic)) {
        arrivals.push_back({flow, &inlet, delivered, &from, &step, place});
        arrivals.back().traveller.enter(inlet);
      }
    }
  }

  std::vector<Visit> arrivals_after(const Visit& visit) const {
    std::vector<Visit> arrivals;
    Traveller traveller = visit.traveller;
    for (const Step& step : visit.flow->steps) {
      // From here on, only a run can tell where the input goes.
      if (!step.activity || step.holds() != SLUICE_HOLDS_NOTHING || !step.computed.empty()) {
        break;
      }
      if (const auto delivery = step.text->when ? std::nullopt : traveller.delivery_by(step)) {
        add_arrivals(visit, step, *delivery, arrivals);
      }
      traveller.pass(step);
    }
    return arrivals;
  }

  /// The shortest way from the only visit back to its flow. Gives the arrival there, which is added with those before
  /// it.
  const Visit* find_way_back(std::deque<Visit>& visits) const {
    const Visit& start = visits.front();
    std::set<std::pair<const Flow*, const Inlet*>> seen;
    for (std::size_t next = 0; next < visits.size(); ++next) {
      for (Visit& arrival : arrivals_after(visits[next])) {
        if (!seen.emplace(arrival.flow, arrival.inlet).second) {
          continue;
        }
        const Visit& added = visits.emplace_back(std::move(arrival));
        if (added.flow == start.flow && added.inlet == start.inlet) {
          return &added;
        }
      }
    }
    return nullptr;
  }

  /// A header that is set in the first round can lead elsewhere in the second, so the input must come back twice.
  void search_from(const Visit& start) {
    std::deque<Visit> first_round{start};
    const Visit* back = in_a_loop_.contains(start.flow) ? nullptr : find_way_back(first_round);
    if (back == nullptr) {
      return;
    }
    std::deque<Visit> second_round{Visit{back->flow, back->inlet, back->traveller}};
    if (const Visit* again = find_way_back(second_round)) {
      warn_of(*again);
    }
  }

  std::string describe(const Place& place) const {
    if (place.sort != Place::Sort::folder) {
      return (place.sort == Place::Sort::queue ? "puts on " : "posts ") + place.name;
    }
    const std::string home = folder_at(".", *plan_.config).name + '/';
    return "writes to " + place.name.substr(place.name.starts_with(home) ? home.size() : 0);
  }

  void warn_of(const Visit& end) {
    std::deque<std::string> hops;
    int line = 0;
    for (const Visit* visit = &end; visit->before != nullptr; visit = visit->before) {
      std::string cause = "which";
      if (const Inlet* inlet = visit->inlet) {
        const bool forwarded = visit->through.sort == Place::Sort::topic;
        cause = fmt::format("{}where adapter \"{}\"", forwarded ? "which goes to " + inlet->place.name + ", " : "",
                            inlet->source->config.name);
      }
      hops.push_front(fmt::format("step \"{}\" {}, {} triggers \"{}\"", visit->sent_by->text->name,
                                  describe(visit->through), cause, visit->flow->file->name));
      line = visit->sent_by->text->line;
      in_a_loop_.insert(visit->flow);
    }
    FaultList(end.flow->file->path, warnings_)
        .add(line, fmt::format("flow \"{}\" feeds itself: its {}", end.flow->file->name, fmt::join(hops, ", whose ")));
  }

  const Plan& plan_;
  std::vector<Inlet> inlets_;
  std::vector<Forwarding> forwardings_;
  std::vector<const Parameter*> names_;
  std::set<const Flow*> in_a_loop_;  // Those that a warning names already.
  Faults warnings_;
};

}  // namespace

Faults find_loops(const Plan& plan, const std::vector<SourcePlan>& sources) { return LoopFinder(plan, sources).find(); }

}  // namespace sluice::core
