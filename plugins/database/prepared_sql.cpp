#include "prepared_sql.hpp"

#include <libxml/parser.h>
#include <libxml/xpathInternals.h>

#include "rows_xml.hpp"

namespace database {
namespace {

constexpr std::uint64_t largest_input = std::uint64_t{16} << 20U;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

const xmlChar* xml(const std::string& text) { return reinterpret_cast<const xmlChar*>(text.c_str()); }

std::string adopt(xmlChar* text) {
  const std::unique_ptr<xmlChar, xmlFreeFunc> owner(text, xmlFree);
  return text != nullptr ? reinterpret_cast<const char*>(text) : "";
}

Owned<xmlXPathContext> new_context(xmlDoc* document) {
  Owned<xmlXPathContext> context(xmlXPathNewContext(document), xmlXPathFreeContext);
  if (context == nullptr) {
    throw std::bad_alloc();
  }
  context->error = [](void*, auto) {};  // Or else they are printed.
  return context;
}

/// What one Column_i says.
struct Binding {
  enum class From { body, xpath, header };

  Binding(std::size_t number, std::string_view text) : name("Column_" + std::to_string(number)) {
    const auto colon = std::min(text.find(':'), text.size());
    const std::string kind = sluice::lower(sluice::trim(text.substr(0, colon)));
    where = sluice::trim(text.substr(std::min(colon + 1, text.size())));
    optional = kind.ends_with('?');
    if (kind == "xpath" || kind == "xpath?") {
      from = From::xpath;
    } else if (kind == "header" || kind == "header?") {
      from = From::header;
    } else if (kind != "data") {
      throw sluice::invalid(name + ": " + sluice::in_quotes(text) + " is not xpath:PATH, header:NAME or DATA");
    }
  }

  std::string name;
  From from = From::body;
  std::string where;
  bool optional = false;
};

/// The run's input, whose body is loaded and parsed only if a value needs that.
class Input {
 public:
  Input(const sluice::Run& run, const sluice::Prefixed<std::string>& namespaces) : run_(run), namespaces_(namespaces) {}

  /// Nothing stands for NULL. A relative path begins at `node`, or at the document if that is null.
  std::optional<std::string> value(const Binding& binding, xmlNode* node) {
    if (binding.from == Binding::From::body) {
      return bytes();
    }
    if (binding.from == Binding::From::header) {
      const auto header = run_.find_header(binding.where);
      return header ? std::string(*header) : missing(binding, "there is no header " + binding.where);
    }
    const auto found = evaluate(binding.name, binding.where, node);
    const auto nodes = nodes_of(*found);
    if (found->type == XPATH_NODESET && nodes.empty()) {
      return missing(binding, no_match(binding.where));
    }
    if (nodes.size() > 1) {
      throw sluice::invalid(binding.name + ": " + binding.where + " matches " + std::to_string(nodes.size()) +
                            " nodes; choose one, as with [1]");
    }
    if (!nodes.empty() && is_nil(nodes.front())) {
      return std::nullopt;
    }
    return adopt(xmlXPathCastToString(found.get()));
  }

  Owned<xmlXPathObject> evaluate(const std::string& name, const std::string& expression, xmlNode* node) {
    if (!context_) {
      parse();
    }
    context_->node = node != nullptr ? node : reinterpret_cast<xmlNode*>(document_.get());
    Owned<xmlXPathObject> found(xmlXPathEval(xml(expression), context_.get()), xmlXPathFreeObject);
    if (!found) {
      throw sluice::invalid(name + ": " + expression + " is not XPath, or has a prefix that no Namespace.x binds");
    }
    return found;
  }

  static std::span<xmlNode*> nodes_of(const xmlXPathObject& found) {
    const xmlNodeSet* set = found.type == XPATH_NODESET ? found.nodesetval : nullptr;
    return set != nullptr ? std::span(set->nodeTab, static_cast<std::size_t>(set->nodeNr)) : std::span<xmlNode*>{};
  }

  std::string no_match(const std::string& expression) const {
    const xmlNs* space = xmlDocGetRootElement(document_.get())->ns;
    return expression + " matches nothing" +
           (space == nullptr ? ""
                             : "; the document is in the namespace " + adopt(xmlStrdup(space->href)) +
                                   ", for which a path needs a prefix that Namespace.x binds");
  }

 private:
  static std::optional<std::string> missing(const Binding& binding, const std::string& reason) {
    if (!binding.optional) {
      throw sluice::invalid(binding.name + ": " + reason);
    }
    return std::nullopt;
  }

  static bool is_nil(const xmlNode* node) {
    const std::string nil = adopt(xmlGetNsProp(node, xml("nil"), xml("http://www.w3.org/2001/XMLSchema-instance")));
    return nil == "true" || nil == "1";
  }

  const std::string& bytes() {
    if (!bytes_) {
      bytes_ = run_.body().text(largest_input);
    }
    return *bytes_;
  }

