// Reading XML that anybody may have written. Nothing that it refers to is ever loaded. Entities that stand for plain
// text are expanded, within a limit, and a document that declares any other is invalid. So is one that is not
// well-formed, with the line, or whose bytes are not in the encoding that it marks or declares, with the offset.
#pragma once

#include <libxml/tree.h>

#include <memory>
#include <optional>
#include <sluice/body.hpp>
#include <sluice/payload/stream.hpp>
#include <span>
#include <vector>

namespace sluice::payload {

/// The usual limit for a document that is held as a tree, which takes about ten times its size.
inline constexpr std::uint64_t largest_tree = std::uint64_t{16} << 20U;

inline const xmlChar* as_xml(const std::string& text) { return reinterpret_cast<const xmlChar*>(text.c_str()); }

inline std::string_view as_text(const xmlChar* text) {
  return text != nullptr ? reinterpret_cast<const char*>(text) : "";
}

/// Copies and frees a string that libxml2 has made.
std::string adopt(xmlChar* text);

std::string text_of(const xmlNode* node);
/// An attribute that is in no namespace.
std::optional<std::string> attribute_of(const xmlNode* element, const std::string& name);
/// True for an element with xsi:nil="true".
bool is_nil(const xmlNode* node);
std::vector<xmlNode*> children_of(xmlNode* element);
/// Replaces what an element, an attribute or a text node holds. Invalid unless `text` is XML text.
void set_text(xmlNode* node, const std::string& text);

class XmlDocument {
 public:
  enum class Prefixes : std::uint8_t { declared, any };

  explicit XmlDocument(const Feed& bytes, Prefixes prefixes = Prefixes::declared);
  /// Invalid if the body is longer than `limit`. A `charset`, as a server names it, outranks the declaration.
  XmlDocument(const Body& body, std::uint64_t limit, const std::string& charset = {});
  /// A copy of an element, with the namespaces that are in force there.
  explicit XmlDocument(xmlNode* element);

  xmlDoc* get() const { return document_.get(); }
  xmlNode* root() const { return xmlDocGetRootElement(get()); }

  /// The document in the encoding that it was read in.
  std::string bytes() const;
  /// The root element in UTF-8.
  std::string root_text() const;

 private:
  std::shared_ptr<xmlDoc> document_;
  std::string encoding_ = "UTF-8";
};

/// What `read_records` has met.
struct XmlOutline {
  std::string root{};
  std::uint64_t elements = 0;
  std::uint64_t records = 0;

  /// Invalid if the root has elements and none was a record, since the name is then probably wrong.
  void require_records(std::string_view name) const {
    if (records == 0 && elements > 1) {
      throw invalid("RecordElement is \"" + std::string(name) + "\", and <" + root + "> holds none");
    }
  }
};

/// The element lasts for the call.
using RecordVisitor = std::function<void(xmlNode* element, std::uint64_t line)>;

/// Reads a document of any size, and holds one record at a time. A record is an outermost element whose local name is
/// `name` or, for "*", a child of the root. One above `largest_tree` is invalid.
XmlOutline read_records(const Feed& bytes, std::string_view name, const RecordVisitor& visit,
                        const std::string& charset = {});

struct XmlAttribute {
  std::string_view name;  ///< Without its prefix.
  std::string_view value;
};

/// Hears of a document's parts in their order. What it is given lasts for the call.
class XmlListener {
 public:
  virtual ~XmlListener() = default;

  /// `name` is without its prefix.
  virtual void start(std::string_view name, std::span<const XmlAttribute> attributes) = 0;
  /// A text may come in several pieces.
  virtual void text(std::string_view piece) = 0;
  virtual void end() = 0;

  std::uint64_t line = 0;  ///< Where the parser is.
};

/// Reads a document of any size without building a tree, which is faster and sets no limit on a text.
void read_events(const Feed& bytes, XmlListener& listener);

/// Says "line <line> of the XML: <reason>", as the readers here do.
Error xml_fault(std::uint64_t line, std::string_view reason);

/// While this lasts, what libxml2 would print on this thread is collected, and it loads nothing over a network. Code
/// that calls libxml2 itself needs one, which also sets the library up.
class XmlComplaints {
 public:
  XmlComplaints();
  XmlComplaints(const XmlComplaints&) = delete;
  XmlComplaints& operator=(const XmlComplaints&) = delete;
  ~XmlComplaints();

  /// Adds to the innermost one of this thread. It is a printf for libraries that are built on libxml2.
  static void print(void* unused, const char* format, ...);

  /// The first of them, on one line.
  std::string text() const;
  /// True if any was more than a warning, or was about a file that could not be loaded.
  bool any_fault() const { return any_fault_; }

 private:
  void add(std::string_view more);

  std::string text_;
  bool any_fault_ = false;
  XmlComplaints* outer_;
};

}  // namespace sluice::payload
