#include "testing/flow_test.hpp"

#include <fmt/format.h>

#include <random>
#include <sluice/base64.hpp>
#include <sluice/posix.hpp>
#include <sluice/text.hpp>

#include "base/small_file.hpp"

namespace sluice::core {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t content_limit = std::int64_t{256} << 20U;
constexpr std::string_view exact_content = "text json base64 from generated";

/// What an element may hold. Lists are separated by blanks.
struct Shape {
  std::string_view name;
  std::string_view required{};
  std::string_view optional{};
  std::string_view children{};
  bool content = false;
  bool first_round_only = false;
};

constexpr Shape given_shapes[] = {
    {.name = "adapter", .required = "name", .first_round_only = true},
    {.name = "config", .children = "*", .first_round_only = true},
    {.name = "flow", .required = "from", .first_round_only = true},
    {.name = "plugin", .required = "from", .first_round_only = true},
    {"file", "path", "age", "", true},
    {"folder", "path"},
    {"message", "queue", "id priority count", "headers header", true},
    {"input", "topic", "", "headers header", true},
    {"event", "topic", "", "headers header"},
    {"command", "line"},
    {"stand-in", "", "step activity flow", "reply fail"},
    {"wait", "for"},
};

constexpr Shape answer_shapes[] = {
    {"reply", "", "count", "headers header", true},
    {"fail", "kind", "reason count"},
};

constexpr Shape expect_shapes[] = {
    {"file", "path", "contains compare", "", true},
    {"no-file", "path"},
    {"folder", "path"},
    {"message", "queue", "contains compare count", "headers header no-header", true},
    {"request", "", "step activity flow contains compare count", "headers header no-header params param no-param",
     true},
    {"result", "", "step activity flow contains compare count", "headers header no-header", true},
    {"no-request", "", "step activity flow"},
    {"ignore", "queue"},
    {"parked", "", "name flow step reason"},
    {"waiting", "", "reason queue"},
    {"command", "line", "contains compare", "", true},
};

void report_unknown(const Element& child, const Element& parent, const std::vector<std::string>& known,
                    FaultList& faults) {
  faults.add(child.line,
             fmt::format("<{}> cannot hold <{}>{}", parent.name, child.name, suggestion(child.name, known)));
}

void check_shape(const Element& element, const Shape& shape, FaultList& faults) {
  const auto contents = split(shape.content ? exact_content : "", " ");
  element.allow_only(split(fmt::format("{} {} {}", shape.required, shape.optional, fmt::join(contents, " ")), " "),
                     faults);
  for (const std::string& name : split(shape.required, " ")) {
    if (element.get(name).empty()) {
      faults.add(element.line, fmt::format("<{}> needs the attribute \"{}\"", element.name, name));
    }
  }
  const auto given = [&](const std::string& name) { return element.find(name) != nullptr; };
  if (!shape.content && !element.text.empty()) {
    faults.add(element.line, fmt::format("stray text \"{:.40}\" in <{}>", element.text, element.name));
  } else if (std::ranges::count_if(contents, given) + (element.text.empty() ? 0 : 1) + (given("contains") ? 1 : 0) >
             1) {
    faults.add(element.line, fmt::format("<{}> gives its content in more than one way", element.name));
  }
  const auto children = split(shape.children, " ");
  for (const Element& child : element.children) {
    if (shape.children != "*" && !is_one_of(child.name, children)) {
      report_unknown(child, element, children, faults);
    }
  }
}

void check_values(const Element& item, bool expected, FaultList& faults) {
  for (const std::string_view noun : {"header", "param"}) {
    for (const Element& value : values_in(item, noun)) {
      const char* optional = expected ? "value json contains" : "value";
      check_shape(value, {value.name, "name", value.is(noun) ? optional : ""}, faults);
    }
  }
}

void check_answers(const Element& stand_in, FaultList& faults) {
  for (const Element& answer : stand_in.children) {
    for (const Shape& shape : answer_shapes) {
      if (answer.is(shape.name)) {
        check_shape(answer, shape, faults);
        check_values(answer, false, faults);
      }
    }
  }
}

void check_items(const Element& list, bool first_round, FaultList& faults) {
  const bool expected = list.is("expect");
  const std::vector<Shape> shapes = expected ? std::vector(std::begin(expect_shapes), std::end(expect_shapes))
                                             : std::vector(std::begin(given_shapes), std::end(given_shapes));
  std::vector<std::string> known;
  std::ranges::transform(shapes, std::back_inserter(known), [](const Shape& one) { return std::string(one.name); });
  check_shape(list, {.name = list.name, .children = "*"}, faults);
  for (const Element& item : list.children) {
    const auto shape = std::ranges::find_if(shapes, [&](const Shape& one) { return item.is(one.name); });
    if (shape == shapes.end()) {
      report_unknown(item, list, known, faults);
      continue;
    }
    check_shape(item, *shape, faults);
    if (shape->first_round_only && !first_round) {
      faults.add(item.line, fmt::format("<{}> must come before the test's first <expect>", item.name));
    }
    if (item.is("stand-in")) {
      check_answers(item, faults);
    } else if (!item.is("config")) {
      check_values(item, expected, faults);
    }
  }
}

FlowTest read_test(const Element& element, const fs::path& file, std::vector<Element> given, FaultList& faults) {
  check_shape(element, {"test", "name", "", "given expect"}, faults);
  FlowTest test{file, element.get("name"), element.line};
  for (const Element& part : element.children) {
    if (part.is("expect")) {
      check_items(part, false, faults);
      test.rounds.push_back({std::exchange(given, {}), part});
    } else if (part.is("given")) {
      check_items(part, test.rounds.empty(), faults);
      given.insert(given.end(), part.children.begin(), part.children.end());
    }
  }
  if (element.children.empty() || element.children.back().is("given")) {
    faults.add(element.line, "a test must end with an <expect>");
  }
  return test;
}

std::string expanded(std::string_view text, const fs::path& home) {
  std::string result;
  while (!text.empty()) {
    const auto end = text.starts_with("${") ? text.find('}') : std::string_view::npos;
    const std::string name(end != std::string_view::npos ? text.substr(2, end - 2) : "");
    if (name == "home" || name.starts_with("env:")) {
      const char* value = name == "home" ? home.c_str() : std::getenv(name.substr(4).c_str());
      if (value == nullptr) {
        throw invalid(fmt::format("the environment variable {} is not set", name.substr(4)));
      }
      result += value;
      text.remove_prefix(end + 1);
    } else {
      const bool escaped = text.starts_with("$${");
      result += text.substr(escaped ? 1 : 0, escaped ? 2 : 1);
      text.remove_prefix(escaped ? 3 : 1);
    }
  }
  return result;
}

/// A test's author may break the text into lines, and leave the padding out.
std::string decode_base64(std::string text) {
  std::erase_if(text, [](char letter) { return trim({&letter, 1}).empty(); });
  text.resize(text.find_last_not_of('=') + 1);
  const std::size_t digits = text.size();
  text.resize((digits + 3) / 4 * 4, '=');
  const auto bytes = from_base64(text);
  if (!bytes) {
    throw invalid("base64: this is not base 64");
  }
  return *bytes;
}

}  // namespace

