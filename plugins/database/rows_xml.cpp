#include "rows_xml.hpp"

#include <libxml/parser.h>

#include <sluice/base64.hpp>
#include <sluice/headers.hpp>
#include <sluice/payload/line_feeds.hpp>
#include <utility>

#include "sql.hpp"

namespace database {
namespace {

using Type = Column::Type;

std::string_view root_of(Document document) { return document == Document::dbxml ? "dbxml" : "resultset"; }

std::string_view view(const xmlChar* text) { return reinterpret_cast<const char*>(text); }

/// libxml2 makes a document for the entities of a DOCTYPE, even where it builds no tree.
void free_parser(xmlParserCtxt* parser) {
  xmlFreeDoc(parser->myDoc);
  xmlFreeParserCtxt(parser);
}

/// Follows libxml2's events, and holds one row at a time.
class Reader {
 public:
  Reader(Document document, const RowsVisitor& visitor) : document_(document), visitor_(visitor) {
    xmlSAXHandler events{};
    events.initialized = XML_SAX2_MAGIC;
    events.startElementNs = on_start;
    events.endElementNs = [](void* self, const xmlChar*, const xmlChar*, const xmlChar*) {
      guarded(self, [](Reader& reader) { reader.end(); });
    };
    events.characters = events.ignorableWhitespace = on_text;
    events.cdataBlock = on_cdata;
    events.internalSubset = [](void* self, const xmlChar*, const xmlChar*, const xmlChar*) {
      guarded(self, [](Reader& reader) { throw reader.fault("a DOCTYPE is not allowed"); });
    };
    events.serror = [](void* self, auto* error) {
      if (error->level == XML_ERR_FATAL && !static_cast<Reader*>(self)->thrown_) {
        const std::string reason(sluice::trim(error->message != nullptr ? error->message : "it is not well-formed"));
        static_cast<Reader*>(self)->thrown_ = std::make_exception_ptr(fault_at(error->line, reason));
      }
    };
    parser_.reset(xmlCreatePushParserCtxt(&events, this, nullptr, 0, nullptr));
    if (!parser_) {
      throw std::bad_alloc();
    }
    // Without a DOCTYPE, the only entities are XML's own five.
    xmlCtxtUseOptions(parser_.get(), XML_PARSE_NONET | XML_PARSE_NOENT);
  }

  void read(std::string_view piece, bool last) {
    const int code = xmlParseChunk(parser_.get(), piece.data(), static_cast<int>(piece.size()), last ? 1 : 0);
    if (thrown_) {
      std::rethrow_exception(thrown_);
    }
    if (last && (!closed_ || parser_->wellFormed == 0)) {
      throw fault("it is cut short, or is not in the encoding that it declares (libxml2 error " + std::to_string(code) +
                  ')');
    }
  }

 private:
  struct Cell {
    std::string name{};
    std::string value{};
    Type type = Type::text;
    bool encoded = false;
  };

  template <class Function>
  static void guarded(void* self, Function function) noexcept {
    auto& reader = *static_cast<Reader*>(self);
    try {
      if (!reader.thrown_) {
        function(reader);
      }
    } catch (...) {
      reader.thrown_ = std::current_exception();
    }
  }

  static void on_start(void* self, const xmlChar* name, const xmlChar* /*prefix*/, const xmlChar* /*uri*/,
                       int /*namespace_count*/, const xmlChar** /*namespaces*/, int count, int /*defaulted*/,
                       const xmlChar** attributes) {
    guarded(self, [&](Reader& reader) {
      sluice::Headers given;
      // Each has a name, a prefix, a namespace, and the start and the end of its value.
      for (const xmlChar** one = attributes; count-- > 0; one += 5) {
        given.set({std::string(view(one[0])), std::string(one[3], one[4])});
      }
      reader.start(view(name), given);
    });
  }

  static void on_text(void* self, const xmlChar* text, int length) {
    guarded(self, [&](Reader& reader) {
      reader.add_text({reinterpret_cast<const char*>(text), static_cast<std::size_t>(length)});
    });
  }

  static void on_cdata(void* self, const xmlChar* text, int length) {
    guarded(self, [&](Reader& reader) {
      reader.add_text(reader.line_feeds_({reinterpret_cast<const char*>(text), static_cast<std::size_t>(length)}));
    });
  }

  static sluice::Error fault_at(int line, const std::string& reason) {
    return sluice::invalid("line " + std::to_string(line) + " of the XML: " + reason);
  }

  sluice::Error fault(const std::string& reason) const { return fault_at(parser_->input->line, reason); }

  bool in_value() const { return !open_.empty() && (open_.back() == "column" || open_.back() == "sql"); }

  /// The one element that can begin here, or nothing.
  std::string_view expected() const {
    if (open_.empty() || in_value()) {
      return in_value() ? "" : root_of(document_);
    }
    const auto parent = open_.back();
    return parent == "dbxml"                    ? "statement"
           : parent == "row"                    ? "column"
           : parent == "statement" && !has_sql_ ? "sql"
                                                : "row";
  }

