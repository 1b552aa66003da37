#include "links.hpp"

#include <nlohmann/json.hpp>

namespace sluice::configuration {
namespace {

/// Is asked about an adapter, by its name, and a queue. A `bridge` has a link; any other adapter just reads.
using AdapterTest = std::function<bool(const std::string& adapter, const std::string& queue, bool bridge)>;

void add_links(const Host& host, const std::string& key, const AdapterTest& counts, Links& links) {
  const auto name_of = [&](std::string_view any) { return host.find_queue(trim(any)).value_or(QueueInfo{}).name; };
  const std::string queue = name_of(key);
  bool read = false;
  std::set<std::string> addresses;
  for (const auto& [section, params] : host.sections()) {
    if (queue.empty() || !section.starts_with("adapter/")) {
      continue;
    }
    const std::string adapter = section.substr(section.find('/') + 1);
    read |= name_of(params.get("JndiDestinationKey")) == queue && counts(adapter, queue, false);
    for (const Header& param : params) {
      const auto* address =
          lower(param.name).starts_with("queue") ? params.find("Address" + param.name.substr(5)) : nullptr;
      if (address != nullptr && name_of(param.value) == queue && counts(adapter, queue, true)) {
        const bool by_site = lower(address->value).find("<locationid>") != std::string::npos;
        addresses.insert(address->value + (by_site ? ' ' + host.location_id() : ""));
      }
    }
  }
  if (!addresses.empty()) {
    links.parts.insert("the bridge of " + key);
  }
  if (!addresses.empty() && read) {
    links.parts.insert("the reader of " + key);
    links.addresses.merge(addresses);
  }
}

Links links_of(const Host& host, const std::vector<std::string>& queues, const AdapterTest& counts) {
  Links links;
  for (const std::string& key : queues) {
    add_links(host, key, counts, links);
  }
  return links;
}

}  // namespace

Links Links::configured(const Host& host, const std::vector<std::string>& queues) {
  return links_of(host, queues, [](const std::string&, const std::string&, bool) { return true; });
}

Links Links::working(const Host& host, const std::vector<std::string>& queues) {
  const auto status = nlohmann::json::parse(host.command({"status", "--json", "--even-if-unhealthy"}));
  return links_of(host, queues, [&](const std::string& adapter, const std::string& queue, bool bridge) {
    const auto is_up = [](const std::string& line) { return line.starts_with("link up"); };
    const auto runs = [&](const nlohmann::json& source) {
      return source.at("name") == adapter &&
             (!bridge || std::ranges::any_of(source.at("activity").get<std::vector<std::string>>(), is_up));
    };
    const auto blocks = [&](const std::string& problem) {
      return problem.starts_with(adapter + ": ") && problem.find(' ' + queue + " waits: ") != std::string::npos;
    };
    const auto& sources = status.at("sources");
    return std::any_of(sources.begin(), sources.end(), runs) &&
           std::ranges::none_of(status.at("problems").get<std::vector<std::string>>(), blocks);
  });
}

}  // namespace sluice::configuration
