// RapidJSON does the parsing. This adds what it lacks: limits, lines and columns, the path of a fault, and numbers that
// no double can hold.
#include <rapidjson/reader.h>

#include <sluice/payload/json.hpp>
#include <sluice/text.hpp>

namespace sluice::payload {
namespace {

constexpr std::size_t longest_part = std::size_t{16} << 20U;
constexpr std::int64_t greatest_exponent = 9999;
constexpr unsigned flags = rapidjson::kParseValidateEncodingFlag;
constexpr std::string_view ends_early = "the text ends too early";

struct Place {
  std::uint64_t line = 1;
  std::uint64_t column = 1;
};

/// A source as RapidJSON's stream, which gives NUL at its end.
class Input {
 public:
  using Ch = char;

  explicit Input(const JsonSource& source, std::uint64_t first_line = 1) : source_(source), place_{first_line} {
    refill();
  }

  char Peek() const { return at_end() ? '\0' : *next_; }

  char Take() {
    if (at_end()) {
      return '\0';
    }
    const char letter = *next_++;
    if (next_ == end_) {
      refill();
    }
    return letter;
  }

  std::size_t Tell() const { return given_ - static_cast<std::size_t>(end_ - next_); }

  // RapidJSON asks for these, and calls them only when it parses in place.
  char* PutBegin() { return nullptr; }
  void Put(char /*letter*/) {}
  std::size_t PutEnd(char* /*begin*/) { return 0; }

  bool at_end() const { return next_ == end_; }
  void note_progress() { progress_ = Tell(); }

  /// False if the text begins with only a part of one.
  bool skip_byte_order_mark() {
    if (Peek() != '\xEF') {
      return true;
    }
    const bool is_whole = Take() == '\xEF' && Take() == '\xBB' && Take() == '\xBF';
    place();
    place_.column = 1;
    return is_whole;
  }

  /// Lines are counted only when somebody asks, or a piece is about to go.
  Place place() {
    for (; counted_ != next_; ++counted_) {
      if (*counted_ == '\n') {
        place_ = {place_.line + 1, 1};
      } else if ((*counted_ & 0xC0) != 0x80) {
        ++place_.column;
      }
    }
    return place_;
  }

 private:
  void refill() {
    place();
    // RapidJSON collects a string in memory before it tells of it. A text of one piece is in memory anyway.
    if (pieces_++ > 1 && given_ - progress_ > longest_part) {
      throw invalid("the JSON has a value of more than 16 MiB at line " + std::to_string(place_.line));
    }
    const std::string_view piece = source_();
    counted_ = next_ = piece.data();
    end_ = next_ + piece.size();
    given_ += piece.size();
  }

  const JsonSource& source_;
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  const char* counted_ = nullptr;
  Place place_;
  std::size_t pieces_ = 0;
  std::size_t given_ = 0;
  std::size_t progress_ = 0;
};

/// RapidJSON takes the second half of a surrogate pair without the first, and gives bytes that are not UTF-8.
bool has_half_character(std::string_view text) { return text.find('\xED') != std::string_view::npos && !is_utf8(text); }

std::string_view words_for(rapidjson::ParseErrorCode code) {
  switch (code) {
    case rapidjson::kParseErrorDocumentRootNotSingular:
      return "more follows the value; if each line has one, the format is jsonl";
    case rapidjson::kParseErrorObjectMissName:
      return "a name in double quotes is expected";
    case rapidjson::kParseErrorObjectMissColon:
      return "a colon is expected";
    case rapidjson::kParseErrorObjectMissCommaOrCurlyBracket:
      return "a comma or } is expected";
    case rapidjson::kParseErrorArrayMissCommaOrSquareBracket:
      return "a comma or ] is expected";
    case rapidjson::kParseErrorStringUnicodeEscapeInvalidHex:
      return "\\u needs four hexadecimal digits";
    case rapidjson::kParseErrorStringUnicodeSurrogateInvalid:
      return "\\u gives half of a character";
    case rapidjson::kParseErrorStringEscapeInvalid:
    case rapidjson::kParseErrorStringMissQuotationMark:
      return "a string has a line end, a control character, or a backslash that escapes nothing";
    case rapidjson::kParseErrorStringInvalidEncoding:
      return "a string is not UTF-8; set Encoding, such as windows-1252";
    default:
      return "a value is expected";
  }
}

/// RapidJSON's handler, which keeps track of the path.
class Reading : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Reading> {
 public:
  Reading(Input& input, JsonHandler& handler) : input_(input), handler_(handler) {}

