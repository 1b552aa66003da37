#include <fmt/format.h>
#include <libxml/xmlschemastypes.h>

#include <sluice/payload/schema.hpp>
#include <sluice/text.hpp>

namespace sluice::payload {
namespace {

/// Takes what libxml2 reports, through which no exception may pass.
struct Listener {
  const std::function<void(const Schema::Fault&)>& visit;
  bool has_heard = false;
  std::exception_ptr thrown{};

  void hear(const xmlError& error) noexcept {
    if (error.level < XML_ERR_ERROR || thrown) {
      return;
    }
    has_heard = true;
    try {
      visit({static_cast<const xmlNode*>(error.node), error.line,
             trim(error.message != nullptr ? error.message : "").substr(0, 400)});
    } catch (...) {
      thrown = std::current_exception();
    }
  }
};

/// Its name, with its number if it has siblings of that name.
std::string step_to(const xmlNode* element) {
  const auto count_twins = [&](xmlNode* xmlNode::*direction) {
    std::size_t count = 0;
    for (const xmlNode* other = element->*direction; other != nullptr; other = other->*direction) {
      count += other->type == XML_ELEMENT_NODE && as_text(other->name) == as_text(element->name) ? 1U : 0U;
    }
    return count;
  };
  const std::size_t before = count_twins(&xmlNode::prev);
  const std::string name(as_text(element->name).substr(0, 100));
  return before + count_twins(&xmlNode::next) > 0 ? fmt::format("{}[{}]", name, before + 1) : name;
}

}  // namespace

Schema::Schema(const std::filesystem::path& path) : name_(path.filename()) {
  // libxml2 makes its built-in types on first use, with no lock.
  [[maybe_unused]] static const bool ready = (xmlSchemaInitTypes(), true);
  const XmlComplaints complaints;
  const std::unique_ptr<xmlSchemaParserCtxt, void (*)(xmlSchemaParserCtxt*)> parser(
      xmlSchemaNewParserCtxt(path.c_str()), xmlSchemaFreeParserCtxt);
  schema_.reset(xmlSchemaParse(parser.get()), xmlSchemaFree);
  // libxml2 goes on without an import that it cannot load, and would then accept what that describes unchecked.
  if (!schema_ || complaints.any_fault()) {
    throw invalid(name_ + " is not a usable schema: " + complaints.text());
  }
}

std::string Schema::Fault::path() const {
  std::string path;
  for (const xmlNode* at = node; at != nullptr; at = at->parent) {
    if (at->type == XML_ELEMENT_NODE) {
      path.insert(0, '/' + step_to(at));
    }
  }
  return path.empty() ? "/" : path;
}

void Schema::each_fault(const XmlDocument& document, const std::function<void(const Fault&)>& visit) const {
  const std::unique_ptr<xmlSchemaValidCtxt, void (*)(xmlSchemaValidCtxt*)> validator(
      xmlSchemaNewValidCtxt(schema_.get()), xmlSchemaFreeValidCtxt);
  if (!validator) {
    throw std::bad_alloc();
  }
  Listener listener{visit};
  xmlSchemaSetValidStructuredErrors(
      validator.get(), [](void* self, auto* error) { static_cast<Listener*>(self)->hear(*error); }, &listener);
  const int outcome = xmlSchemaValidateDoc(validator.get(), document.get());
  if (listener.thrown) {
    std::rethrow_exception(listener.thrown);
  }
  if (outcome != 0 && !listener.has_heard) {
    visit({.message = "it cannot be checked"});
  }
}

void Schema::validate(const XmlDocument& document, bool with_lines) const {
  constexpr int most_shown = 3;
  std::string text;
  int count = 0;
  each_fault(document, [&](const Fault& fault) {
    if (++count <= most_shown) {
      text += fmt::format(" {}{}", with_lines ? fmt::format("line {}: ", fault.line) : "", fault.message);
    }
  });
  if (count > 0) {
    throw invalid("it is not valid against " + name_ + ':' + text +
                  (count > most_shown ? fmt::format(" And {} more.", count - most_shown) : ""));
  }
}

}  // namespace sluice::payload