  void start(std::string_view name, const sluice::Headers& attributes) {
    const std::string_view element = expected();
    if (!sluice::same_name(name, element)) {
      throw fault('<' + std::string(name) + "> stands where " +
                  (element.empty() ? "a value" : '<' + std::string(element) + '>') + " belongs");
    }
    open_.push_back(element);
    line_feeds_ = {};
    if (in_value()) {
      Cell& cell = cells_.emplace_back();
      for (const sluice::Header& attribute : attributes) {
        describe(cell, sluice::lower(attribute.name), attribute.value);
      }
      if (cell.encoded && cell.type == Type::text && attributes.find("type") == nullptr) {
        cell.type = Type::binary;
      }
      if (attributes.find("name-encoding") != nullptr) {
        cell.name = decoded(cell.name);
      }
      count_bytes(sizeof cell + cell.name.size());
    }
  }

  void describe(Cell& cell, const std::string& name, const std::string& value) const {
    const auto is = [&](std::string_view wanted_name, std::string_view wanted) {
      return name == wanted_name && sluice::same_name(sluice::trim(value), wanted);
    };
    if (name == "name") {
      cell.name = value;
    } else if (is("null", "true")) {
      cell.type = Type::null;
    } else if (is("encoding", "base64")) {
      cell.encoded = true;
    } else if (!is("null", "false") && !is("type", "text") && !is("name-encoding", "base64")) {
      throw fault(name + '=' + sluice::in_quotes(value) + R"( is not name="...", null="true" or encoding="base64")");
    }
  }

  void count_bytes(std::size_t more) {
    bytes_ += more;
    if (bytes_ > longest_item) {
      throw fault("a row or statement is longer than " + std::to_string(longest_item >> 20U) + " MiB");
    }
  }

  void add_text(std::string_view text) {
    if (in_value() && cells_.back().type != Type::null) {
      count_bytes(text.size());
      cells_.back().value += text;
    } else if (!sluice::trim(text).empty()) {
      throw fault(in_value() ? "a column with null=\"true\" has a value" : "there is text outside <column> and <sql>");
    }
  }

  std::string decoded(std::string text) const {
    std::erase_if(text, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
    auto bytes = sluice::from_base64(text);
    if (!bytes) {
      throw fault("a value is not valid base64");
    }
    return *std::move(bytes);
  }

  void end() {
    if (in_value() && cells_.back().encoded) {
      cells_.back().value = decoded(std::move(cells_.back().value));
    }
    const std::string_view element = open_.back();
    open_.pop_back();
    closed_ = open_.empty();
    if (element == "column") {
      return;
    }
    if (element == "sql") {
      visitor_.statement(cells_.back().value);
      has_sql_ = true;
    } else if (element == "row") {
      row_.clear();
      for (const Cell& cell : cells_) {
        row_.push_back({cell.type, cell.value, cell.name});
      }
      visitor_.row(row_);
    } else if (element == "statement") {
      if (!std::exchange(has_sql_, false)) {
        throw fault("a <statement> has no <sql>");
      }
      visitor_.end_of_statement();
    }
    cells_.clear();
    bytes_ = 0;
  }

  Document document_;
  const RowsVisitor& visitor_;
  std::unique_ptr<xmlParserCtxt, void (*)(xmlParserCtxt*)> parser_{nullptr, free_parser};
  std::exception_ptr thrown_;
  std::vector<std::string_view> open_;
  std::vector<Cell> cells_;
  std::vector<Column> row_;
  std::size_t bytes_ = 0;
  bool has_sql_ = false;
  bool closed_ = false;
  sluice::payload::LineFeeds line_feeds_;
};

}  // namespace

RowsWriter::RowsWriter(sluice::Body body, Document document)
    : body_(std::move(body)), document_(document), buffer_('<' + std::string(root_of(document)) + ">\n") {}

void RowsWriter::statement(std::string_view sql) {
  end_statement();
  in_statement_ = true;
  buffer_ += "<statement>\n<sql";
  content("sql", Column::text(sql));
  buffer_ += '\n';
}

void RowsWriter::row(Row columns) {
  buffer_ += "<row>";
  for (const Column& column : columns) {
    buffer_ += "<column name=\"";
    if (is_xml_text(column.name)) {
      sluice::payload::append_escaped(buffer_, column.name, true);
    } else {
      buffer_ += sluice::to_base64(column.name);
      buffer_ += "\" name-encoding=\"base64";
    }
    buffer_ += '"';
    content("column", column);
  }
  buffer_ += "</row>\n";
  ++rows_;
  if (buffer_.size() >= std::size_t{64} << 10U) {
    body_.append(buffer_);
    buffer_.clear();
  }
}

void RowsWriter::finish() {
  end_statement();
  body_.append(buffer_.append("</").append(root_of(document_)).append(">"));
}

void RowsWriter::content(std::string_view element, const Column& column) {
  if (column.type == Type::null) {
    buffer_ += " null=\"true\"/>";
    return;
  }
  if (column.type == Type::text && is_xml_text(column.value)) {
    buffer_ += '>';
    sluice::payload::append_escaped(buffer_, column.value);
  } else {
    buffer_ += column.type == Type::text ? R"( encoding="base64" type="text">)" : R"( encoding="base64">)";
    buffer_ += sluice::to_base64(column.value);
  }
  buffer_.append("</").append(element) += '>';
}

void RowsWriter::end_statement() { buffer_ += std::exchange(in_statement_, false) ? "</statement>\n" : ""; }

void read_rows(const sluice::Body& body, Document document, const RowsVisitor& visitor) {
  if (body.size() == 0) {
    throw sluice::invalid("the body is empty, and should be XML with the root <" + std::string(root_of(document)) +
                          '>');
  }
  Reader reader(document, visitor);
  body.read([&](std::string_view piece) { reader.read(piece, false); });
  reader.read({}, true);
}

}  // namespace database
