#include <algorithm>
#include <array>
#include <sluice/text.hpp>

#include "language/parser.hpp"

namespace sluice::lua {
namespace {

struct Operator {
  std::string_view symbol;
  int left = 0;  ///< The priorities of Lua's own parser.
  int right = 0;
  std::string_view helper{};
};

constexpr auto operators = std::to_array<Operator>({
    {"or", 1, 1},
    {"and", 2, 2},
    {"<", 3, 3, "lt"},
    {">", 3, 3, "gt"},
    {"<=", 3, 3, "le"},
    {">=", 3, 3, "ge"},
    {"~=", 3, 3, "ne"},
    {"==", 3, 3, "eq"},
    {"|", 4, 4},
    {"~", 5, 5},
    {"&", 6, 6},
    {"<<", 7, 7},
    {">>", 7, 7},
    {"..", 9, 9, "concat"},
    {"+", 10, 10, "add"},
    {"-", 10, 10, "sub"},
    {"*", 11, 11, "mul"},
    {"/", 11, 11, "div"},
    {"//", 11, 11, "idiv"},
    {"%", 11, 11, "mod"},
    {"^", 14, 13, "pow"},
});
constexpr int unary_priority = 12;
constexpr int longest_chain = 500;

/// The functions of the library that are meant to be given a field which may be missing.
constexpr auto tolerant =
    std::to_array<std::string_view>({"assert", "list.of", "math.type", "pcall", "print", "rawequal", "record.get",
                                     "select", "tonumber", "type", "xpcall"});

const Operator* find_operator(const Token& token) {
  const auto* const found = std::ranges::find(operators, token.text, &Operator::symbol);
  return token.type == Token::Type::symbol && found != operators.end() ? found : nullptr;
}

}  // namespace

std::vector<Translated> Parser::expressions() {
  std::vector<Translated> all{expression()};
  while (at(",")) {
    const std::string line_ends = drop(",");
    const Translated next = expression();
    all.push_back({line_ends + next.value, line_ends + next.needed, line_ends + next.tested, next.reads_field});
  }
  return all;
}

Translated Parser::expression(int limit) {
  const Level level(*this);
  Translated left = at("not") || at("-") || at("#") || at("~") ? unary() : simple();
  for (int count = 0; find_operator(peek()) != nullptr && find_operator(peek())->left > limit; ++count) {
    if (count == longest_chain) {
      fail("this expression has too many operators");
    }
    left = binary(left, find_operator(peek())->right);
  }
  return left;
}

Translated Parser::binary(const Translated& left, int right_priority) {
  const Operator& sign = *find_operator(peek());
  if (at("and") || at("or")) {
    const std::string start = left.tested + ' ' + take();
    const Translated right = expression(right_priority);
    return {start + right.value, start + right.needed, start + right.tested};
  }
  if (sign.helper.empty()) {
    const std::string start = call("whole", left.needed) + take();
    return Translated::certain(start + call("whole", expression(right_priority).needed));
  }
  const auto member = at("==") || at("~=") ? &Translated::value : &Translated::needed;
  std::string operands = left.*member;
  do {
    operands += ',' + drop(sign.symbol);
    operands += '(' + expression(right_priority).*member + ')';
  } while (sign.symbol == ".." && at(".."));
  return Translated::certain(call(sign.helper, operands));
}

Translated Parser::unary() {
  const std::string_view symbol = peek().text;
  const std::string line_ends = drop(symbol);
  const Translated operand = expression(unary_priority);
  if (symbol == "not") {
    return Translated::certain("not " + line_ends + operand.tested);
  }
  if (symbol == "~") {
    return Translated::certain('~' + call("whole", line_ends + operand.needed));
  }
  return Translated::certain(call(symbol == "-" ? "neg" : "len", line_ends + operand.needed));
}

Translated Parser::nullable(const std::string& code) { return {code, code, call("test", code)}; }

Translated Parser::simple() {
  if (peek().type == Token::Type::number) {
    return number();
  }
  if (peek().type == Token::Type::string || at("nil") || at("true") || at("false")) {
    return Translated::certain(take());
  }
  if (at("...")) {
    return nullable(take());
  }
  if (at("{")) {
    return constructor();
  }
  if (at("function")) {
    const std::string start = take();
    return Translated::certain(start + function_body(false));
  }
  return suffixed().read;
}

Translated Parser::number() {
  const std::string_view digits = peek().text;
  const std::string code = take();
  if (to_number(digits) || lower(digits).starts_with("0x")) {
    return Translated::certain(code);
  }
  return Translated::certain(call("decimal", in_quotes(digits) + code.substr(digits.size())));
}

Translated Parser::constructor() {
  std::string fields = drop("{");
  std::string order;
  std::set<std::string_view> names;
  const auto rank = [&](std::string_view name, const std::string& key) {
    if (!names.insert(name).second) {
      fail("the table has the key " + in_quotes(name) + " twice");
    }
    order += key + '=' + std::to_string(names.size()) + ',';
  };
  while (!at("}")) {
    if (peek().type == Token::Type::name && peek(1).text == "=") {
      rank(peek().text, std::string(peek().text));
      fields += take();
      fields += take();
    } else if (at("[")) {
      fields += take();
      const std::string_view key = peek().text;
      if (peek().type == Token::Type::string && peek(1).text == "]" && key.find('\n') == std::string_view::npos) {
        rank(key.substr(1, key.size() - 2), "[ " + std::string(key) + " ]");
      }
      fields += call("key", expression().needed);
      fields += expect("]");
      fields += expect("=");
    }
    fields += expression().needed;
    if (!at("}")) {
      fields += expect(at(";") ? ";" : ",");
    }
  }
  fields += drop("}");
  const std::string start = order.empty() ? "{" : "{[" + helper("order") + "]={" + order + "},";
  return Translated::certain(call("table", start + fields + '}'));
}

Parser::Suffixed Parser::primary() {
  if (at("(")) {
    const std::string open = take();
    const Translated inner = expression();
    const std::string close = expect(")");
    return {{open + inner.value + close, open + inner.needed + close, open + inner.tested + close, inner.reads_field}};
  }
  const Token& token = peek();
  const std::string code = take_name();
  Suffixed name{.read = nullable(code), .target = code, .variable = std::string(token.text)};
  if (const Local* local = find_local(token.text)) {
    if (local->holds_field) {
      name.read.needed = call("present", code);
    }
  } else if (token.text == "body") {
    result_.uses_body = true;
    name.is_in_body = true;
  } else if (token.text != "header" && !assigned_.contains(name.variable)) {
    name.library = name.variable;
    result_.globals.push_back({.name = name.variable, .line = token.line});
  }
  return name;
}

Parser::Suffixed Parser::suffixed() {
  Suffixed whole = primary();
  for (int count = 0; count < longest_chain; ++count) {
    if (at(".") || at("[")) {
      whole = field(whole);
    } else if (at(":") || at("(") || at("{") || peek().type == Token::Type::string) {
      whole = invocation(whole);
    } else {
      return whole;
    }
  }
  fail("this expression has too many fields and calls");
}

Parser::Suffixed Parser::field(const Suffixed& object) {
  Suffixed result{.is_in_body = object.is_in_body};
  std::string key;
  if (at(".")) {
    key = drop(".");
    const std::string name(peek().text);
    key += in_quotes(name) + take_name().substr(name.size());
    if (!object.library.empty() && !object.variable.empty()) {
      result.library = object.library + '.' + name;
    }
    if (!result.library.empty() && (at("(") || at("{") || peek().type == Token::Type::string)) {
      // Lua's own indexing lets its messages name the function, as in "bad argument #1 to 'upper'".
      if (!assigned_.contains(result.library)) {
        result_.globals.back().function = name;
      }
      result.read = Translated::certain(object.read.value + '[' + key + ']');
      return result;
    }
  } else {
    key = drop("[");
    key += call("key", expression().needed);
    key += drop("]");
  }
  const std::string operands = object.read.needed + ',' + key;
  result.read = nullable(call("get", operands));
  result.read.needed = call("need", operands);
  result.read.reads_field = true;
  result.target = call("assignable", object.read.needed) + '[' + key + ']';
  return result;
}

Parser::Suffixed Parser::invocation(const Suffixed& callee) {
  if (at(":")) {
    std::string code = call("receiver", callee.read.needed) + take();
    code += take_name();
    return {nullable(code + arguments(false))};
  }
  const bool is_of_library = !callee.library.empty() && !assigned_.contains(callee.library);
  Translated result =
      nullable(callee.read.needed + arguments(is_of_library && std::ranges::count(tolerant, callee.library) == 0));
  // `{price = tonumber(body.price)}` would otherwise drop the field of a record whose price is "1,50".
  if (is_of_library && callee.library == "tonumber") {
    result.needed = call("numeric", result.needed);
    result.reads_field = true;
  }
  return {std::move(result)};
}

std::string Parser::arguments(bool are_needed) {
  if (at("{") || peek().type == Token::Type::string) {
    return '(' + simple().value + ')';
  }
  std::string code = expect("(");
  if (!at(")")) {
    code += listed(expressions(), are_needed ? &Translated::needed : &Translated::value);
  }
  return code + expect(")");
}

}  // namespace sluice::lua