  void read();

  /// Reads what stands where a value must, and is no other kind of value.
  void read_number() {
    digits_.clear();
    const bool has_sign = take("-");
    if (!take("0")) {
      take_digits(has_sign ? "a digit is expected" : "a value is expected");
    }
    if (take(".")) {
      take_digits("a digit is expected");
    }
    if (take("eE")) {
      const bool is_small = take("+-") && digits_.back() == '-';
      const std::size_t start = digits_.size();
      take_digits("a digit is expected");
      if (!is_small && to_number(std::string_view(digits_).substr(start)).value_or(INT64_MAX) > greatest_exponent) {
        throw fault("a number's exponent is greater than " + std::to_string(greatest_exponent));
      }
    }
    handler_.number(digits_);
    end_value();
  }

  bool Null() {
    handler_.null();
    return end_value();
  }

  bool Bool(bool value) {
    handler_.boolean(value);
    return end_value();
  }

  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    handler_.string(whole({text, size}));
    return end_value();
  }

  bool Key(const char* name, rapidjson::SizeType size, bool /*copy*/) {
    constexpr std::size_t longest_shown = 100;
    handler_.key(whole({name, size}));
    levels_.back().key = size <= longest_shown ? std::string_view(name, size) : "...";
    input_.note_progress();
    return true;
  }

  bool StartObject() {
    enter(false);
    handler_.begin_object();
    return true;
  }

  bool StartArray() {
    enter(true);
    handler_.begin_list();
    return true;
  }

  bool EndObject(rapidjson::SizeType /*count*/) {
    levels_.pop_back();
    handler_.end_object();
    return end_value();
  }

  bool EndArray(rapidjson::SizeType /*count*/) {
    levels_.pop_back();
    handler_.end_list();
    return end_value();
  }

 private:
  struct Level {
    bool is_list;
    std::uint64_t finished_items = 0;
    std::string key{};
  };

  bool take(std::string_view one_of) {
    const bool fits = one_of.find(input_.Peek()) != std::string_view::npos;
    if (fits) {
      digits_ += input_.Take();
    }
    return fits;
  }

  void take_digits(std::string_view if_none) {
    const std::size_t before = digits_.size();
    while (input_.Peek() >= '0' && input_.Peek() <= '9') {
      digits_ += input_.Take();
    }
    if (digits_.size() == before) {
      throw fault(input_.at_end() ? ends_early : if_none);
    }
  }

  void enter(bool is_list) {
    if (levels_.size() == deepest_json) {
      // The beginning of the path is enough to find the place.
      levels_.erase(levels_.begin() + 5, levels_.end());
      throw fault("more than " + std::to_string(deepest_json) + " lists and objects lie within each other");
    }
    levels_.push_back({is_list});
    input_.note_progress();
  }

  bool end_value() {
    if (!levels_.empty()) {
      ++levels_.back().finished_items;
    }
    input_.note_progress();
    return true;
  }

  std::string_view whole(std::string_view text) {
    if (has_half_character(text)) {
      throw fault(words_for(rapidjson::kParseErrorStringUnicodeSurrogateInvalid));
    }
    return text;
  }

  Error fault(std::string_view reason) {
    std::string path;
    for (const Level& level : levels_) {
      if (level.is_list) {
        path += '[' + std::to_string(level.finished_items + 1) + ']';
      } else if (!level.key.empty()) {
        path.append(path.empty() ? "" : ".").append(level.key);
      }
    }
    const Place place = input_.place();
    return invalid("not valid JSON at line " + std::to_string(place.line) + ", column " + std::to_string(place.column) +
                   (path.empty() ? "" : ", in " + path) + ": " + std::string(reason));
  }

  Input& input_;
  JsonHandler& handler_;
  std::vector<Level> levels_;
  std::string digits_;
};

}  // namespace
}  // namespace sluice::payload

