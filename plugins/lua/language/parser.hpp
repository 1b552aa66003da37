// The translator's recursive descent over Lua's grammar. Each rule consumes its tokens, and returns their translation.
#pragma once

#include <map>
#include <optional>
#include <utility>

#include "language/translator.hpp"

namespace sluice::lua {

/// An expression, translated for each of the places where it may turn out to stand.
struct Translated {
  std::string value{};   ///< Where nil is welcome, as in `local note = body.note`.
  std::string needed{};  ///< Where a missing field is an error, as in `body.price * 2`.
  std::string tested{};  ///< In a condition, where null counts as nil.
  bool reads_field = false;

  /// Of an expression that cannot be missing or null.
  static Translated certain(const std::string& code) { return {code, code, code}; }
};

class Parser {
 public:
  /// `assigned` has what an earlier pass over the same source found.
  Parser(std::string_view source, std::set<std::string> assigned)
      : tokens_(tokens_of(source)), assigned_(std::move(assigned)) {}

  Translation translate(Form form);

  /// The globals that the chunk assigns, and their fields, such as "string.trim".
  const std::set<std::string>& assigned() const { return assigned_; }

 private:
  struct Local {
    std::string_view name;
    bool holds_field = false;  ///< It was set from a field, so nil in it means that the field is missing.
  };

  /// A name, a field or a call: what a statement can begin with.
  struct Suffixed {
    Translated read{};
    std::string target{};    ///< For the left of an assignment.
    std::string variable{};  ///< Its name, if it is a plain variable.
    std::string library{};   ///< Such as "string" or "string.upper", if it begins with a global that is not assigned.
    bool is_in_body = false;
  };

  /// Counts how deep the rules have called one another.
  class Level {
   public:
    explicit Level(Parser& parser);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --parser_.depth_; }

   private:
    Parser& parser_;
  };

  // parser.cpp
  const Token& peek(std::size_t ahead = 0) const;
  bool at(std::string_view symbol) const;
  std::string take();
  std::string expect(std::string_view symbol);
  std::string drop(std::string_view symbol);
  std::string take_name();
  std::string declare();
  Local* find_local(std::string_view name);
  std::string helper(std::string_view name);
  std::string call(std::string_view name, const std::string& arguments);
  void note_assignment(const Suffixed& target);
  [[noreturn]] void fail(const std::string& message) const;

  // statements.cpp
  std::string statements();
  std::string block();
  std::string loop_body();
  std::string statement();
  std::string if_statement();
  std::string for_statement();
  std::string repeat_statement();
  std::string function_statement();
  std::string local_statement();
  std::string return_statement();
  std::string assignment_or_call();
  std::string function_body(bool has_self);

  // expressions.cpp
  std::vector<Translated> expressions();
  Translated expression(int limit = 0);
  Translated binary(const Translated& left, int right_priority);
  Translated unary();
  Translated simple();
  Translated number();
  Translated constructor();
  Suffixed primary();
  Suffixed suffixed();
  Suffixed field(const Suffixed& object);
  Suffixed invocation(const Suffixed& callee);
  std::string arguments(bool are_needed);
  Translated nullable(const std::string& code);

  std::vector<Token> tokens_;
  std::set<std::string> assigned_;
  std::size_t place_ = 0;
  int depth_ = 0;
  int functions_ = 0;  ///< How many function bodies enclose the current token.
  std::vector<Local> locals_{{"_ENV"}};
  std::set<std::string, std::less<>> helpers_;
  Translation result_;
};

/// One member of each, with commas between them.
std::string listed(const std::vector<Translated>& all, std::string Translated::*member);

}  // namespace sluice::lua
