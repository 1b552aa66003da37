#include "flow/expression.hpp"

#include <fmt/format.h>

#include <sluice/error.hpp>
#include <sluice/text.hpp>

#include "base/blame.hpp"

namespace sluice::core {
namespace {

constexpr std::string_view doing = "an expression";

/// Compiles the expression that `rest` begins with, and moves behind its "}}". An expression may have such braces of
/// its own, in a string or at the end of a nested list, so it ends at the first that give one which compiles.
CompiledExpression take_expression(const Pinned<Service>& language, std::string_view& rest) {
  constexpr int most_tries = 16;
  std::optional<Error> first_fault;
  auto end = rest.find("}}");
  for (int tries = 0; end != std::string_view::npos && tries < most_tries; ++tries, end = rest.find("}}", end + 1)) {
    const std::string_view text = trim(rest.substr(0, end));
    try {
      CompiledExpression expression(language, text);
      rest.remove_prefix(end + 2);
      return expression;
    } catch (const Error& error) {
      if (!first_fault) {
        first_fault = Error(error.kind(), fmt::format("{{{{{}}}}}: {}", text, error.what()));
      }
    }
  }
  throw first_fault.value_or(invalid("{{ is never closed by }}; for two plain braces, write {{'{{'}}"));
}

}  // namespace

CompiledExpression::CompiledExpression(const Pinned<Service>& language, std::string_view text)
    : pin_(language.pin), compiled_(nullptr, {pin_.get(), static_cast<const sluice_expressions*>(language->table)}) {
  if (trim(text).empty()) {
    throw invalid("the expression is empty");
  }
  const Blame blame(pin_->plugin, doing);
  void* compiled = nullptr;
  abi::call(table().compile, table().self, abi::str(text), &compiled);
  compiled_.reset(compiled);
}

std::string CompiledExpression::text(sluice_run* run) const {
  const Blame blame(pin_->plugin, doing);
  std::string result;
  abi::call(table().text, compiled_.get(), run, abi::into(result));
  return result;
}

std::string CompiledExpression::json(sluice_run* run) const {
  const Blame blame(pin_->plugin, doing);
  std::string result;
  abi::call(table().json, compiled_.get(), run, abi::into(result));
  return result;
}

bool CompiledExpression::test(sluice_run* run) const {
  const Blame blame(pin_->plugin, doing);
  bool holds = false;
  abi::call(table().test, compiled_.get(), run, &holds);
  return holds;
}

void CompiledExpression::Destroy::operator()(void* compiled) const {
  const Blame blame(offer->plugin, doing);
  table->destroy(compiled);
}

Template compile_template(const Pinned<Service>& language, std::string_view text) {
  Template pieces;
  for (auto start = text.find("{{"); start != std::string_view::npos; start = text.find("{{")) {
    std::string literal(text.substr(0, start));
    text.remove_prefix(start + 2);
    pieces.push_back({std::move(literal), take_expression(language, text)});
  }
  pieces.push_back({std::string(text)});
  return pieces;
}

}  // namespace sluice::core
