// JSON in which no number loses a digit: a number is only ever its text. Link Sluice::json.
#pragma once

#include <cstdint>
#include <functional>
#include <sluice/error.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sluice::payload {

/// How many lists and objects may lie within each other.
inline constexpr std::size_t deepest_json = 200;

/// Is told the parts of a JSON text in their order. Texts are UTF-8, and views last for the call.
class JsonHandler {
 public:
  virtual ~JsonHandler() = default;

  virtual void null() = 0;
  virtual void boolean(bool value) = 0;
  /// As it is written, such as "1.10" or "-2e5".
  virtual void number(std::string_view digits) = 0;
  virtual void string(std::string_view text) = 0;
  virtual void begin_object() = 0;
  /// Comes before each value of an object. A text may have the same key twice.
  virtual void key(std::string_view name) = 0;
  virtual void end_object() = 0;
  virtual void begin_list() = 0;
  virtual void end_list() = 0;
};

/// Gives the next piece of a text, which lasts until the next call. An empty piece is the end.
using JsonSource = std::function<std::string_view()>;

/// Reads one value in UTF-8, with or without a byte-order mark. What the handler throws passes unchanged. A fault of
/// the text is invalid, as in `not valid JSON at line 3, column 14, in lines[2].price: a value is missing`.
/// A path counts the items of a list from 1, as expressions do.
void read_json(std::string_view text, JsonHandler& handler);
/// The same for a text of any size. One string or number in it may have 16 MiB.
void read_json(const JsonSource& source, JsonHandler& handler);

/// Invalid unless the text is JSON.
void check_json(std::string_view text);
/// `first_line` is that of a file on which the text begins.
void check_json(const JsonSource& source, std::uint64_t first_line = 1);

/// True if the text begins as a list does. It reads no further.
bool is_json_list(const JsonSource& source);

/// Gives `visit` each item of a list as JSON, with the line on which it begins. An item may have 16 MiB. If the value
/// is no list, it is given as the only item, and this returns false.
bool read_json_items(const JsonSource& source,
                     const std::function<void(std::string_view json, std::uint64_t line)>& visit);

/// The bytes must outlive the source.
inline JsonSource json_source(std::string_view text) {
  return [text]() mutable { return std::exchange(text, {}); };
}

bool is_utf8(std::string_view bytes);
bool is_json_number(std::string_view text);

/// Appends the text in quotes, escaped. Invalid if it is not UTF-8.
void append_json_string(std::string& json, std::string_view text);

/// Writes JSON on one line, and puts in the commas and colons itself.
class JsonWriter final : public JsonHandler {
 public:
  void null() override { raw("null"); }
  void boolean(bool value) override { raw(value ? "true" : "false"); }
  /// Invalid if JSON has no such number, as with "nan" or "007".
  void number(std::string_view digits) override;
  /// Invalid if the text is not UTF-8.
  void string(std::string_view text) override { append_json_string(next_value(), text); }
  void begin_object() override { begin('{'); }
  void key(std::string_view name) override;
  void end_object() override { end('}'); }
  void begin_list() override { begin('['); }
  void end_list() override { end(']'); }
  /// A value that is known to be JSON.
  void raw(std::string_view json) { next_value() += json; }

  /// What has been written since the last `take` or `clear`.
  const std::string& text() const { return text_; }
  /// Takes that away. Writing goes on where it was, so a long text can be passed on in pieces.
  std::string take() { return std::exchange(text_, {}); }
  /// Begins another text.
  void clear();

 private:
  std::string& next_value();
  void begin(char bracket);
  void end(char bracket);

  std::string text_;
  std::size_t depth_ = 0;
  bool needs_comma_ = false;
};

/// A value in memory, whose fields keep their order. It takes many times the size of its text, so it is for one record.
struct Json {
  enum class Type : std::uint8_t { null, boolean, number, string, list, object };

  Type type = Type::null;
  std::string text{};         ///< A string's text, a number's digits, or "true" or "false".
  std::vector<Json> items{};  ///< Those of a list, or the fields of an object.
  std::string key{};          ///< Its name, if it is a field.

  static Json parse(std::string_view json);
  static Json of(std::string_view text) { return {Type::string, std::string(text)}; }

  bool is(Type wanted) const { return type == wanted; }
  bool has_parts() const { return type == Type::list || type == Type::object; }
  /// "a list", "a number" and so on, for a message.
  std::string_view type_name() const;

  /// Null if it is no object, or has no such field. Of two with one name, the last counts.
  const Json* find(std::string_view name) const;
  /// Adds a field to an object.
  Json& add(std::string_view name, Json value);

  void write(JsonHandler& handler) const;
  std::string dump() const;
};

}  // namespace sluice::payload
