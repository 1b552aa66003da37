#include "stylesheet.hpp"

#include <libxml/xpathInternals.h>
#include <libxslt/extra.h>
#include <libxslt/imports.h>
#include <libxslt/security.h>
#include <libxslt/transform.h>
#include <libxslt/variables.h>
#include <libxslt/xsltutils.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <sluice/late_library.hpp>
#include <sluice/payload/xml_text.hpp>
#include <sluice/posix.hpp>
#include <utility>

#include "plain_numbers.hpp"
#include "review.hpp"
#include "sorting.hpp"

namespace sluice::xml {
namespace {

namespace fs = std::filesystem;
using payload::as_xml;
using payload::XmlComplaints;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// What a context's private pointer refers to.
struct Transformation {
  const Stylesheet& stylesheet;
  Allowance allowance;
  std::string said{};  ///< The last of xsl:message's texts and libxslt's errors.

  static Transformation& of(const xsltTransformContext* context) {
    return *static_cast<Transformation*>(context->_private);
  }
};

void set_up_libxslt() {
  [[maybe_unused]] static const bool done = [] {
    LateLibrary("libexslt.so.0").function<void()>("exsltRegisterAll")();
    // Some faults are told only to this handler, which is the whole process's and so must not point into a plugin.
    // libxml2 is never unloaded, and this function of it passes them on to the XmlComplaints of the thread.
    xsltSetGenericErrorFunc(nullptr, xmlParserError);
    return true;
  }();
}

/// Keeps what a transformation says apart from the complaints, since an xsl:message is no fault.
void hear(void* context, const char* format, ...) {
  constexpr std::size_t enough = 600;
  std::array<char, enough> line{};
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(line.data(), line.size(), format, arguments);
  va_end(arguments);
  const auto* transformation = static_cast<xsltTransformContext*>(context);
  std::string& said = Transformation::of(transformation).said;
  // While all is well, a message replaces those before it, so that the one that ends the run is not crowded out.
  if (transformation->state == XSLT_STATE_OK && said.size() + std::string_view(line.data()).size() > enough) {
    said.clear();
  }
  said += said.size() < 2 * enough ? line.data() : "";
}

/// Stylesheets that were written for Xalan or for Microsoft's engines know exsl:node-set by other names.
void provide_node_set(xmlXPathContext* paths) {
  for (const char* xalan : {"http://xml.apache.org/xalan", "http://xml.apache.org/xslt"}) {
    xmlXPathRegisterFuncNS(paths, as_xml("nodeset"), as_xml(xalan), xsltFunctionNodeSet);
  }
  xmlXPathRegisterFuncNS(paths, as_xml("node-set"), as_xml("urn:schemas-microsoft-com:xslt"), xsltFunctionNodeSet);
}

Owned<xsltSecurityPrefs> confinement(xsltSecurityCheck may_read) {
  Owned<xsltSecurityPrefs> rules(xsltNewSecurityPrefs(), xsltFreeSecurityPrefs);
  if (!rules) {
    throw std::bad_alloc();
  }
  for (const auto action : {XSLT_SECPREF_WRITE_FILE, XSLT_SECPREF_CREATE_DIRECTORY, XSLT_SECPREF_READ_NETWORK,
                            XSLT_SECPREF_WRITE_NETWORK}) {
    xsltSetSecurityPrefs(rules.get(), action, xsltSecurityForbid);
  }
  xsltSetSecurityPrefs(rules.get(), XSLT_SECPREF_READ_FILE, may_read);
  return rules;
}

}  // namespace

Stylesheet::SoundFile::SoundFile(const fs::path& path) {
  [[maybe_unused]] const payload::XmlDocument document(
      [&](const payload::Sink& sink) { read_all(open_file(path, O_RDONLY).get(), path.native(), sink); });
}

Stylesheet::Stylesheet(const fs::path& path) : name_(path.filename()), folder_(fs::canonical(path.parent_path())) {
  payload::concerning(name_ + " is not a usable stylesheet", [&] { compile(path); });
  for (xsltStylesheet* part = compiled_.get(); part != nullptr; part = xsltNextImport(part)) {
    for (xsltElemPreComp* one = part->preComps; one != nullptr; one = one->next) {
      if (one->func != nullptr && one->type < XSLT_FUNC_EXTENSION) {
        instructions_.at(one->type) = std::exchange(one->func, supervise);
      }
    }
  }
}

void Stylesheet::compile(const fs::path& path) {
  const XmlComplaints complaints;
  set_up_libxslt();
  compiled_.reset(xsltParseStylesheetFile(as_xml(path.native())), xsltFreeStylesheet);
  if (!compiled_) {
    throw invalid(complaints.text());
  }
  const auto parts = parts_of(*compiled_);
  review(parts);
  wrap_expressions(*compiled_);
  // With a warning, libxslt says that it ignores something. Only the one about a file's version is harmless.
  const auto harmless = std::ranges::count_if(parts, &StylesheetPart::has_other_version);
  int faults = 0;
  for (xsltStylesheet* part = compiled_.get(); part != nullptr; part = xsltNextImport(part)) {
    faults += part->errors + part->warnings;
  }
  if (faults > harmless || (harmless == 0 && complaints.any_fault())) {
    throw invalid(complaints.text());
  }
  encoding_.emplace(*compiled_);
  // The first transformation adds the imported functions of EXSLT to the stylesheet, which threads then share.
  const Owned<xmlDoc> nothing(xmlNewDoc(nullptr), xmlFreeDoc);
  xsltFreeTransformContext(xsltNewTransformContext(compiled_.get(), nothing.get()));
}

// libxslt would take a file that is missing or broken for an empty one.
int Stylesheet::may_read(xsltSecurityPrefs* /*rules*/, xsltTransformContext* context, const char* file) noexcept {
  const Stylesheet& self = Transformation::of(context).stylesheet;
  try {
    const fs::path path = fs::weakly_canonical(file != nullptr ? file : "");
    const fs::path relative = path.lexically_relative(self.folder_);
    if (relative.empty() || *relative.begin() == "..") {
      return 0;
    }
    payload::concerning(relative.native(), [&] { self.sound_files_.get(path); });
    return 1;
  } catch (const std::exception& error) {
    xsltTransformError(context, nullptr, nullptr, "document(): %s\n", error.what());
    return 0;
  }
}

void Stylesheet::supervise(xsltTransformContext* context, xmlNode* node, xmlNode* instruction,
                           xsltElemPreComp* compiled) {
  Transformation& own = Transformation::of(context);
  if (!own.allowance.permits_more(*context)) {
    context->state = XSLT_STATE_STOPPED;
  } else if (compiled->type == XSLT_FUNC_ATTRIBUTE && context->insert != nullptr &&
             context->insert->type != XML_ELEMENT_NODE) {
    xsltTransformError(context, nullptr, instruction, "xsl:attribute has no element to be added to\n");
  } else {
    own.stylesheet.instructions_[compiled->type](context, node, instruction, compiled);
  }
}

void Stylesheet::apply(const payload::XmlDocument& document, const Parameters& parameters,
                       const Allowance::Limits& limits, Body result) const {
  const XmlComplaints complaints;
  const auto rules = confinement(may_read);
  const Owned<xsltTransformContext> context(xsltNewTransformContext(compiled_.get(), document.get()),
                                            xsltFreeTransformContext);
  if (!context) {
    throw std::bad_alloc();
  }
  Transformation own{*this, Allowance(limits, *context)};
  context->_private = &own;
  xsltSetCtxtSecurityPrefs(rules.get(), context.get());
  // `may_read` has refused all entities but plain ones.
  xsltSetCtxtParseOptions(context.get(), XML_PARSE_NONET | XML_PARSE_NOCDATA | XML_PARSE_NOENT);
  xsltSetTransformErrorFunc(context.get(), context.get(), hear);
  xsltSetCtxtSortFunc(context.get(), sort_nodes);
  provide_wrappers(*context);
  provide_node_set(context->xpathCtxt);
  for (const auto& [name, value] : parameters) {
    if (!payload::is_xml_text(value) || xsltQuoteOneUserParam(context.get(), as_xml(name), as_xml(value)) != 0) {
      throw invalid("Parameter." + name + " is not UTF-8, or has a control character");
    }
  }
  const Owned<xmlDoc> tree(
      xsltApplyStylesheetUser(compiled_.get(), document.get(), nullptr, nullptr, nullptr, context.get()), xmlFreeDoc);
  const auto stopped = [&] {
    XmlComplaints::print(nullptr, "\n%s", own.said.c_str());
    return invalid(name_ + " stopped: " + own.allowance.excess(*context).value_or(complaints.text()));
  };
  if (!tree || context->state != XSLT_STATE_OK || complaints.any_fault() || !own.allowance.permits(*tree)) {
    throw stopped();
  }
  payload::concerning(name_, [&] { encoding_->prepare(*tree); });
  xmlChar* bytes = nullptr;
  int length = 0;
  const int outcome = xsltSaveResultToString(&bytes, &length, tree.get(), compiled_.get());
  const std::unique_ptr<xmlChar, xmlFreeFunc> owner(bytes, xmlFree);
  if (outcome != 0 || complaints.any_fault()) {
    throw stopped();
  }
  result.assign({reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(length)});
}

}  // namespace sluice::xml
