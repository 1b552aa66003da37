// Expressions, and texts with {{...}}. Their language is that of the plugin which provides SLUICE_EXPRESSIONS.
#pragma once

#include <sluice/services/expressions.h>

#include "base/xml.hpp"
#include "registry/catalog.hpp"

namespace sluice::core {

/// It pins the plugin. Safe to use from any thread.
class CompiledExpression {
 public:
  /// Invalid if the text is no expression.
  CompiledExpression(const Pinned<Service>& language, std::string_view text);

  const Offer& plugin() const { return *pin_; }
  std::string text(sluice_run* run) const;
  /// Empty if it has no value.
  std::string json(sluice_run* run) const;
  bool test(sluice_run* run) const;

 private:
  struct Destroy {
    const Offer* offer;
    const sluice_expressions* table;
    void operator()(void* compiled) const;
  };

  const sluice_expressions& table() const { return *compiled_.get_deleter().table; }

  Pin pin_;
  std::unique_ptr<void, Destroy> compiled_;
};

/// Plain text, and then perhaps an expression.
struct TemplatePiece {
  std::string literal{};
  std::optional<CompiledExpression> expression{};
};

using Template = std::vector<TemplatePiece>;

/// Splits a text at each {{...}}. Invalid if one is never closed, or holds no expression.
Template compile_template(const Pinned<Service>& language, std::string_view text);

}  // namespace sluice::core
