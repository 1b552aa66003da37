#include "stylesheet.hpp"

#include <libxslt/extensions.h>
#include <libxslt/extra.h>
#include <libxslt/imports.h>
#include <libxslt/security.h>
#include <libxslt/transform.h>
#include <libxslt/variables.h>
#include <libxslt/xsltutils.h>

#include <sluice/payload/xml_text.hpp>
#include <utility>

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
  const fs::path& folder;
  Allowance allowance;

  static Transformation& of(const xsltTransformContext* context) {
    return *static_cast<Transformation*>(context->_private);
  }
};

int lies_in_folder(xsltSecurityPrefs* /*rules*/, xsltTransformContext* context, const char* file) {
  std::error_code unknown;
  const fs::path relative =
      fs::weakly_canonical(file != nullptr ? file : "", unknown).lexically_relative(Transformation::of(context).folder);
  return !unknown && !relative.empty() && *relative.begin() != ".." ? 1 : 0;
}

Owned<xsltSecurityPrefs> confinement() {
  Owned<xsltSecurityPrefs> rules(xsltNewSecurityPrefs(), xsltFreeSecurityPrefs);
  if (!rules) {
    throw std::bad_alloc();
  }
  for (const auto action : {XSLT_SECPREF_WRITE_FILE, XSLT_SECPREF_CREATE_DIRECTORY, XSLT_SECPREF_READ_NETWORK,
                            XSLT_SECPREF_WRITE_NETWORK}) {
    xsltSetSecurityPrefs(rules.get(), action, xsltSecurityForbid);
  }
  xsltSetSecurityPrefs(rules.get(), XSLT_SECPREF_READ_FILE, lies_in_folder);
  return rules;
}

}  // namespace

Stylesheet::Stylesheet(const fs::path& path) : name_(path.filename()), folder_(fs::canonical(path.parent_path())) {
  const XmlComplaints complaints;
  // This handler is the whole process's, so it must not be left pointing into a plugin.
  xsltSetGenericErrorFunc(nullptr, XmlComplaints::print);
  xsltStylesheet* parsed = xsltParseStylesheetFile(as_xml(path.native()));
  xsltSetGenericErrorFunc(nullptr, nullptr);
  compiled_.reset(parsed, xsltFreeStylesheet);
  if (!compiled_ || compiled_->errors > 0) {
    throw invalid(name_ + " is not a usable stylesheet: " + complaints.text());
  }
  for (xsltStylesheet* part = parsed; part != nullptr; part = xsltNextImport(part)) {
    for (xsltElemPreComp* one = part->preComps; one != nullptr; one = one->next) {
      if (one->func != nullptr && one->type < XSLT_FUNC_EXTENSION) {
        instructions_.at(one->type) = std::exchange(one->func, supervise);
      }
    }
  }
}

void Stylesheet::supervise(xsltTransformContext* context, xmlNode* node, xmlNode* instruction,
                           xsltElemPreComp* compiled) {
  if (Transformation& own = Transformation::of(context); own.allowance.permits_more(*context)) {
    own.stylesheet.instructions_[compiled->type](context, node, instruction, compiled);
  } else {
    context->state = XSLT_STATE_STOPPED;
  }
}

void Stylesheet::apply(const payload::XmlDocument& document, const Parameters& parameters,
                       const Allowance::Limits& limits, Body result) const {
  const XmlComplaints complaints;
  const auto rules = confinement();
  const Owned<xsltTransformContext> context(xsltNewTransformContext(compiled_.get(), document.get()),
                                            xsltFreeTransformContext);
  if (!context) {
    throw std::bad_alloc();
  }
  Transformation own{*this, folder_, Allowance(limits, *context)};
  context->_private = &own;
  xsltSetCtxtSecurityPrefs(rules.get(), context.get());
  xsltSetCtxtParseOptions(context.get(), XML_PARSE_NONET | XML_PARSE_NOCDATA);
  xsltSetTransformErrorFunc(context.get(), nullptr, XmlComplaints::print);
  xsltRegisterExtFunction(context.get(), as_xml("node-set"), as_xml("http://exslt.org/common"), xsltFunctionNodeSet);
  for (const auto& [name, value] : parameters) {
    if (!payload::is_xml_text(value) || xsltQuoteOneUserParam(context.get(), as_xml(name), as_xml(value)) != 0) {
      throw invalid("Parameter." + name + " is not UTF-8, or has a control character");
    }
  }
  const Owned<xmlDoc> tree(
      xsltApplyStylesheetUser(compiled_.get(), document.get(), nullptr, nullptr, nullptr, context.get()), xmlFreeDoc);
  xmlChar* bytes = nullptr;
  int length = 0;
  if (!tree || context->state != XSLT_STATE_OK || !own.allowance.permits(*tree) ||
      xsltSaveResultToString(&bytes, &length, tree.get(), compiled_.get()) != 0) {
    throw invalid(name_ + " stopped: " + own.allowance.excess(*context).value_or(complaints.text()));
  }
  const std::unique_ptr<xmlChar, xmlFreeFunc> owner(bytes, xmlFree);
  result.assign({reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(length)});
}

}  // namespace sluice::xml
