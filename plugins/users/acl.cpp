#include "acl.hpp"

#include <arpa/inet.h>

#include <sluice/site_file.hpp>

#include "user_list.hpp"

namespace sluice::users {
namespace {

using Element = SiteXml::Element;

std::optional<std::uint32_t> parse_ipv4(const std::string& text) {
  in_addr address{};
  return inet_pton(AF_INET, text.c_str(), &address) == 1 ? std::optional(ntohl(address.s_addr)) : std::nullopt;
}

/// Unlike `split`, it keeps empty levels, as MQTT does.
std::vector<std::string> levels_of(std::string_view filter) {
  std::vector<std::string> levels(1);
  for (const char letter : filter) {
    if (letter == '/') {
      levels.emplace_back();
    } else {
      levels.back() += letter;
    }
  }
  return levels;
}

bool is_topic_filter(std::string_view filter) {
  const auto levels = levels_of(filter);
  const auto fits = [&](const std::string& level) {
    return level == "+" || (level == "#" && &level == &levels.back()) ||
           level.find_first_of("+#*") == std::string::npos;
  };
  return !filter.empty() && filter.size() <= 500 && std::ranges::all_of(levels, fits) &&
         std::ranges::none_of(filter, [](unsigned char letter) { return letter < ' '; });
}

/// The filter for just the topics that both match, if there are any.
std::optional<std::string> intersect(std::string_view first, std::string_view second) {
  const auto one = levels_of(first);
  const auto other = levels_of(second);
  const auto open_at = [](const auto& levels, std::size_t at) { return at < levels.size() && levels[at] == "#"; };
  std::string both;
  for (std::size_t at = 0; at < one.size() || at < other.size(); ++at) {
    if (open_at(one, at) || open_at(other, at)) {
      for (const auto& rest = open_at(one, at) ? other : one; at < rest.size(); ++at) {
        both += '/' + rest[at];
      }
      break;
    }
    if (at >= one.size() || at >= other.size() || (one[at] != other[at] && one[at] != "+" && other[at] != "+")) {
      return std::nullopt;
    }
    both += '/' + (one[at] == "+" ? other[at] : one[at]);
  }
  return both.substr(1);
}

class AclReader {
 public:
  AclReader(const Host& host, const std::string& name, std::string_view bytes) : xml_(host, name, bytes, "micro-acl") {}

  Acl read() {
    check_combination(xml_.root(), "policy-combination");
    for (Element* policy : SiteXml::children(xml_.root())) {
      if (!SiteXml::is(*policy, "policy")) {
        throw misplaced(*policy);
      }
      read_policy(*policy);
    }
    return std::move(acl_);
  }

 private:
  Error misplaced(const Element& element) const {
    return xml_.fault(element, SiteXml::tag(element) + " cannot stand here");
  }

  Error unknown(const Element& element, std::string_view attribute, std::string_view known) const {
    return xml_.fault(element, std::string(attribute) + '=' + in_quotes(SiteXml::get(element, attribute)) +
                                   " cannot be enforced; write " + std::string(known));
  }

  void check_combination(const Element& element, std::string_view attribute) const {
    xml_.allow_only(element, {attribute});
    if (SiteXml::find(element, attribute) != nullptr && lower(SiteXml::get(element, attribute)) != "permit-overrides") {
      throw unknown(element, attribute, "permit-overrides");
    }
  }

  void check_leaf(const Element& element, std::initializer_list<std::string_view> attributes) const {
    xml_.allow_only(element, attributes);
    if (element.FirstChildElement() != nullptr) {
      throw misplaced(*element.FirstChildElement());
    }
  }

  /// Nothing for the broker itself.
  std::optional<Target> read_resource(const Element& element) const {
    check_leaf(element, {"type", "name"});
    const std::string type = lower(SiteXml::get(element, "type"));
    if (type == "broker") {
      return std::nullopt;
    }
    if (type != "topic" && type != "queue") {
      throw unknown(element, "type", "broker, topic or queue");
    }
    const Target target{SiteXml::find(element, "name") != nullptr ? SiteXml::get(element, "name") : "#",
                        type == "queue"};
    if (!is_topic_filter(target.filter)) {
      throw unknown(element, "name", "a name of up to 500 bytes, with + for one whole level and # for all the rest");
    }
    return target;
  }

  void read_policy(Element& policy) {
    check_combination(policy, "rule-combination");
    const auto children = SiteXml::children(policy);
    if (children.empty() || !SiteXml::is(*children.front(), "resource")) {
      throw xml_.fault(policy, "a policy begins with the <resource> that it is about");
    }
    const auto scope = read_resource(*children.front());
    if (!scope && !acl_.logins) {
      acl_.logins.emplace();
    }
    for (Element* rule : std::span(children).subspan(1)) {
      if (!SiteXml::is(*rule, "rule")) {
        throw misplaced(*rule);
      }
      read_rule(*rule, scope);
    }
  }

