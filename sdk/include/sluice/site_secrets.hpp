// The secrets in a flow's file or the configuration: masking them, and putting them back when the text returns.
//
// This works on the text, in UTF-8, and builds no tree. A tree would forget the layout, and could not be built for a
// file with a fault, which is just the file that somebody wants to edit.
#pragma once

#include <functional>
#include <map>
#include <sluice/text.hpp>
#include <utility>

namespace sluice {

inline constexpr std::string_view secret_mask = "********";

/// An attribute's value, or the text between two tags, where it stands in the file.
struct SpelledValue {
  std::string_view spelled;  ///< An attribute's value has its quotes.
  std::string name;          ///< Of the attribute or, for the value of a <param>, of the parameter. Empty for a text.
  std::string owner{};       ///< The named elements around it, which an edit elsewhere does not change.
  bool is_param = false;
  std::string tag{};        ///< Of the attribute's element, in lower case.
  std::size_t element = 0;  ///< Tells that element from the others of its file.

  std::string_view value() const { return name.empty() ? spelled : spelled.substr(1, spelled.size() - 2); }
  std::string place() const { return owner + '\0' + lower(name); }
};

namespace detail {

class SiteScanner {
 public:
  explicit SiteScanner(std::string_view text) : rest_(text) {
    for (add_text(take_until("<")); !rest_.empty(); add_text(take_until("<"))) {
      if (rest_.starts_with("!--")) {
        rest_.remove_prefix(3);
        take_until("-->");
      } else if (rest_.starts_with("![CDATA[")) {
        add_text(take_until("]]>"));
      } else if (rest_.starts_with('!')) {
        take_until(">");
      } else if (rest_.starts_with('?')) {
        // A declaration has attributes, and ends at its mark whatever stands before that.
        const std::string_view inside = take_until("?>");
        const std::string_view after = std::exchange(rest_, inside);
        read_tag();
        rest_ = after;
      } else if (!is_end_tag()) {
        read_tag();
      } else {
        rest_.remove_prefix(std::min(rest_.find_first_of("<>"), rest_.size()));
        rest_.remove_prefix(rest_.starts_with('>') ? 1 : 0);
        open_.resize(open_.empty() ? 0 : open_.size() - 1);
      }
    }
  }

  std::vector<SpelledValue> found;

 private:
  struct Owner {
    std::string path{};
    bool outbound = false;  ///< The direction of a mapping inside it that names none.
  };

  /// Gives what stands before the mark, and goes on after it.
  std::string_view take_until(std::string_view mark) {
    const std::string_view before = rest_.substr(0, rest_.find(mark));
    rest_.remove_prefix(std::min(before.size() + mark.size(), rest_.size()));
    return before;
  }

  /// The parser allows blanks before the slash.
  bool is_end_tag() const {
    const auto first = rest_.find_first_not_of(" \t\r\n");
    return first != std::string_view::npos && rest_[first] == '/';
  }

  /// Only a text with a mask is of interest.
  void add_text(std::string_view text) {
    if (text.find(secret_mask) != std::string_view::npos) {
      found.push_back({text, "", open_.empty() ? "" : open_.back().path});
    }
  }

  void read_tag() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    const std::string tag = lower(rest_.substr(0, rest_.find_first_of(" \t\r\n/><")));
    std::vector<SpelledValue> attributes;
    auto mark = rest_.find_first_of("\"'<>");
    for (; mark != std::string_view::npos && rest_[mark] != '<' && rest_[mark] != '>';
         mark = rest_.find_first_of("\"'<>")) {
      const auto words = split(rest_.substr(0, mark), " \t\r\n=");
      const auto end = rest_.find(rest_[mark], mark + 1);
      if (end == std::string_view::npos) {
        break;
      }
      attributes.push_back({rest_.substr(mark, end + 1 - mark), words.empty() ? "=" : words.back()});
      rest_.remove_prefix(end + 1);
    }
    bool ends_empty = false;
    if (mark != std::string_view::npos && rest_[mark] == '>') {
      ends_empty = mark > 0 && rest_[mark - 1] == '/';
      rest_.remove_prefix(mark + 1);
    }
    add_element(tag, std::move(attributes), ends_empty || tag.starts_with('?'));
  }

