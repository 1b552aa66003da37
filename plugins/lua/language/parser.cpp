#include "language/parser.hpp"

#include <algorithm>

namespace sluice::lua {
namespace {

constexpr std::string_view helper_prefix = "sluice__";
constexpr int deepest = 200;

}  // namespace

Translation translate(std::string_view source, Form form) {
  // A function may use a global that is assigned further down, so the first pass only collects those.
  Parser first(source, {});
  first.translate(form);
  return Parser(source, first.assigned()).translate(form);
}

std::string listed(const std::vector<Translated>& all, std::string Translated::*member) {
  std::string code;
  for (const Translated& one : all) {
    code += (code.empty() ? "" : ",") + one.*member;
  }
  return code;
}

Translation Parser::translate(Form form) {
  std::string code(static_cast<std::size_t>(peek().line - 1), '\n');
  if (form == Form::chunk) {
    code += statements();
  } else {
    const Translated whole = expression();
    code += "return " + (form == Form::value ? whole.value : whole.needed);
  }
  if (peek().type != Token::Type::end) {
    fail("unexpected '" + std::string(peek().text) + "'");
  }
  const std::string table = std::string(helper_prefix);
  result_.code = "local " + table + "=...;";
  for (const std::string& name : helpers_) {
    result_.code.append("local ").append(table).append(name).append("=").append(table).append(".").append(name + ';');
  }
  result_.code += "return function(_ENV,...) " + code + " end";
  return std::move(result_);
}

Parser::Level::Level(Parser& parser) : parser_(parser) {
  if (parser.depth_ == deepest) {
    parser.fail("this is nested too deeply");
  }
  ++parser.depth_;
}

const Token& Parser::peek(std::size_t ahead) const { return tokens_[std::min(place_ + ahead, tokens_.size() - 1)]; }

bool Parser::at(std::string_view symbol) const { return peek().type == Token::Type::symbol && peek().text == symbol; }

std::string Parser::take() {
  const Token& token = peek();
  if (token.type == Token::Type::end) {
    fail("unexpected end");
  }
  ++place_;
  return std::string(token.text) + ' ' + std::string(token.line_ends, '\n');
}

std::string Parser::expect(std::string_view symbol) {
  if (!at(symbol)) {
    fail("'" + std::string(symbol) + "' expected");
  }
  return take();
}

/// Consumes a symbol that the translation does without, and gives only the line ends behind it.
std::string Parser::drop(std::string_view symbol) { return expect(symbol).substr(symbol.size()); }

std::string Parser::take_name() {
  if (peek().type != Token::Type::name) {
    fail("a name expected");
  }
  if (peek().text.starts_with(helper_prefix)) {
    fail("names that begin with " + std::string(helper_prefix) + " are reserved");
  }
  return take();
}

std::string Parser::declare() {
  locals_.push_back({peek().text});
  return take_name();
}

Parser::Local* Parser::find_local(std::string_view name) {
  const auto found = std::find_if(locals_.rbegin(), locals_.rend(), [&](const Local& one) { return one.name == name; });
  return found == locals_.rend() ? nullptr : &*found;
}

std::string Parser::helper(std::string_view name) {
  helpers_.emplace(name);
  return std::string(helper_prefix) + std::string(name);
}

std::string Parser::call(std::string_view name, const std::string& arguments) {
  return helper(name) + '(' + arguments + ')';
}

void Parser::note_assignment(const Suffixed& target) {
  result_.changes_body |= target.is_in_body;
  if (Local* local = find_local(target.variable)) {
    local->holds_field = false;
  } else if (!target.variable.empty()) {
    assigned_.insert(target.variable);
  } else if (!target.library.empty()) {
    assigned_.insert(target.library);
  }
}

void Parser::fail(const std::string& message) const { throw LineError(invalid(message), peek().line); }

}  // namespace sluice::lua
