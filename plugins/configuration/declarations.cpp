#include "declarations.hpp"

#include <nlohmann/json.hpp>
#include <sluice/invocation.hpp>

namespace sluice::configuration {
namespace {

std::vector<std::string> names_of(const nlohmann::json& described) {
  std::vector<std::string> names{lower(described.at("name").get<std::string>())};
  for (const nlohmann::json& alias : described.at("aliases")) {
    names.push_back(lower(alias.get<std::string>()));
  }
  return names;
}

Declared read_declared(const nlohmann::json& described, std::vector<std::string> names, std::string plugin) {
  Declared declared{std::move(names), std::move(plugin), false, false, {}};
  for (const nlohmann::json& param : described.at("parameters")) {
    const auto meanings = param.at("meanings").get<std::vector<std::string>>();
    declared.params.push_back({names_of(param),
                               param.at("type"),
                               {meanings.begin(), meanings.end()},
                               param.at("numbered"),
                               param.at("prefixed"),
                               param.at("grouped"),
                               param.at("secret"),
                               param.at("locked"),
                               param.at("guarded")});
  }
  return declared;
}

const Declared* find_among(const std::vector<Declared>& all, std::string_view name) {
  const auto found =
      std::ranges::find_if(all, [&](const Declared& one) { return std::ranges::count(one.names, lower(name)) > 0; });
  return found != all.end() ? &*found : nullptr;
}

void add_use(const Declared* owner, std::string_view name, Uses& uses) {
  if (const DeclaredParameter* param = owner != nullptr ? owner->find(name) : nullptr) {
    uses.push_back({owner, param});
  }
}

}  // namespace

bool DeclaredParameter::is_called(std::string_view name) const {
  const std::string given = lower(name);
  return std::ranges::any_of(names, [&](const std::string& own) {
    if (grouped) {
      return given.ends_with('.' + own);
    }
    if (prefixed) {
      return given.starts_with(own + '.');
    }
    return numbered ? given.starts_with(own) && to_number<std::uint32_t>(given.substr(own.size())) : given == own;
  });
}

bool means(const Uses& uses, std::string_view meaning) {
  return std::ranges::any_of(uses, [&](const Use& use) { return use.param->meanings.contains(meaning); });
}

const DeclaredParameter* Declared::find(std::string_view name) const {
  const auto found = std::ranges::find_if(params, [&](const auto& param) { return param.is_called(name); });
  return found != params.end() ? &*found : nullptr;
}

Declarations::Declarations(const Host& host) {
  const auto list = [&](const std::string& sort) {
    return nlohmann::json::parse(Invocation(sort + " list").json(host));
  };
  for (const nlohmann::json& plugin : list("plugin")) {
    complete = complete && plugin.at("state") == "ACTIVE";
  }
  for (const nlohmann::json& component : list("settings")) {
    const std::string name = component.at("name");
    settings.push_back(read_declared(component, {name}, name));
    settings.back().says_meanings = component.at("declared");
  }
  for (const bool is_activity : {true, false}) {
    for (const nlohmann::json& described : list(is_activity ? "activity" : "adapter")) {
      // The host's own elements, such as Try, take nothing from the configuration.
      if (described.at("plugin") == "host") {
        continue;
      }
      Declared& declared = all.emplace_back(read_declared(described, names_of(described), described.at("plugin")));
      const Declared* of_plugin = find_settings(declared.plugin);
      if (is_activity) {
        by_short_name.emplace(lower(described.at("short_name").get<std::string>()), declared.names.front());
      }
      declared.is_activity = is_activity;
      declared.says_meanings = of_plugin != nullptr && of_plugin->says_meanings;
    }
  }
}

const Declared* Declarations::find(std::string_view name) const { return find_among(all, name); }

const Declared* Declarations::find_settings(std::string_view component) const {
  return find_among(settings, component);
}

std::string Declarations::activity_of(std::string_view element) const {
  const auto found = by_short_name.find(lower(element));
  return found != by_short_name.end() ? found->second : std::string(element);
}

Uses Declarations::uses_in(std::string_view activity, std::string_view name) const {
  Uses uses;
  add_use(find(activity), name, uses);
  return uses;
}

Uses Declarations::uses_of(const Parameter& param) const {
  const std::string section = lower(param.section_name());
  Uses uses;
  if (param.is_in_component()) {
    add_use(find_settings(section), param.name, uses);
  } else if (!param.type.empty()) {
    add_use(find(param.type), param.name, uses);
    if (!uses.empty()) {
      return uses;
    }
  }
  for (const Declared& one : all) {
    const bool is_served =
        !param.is_in_component() || one.plugin == section || std::ranges::count(one.names, section) > 0;
    if (one.is_activity && is_served) {
      add_use(&one, param.name, uses);
    }
  }
  return uses;
}

bool Declarations::has_parameter(std::string_view name) const {
  return std::ranges::any_of(all, [&](const Declared& one) { return one.find(name) != nullptr; });
}

}  // namespace sluice::configuration
