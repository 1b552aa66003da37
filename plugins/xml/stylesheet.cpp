#include "stylesheet.hpp"

#include <libxslt/extensions.h>
#include <libxslt/extra.h>
#include <libxslt/security.h>
#include <libxslt/transform.h>
#include <libxslt/variables.h>
#include <libxslt/xsltutils.h>

#include <sluice/payload/xml_text.hpp>

namespace sluice::xml {
namespace {

namespace fs = std::filesystem;
using payload::as_xml;
using payload::XmlComplaints;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// The transformation's private pointer is the folder.
int lies_in_folder(xsltSecurityPrefs* /*rules*/, xsltTransformContext* context, const char* file) {
  std::error_code unknown;
  const fs::path relative = fs::weakly_canonical(file != nullptr ? file : "", unknown)
                                .lexically_relative(*static_cast<const fs::path*>(context->_private));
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
}

std::string Stylesheet::apply(const payload::XmlDocument& document, const Parameters& parameters) const {
  const XmlComplaints complaints;
  const auto rules = confinement();
  const Owned<xsltTransformContext> context(xsltNewTransformContext(compiled_.get(), document.get()),
                                            xsltFreeTransformContext);
  if (!context) {
    throw std::bad_alloc();
  }
  context->_private = const_cast<fs::path*>(&folder_);
  xsltSetCtxtSecurityPrefs(rules.get(), context.get());
  xsltSetCtxtParseOptions(context.get(), XML_PARSE_NONET | XML_PARSE_NOCDATA);
  xsltSetTransformErrorFunc(context.get(), nullptr, XmlComplaints::print);
  xsltRegisterExtFunction(context.get(), as_xml("node-set"), as_xml("http://exslt.org/common"), xsltFunctionNodeSet);
  for (const auto& [name, value] : parameters) {
    if (!payload::is_xml_text(value) || xsltQuoteOneUserParam(context.get(), as_xml(name), as_xml(value)) != 0) {
      throw invalid("Parameter." + name + " is not UTF-8, or has a control character");
    }
  }
  const Owned<xmlDoc> result(
      xsltApplyStylesheetUser(compiled_.get(), document.get(), nullptr, nullptr, nullptr, context.get()), xmlFreeDoc);
  xmlChar* bytes = nullptr;
  int length = 0;
  if (!result || context->state != XSLT_STATE_OK ||
      xsltSaveResultToString(&bytes, &length, result.get(), compiled_.get()) != 0) {
    throw invalid(name_ + " stopped: " + complaints.text());
  }
  const std::unique_ptr<xmlChar, xmlFreeFunc> owner(bytes, xmlFree);
  return {bytes, bytes + length};
}

}  // namespace sluice::xml