  void parse() {
    const Owned<xmlParserCtxt> parser(xmlNewParserCtxt(), xmlFreeParserCtxt);
    document_.reset(xmlCtxtReadMemory(parser.get(), bytes().data(), static_cast<int>(bytes().size()), nullptr, nullptr,
                                      XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING));
    if (!document_) {
      const xmlError* error = xmlCtxtGetLastError(parser.get());
      throw sluice::invalid(error == nullptr || error->message == nullptr
                                ? "the body is not XML"
                                : "line " + std::to_string(error->line) +
                                      " of the XML: " + std::string(sluice::trim(error->message)));
    }
    if (document_->intSubset != nullptr && document_->intSubset->entities != nullptr) {
      throw sluice::invalid("the XML declares entities, which is not allowed");
    }
    context_ = new_context(document_.get());
    for (const auto& [prefix, uri] : namespaces_) {
      xmlXPathRegisterNs(context_.get(), xml(prefix), xml(uri));
    }
    constexpr std::string_view stem = "Namespace.";
    for (const sluice::Header& header : run_.headers()) {
      if (sluice::same_name(header.name.substr(0, stem.size()), stem)) {
        xmlXPathRegisterNs(context_.get(), xml(header.name.substr(stem.size())), xml(header.value));
      }
    }
  }

  const sluice::Run& run_;
  const sluice::Prefixed<std::string>& namespaces_;
  std::optional<std::string> bytes_;
  Owned<xmlDoc> document_{nullptr, xmlFreeDoc};
  Owned<xmlXPathContext> context_{nullptr, xmlXPathFreeContext};
};

void give_row(Input& input, const std::vector<Binding>& bindings, xmlNode* node, const RowSink& sink) {
  std::vector<std::optional<std::string>> values;
  values.reserve(bindings.size());
  std::vector<Column> row;
  for (const Binding& binding : bindings) {
    const auto& value = values.emplace_back(input.value(binding, node));
    if (!value) {
      row.push_back({Column::Type::null, {}, binding.name});
    } else {
      row.push_back({is_xml_text(*value) ? Column::Type::text : Column::Type::binary, *value, binding.name});
    }
  }
  sink(row);
}

sluice::Error mismatch(std::size_t placeholders, std::size_t column, std::string_view state) {
  return sluice::invalid("the SQL has " + std::to_string(placeholders) + " placeholders, and Column_" +
                         std::to_string(column) + " is " + std::string(state));
}

}  // namespace

std::size_t count_placeholders(const std::vector<Statement>& statements) {
  std::size_t count = 0;
  for (const Statement& statement : statements) {
    count += statement.placeholders();
  }
  return count;
}

void PreparedSql::check_xpath(const std::string& expression) {
  const Owned<xmlXPathCompExpr> compiled(xmlXPathCtxtCompile(new_context(nullptr).get(), xml(expression)),
                                         xmlXPathFreeCompExpr);
  if (!compiled) {
    throw sluice::invalid(sluice::in_quotes(expression) + " is not XPath");
  }
}

void PreparedSql::configure(Dialect dialect) const {
  const std::size_t placeholders = count_placeholders(split_script(sql_, dialect));
  std::size_t count = 0;
  for (const auto& [number, text] : columns_) {
    if (static_cast<std::size_t>(number) != ++count) {
      throw sluice::invalid("Column_" + std::to_string(count) + " is missing: they are numbered from 1, without gaps");
    }
    if (const Binding binding(count, text); binding.from == Binding::From::xpath) {
      check_xpath(binding.where);
    }
  }
  if (!sql_.empty() && count > 0 && count != placeholders) {
    throw mismatch(placeholders, std::min(count, placeholders) + 1, count < placeholders ? "missing" : "one too many");
  }
}

std::string PreparedSql::sql(const sluice::Run& run) const {
  const auto header = run.header("SQL");
  return header.empty() ? sql_ : std::string(header);
}

void PreparedSql::bind(const sluice::Run& run, std::size_t count, const std::string& for_each,
                       const RowSink& sink) const {
  const auto header = [&](std::size_t number) { return run.find_header("Column_" + std::to_string(number)); };
  std::vector<Binding> bindings;
  for (std::size_t number = 1; number <= count; ++number) {
    if (!header(number) && number > columns_.size()) {
      throw mismatch(count, number, "missing");
    }
    bindings.emplace_back(number, header(number) ? *header(number) : columns_[number - 1].second);
  }
  if (header(count + 1)) {
    throw mismatch(count, count + 1, "one too many");
  }
  Input input(run, namespaces_);
  if (for_each.empty()) {
    return give_row(input, bindings, nullptr, sink);
  }
  const auto found = input.evaluate("ForEach", for_each, nullptr);
  if (Input::nodes_of(*found).empty()) {
    throw sluice::invalid("ForEach: " + input.no_match(for_each));
  }
  for (xmlNode* node : Input::nodes_of(*found)) {
    if (node->type == XML_NAMESPACE_DECL) {
      throw sluice::invalid("ForEach: " + for_each + " must match elements or attributes");
    }
    give_row(input, bindings, node, sink);
  }
}

}  // namespace database