  void add_element(const std::string& tag, std::vector<SpelledValue> attributes, bool empty) {
    const auto given = [&](std::string_view name) {
      const auto one = std::ranges::find_if(attributes, [&](const auto& it) { return same_name(it.name, name); });
      return std::string(one != attributes.end() ? trim(one->value()) : "");
    };
    Owner owner = open_.empty() ? Owner{} : open_.back();
    const std::string name = given("name");
    const std::string direction = lower(given("direction"));
    owner.outbound = direction.empty() ? owner.outbound || tag.starts_with("outbound") : direction == "outbound";
    // Wrappers without a name mean nothing, and a flow may be renamed.
    const std::string identity = name + '\0' + given("type") + '\0' + given("purpose");
    if ((identity.size() > 2 && tag != "process") || tag.starts_with('?')) {
      owner.path += '\0' + tag + '\0' + lower(identity) + (tag == "resource-mapping" && owner.outbound ? ">" : "");
    }
    ++elements_;
    for (SpelledValue& attribute : attributes) {
      attribute.tag = tag;
      attribute.element = elements_;
      attribute.is_param = tag == "param" && !name.empty() && same_name(attribute.name, "value");
      attribute.name = attribute.is_param ? name : attribute.name;
      attribute.owner = owner.path;
      found.push_back(std::move(attribute));
    }
    if (!empty && open_.size() < deepest) {
      owner.path.resize(std::min(owner.path.size(), longest_path));
      open_.push_back(std::move(owner));
    }
  }

  // Far past what the parser accepts. They bound the work on any text.
  static constexpr std::size_t deepest = 200;
  static constexpr std::size_t longest_path = 500;

  std::string_view rest_;
  std::vector<Owner> open_;
  std::size_t elements_ = 0;
};

/// True if `real` is `shown` with any text in place of each mask. `shown` has at least one.
inline bool could_hide(std::string_view shown, std::string_view real) {
  auto at = shown.find(secret_mask);
  if (!real.starts_with(shown.substr(0, at))) {
    return false;
  }
  real.remove_prefix(at);
  for (shown.remove_prefix(at + secret_mask.size()); (at = shown.find(secret_mask)) != std::string_view::npos;) {
    const auto found = real.find(shown.substr(0, at));
    if (found == std::string_view::npos) {
      return false;
    }
    real.remove_prefix(found + at);
    shown.remove_prefix(at + secret_mask.size());
  }
  return real.ends_with(shown);
}

/// Finds which step of a flow's file a step of its draft is.
///
/// A Name says so, wherever the step has been moved. A step without one is known by all its attributes. If one of those
/// was edited, it is known only if it is, and was, the only step of its kind that has no Name.
class StepMatcher {
 public:
  StepMatcher(const SiteScanner& draft, const SiteScanner& before)
      : draft_(steps_of(draft)), before_(steps_of(before)) {
    for (const auto& [element, step] : draft_) {
      ++count_in_draft_[key_of(step)];
    }
    for (const auto& [element, step] : before_) {
      by_key_[key_of(step)].push_back(&step);
    }
  }

  /// The values that this attribute of the draft may have had.
  std::vector<const SpelledValue*> earlier_values(const SpelledValue& attribute) {
    const Step& step = draft_.at(attribute.element);
    const std::string key = key_of(step);
    const std::vector<const Step*>& earlier = by_key_[key];
    const bool is_known = !name_of(step).empty() || (earlier.size() == 1 && count_in_draft_[key] == 1);
    std::vector<const SpelledValue*> values;
    for (const Step* old : earlier) {
      const auto value = old->find(lower(attribute.name));
      if (value != old->end() && (is_known || looks_like(step, *old))) {
        values.push_back(value->second);
      }
    }
    return values;
  }

 private:
  using Step = std::map<std::string, const SpelledValue*>;  // Its attributes, by their names in lower case.

  static std::map<std::size_t, Step> steps_of(const SiteScanner& file) {
    std::map<std::size_t, Step> steps;
    for (const SpelledValue& one : file.found) {
      if (!one.name.empty()) {
        steps[one.element].emplace(lower(one.name), &one);
      }
    }
    return steps;
  }

