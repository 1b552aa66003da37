#include "base/xml_draft.hpp"

#include <map>
#include <sluice/error.hpp>
#include <sluice/text.hpp>

#include "base/log.hpp"
#include "base/xml.hpp"

namespace sluice::core {
namespace {

/// An attribute's value where it stands in the text.
struct Spelled {
  std::string_view quoted;  ///< With its quotes.
  std::string parameter;    ///< The attribute's name or, for the value of a <param>, that of the parameter.
  std::string owner{};      ///< The names of the elements around it, which an edit elsewhere does not change.

  std::string_view value() const { return quoted.substr(1, quoted.size() - 2); }
  std::string place() const { return owner + '\n' + lower(parameter); }
};

/// Finds the attributes without building a tree, which would forget the layout, and refuse a file with a fault.
class AttributeScanner {
 public:
  explicit AttributeScanner(std::string_view text) : rest_(text) {
    while (skip_past("<")) {
      if (rest_.starts_with("!--")) {
        skip_past("-->");
      } else if (!rest_.starts_with('/')) {
        read_tag();
      } else if (!owners_.empty()) {
        owners_.pop_back();
      }
    }
  }

  std::vector<Spelled> found;

 private:
  bool skip_past(std::string_view mark) {
    const auto at = rest_.find(mark);
    rest_.remove_prefix(at == std::string_view::npos ? rest_.size() : at + mark.size());
    return at != std::string_view::npos;
  }

  void read_tag() {
    const std::string tag = lower(rest_.substr(0, rest_.find_first_of(" \t\r\n/><")));
    std::vector<Spelled> attributes;
    auto mark = rest_.find_first_of("\"'<>");
    for (; mark != std::string_view::npos && rest_[mark] != '<' && rest_[mark] != '>';
         mark = rest_.find_first_of("\"'<>")) {
      const auto words = split(rest_.substr(0, mark), " \t\r\n=");
      const auto end = rest_.find(rest_[mark], mark + 1);
      if (end == std::string_view::npos) {
        break;
      }
      attributes.push_back({rest_.substr(mark, end + 1 - mark), words.empty() ? "" : words.back()});
      rest_.remove_prefix(end + 1);
    }
    const bool empty = tag.starts_with('?') || (mark != std::string_view::npos && mark > 0 && rest_[mark - 1] == '/');
    add(tag, std::move(attributes), empty);
  }

  void add(const std::string& tag, std::vector<Spelled> attributes, bool empty) {
    const auto given = [&](std::string_view name) {
      const auto one = std::ranges::find_if(attributes, [&](const auto& it) { return same_name(it.parameter, name); });
      return std::string(one != attributes.end() ? trim(one->value()) : "");
    };
    const std::string name = given("name").empty() ? given("type") + given("direction") : given("name");
    // Elements without a name mean nothing, but that a wrapper can give a mapping its direction.
    const bool counts = tag != "process" && (!name.empty() || tag.starts_with("outbound") || tag.starts_with('?'));
    const std::string owner = (owners_.empty() ? "" : owners_.back()) + (counts ? '<' + tag + ' ' + lower(name) : "");
    for (Spelled& attribute : attributes) {
      attribute.parameter = tag == "param" && same_name(attribute.parameter, "value") ? name : attribute.parameter;
      attribute.owner = owner;
      found.push_back(std::move(attribute));
    }
    if (!empty && owners_.size() < deepest) {
      owners_.push_back(owner.substr(0, longest_owner));
    }
  }

  // Far past what the parser accepts. They bound the work on any text.
  static constexpr std::size_t deepest = 200;
  static constexpr std::size_t longest_owner = 500;

  std::string_view rest_;
  std::vector<std::string> owners_;  // Of the open elements.
};

/// `replace(Spelled)` gives what is to stand for each value, quotes included.
template <class Replace>
std::string replace_values(std::string_view text, Replace replace) {
  std::string result;
  std::size_t copied = 0;
  for (const AttributeScanner scanner(text); const Spelled& attribute : scanner.found) {
    const auto start = static_cast<std::size_t>(attribute.quoted.data() - text.data());
    result.append(text.substr(copied, start - copied)).append(replace(attribute));
    copied = start + attribute.quoted.size();
  }
  return result.append(text.substr(copied));
}

/// In UTF-8, and declared so.
std::string decoded(std::string_view file) {
  Faults faults;
  FaultList list("", faults);
  const auto text = to_utf8(file, list);
  if (!text) {
    throw invalid(faults.front().message);
  }
  constexpr std::string_view mark = "\xef\xbb\xbf";
  return replace_values(std::string_view(*text).substr(text->starts_with(mark) ? mark.size() : 0), [](const auto& one) {
    return one.place() == "<?xml \nencoding" && !same_name(one.value(), "UTF-8") ? "\"UTF-8\"" : one.quoted;
  });
}

}  // namespace

std::string to_draft(std::string_view file, const IsSecret& is_secret) {
  return replace_values(decoded(file), [&](const Spelled& one) {
    return !one.value().empty() && is_secret(one.parameter, one.value()) ? in_quotes(masked) : std::string(one.quoted);
  });
}

std::string from_draft(std::string_view draft, std::string_view file, FaultList& faults) {
  std::string text = decoded(draft);
  if (text.find(masked) == std::string::npos) {
    return text;
  }
  const std::string before = decoded(file);
  std::map<std::string, std::string_view> values;
  for (const AttributeScanner scanner(before); const Spelled& one : scanner.found) {
    values.emplace(one.place(), one.quoted);
  }
  const std::string_view whole = text;
  return replace_values(whole, [&](const Spelled& one) {
    if (one.value() != masked) {
      return one.quoted;
    }
    if (const auto known = values.find(one.place()); known != values.end()) {
      return known->second;
    }
    faults.add(1 + static_cast<int>(std::count(whole.data(), one.quoted.data(), '\n')),
               one.parameter + " is masked, and the file has no value for it under these names; type it again");
    return one.quoted;
  });
}

}  // namespace sluice::core
