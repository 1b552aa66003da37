#include "rows_xml.hpp"

#include <fmt/format.h>

#include <sluice/base64.hpp>
#include <sluice/payload/json.hpp>
#include <sluice/payload/xml.hpp>
#include <sluice/text.hpp>
#include <utility>

namespace database {
namespace {

using Type = Column::Type;

std::string_view root_of(Document document) { return document == Document::dbxml ? "dbxml" : "resultset"; }

/// Holds one row at a time.
class Reader final : public sluice::payload::XmlListener {
 public:
  Reader(Document document, const RowsVisitor& visitor) : document_(document), visitor_(visitor) {}

 private:
  struct Cell {
    std::string name{};
    std::string value{};
    Type type = Type::text;
    Column::Form form = Column::Form::unknown;
    bool encoded = false;
  };

  sluice::Error fault(const std::string& reason) const { return sluice::payload::xml_fault(line, reason); }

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

  void start(std::string_view name, std::span<const sluice::payload::XmlAttribute> attributes) override {
    const std::string_view element = expected();
    if (!sluice::same_name(name, element)) {
      throw fault('<' + std::string(name) + "> stands where " +
                  (element.empty() ? "a value" : '<' + std::string(element) + '>') + " belongs");
    }
    open_.push_back(element);
    for (const auto& attribute : attributes) {
      if (open_.size() == 1 && attribute.name == "columns" && visitor_.columns) {
        visitor_.columns(attribute.value);
      }
    }
    if (in_value()) {
      Cell& cell = cells_.emplace_back();
      for (const auto& attribute : attributes) {
        describe(cell, sluice::lower(attribute.name), attribute.value);
      }
      const auto has = [&](std::string_view wanted) {
        return std::ranges::any_of(attributes, [&](const auto& one) { return sluice::same_name(one.name, wanted); });
      };
      if (cell.encoded && cell.type == Type::text && !has("type")) {
        cell.type = Type::binary;
      }
      if (has("name-encoding")) {
        cell.name = decoded(cell.name);
      }
      count_bytes(sizeof cell + cell.name.size());
    }
  }

  void describe(Cell& cell, const std::string& name, std::string_view value) const {
    const auto is = [&](std::string_view wanted_name, std::string_view wanted) {
      return name == wanted_name && sluice::same_name(sluice::trim(value), wanted);
    };
    if (name == "name") {
      cell.name = value;
    } else if (is("null", "true")) {
      cell.type = Type::null;
    } else if (is("encoding", "base64")) {
      cell.encoded = true;
    } else if (is("type", "number") && document_ != Document::dbxml) {
      cell.form = Column::Form::number;
    } else if (is("type", "boolean") && document_ != Document::dbxml) {
      cell.form = Column::Form::boolean;
    } else if (!is("null", "false") && !is("type", "text") && !is("name-encoding", "base64")) {
      throw fault(name + '=' + sluice::in_quotes(value) + R"( is not name="...", null="true" or encoding="base64")");
    }
  }

  void count_bytes(std::size_t more) {
    bytes_ += more;
    if (bytes_ > visitor_.longest_row) {
      throw fault(fmt::format("a row or statement is longer than {} MiB", visitor_.longest_row >> 20U));
    }
  }

  void text(std::string_view piece) override {
    if (in_value() && cells_.back().type != Type::null) {
      count_bytes(piece.size());
      cells_.back().value += piece;
    } else if (!sluice::trim(piece).empty()) {
      throw fault(in_value() ? "a column with null=\"true\" has a value" : "there is text outside <column> and <sql>");
    }
  }

  std::string decoded(std::string digits) const {
    std::erase_if(digits, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
    auto bytes = sluice::from_base64(digits);
    if (!bytes) {
      throw fault("a value is not valid base64");
    }
    return *std::move(bytes);
  }

  void end() override {
    if (in_value() && cells_.back().encoded) {
      cells_.back().value = decoded(std::move(cells_.back().value));
    }
    const std::string_view element = open_.back();
    open_.pop_back();
    if (element == "column") {
      return;
    }
    if (element == "sql") {
      visitor_.statement(cells_.back().value);
      has_sql_ = true;
    } else if (element == "row") {
      row_.clear();
      for (const Cell& cell : cells_) {
        row_.push_back({cell.type, cell.value, cell.name, cell.form});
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
  std::vector<std::string_view> open_;
  std::vector<Cell> cells_;
  std::vector<Column> row_;
  std::size_t bytes_ = 0;
  bool has_sql_ = false;
};

}  // namespace

RowsWriter::RowsWriter(sluice::payload::Sink sink, Document document) : sink_(std::move(sink)), document_(document) {
  xml_.open_block(root_of(document));
}

void RowsWriter::statement(std::string_view sql) {
  end_statement();
  in_statement_ = true;
  xml_.open_block("statement").open("sql");
  close_with(Column::text(sql));
}

void RowsWriter::row(Row columns) {
  xml_.open("row");
  for (const Column& column : columns) {
    xml_.open("column");
    if (is_xml_text(column.name)) {
      xml_.attribute("name", column.name);
    } else {
      xml_.attribute("name", sluice::to_base64(column.name)).attribute("name-encoding", "base64");
    }
    close_with(column);
  }
  xml_.close();
  ++rows_;
  if (xml_.size() >= std::size_t{64} << 10U) {
    sink_(xml_.take());
  }
}

void RowsWriter::finish(const ColumnNames& columns) {
  if (document_ == Document::rows && rows_ == 0 && !columns.empty() && std::ranges::all_of(columns, is_xml_text)) {
    sluice::payload::JsonWriter names;
    names.begin_list();
    for (const std::string& name : columns) {
      names.string(name);
    }
    names.end_list();
    xml_.attribute("columns", names.text());
  }
  end_statement();
  sink_(xml_.close().take());
}

void RowsWriter::close_with(const Column& column) {
  if (column.type == Type::null) {
    xml_.attribute("null", "true");
  } else if (column.type == Type::text && is_xml_text(column.value)) {
    if (document_ == Document::rows && (column.form == Column::Form::number || column.form == Column::Form::boolean)) {
      xml_.attribute("type", column.form == Column::Form::number ? "number" : "boolean");
    }
    xml_.text(column.value);
  } else {
    xml_.attribute("encoding", "base64");
    if (column.type == Type::text) {
      xml_.attribute("type", "text");
    }
    xml_.text(sluice::to_base64(column.value));
  }
  xml_.close();
}

void RowsWriter::end_statement() {
  if (std::exchange(in_statement_, false)) {
    xml_.close();
  }
}

void read_rows(const sluice::Body& body, Document document, const RowsVisitor& visitor) {
  if (body.size() == 0) {
    throw sluice::invalid("the body is empty, and should be XML with the root <" + std::string(root_of(document)) +
                          '>');
  }
  Reader reader(document, visitor);
  sluice::payload::read_events([&](const sluice::payload::Sink& sink) { body.read(sink); }, reader);
}

}  // namespace database
