// Which parameters decide where a secret goes? A host, a port, a proxy, a file of certificates, and whatever the next
// plugin invents. So the rule is the other way round: every parameter that can meet a secret in one adapter or step is
// fixed, unless its type or its declared meaning shows that it has no bearing on that.
#include "secrets.hpp"

#include <nlohmann/json.hpp>
#include <sluice/invocation.hpp>

namespace sluice::configuration {
namespace {

/// Where parameters are given. For a locked one, a later place outranks an earlier one.
enum class Place : std::uint8_t { component, mapping, adapter, step };

Place place_of(std::string_view owner) {
  return owner.starts_with("component/") ? Place::component
         : owner.starts_with("adapter/") ? Place::adapter
                                         : Place::mapping;
}

std::string_view name_in(std::string_view owner) { return owner.substr(owner.find('/') + 1); }

/// "Stock" in "Stock.PASSWORD".
std::string_view prefix_in(std::string_view name) {
  const auto dot = name.rfind('.');
  return dot == std::string_view::npos ? "" : name.substr(0, dot);
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool is_key_outside_roots(const Host& host, const Declarations& declared, const Parameter& param) {
  return means(declared.uses_of(param), "private key") && !trim(param.value).empty() &&
         !host.inside_roots(trim(param.value));
}

/// For a value whose declaration is missing, or comes from a plugin that says no meanings.
bool sounds_secret(std::string_view name) {
  return std::ranges::any_of(std::array{"password", "passphrase", "secret", "token", "keyfile"},
                             [&](std::string_view word) { return lower(name).ends_with(word); });
}

bool is_secret(std::string_view name, std::string_view value, const Uses& uses) {
  const std::string text = lower(value);
  const bool holds_a_login =
      (contains(text, "://") && contains(text, "@")) || contains(text, "password=") || contains(text, "pwd=");
  const bool is_declared_so =
      means(uses, "private key") || std::ranges::any_of(uses, [](const Use& use) { return use.param->secret; });
  const bool is_vouched_for =
      !uses.empty() && std::ranges::all_of(uses, [](const Use& use) { return use.owner->says_meanings; });
  return !value.empty() &&
         (has_reference(value) || holds_a_login || is_declared_so || (!is_vouched_for && sounds_secret(name)));
}

const Parameter* at_place_of(const Parameter& param, const std::vector<Parameter>& others) {
  const auto found = std::ranges::find_if(others, [&](const Parameter& one) { return one.has_place_of(param); });
  return found != others.end() ? &*found : nullptr;
}

bool is_unchanged_in(const Parameter& param, const std::vector<Parameter>& others) {
  const Parameter* other = at_place_of(param, others);
  return other != nullptr && other->value == param.value;
}

/// A secret that the site has, and that the message has not shown to know.
struct Kept {
  Place place = Place::component;
  std::string owner;  ///< Such as "adapter/Till", or a step of a flow.
  std::string type;   ///< Of its adapter, or its step's activity.
  std::string name;
  std::vector<std::string> neighbours;  ///< All that its owner gives.
};

class SecretRule {
 public:
  SecretRule(const Host& host, const Declarations& declared, const std::vector<Parameter>& now)
      : host_(host), declared_(declared), now_(now) {}

  void keep_if_secret(const Parameter& param) {
    if (!is_secret(param.name, param.value, declared_.uses_of(param)) || same_name(param.owner, "component/host")) {
      return;
    }
    Kept& kept = kept_.emplace_back(Kept{place_of(param.owner), param.owner, param.type, param.name, {}});
    for (const Parameter& other : now_) {
      if (same_name(other.owner, param.owner) && !trim(other.value).empty()) {
        kept.neighbours.push_back(other.name);
      }
    }
  }

  void keep_those_of_flows() {
    for (const nlohmann::json& flow : nlohmann::json::parse(Invocation("flow list").json(host_))) {
      const std::string file = flow.at("file");
      try {
        SiteXml xml(host_, file, read_site_file(host_.home() / file), "Process");
        keep_those_of_steps_in(file, xml.root());
      } catch (const Error&) {
        // The last good version of a broken file stays in force, with whatever secrets it has.
        kept_.push_back({Place::step, file + ", which cannot be read,", "", "", {}});
      }
    }
  }

  /// The secret that a change of this parameter could send elsewhere, or null. `owner_goes` if its whole section does.
  const Kept* endangered_by(const Parameter& changed, bool owner_goes) const {
    if (same_name(changed.owner, "component/host")) {
      return nullptr;
    }
    const auto found = std::ranges::find_if(kept_, [&](const Kept& kept) {
      const bool beside = same_name(kept.owner, changed.owner);
      return (beside ? meets_in_its_section(changed, kept) : meets_in_a_step(changed, kept, owner_goes)) &&
             !is_harmless(changed, kept);
    });
    return found != kept_.end() ? &*found : nullptr;
  }

 private:
  void keep_those_of_steps_in(const std::string& file, SiteXml::Element& holder) {
    for (SiteXml::Element* step : SiteXml::children(holder)) {
      keep_those_of_step(file, *step);
      keep_those_of_steps_in(file, *step);
    }
  }

  void keep_those_of_step(const std::string& file, const SiteXml::Element& step) {
    const std::string name_of_step = SiteXml::get(step, "Name");
    Kept kept{
        Place::step,
        "step " + in_quotes(name_of_step.empty() ? step.Name() : name_of_step) + " of " + file,
        SiteXml::is(step, "XPDintegActivity") ? SiteXml::get(step, "ActivityName") : declared_.activity_of(step.Name()),
        "",
        {}};
    std::vector<std::string> secrets;
    for (const auto* given = step.FirstAttribute(); given != nullptr; given = given->Next()) {
      if (!trim(given->Value()).empty()) {
        kept.neighbours.emplace_back(given->Name());
      }
      if (is_secret(given->Name(), given->Value(), declared_.uses_in(kept.type, given->Name()))) {
        secrets.emplace_back(given->Name());
      }
    }
    for (const std::string& name : secrets) {
      kept.name = name;
      kept_.push_back(kept);
    }
  }

  /// The adapter's declaration, if this is one of its own parameters and no extra.
  const Declared* adapter_with(std::string_view type, std::string_view name) const {
    const Declared* adapter = declared_.find(type);
    return adapter != nullptr && !adapter->is_activity && adapter->find(name) != nullptr ? adapter : nullptr;
  }

  /// A component can list several accounts, as Stock.DBURI with Stock.PASSWORD, and Sales.DBURI.
  bool meets_in_its_section(const Parameter& changed, const Kept& kept) const {
    const Declared* component = kept.place == Place::component ? declared_.find_settings(name_in(kept.owner)) : nullptr;
    const auto is_grouped = [&](std::string_view name) {
      const DeclaredParameter* setting = component != nullptr ? component->find(name) : nullptr;
      return setting != nullptr && setting->grouped;
    };
    return !is_grouped(changed.name) || !is_grouped(kept.name) ||
           same_name(prefix_in(changed.name), prefix_in(kept.name));
  }

  /// A step's parameters are merged from the step, its adapter's extras, one type's mappings and the components. An
  /// adapter's own parameters can be merged with a component's.
  bool meets_in_a_step(const Parameter& changed, const Kept& kept, bool owner_goes) const {
    const Place place = place_of(changed.owner);
    const bool two_of_a_type =
        place == Place::mapping && kept.place == place && same_name(name_in(kept.owner), name_in(changed.owner));
    if (place != Place::component && !two_of_a_type && (owner_goes || kept.place == place)) {
      return false;
    }
    if (kept.place == Place::adapter && adapter_with(kept.type, kept.name) != nullptr && place != Place::component) {
      return false;
    }
    if (is_outranked(changed, kept)) {
      return false;
    }
    if (const Declared* adapter = adapter_with(changed.type, changed.name)) {
      return kept.place == Place::component && adapter->find(kept.name) != nullptr;
    }
    return are_declared_together(changed, kept);
  }

  /// Whether they never count together: the secret's owner gives this parameter too, or this owner gives the secret.
  bool is_outranked(const Parameter& changed, const Kept& kept) const {
    const Place place = place_of(changed.owner);
    if (place > kept.place) {
      return std::ranges::any_of(now_, [&](const Parameter& one) {
        return same_name(one.owner, changed.owner) && same_name(one.name, kept.name) && !trim(one.value).empty();
      });
    }
    const auto guards_it = [&](const Declared& one) {
      const DeclaredParameter* param = one.find(changed.name);
      return param != nullptr && param->guarded;
    };
    // For a guarded parameter, an adapter's extra outranks even the step.
    return place < kept.place && (place != Place::adapter || std::ranges::none_of(declared_.all, guards_it)) &&
           std::ranges::any_of(kept.neighbours, [&](const std::string& name) { return same_name(name, changed.name); });
  }

  bool are_declared_together(const Parameter& changed, const Kept& kept) const {
    const Declared* user = declared_.find(kept.type);
    if (user != nullptr && user->find(kept.name) != nullptr) {
      return user->find(changed.name) != nullptr;
    }
    // A message can stop a plugin, change what that would have declared, and start it again.
    if (!declared_.complete && !declared_.has_parameter(changed.name) &&
        (!declared_.has_parameter(kept.name) || (!kept.type.empty() && user == nullptr))) {
      return true;
    }
    return std::ranges::any_of(declared_.all, [&](const Declared& one) {
      const bool takes_it = kept.name.empty() ? std::ranges::any_of(one.params, &DeclaredParameter::secret)
                                              : one.find(kept.name) != nullptr;
      return one.is_activity && takes_it && one.find(changed.name) != nullptr;
    });
  }

  bool is_harmless(const Parameter& changed, const Kept& kept) const {
    const Uses uses = declared_.uses_of(changed);
    // A value of a mapping, or an extra, meets a secret only in an activity that takes both. But if nothing declares
    // the secret, a plugin may read this section in a way of its own.
    const bool only_in_steps = !changed.is_in_component() && declared_.has_parameter(kept.name);
    if (uses.empty()) {
      return only_in_steps && declared_.complete;
    }
    return std::ranges::all_of(uses, [&](const Use& use) {
      const std::string& type = use.param->type;
      const bool never_meets = only_in_steps && use.owner->is_activity && use.owner->find(kept.name) == nullptr;
      return never_meets || type == "duration" || type == "queue" || type == "topic" || use.any_header_sets_it() ||
             use.param->meanings.contains("neutral");
    });
  }

  const Host& host_;
  const Declarations& declared_;
  const std::vector<Parameter>& now_;
  std::vector<Kept> kept_;
};

void refuse_new_references(const Host& host, const Declarations& declared, Document& before, Document& after) {
  const std::string location = SiteXml::get(after.root(), "location-id");
  if (has_reference(location) && location != SiteXml::get(before.root(), "location-id")) {
    throw invalid("location-id cannot be set by message, because a ${...} would read a file or a secret of the site");
  }
  const auto old = before.parameters();
  for (const Parameter& param : after.parameters()) {
    const bool is_key = is_key_outside_roots(host, declared, param);
    if ((has_reference(param.value) || is_key) && !is_unchanged_in(param, old)) {
      throw invalid(
          param.owner + '/' + param.name + " cannot be set by message, because " +
          (is_key ? "it names a key outside the roots" : "a ${...} would read a file or a secret of the site"));
    }
  }
}

}  // namespace

void check_secrets(const Host& host, const Declarations& declared, Document& before, Document& after,
                   const std::function<bool(const Parameter&)>& is_spelled_out) {
  refuse_new_references(host, declared, before, after);
  const auto old = before.parameters();
  const auto now = after.parameters();
  std::vector<Parameter> changes;
  std::ranges::copy_if(now, std::back_inserter(changes), [&](const auto& one) { return !is_unchanged_in(one, old); });
  std::ranges::copy_if(old, std::back_inserter(changes), [&](const auto& one) { return !at_place_of(one, now); });
  if (changes.empty()) {
    return;
  }
  SecretRule rule(host, declared, now);
  for (const Parameter& param : now) {
    const bool only_named = has_reference(param.value) || is_key_outside_roots(host, declared, param);
    if (is_unchanged_in(param, old) && (only_named || !is_spelled_out(param))) {
      rule.keep_if_secret(param);
    }
  }
  rule.keep_those_of_flows();
  for (const Parameter& changed : changes) {
    const bool owner_goes =
        std::ranges::none_of(now, [&](const Parameter& one) { return same_name(one.owner, changed.owner); });
    if (const Kept* kept = rule.endangered_by(changed, owner_goes)) {
      throw invalid(changed.owner + '/' + changed.name + " cannot be changed by message, because the " +
                    (kept->name.empty() ? "secrets" : kept->name) + " of " + kept->owner +
                    " could then go elsewhere; give that secret too, unmasked, or make the change at the site");
    }
  }
}

}  // namespace sluice::configuration
