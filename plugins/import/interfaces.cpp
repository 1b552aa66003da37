#include "interfaces.hpp"

#include <sluice/csv/column_names.hpp>
#include <sluice/payload/file_cache.hpp>
#include <sluice/payload/schema.hpp>
#include <sluice/truth.hpp>

namespace sluice::importing {
namespace {

using Settings = Prefixed<std::string>;

std::string owner_of(const std::string& key) { return key.substr(0, key.find('.')); }

std::string property_of(const std::string& key) {
  return lower(key.substr(std::min(key.find('.'), key.size() - 1) + 1));
}

std::string setting_in(const Settings& settings, const std::string& key) {
  const auto found = std::ranges::find_if(settings, [&](const auto& one) { return same_name(one.first, key); });
  return found != settings.end() ? std::string(trim(found->second)) : "";
}

/// As the configuration spells it, or empty.
std::string name_in(const Settings& settings, std::string_view name) {
  const auto found =
      std::ranges::find_if(settings, [&](const auto& one) { return same_name(owner_of(one.first), trim(name)); });
  return found != settings.end() ? owner_of(found->first) : "";
}

std::vector<std::string> list_of(std::string_view text) { return split(text, ",; \t\r\n"); }

bool truth_of(std::string_view text, bool fallback) {
  const auto truth = to_truth(text);
  if (!truth && !trim(text).empty()) {
    throw invalid(in_quotes(text) + " is not TRUE or FALSE");
  }
  return truth.value_or(fallback);
}

/// The name of a system or a service that exists and is enabled.
std::string enabled_in(const Settings& settings, std::string_view name, const std::string& parameter,
                       const std::string& prefix) {
  if (trim(name).empty()) {
    throw invalid("there is no " + parameter + ": give it on the adapter, on the step or as a header");
  }
  std::string known = name_in(settings, name);
  if (known.empty()) {
    throw invalid(parameter + ' ' + in_quotes(name) + " does not exist: the component \"import\" has no " + prefix +
                  std::string(name) + " settings");
  }
  if (!truth_of(setting_in(settings, known + ".Enabled"), true)) {
    throw invalid(parameter + ' ' + in_quotes(known) + " is disabled by " + prefix + known + ".Enabled");
  }
  return known;
}

}  // namespace

void Interfaces::configure(Host& host) const {
  for (const auto& one : systems_) {
    payload::concerning("System." + one.first, [&] { check_system(host, one.first, one.second); });
  }
  for (const auto& one : services_) {
    payload::concerning("Service." + one.first, [&] { check_service(host, one.first, one.second); });
  }
  for (const auto& one : structures_) {
    payload::concerning("Structure." + one.first, [&] {
      if (property_of(one.first) != "flat") {
        throw invalid("an object structure has only Structure.NAME.Flat");
      }
      truth_of(one.second, false);
    });
  }
}

void Interfaces::check_system(const Host& host, const std::string& key, const std::string& value) const {
  const std::string property = property_of(key);
  if (property == "enabled") {
    truth_of(value, true);
  } else if (property != "queue" && !property.starts_with("queue.")) {
    throw invalid("a system has System.NAME.Enabled, .Queue and .Queue.SERVICE");
  } else if (!host.find_queue(trim(value))) {
    throw invalid("there is no queue " + in_quotes(value));
  } else if (property != "queue" && name_in(services_, property_of(property)).empty()) {
    throw invalid("there is no such enterprise service");
  }
}

void Interfaces::check_service(Host& host, const std::string& key, const std::string& value) const {
  const std::string property = property_of(key);
  const std::string service = owner_of(key);
  if (property == "enabled") {
    truth_of(value, true);
  } else if (property == "schema") {
    host.shared<payload::FileCache<payload::Schema>>().get(host.home() / trim(value));
  } else if (property == "fields" || property == "required") {
    fields_of(service);
  } else if (property != "objectstructures") {
    throw invalid("a service has Service.NAME.Enabled, .ObjectStructures, .Fields, .Required and .Schema");
  }
  if (list_of(setting_in(services_, service + ".ObjectStructures")).empty()) {
    throw invalid("Service." + service + ".ObjectStructures must name at least one");
  }
}

csv::Fields Interfaces::fields_of(const std::string& service) const {
  csv::Fields fields;
  const auto find = [&](const std::string& name) {
    if (xmlValidateNCName(payload::as_xml(name), 0) != 0) {
      throw invalid(in_quotes(name) + " cannot be the name of an element");
    }
    return std::ranges::find(fields, csv::column_key(name),
                             [](const csv::Field& one) { return csv::column_key(one.name); });
  };
  for (std::string name : split(setting_in(services_, service + ".Fields"), ",;")) {
    name = trim(name);
    const bool optional = name.ends_with('?');
    name.resize(name.size() - (optional ? 1 : 0));
    if (const auto earlier = find(name); earlier != fields.end()) {
      throw invalid(in_quotes(name) + " and " + in_quotes(earlier->name) + " would match the same column");
    }
    fields.push_back({name, optional});
  }
  for (const std::string& name : list_of(setting_in(services_, service + ".Required"))) {
    const auto field = find(name);
    if (field == fields.end() || field->optional) {
      throw invalid(in_quotes(name) + " is required, so Service." + service + ".Fields must list it, without a ?");
    }
    field->needs_value = true;
  }
  return fields;
}

Route Interfaces::route(const Host& host, std::string_view system, std::string_view service, bool flat) const {
  Route route{enabled_in(systems_, system, "ExternalSystem", "System."),
              enabled_in(services_, service, "EnterpriseService", "Service.")};
  route.structures = list_of(setting_in(services_, route.service + ".ObjectStructures"));
  for (const std::string& structure : route.structures) {
    if (flat && !truth_of(setting_in(structures_, structure + ".Flat"), false)) {
      throw invalid("the object structure " + in_quotes(structure) + " does not allow flat data: Structure." +
                    structure + ".Flat is not TRUE");
    }
  }
  const std::string own_key = route.system + ".Queue." + route.service;
  const std::string own_queue = setting_in(systems_, own_key);
  const auto queue = host.find_queue(own_queue.empty() ? setting_in(systems_, route.system + ".Queue") : own_queue);
  if (!queue) {
    throw invalid("no queue is assigned to this system and service: set System." + own_key);
  }
  route.queue = queue->name;
  route.fields = fields_of(route.service);
  if (const std::string schema = setting_in(services_, route.service + ".Schema"); !schema.empty()) {
    route.schema = host.home() / schema;
  }
  return route;
}

}  // namespace sluice::importing
