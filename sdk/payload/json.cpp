// The writer and the tree.
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <array>
#include <sluice/payload/json.hpp>

namespace sluice::payload {
namespace {

/// Takes the digits at the front, and says how many there were.
std::size_t take_digits(std::string_view& text) {
  const auto count = std::min(text.find_first_not_of("0123456789"), text.size());
  text.remove_prefix(count);
  return count;
}

bool take_one_of(std::string_view letters, std::string_view& text) {
  const bool is_there = !text.empty() && letters.find(text.front()) != std::string_view::npos;
  text.remove_prefix(is_there ? 1 : 0);
  return is_there;
}

void append_escape(std::string& json, char letter) {
  constexpr std::string_view special = "\"\\\n\r\t\b\f";
  constexpr std::string_view escaped = "\"\\nrtbf";
  constexpr std::string_view digits = "0123456789abcdef";
  json += '\\';
  if (const auto place = special.find(letter); place != std::string_view::npos) {
    json += escaped[place];
  } else {
    const auto code = static_cast<unsigned char>(letter);
    json += {'u', '0', '0', digits[code >> 4U], digits[code & 15U]};
  }
}

class Building final : public JsonHandler {
 public:
  Json take() { return std::move(root_); }

  void null() override { add(Json::Type::null); }
  void boolean(bool value) override { add(Json::Type::boolean).text = value ? "true" : "false"; }
  void number(std::string_view digits) override { add(Json::Type::number).text = digits; }
  void string(std::string_view text) override { add(Json::Type::string).text = text; }
  void begin_object() override { open_.push_back(&add(Json::Type::object)); }
  void key(std::string_view name) override { key_ = name; }
  void end_object() override { open_.pop_back(); }
  void begin_list() override { open_.push_back(&add(Json::Type::list)); }
  void end_list() override { open_.pop_back(); }

 private:
  Json& add(Json::Type type) {
    // Two bytes of text, as in [1,1,1], become a hundred in memory.
    constexpr std::size_t most_values = 1'000'000;
    if (++values_ > most_values) {
      throw invalid("the JSON has more than 1,000,000 values, which is too many to hold at once");
    }
    Json& value = open_.empty() ? root_ : open_.back()->items.emplace_back();
    value.type = type;
    value.key = std::exchange(key_, {});
    return value;
  }

  Json root_;
  std::vector<Json*> open_;  // Only the innermost grows, so none of them moves.
  std::string key_;
  std::size_t values_ = 0;
};

}  // namespace

bool is_utf8(std::string_view bytes) {
  const auto* first = std::ranges::find_if(bytes, [](char letter) { return (letter & 0x80) != 0; });
  const auto size = static_cast<std::size_t>(bytes.end() - first);
  rapidjson::MemoryStream rest(first, size);
  for (unsigned character = 0; rest.Tell() < size;) {
    if (!rapidjson::UTF8<>::Decode(rest, &character)) {
      return false;
    }
  }
  return true;
}

bool is_json_number(std::string_view text) {
  take_one_of("-", text);
  if (!take_one_of("0", text) && take_digits(text) == 0) {
    return false;
  }
  if (take_one_of(".", text) && take_digits(text) == 0) {
    return false;
  }
  if (take_one_of("eE", text)) {
    take_one_of("+-", text);
    return take_digits(text) > 0 && text.empty();
  }
  return text.empty();
}

void append_json_string(std::string& json, std::string_view text) {
  if (!is_utf8(text)) {
    throw invalid("a text is not UTF-8, so JSON cannot hold it");
  }
  const auto needs_escape = [](unsigned char letter) { return letter < ' ' || letter == '"' || letter == '\\'; };
  json += '"';
  while (!text.empty()) {
    const auto plain = static_cast<std::size_t>(std::ranges::find_if(text, needs_escape) - text.begin());
    json += text.substr(0, plain);
    if (plain == text.size()) {
      break;
    }
    append_escape(json, text[plain]);
    text.remove_prefix(plain + 1);
  }
  json += '"';
}

void JsonWriter::number(std::string_view digits) {
  if (!is_json_number(digits)) {
    throw invalid("JSON has no number such as " + std::string(digits.substr(0, 40)));
  }
  raw(digits);
}

void JsonWriter::key(std::string_view name) {
  string(name);
  text_ += ':';
  needs_comma_ = false;
}

void JsonWriter::clear() {
  text_.clear();
  depth_ = 0;
  needs_comma_ = false;
}

std::string& JsonWriter::next_value() {
  if (std::exchange(needs_comma_, true)) {
    text_ += ',';
  }
  return text_;
}

void JsonWriter::begin(char bracket) {
  if (++depth_ > deepest_json) {
    throw invalid("more than " + std::to_string(deepest_json) + " lists and objects lie within each other");
  }
  next_value() += bracket;
  needs_comma_ = false;
}

void JsonWriter::end(char bracket) {
  --depth_;
  text_ += bracket;
  needs_comma_ = true;
}

Json Json::parse(std::string_view json) {
  Building building;
  read_json(json, building);
  return building.take();
}

std::string_view Json::type_name() const {
  constexpr std::array names{"null", "a boolean", "a number", "a text", "a list", "a record"};
  return names.at(static_cast<std::size_t>(type));
}

const Json* Json::find(std::string_view name) const {
  const auto found = std::ranges::find(items.rbegin(), items.rend(), name, &Json::key);
  return type == Type::object && found != items.rend() ? &*found : nullptr;
}

Json& Json::add(std::string_view name, Json value) {
  value.key = name;
  return items.emplace_back(std::move(value));
}

void Json::write(JsonHandler& handler) const {
  switch (type) {
    case Type::null:
      return handler.null();
    case Type::boolean:
      return handler.boolean(text == "true");
    case Type::number:
      return handler.number(text);
    case Type::string:
      return handler.string(text);
    case Type::list:
      handler.begin_list();
      for (const Json& item : items) {
        item.write(handler);
      }
      return handler.end_list();
    case Type::object:
      handler.begin_object();
      for (const Json& field : items) {
        handler.key(field.key);
        field.write(handler);
      }
      return handler.end_object();
  }
}

std::string Json::dump() const {
  JsonWriter writer;
  write(writer);
  return writer.take();
}

}  // namespace sluice::payload