  void read_rule(Element& rule, const std::optional<Target>& scope) {
    xml_.allow_only(rule, {"effect"});
    const std::string effect = lower(SiteXml::get(rule, "effect"));
    if (effect != "permit" && effect != "deny") {
      throw unknown(rule, "effect", "permit or deny");
    }
    Permit permit{rule.GetLineNum()};
    for (const Element* child : SiteXml::children(rule)) {
      read_condition(*child, scope, permit);
    }
    if (effect == "deny") {
      return;
    }
    if (!scope) {
      acl_.logins->push_back(permit);
      if (permit.targets.empty() && permit.rights.empty()) {
        return;
      }
    }
    if (permit.targets.empty()) {
      permit.targets.push_back(scope.value_or(Target{}));
    }
    if (rule_has_no_action(rule)) {
      permit.rights = {Access::put, Access::take, Access::browse};
    }
    acl_.permits.push_back(std::move(permit));
  }

  static bool rule_has_no_action(Element& rule) {
    return std::ranges::none_of(SiteXml::children(rule),
                                [](const Element* one) { return SiteXml::is(*one, "action"); });
  }

  void read_condition(const Element& element, const std::optional<Target>& scope, Permit& permit) const {
    if (SiteXml::is(element, "subject")) {
      check_leaf(element, {"name"});
      try {
        check_user_name(permit.users.emplace_back(SiteXml::get(element, "name")));
      } catch (const Error& error) {
        throw xml_.fault(element, error.what());
      }
    } else if (SiteXml::is(element, "resource")) {
      read_target(element, scope, permit);
    } else if (SiteXml::is(element, "action")) {
      read_action(element, scope.has_value(), permit);
    } else if (SiteXml::is(element, "environment")) {
      permit.networks.push_back(read_network(element));
    } else {
      throw misplaced(element);
    }
  }

  void read_target(const Element& element, const std::optional<Target>& scope, Permit& permit) const {
    const auto target = read_resource(element);
    if (!target && !scope) {
      return;
    }
    const Target outer = scope.value_or(Target{});
    const auto filter = target ? intersect(outer.filter, target->filter) : std::nullopt;
    if (!filter) {
      throw xml_.fault(element, "this resource lies outside the one that its policy is about");
    }
    permit.targets.push_back({*filter, target->local_only || outer.local_only});
  }

  void read_action(const Element& element, bool scoped, Permit& permit) const {
    check_leaf(element, {"value"});
    const std::string action = lower(SiteXml::get(element, "value"));
    if (action == "publish" || action == "put") {
      permit.rights.push_back(Access::put);
    } else if (action == "subscribe" || action == "get") {
      permit.rights.insert(permit.rights.end(), {Access::take, Access::browse});
    } else if (action == "browse") {
      permit.rights.push_back(Access::browse);
    } else if (action != "connect" || scoped) {
      throw unknown(element, "value", "publish, subscribe, put, get, browse or, in a policy for the broker, connect");
    }
  }

  Network read_network(const Element& element) const {
    check_leaf(element, {"network"});
    const std::string text = SiteXml::get(element, "network");
    const auto slash = text.find('/');
    const auto address = parse_ipv4(text.substr(0, slash));
    const unsigned bits = slash == std::string::npos ? 32 : to_number<unsigned>(text.substr(slash + 1)).value_or(33);
    if (!address || bits > 32) {
      throw unknown(element, "network", "an IPv4 network such as 192.168.1.0/24");
    }
    const std::uint32_t mask = bits == 0 ? 0 : UINT32_MAX << (32 - bits);
    return {*address & mask, mask};
  }

  SiteXml xml_;
  Acl acl_;
};

}  // namespace

bool Permit::covers(std::string_view user, std::string_view address) const {
  // A listener for both families shows an IPv4 client so.
  address.remove_prefix(lower(address).starts_with("::ffff:") ? 7 : 0);
  const auto client = parse_ipv4(std::string(address));
  const auto holds = [&](const Network& network) { return client && (*client & network.mask) == network.address; };
  return names(user) && (networks.empty() || std::ranges::any_of(networks, holds));
}

Acl Acl::parse(const Host& host, const std::string& name, std::string_view bytes) {
  return AclReader(host, name, bytes).read();
}

bool Acl::allows(const Host& host, const Request& request) const {
  const auto covers = [&](const Permit& permit) { return permit.covers(request.user, request.address); };
  const auto is_the_queue = [&](const Target& target) {
    return target.filter.find_first_of("+#") != std::string::npos
               ? intersect(target.filter, request.queue) == request.queue
               : host.find_queue(target.filter).value_or(QueueInfo{}).name == request.queue;
  };
  return (!logins || std::ranges::any_of(*logins, covers)) && std::ranges::any_of(permits, [&](const Permit& permit) {
           return permit.grants(request.access) && covers(permit) && std::ranges::any_of(permit.targets, is_the_queue);
         });
}

}  // namespace sluice::users