std::vector<FlowTest> read_flow_tests(const fs::path& file, Faults& all_faults) {
  FaultList faults(file, all_faults);
  const auto before = faults.count();
  const auto root = parse_xml(read_small_file(file), "flow-tests", faults);
  if (!root) {
    return {};
  }
  check_shape(*root, {.name = "flow-tests", .children = "given test"}, faults);
  std::vector<Element> shared;
  for (const Element& child : root->children) {
    if (child.is("given")) {
      check_items(child, true, faults);
      shared.insert(shared.end(), child.children.begin(), child.children.end());
    }
  }
  std::vector<FlowTest> tests;
  for (const Element& child : root->children) {
    if (child.is("test")) {
      tests.push_back(read_test(child, file, shared, faults));
    }
  }
  if (tests.empty()) {
    faults.add(root->line, "the file has no <test>");
  }
  return faults.count() == before ? tests : std::vector<FlowTest>{};
}

void expand(Element& element, const fs::path& home) {
  element.text = expanded(element.text, home);
  for (Attribute& attribute : element.attributes) {
    attribute.value = expanded(attribute.value, home);
  }
  for (Element& child : element.children) {
    expand(child, home);
  }
}

std::optional<std::string> content_of(const Element& element, const fs::path& folder) {
  for (const std::string_view name : {"text", "json"}) {
    if (const Attribute* text = element.find(name)) {
      return text->value;
    }
  }
  if (element.find("base64") != nullptr) {
    return decode_base64(element.get("base64"));
  }
  if (element.find("from") != nullptr) {
    return read_content(folder / element.get("from"));
  }
  if (element.find("generated") != nullptr) {
    std::string noise(static_cast<std::size_t>(number_in(element, "generated", 0, content_limit)), '\0');
    std::ranges::generate(noise, [next = std::minstd_rand()]() mutable { return static_cast<char>(next() >> 16U); });
    return noise;
  }
  return element.text.empty() ? std::nullopt : std::optional(element.text);
}

std::string read_content(const fs::path& file) {
  const Descriptor opened = open_file(file, O_RDONLY | O_NONBLOCK);
  if (!fs::is_regular_file(file) || fs::file_size(file) > content_limit) {
    throw invalid(fmt::format("{} is not a file of up to {} MiB", file.native(), content_limit >> 20U));
  }
  std::string whole;
  read_all(opened.get(), file.native(), [&](std::string_view piece) { whole += piece; });
  return whole;
}

std::int64_t number_in(const Element& element, std::string_view attribute, std::int64_t fallback, std::int64_t most) {
  const auto number = element.find(attribute) != nullptr ? to_number(element.get(attribute)) : fallback;
  if (!number || *number < 0 || *number > most) {
    throw invalid(
        fmt::format("{}: \"{}\" is not a whole number from 0 to {}", attribute, element.get(attribute), most));
  }
  return *number;
}

std::vector<Element> values_in(const Element& element, std::string_view noun) {
  const std::string one(noun);
  std::vector<Element> values;
  for (const Element& child : element.children) {
    if (child.is(one + "s")) {
      for (const auto& [name, value, line] : child.attributes) {
        values.push_back({one, line, "", {{"name", name, line}, {"value", value, line}}});
      }
    } else if (child.is(one) || child.is("no-" + one)) {
      values.push_back(child);
    }
  }
  return values;
}

Headers given_headers(const Element& element) {
  Headers headers;
  for (const Element& header : values_in(element, "header")) {
    const Attribute* value = header.find("value");
    headers.set({header.get("name"), value != nullptr ? value->value : ""});
  }
  return headers;
}

Milliseconds duration_in(const Element& element, std::string_view attribute) {
  const auto time = parse_duration(element.get(attribute));
  if (!time) {
    throw invalid(fmt::format("{}: \"{}\" is not a time such as 30s, 5min or 2h", attribute, element.get(attribute)));
  }
  return *time;
}

}  // namespace sluice::core