// Even when it hands numbers over as text, RapidJSON computes each as a double, and refuses 1e400 or 400 digits. It has
// no switch for that, so this takes the place of that one function, for this stream and handler only.
template <>
template <>
void rapidjson::Reader::ParseNumber<sluice::payload::flags>(sluice::payload::Input& /*is*/,
                                                            sluice::payload::Reading& handler) {
  handler.read_number();
}

namespace sluice::payload {
namespace {

void Reading::read() {
  if (input_.Peek() == '\xFF' || input_.Peek() == '\xFE') {
    throw fault("the text begins as UTF-16 does; save it as UTF-8");
  }
  if (!input_.skip_byte_order_mark()) {
    throw fault("a value is expected");
  }
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<flags>(input_, *this);
  if (result.Code() == rapidjson::kParseErrorDocumentEmpty && input_.at_end()) {
    throw invalid("not valid JSON: the text is empty");
  }
  if (result.IsError()) {
    const bool is_cut = input_.at_end() && result.Code() != rapidjson::kParseErrorStringInvalidEncoding;
    throw fault(is_cut ? ends_early : words_for(result.Code()));
  }
  if (!input_.at_end()) {
    throw fault("a zero byte follows the value");
  }
}

class Ignoring final : public JsonHandler {
 public:
  void null() override {}
  void boolean(bool /*value*/) override {}
  void number(std::string_view /*digits*/) override {}
  void string(std::string_view /*text*/) override {}
  void begin_object() override {}
  void key(std::string_view /*name*/) override {}
  void end_object() override {}
  void begin_list() override {}
  void end_list() override {}
};

/// Writes each item of the outermost list anew, and hands it on.
class Splitting final : public JsonHandler {
 public:
  using Visit = std::function<void(std::string_view, std::uint64_t)>;

  Splitting(Input& input, const Visit& visit) : input_(input), visit_(visit) {}

  bool is_list() const { return is_list_; }

  void null() override {
    part(0, [&] { item_.null(); });
  }
  void boolean(bool value) override {
    part(0, [&] { item_.boolean(value); });
  }
  void number(std::string_view digits) override {
    part(0, [&] { item_.raw(digits); });
  }
  void string(std::string_view text) override {
    part(0, [&] { item_.string(text); });
  }
  void begin_object() override {
    part(1, [&] { item_.begin_object(); });
  }
  void key(std::string_view name) override {
    part(0, [&] { item_.key(name); });
  }
  void end_object() override {
    part(-1, [&] { item_.end_object(); });
  }

  void begin_list() override {
    if (depth_ == 0 && !is_list_) {
      is_list_ = true;
    } else {
      part(1, [&] { item_.begin_list(); });
    }
  }

  void end_list() override {
    if (depth_ > 0) {
      part(-1, [&] { item_.end_list(); });
    }
  }

 private:
  template <class Write>
  void part(int deeper, Write write) {
    if (depth_ == 0) {
      line_ = input_.place().line;
    }
    write();
    depth_ += deeper;
    if (item_.text().size() > longest_part) {
      throw invalid("the JSON has a record of more than 16 MiB at line " + std::to_string(line_));
    }
    if (depth_ == 0) {
      visit_(item_.text(), line_);
      item_.clear();
    }
  }

  Input& input_;
  const Visit& visit_;
  JsonWriter item_;
  int depth_ = 0;  // Within the item.
  bool is_list_ = false;
  std::uint64_t line_ = 1;
};

}  // namespace

void read_json(const JsonSource& source, JsonHandler& handler) {
  Input input(source);
  Reading(input, handler).read();
}

void read_json(std::string_view text, JsonHandler& handler) { read_json(json_source(text), handler); }

void check_json(const JsonSource& source, std::uint64_t first_line) {
  Ignoring ignoring;
  Input input(source, first_line);
  Reading(input, ignoring).read();
}

void check_json(std::string_view text) { check_json(json_source(text)); }

bool is_json_list(const JsonSource& source) {
  Input input(source);
  input.skip_byte_order_mark();
  rapidjson::SkipWhitespace(input);
  return input.Peek() == '[';
}

bool read_json_items(const JsonSource& source, const std::function<void(std::string_view, std::uint64_t)>& visit) {
  Input input(source);
  Splitting splitting(input, visit);
  Reading(input, splitting).read();
  return splitting.is_list();
}

}  // namespace sluice::payload
