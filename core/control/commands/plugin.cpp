#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "bundles/trial.hpp"
#include "control/command.hpp"
#include "host/host.hpp"

namespace sluice::core {
namespace {

Json describe(const PluginStatus& plugin) {
  std::vector<std::string> notes;
  if (!plugin.note.empty()) {
    notes.push_back(plugin.note);
  }
  std::ranges::transform(plugin.stragglers, std::back_inserter(notes), &Straggler::text);
  return {{"name", plugin.name},
          {"version", plugin.version},
          {"state", plugin.state},
          {"shipped", plugin.shipped},
          {"notes", notes}};
}

PluginStatus status_of(const Call& call, const std::string& name) {
  const auto all = call.host->plugin_status();
  const auto found = std::ranges::find(all, name, &PluginStatus::name);
  return found != all.end() ? *found : PluginStatus{name, "", "UNINSTALLED", ""};
}

/// Says how the plugin stands after a change.
void conclude(Call& call, const std::string& name) {
  const PluginStatus plugin = status_of(call, name);
  const Json described = describe(plugin);
  for (const Json& note : described["notes"]) {
    call.console.complain(printable(note.get<std::string>()) + '\n');
  }
  call.conclude(described, fmt::format("{} is {}", trim(name + ' ' + plugin.version), plugin.state));
  if (plugin.state != "ACTIVE" && std::ranges::any_of(plugin.stragglers, &Straggler::in_use)) {
    call.status = 1;
  }
}

/// Changes the plugins, and then clears away the copies that are not needed, also after a refusal.
void change(Call& call, const std::function<std::string(PluginAdmin&)>& act) {
  conclude(call, call.host->with_plugins([&](PluginAdmin& plugins) {
    try {
      std::string name = act(plugins);
      plugins.tidy();
      return name;
    } catch (...) {
      plugins.tidy();
      throw;
    }
  }));
}

Candidate candidate_from(const Call& call, PluginAdmin& plugins) {
  const std::string file = call.text("file");
  if (!call.has("shipped")) {
    return plugins.receive([&](int copy) {
      call.console.read(file, [&](std::string_view piece) { write_all(copy, piece, "the plugin's copy"); });
    });
  }
  if (!is_shipped(file)) {
    throw invalid("no plugin of that name is shipped");
  }
  return {file, std::string(PluginRecord::shipped)};
}

void install(Call& call, bool updating) {
  change(call, [&](PluginAdmin& plugins) {
    try {
      const Candidate candidate = candidate_from(call, plugins);
      const bool installed = plugins.is_installed(candidate.name);
      // A command that a flow staged may be repeated after a crash, and must then change nothing.
      if (installed && plugins.is_in_force(candidate)) {
        plugins.start(candidate.name);
      } else if (installed == updating) {
        plugins.replace({candidate}, call.host->sources() != nullptr);
      } else {
        throw invalid(fmt::format("plugin {} is {} installed; use `sluice plugin {}`", candidate.name,
                                  installed ? "already" : "not", installed ? "update" : "install"));
      }
      return candidate.name;
    } catch (const Error& error) {
      throw Error(error.kind(), fmt::format("{} is refused: {}", call.text("file"), error.what()));
    }
  });
}

void rollback(Call& call) {
  change(call, [&](PluginAdmin& plugins) {
    const PluginRecord record = plugins.record(call.text("name"));
    if (record.previous.empty()) {
      throw failed(fmt::format("plugin {} has no earlier version", record.name));
    }
    plugins.replace({{record.name, record.previous}}, call.host->sources() != nullptr);
    return record.name;
  });
}

Command by_name(std::string name, std::string summary, std::function<void(PluginAdmin&, const Call&)> act) {
  return {std::move(name),
          std::move(summary),
          Command::Needs::home,
          {argument("name", "The plugin's name.")},
          [act = std::move(act)](Call& call) {
            change(call, [&](PluginAdmin& plugins) {
              act(plugins, call);
              return call.text("name");
            });
          }};
}

void list(Call& call) {
  Json plugins = Json::array();
  for (const PluginStatus& plugin : call.host->plugin_status()) {
    plugins.push_back(describe(plugin));
  }
  call.report(plugins);
}

template <class Item>
Json names_of(const std::vector<Item>& items) {
  Json names = Json::array();
  for (const Item& item : items) {
    names.push_back(item.names().front());
  }
  return names;
}

Json flows_that_use(const Offer& offer, const Plan& plan) {
  const auto provides = [](const auto& items, const std::string& name) {
    return std::ranges::any_of(items, [&](const auto& item) { return !nearest(name, item.names(), 0).empty(); });
  };
  std::set<const Flow*> fed;
  for (const AdapterConfig& adapter : plan.config->adapters) {
    for (const auto& flow : provides(offer.adapters, adapter.type) ? plan.route(adapter.topic).flows : Route{}.flows) {
      fed.insert(flow.get());
    }
  }
  Json flows = Json::array();
  for (const FlowEntry& entry : plan.flows) {
    const auto uses = [&](const StepText& step) { return provides(offer.activities, step.activity); };
    if (fed.contains(entry.flow.get()) || std::ranges::any_of(entry.flow->file->steps, uses)) {
      flows.push_back(entry.flow->file->name);
    }
  }
  return flows;
}

void show(Call& call) {
  const std::string name = call.text("name");
  const PluginStatus status = status_of(call, name);
  Json shown = describe(status);
  shown["library"] = status.library.native();
  call.host->with_plugins([&](PluginAdmin& plugins) {
    shown["can_roll_back"] = !plugins.record(name).previous.empty();
    plugins.inspect(name, [&](const Offer& offer) {
      shown.update({{"activities", names_of(offer.activities)},
                    {"adapters", names_of(offer.adapters)},
                    {"resources", names_of(offer.resources)},
                    {"services", names_of(offer.services)},
                    {"commands", names_of(offer.commands)},
                    {"needs", offer.needs},
                    {"flows", flows_that_use(offer, *call.host->engine().plan.get())}});
    });
  });
  call.report(shown);
}

void trial(Call& call) {
  Log log;
  Host host(call.home, log, Host::Mode::trial);
  try_here(host.engine(), call.text("file"), call.all("provider"));
}

}  // namespace

void add_plugin_commands(Commands& commands) {
  using Needs = Command::Needs;
  const Parameter name = argument("name", "The plugin's name.");
  const std::vector<Parameter> library{argument("file", "The shared library."),
                                       flag("shipped", "FILE is the name of a plugin that came with the host.")};
  commands.push_back({"plugin list", "List the plugins, with their versions and states.", Needs::plugins, {}, list});
  commands.push_back(
      {"plugin show", "Show what a plugin provides, and which flows use it.", Needs::plugins, {name}, show});
  commands.push_back(
      {"plugin install", "Install a plugin, and start it.", Needs::home, library,
       [](Call& call) { install(call, false); },
       "It is tried in a child process first. One that needs a missing service stays INSTALLED until that exists."});
  commands.push_back({"plugin update", "Replace a plugin by another version, newer or older, while it runs.",
                      Needs::home, library, [](Call& call) { install(call, true); },
                      "It returns once that version is ACTIVE. If it is refused, the running version is untouched."});
  commands.push_back(
      {"plugin rollback", "Return to the version before the last update.", Needs::home, {name}, rollback});
  commands.push_back(by_name("plugin start", "Start a stopped plugin.",
                             [](PluginAdmin& plugins, const Call& call) { plugins.start(call.text("name")); }));
  commands.push_back(by_name("plugin stop", "Stop and unload a plugin. Its flows wait, also across restarts.",
                             [](PluginAdmin& plugins, const Call& call) { plugins.stop(call.text("name")); }));
  commands.push_back(
      by_name("plugin uninstall", "Stop a plugin, and remove it.",
              [](PluginAdmin& plugins, const Call& call) { plugins.uninstall(call.text("name"), call.has("force")); }));
  commands.back().params.push_back(flag("force", "Even if it has open intents, which are then parked."));
  commands.push_back(
      {"plugin trial", "", Needs::nothing, {argument("file", ""), argument("provider", "", repeated)}, trial});
}

}  // namespace sluice::core
