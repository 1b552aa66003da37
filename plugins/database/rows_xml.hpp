// A body of the kind `rows` is XML: a <resultset> that was read, or <dbxml> that is to be written.
#pragma once

#include <sluice/body.hpp>
#include <sluice/payload/stream.hpp>
#include <sluice/payload/xml_writer.hpp>

#include "row.hpp"
#include "sql.hpp"

namespace database {

enum class Document {
  rows,       ///< A <resultset> that marks numbers and booleans, and names its columns if it has no row.
  resultset,  ///< One without those, as it is sent to others. The reader takes either for the other.
  dbxml,
};

/// The ContentType of Document::rows.
inline constexpr std::string_view rows_type = "application/vnd.sluice.rows+xml";

using sluice::payload::is_xml_text;

/// Writes one document, in pieces.
class RowsWriter {
 public:
  RowsWriter(sluice::payload::Sink sink, Document document);
  RowsWriter(sluice::Body body, Document document)
      : RowsWriter([body = std::move(body)](std::string_view xml) mutable { body.append(xml); }, document) {}

  /// For dbxml: the rows that follow are this statement's.
  void statement(std::string_view sql);
  void row(Row columns);
  void finish(const ColumnNames& columns = {});

  std::uint64_t rows() const { return rows_; }

 private:
  /// Gives the element that was just opened this value, and closes it.
  void close_with(const Column& column);
  void end_statement();

  sluice::payload::Sink sink_;
  Document document_;
  sluice::payload::XmlWriter xml_;
  std::uint64_t rows_ = 0;
  bool in_statement_ = false;
};

struct RowsVisitor {
  RowSink row;
  std::function<void(std::string_view sql)> statement{};  ///< These two for dbxml.
  std::function<void()> end_of_statement{};
  std::function<void(std::string_view json)> columns{};  ///< Their names as a list, for a result that has no row.
  std::size_t longest_row = longest_item;
};

/// Reads a document of any size. Invalid, with the line, for whatever is not part of its format.
void read_rows(const sluice::Body& body, Document document, const RowsVisitor& visitor);

}  // namespace database
