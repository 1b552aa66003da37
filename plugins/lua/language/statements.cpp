// The order in which the operands of C++'s + are computed is open, so each rule that consumes tokens has a statement of
// its own.
#include <sluice/text.hpp>

#include "language/parser.hpp"

namespace sluice::lua {

/// Their locals stay in scope.
std::string Parser::statements() {
  const Level level(*this);
  std::string code;
  while (peek().type != Token::Type::end && !at("end") && !at("else") && !at("elseif") && !at("until")) {
    if (at(";")) {
      code += drop(";");
      continue;
    }
    const bool returns_value = at("return") && peek(1).type != Token::Type::end && peek(1).text != ";";
    // Without the semicolon, a statement that begins with ( would call what a literal before it has become.
    code += statement() + ';';
    result_.ends_with_return = returns_value && depth_ == 1;
  }
  return code;
}

std::string Parser::block() {
  const std::size_t outer = locals_.size();
  std::string code = statements();
  locals_.resize(outer);
  return code;
}

std::string Parser::loop_body() {
  std::string code = expect("do") + call("tick", "") + ';';
  code += block();
  return code + expect("end");
}

std::string Parser::statement() {
  if (at("if")) {
    return if_statement();
  }
  if (at("for")) {
    return for_statement();
  }
  if (at("repeat")) {
    return repeat_statement();
  }
  if (at("function")) {
    return function_statement();
  }
  if (at("local")) {
    return local_statement();
  }
  if (at("return")) {
    return return_statement();
  }
  std::string code;
  if (at("while")) {
    code += take();
    code += expression().tested;
    code += loop_body();
  } else if (at("do")) {
    code += take();
    code += block();
    code += expect("end");
  } else if (at("goto")) {
    code += call("tick", "") + ';' + take();
    code += take_name();
  } else if (at("::")) {
    code += take();
    code += take_name();
    code += expect("::");
  } else {
    code = at("break") ? take() : assignment_or_call();
  }
  return code;
}

std::string Parser::if_statement() {
  std::string code;
  do {
    code += take();
    code += expression().tested;
    code += expect("then");
    code += block();
  } while (at("elseif"));
  if (at("else")) {
    code += take();
    code += block();
  }
  return code + expect("end");
}

std::string Parser::for_statement() {
  std::string code = take();
  std::vector<Local> names{{peek().text}};
  code += take_name();
  while (at(",")) {
    code += take();
    names.push_back({peek().text});
    code += take_name();
  }
  const bool counts = at("=");
  const std::string line_ends = drop(counts ? "=" : "in");
  const std::vector<Translated> values = expressions();
  if (!counts) {
    code += "in" + line_ends + listed(values, &Translated::needed);
  } else if (values.size() == 2 && to_number(trim(values[0].needed))) {
    code += '=' + line_ends + values[0].needed + ',' + call("whole", values[1].needed);
  } else {
    // Lua's own loop would count in floats if the start or the step has a fraction.
    code += "in" + line_ends + call("count", listed(values, &Translated::needed));
  }
  const std::size_t outer = locals_.size();
  locals_.insert(locals_.end(), names.begin(), names.end());
  code += loop_body();
  locals_.resize(outer);
  return code;
}

std::string Parser::repeat_statement() {
  const std::size_t outer = locals_.size();
  std::string code = take() + call("tick", "") + ';';
  code += statements();
  code += expect("until");
  code += expression().tested;
  locals_.resize(outer);
  return code;
}

std::string Parser::function_statement() {
  std::string code = take();
  const std::string first(peek().text);
  code += take_name();
  if (at("(")) {
    note_assignment({.variable = first});
  } else if (find_local(first) == nullptr) {
    note_assignment({.library = first + '.' + std::string(peek(1).text)});
  }
  bool has_self = false;
  while (at(".") || at(":")) {
    has_self = at(":");
    code += take();
    code += take_name();
  }
  return code + function_body(has_self);
}

std::string Parser::function_body(bool has_self) {
  const std::size_t outer = locals_.size();
  if (has_self) {
    locals_.push_back({"self"});
  }
  std::string code = expect("(");
  while (!at(")")) {
    code += at(",") || at("...") ? take() : declare();
  }
  code += take() + call("tick", "") + ';';
  ++functions_;
  code += statements();
  --functions_;
  locals_.resize(outer);
  return code + expect("end");
}

std::string Parser::local_statement() {
  std::string code = take();
  if (at("function")) {
    code += take();
    code += declare();
    return code + function_body(false);
  }
  std::vector<Local> names;
  do {
    code += names.empty() ? "" : take();
    names.push_back({peek().text});
    code += take_name();
    if (at("<")) {
      code += take();
      code += take_name();
      code += expect(">");
    }
  } while (at(","));
  if (at("=")) {
    code += take();
    const std::vector<Translated> values = expressions();
    code += listed(values, &Translated::value);
    for (std::size_t place = 0; place < names.size() && place < values.size(); ++place) {
      names[place].holds_field = values[place].reads_field;
    }
  }
  locals_.insert(locals_.end(), names.begin(), names.end());
  return code;
}

std::string Parser::return_statement() {
  const int line = peek().line;
  std::string code = take();
  if (peek().type == Token::Type::end || at("end") || at("else") || at("elseif") || at("until") || at(";")) {
    return code;
  }
  if (functions_ > 0) {
    return code + listed(expressions(), &Translated::value);
  }
  result_.return_lines.push_back(line);
  return code + listed(expressions(), &Translated::needed);
}

std::string Parser::assignment_or_call() {
  std::vector<Suffixed> targets{suffixed()};
  if (!at("=") && !at(",")) {
    return targets.front().read.value;
  }
  std::string code = targets.front().target;
  while (at(",")) {
    code += take();
    code += targets.emplace_back(suffixed()).target;
  }
  code += expect("=");
  std::vector<Translated> values = expressions();
  for (std::size_t place = 0; place < targets.size(); ++place) {
    note_assignment(targets[place]);
    // A variable may hold nil. In a field or a header, nil would make the value vanish.
    if (place < values.size() && targets[place].variable.empty()) {
      values[place].value = values[place].needed;
    }
  }
  return code + listed(values, &Translated::value);
}

}  // namespace sluice::lua