  /// A flow may be renamed.
  static std::string name_of(const Step& step) {
    const auto name = step.find("name");
    return name != step.end() && name->second->tag != "process" ? lower(trim(name->second->value())) : "";
  }

  static std::string key_of(const Step& step) { return step.begin()->second->tag + ' ' + name_of(step); }

  static bool looks_like(const Step& step, const Step& old) {
    return std::ranges::equal(step, old, [](const auto& now, const auto& then) {
      const std::string_view shown = now.second->value();
      return now.first == then.first && (shown == secret_mask || shown == then.second->value());
    });
  }

  const std::map<std::size_t, Step> draft_;
  const std::map<std::size_t, Step> before_;
  std::map<std::string, std::size_t> count_in_draft_;
  std::map<std::string, std::vector<const Step*>> by_key_;
};

}  // namespace detail

/// `replace` gives what is to stand for each value, quotes included.
inline std::string replace_site_values(std::string_view text,
                                       const std::function<std::string(const SpelledValue&)>& replace) {
  std::string result;
  std::size_t copied = 0;
  for (const detail::SiteScanner scanner(text); const SpelledValue& one : scanner.found) {
    const auto start = static_cast<std::size_t>(one.spelled.data() - text.data());
    result.append(text.substr(copied, start - copied)).append(replace(one));
    copied = start + one.spelled.size();
  }
  return result.append(text.substr(copied));
}

/// Is given the name of a parameter and its value, as they are spelled in the file.
using IsSecret = std::function<bool(std::string_view, std::string_view)>;

inline std::string mask_secrets(std::string_view text, const IsSecret& is_secret) {
  return replace_site_values(text, [&](const SpelledValue& one) {
    const bool hidden = !one.name.empty() && !one.value().empty() && is_secret(one.name, one.value());
    return hidden ? in_quotes(secret_mask) : std::string(one.spelled);
  });
}

enum class SiteFileKind : std::uint8_t {
  /// Only whole values are ever masked. Asterisks within a value are the author's.
  flow,
  /// `sluice config show` masks a secret wherever its letters occur. That can be undone only in a parameter's value.
  configuration,
};

/// Gives each masked value the one that stands at the same place in `before`. Where that cannot be done, the value
/// stays, and `fault(line, message)` is called.
inline std::string restore_secrets(std::string_view text, std::string_view before, SiteFileKind kind,
                                   const std::function<void(int, const std::string&)>& fault) {
  const detail::SiteScanner known(before);
  const detail::SiteScanner draft(text);
  std::map<std::string, std::vector<const SpelledValue*>> by_place;
  for (const SpelledValue& one : known.found) {
    by_place[one.place()].push_back(&one);
  }
  detail::StepMatcher steps(draft, known);
  const bool is_flow = kind == SiteFileKind::flow;
  int line = 1;
  const char* counted = text.data();
  return replace_site_values(text, [&](const SpelledValue& one) {
    const std::string_view shown = one.value();
    if (is_flow ? one.name.empty() || shown != secret_mask : shown.find(secret_mask) == std::string_view::npos) {
      return std::string(one.spelled);
    }
    const bool restorable = is_flow || one.is_param;
    const auto earlier = is_flow ? steps.earlier_values(one) : by_place[one.place()];
    const auto is = [](std::string_view value) {
      return [value](const SpelledValue* it) { return it->value() == value; };
    };
    if (std::ranges::any_of(earlier, is(shown))) {
      return std::string(one.spelled);  // The file itself has these asterisks.
    }
    // If several values have one place, as in steps that look alike, nothing tells which of them is meant.
    if (restorable && !earlier.empty() && std::ranges::all_of(earlier, is(earlier.front()->value())) &&
        detail::could_hide(shown, earlier.front()->value())) {
      return std::string(earlier.front()->spelled);
    }
    line += static_cast<int>(std::count(counted, one.spelled.data(), '\n'));
    counted = one.spelled.data();
    const char* advice = is_flow ? ". A step that has a Name keeps its secrets when it is edited" : "";
    fault(line, restorable
                    ? one.name + " is masked, and the site has no such value under these names; give the value" + advice
                    : in_quotes(trim(shown).substr(0, 100)) + " is masked, since it spells a secret; write it out");
    return std::string(one.spelled);
  });
}

}  // namespace sluice
