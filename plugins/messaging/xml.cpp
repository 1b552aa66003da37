#include "xml.hpp"

#include <libxml/parser.h>
#include <libxml/xpath.h>

#include <memory>
#include <sluice/base64.hpp>
#include <sluice/payload/xml_text.hpp>
#include <sluice/posix.hpp>
#include <sluice/text.hpp>

namespace messaging {
namespace {

template <class T>
std::unique_ptr<T, void (*)(T*)> own(T* pointer, void (*release)(T*)) {
  return {pointer, release};
}

const xmlChar* as_xml(const char* text) { return reinterpret_cast<const xmlChar*>(text); }

std::string take_string(xmlChar* text) {
  const std::unique_ptr<xmlChar, xmlFreeFunc> owner(text, xmlFree);
  if (!owner) {
    throw std::bad_alloc();
  }
  return reinterpret_cast<const char*>(text);
}

/// Without a handler, libxml2 would print its errors.
auto quiet_xpath_context(xmlDoc* document) {
  auto context = own(xmlXPathNewContext(document), xmlXPathFreeContext);
  if (!context) {
    throw std::bad_alloc();
  }
  context->error = [](void*, auto) {};
  return context;
}

}  // namespace

std::string text_element(std::string_view name, std::string_view bytes) {
  const std::string tag(name);
  if (!sluice::payload::is_xml_text(bytes)) {
    return '<' + tag + " encoding=\"base64\">" + sluice::to_base64(bytes) + "</" + tag + '>';
  }
  std::string element;
  sluice::payload::append_element(element, name, bytes);
  return element;
}

void check_xpath(const std::string& expression) {
  if (!own(xmlXPathCtxtCompile(quiet_xpath_context(nullptr).get(), as_xml(expression.c_str())), xmlXPathFreeCompExpr)) {
    throw sluice::invalid(sluice::in_quotes(expression) + " is not an XPath expression");
  }
}

std::string select_text(const std::filesystem::path& file, const std::string& expression) {
  constexpr int options = XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING;
  const auto document = own(xmlReadFd(sluice::open_file(file, O_RDONLY).get(), nullptr, nullptr, options), xmlFreeDoc);
  if (!document) {
    throw sluice::failed(file.native() + " is not well-formed XML");
  }
  const auto found =
      own(xmlXPathEval(as_xml(expression.c_str()), quiet_xpath_context(document.get()).get()), xmlXPathFreeObject);
  std::string text = found ? take_string(xmlXPathCastToString(found.get())) : "";
  // Anyone could guess either of these.
  if (text.empty() || text.find("${") != std::string::npos) {
    throw sluice::failed(sluice::in_quotes(expression) + " finds nothing in " + file.native() +
                         ", or only a ${...} reference; it needs the value itself");
  }
  return text;
}

}  // namespace messaging
