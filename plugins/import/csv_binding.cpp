#include "csv_binding.hpp"

#include <fmt/format.h>

#include <map>
#include <sluice/csv/reader.hpp>
#include <sluice/payload/fields.hpp>
#include <sluice/payload/xml.hpp>
#include <sluice/payload/xml_writer.hpp>

#include "record_shape.hpp"

namespace sluice::importing {
namespace {

struct CsvOptions : csv::CsvSettings {
  bool byte_order_mark = false;

  explicit CsvOptions(const BindingMessage& message) {
    encoding = payload::charset_of(message.format);
    for (const Header& option : message.options) {
      payload::concerning(option.name, [&] { set_option(option); });
    }
    check_csv();
  }

 private:
  void set_option(const Header& option) {
    if (same_name(option.name, "ByteOrderMark")) {
      byte_order_mark = csv::truth_of(option.value);
    } else if (!set(option.name, option.value)) {
      throw invalid(
          "csv has only Delimiter, Quoting, Encoding, HasHeader, HeaderLine, SkipFirstLines, SkipAfterHeader, "
          "SkipLastRows, TrimSpaces, AllowShortRows and ByteOrderMark");
    }
  }
};

/// CSV has no place for an attribute. Those of XML Schema, and those that a query or an import adds, are no data.
void refuse_attributes(const xmlNode* element, std::uint64_t line) {
  const auto tag = payload::as_text(element->name);
  for (const xmlAttr* attribute = element->properties; attribute != nullptr; attribute = attribute->next) {
    const auto name = payload::as_text(attribute->name);
    const bool is_schemas = attribute->ns != nullptr &&
                            payload::as_text(attribute->ns->href) == "http://www.w3.org/2001/XMLSchema-instance";
    if (!is_schemas && tag != "column" && name != "encoding") {
      throw invalid(fmt::format("line {}: <{}> has the attribute {}, which would be lost; make it an element first",
                                line, tag, name));
    }
  }
}

/// The columns of all records, in the order in which they first appear.
class ColumnList {
 public:
  const csv::Cells& names() const { return names_; }

  /// As many cells as there are columns so far.
  csv::Cells cells_of(xmlNode* record, std::uint64_t line) {
    constexpr std::size_t most_columns = 16'384;
    std::map<std::size_t, std::string> values;
    for (xmlNode* field : payload::children_of(record)) {
      refuse_attributes(field, line);
      const std::string tag(payload::as_text(field->name));
      const std::string name = tag == "column" ? payload::attribute_of(field, "name").value_or(tag) : tag;
      const auto [entry, fresh] = places_.emplace(name, names_.size());
      if (fresh) {
        names_.push_back(name);
      }
      const bool repeated = !values.emplace(entry->second, payload::text_of(field)).second;
      if (repeated || xmlFirstElementChild(field) != nullptr || names_.size() > most_columns) {
        throw invalid(fmt::format(
            "line {}: {} is repeated, holds elements, or is a column too many, so the record is not flat", line, name));
      }
    }
    if (values.empty() && (record->properties != nullptr || !trim(payload::text_of(record)).empty())) {
      throw invalid(fmt::format("line {}: each child of the root must be a record, with an element a field", line));
    }
    refuse_attributes(record, line);
    csv::Cells cells(names_.size());
    for (auto& [place, value] : values) {
      cells[place] = std::move(value);
    }
    return cells;
  }

 private:
  csv::Cells names_;
  std::map<std::string, std::size_t> places_;
};

}  // namespace

void CsvBinding::read(Host& /*host*/, BindingMessage& message, const Bytes& body, const payload::Sink& xml) {
  const CsvOptions options(message);
  csv::CsvReader reader(options, {});
  payload::XmlWriter records;
  records.open_block("records");
  bool any = false;
  std::optional<RecordShape> shape;
  const auto take_header = [&](const csv::Cells& header) {
    shape.emplace(header, csv::Fields(), options.allow_short_rows);
  };
  reader.read(body.feed(), take_header, [&](const csv::CsvRow& row) {
    any = true;
    records.child(payload::concerning(fmt::format("line {}", row.line), [&] { return shape->to_xml(row); }));
    xml(records.take());
  });
  xml(records.close().take());
  message.remark = reader.remark();
  if (!any) {
    message.remark += message.remark.empty() ? "no record" : "; no record";
  }
}

void CsvBinding::write(Host& /*host*/, BindingMessage& message, const Bytes& xml, const payload::Sink& body) {
  const CsvOptions options(message);
  const char delimiter = options.given_delimiter().value_or(',');
  const csv::Quoting quoting = options.quoting.value_or(csv::Quoting::doubled);
  payload::Converter converter(payload::utf8, options.encoding, "choose another Encoding");
  std::uint64_t offset = 0;
  const auto emit = [&](std::string_view text) {
    converter.feed(text, offset, body);
    offset += text.size();
  };
  // The header needs the columns of the last record too, so the document is read twice.
  ColumnList columns;
  payload::read_records(xml.feed(), "*", [&](xmlNode* record, auto line) { columns.cells_of(record, line); });
  if (!columns.names().empty()) {
    emit(options.byte_order_mark ? payload::utf8_mark : "");
    emit(options.has_header == false ? "" : csv::csv_line(columns.names(), delimiter, quoting));
    payload::read_records(xml.feed(), "*", [&](xmlNode* record, auto line) {
      emit(csv::csv_line(columns.cells_of(record, line), delimiter, quoting));
    });
  }
  converter.finish(body);
}

}  // namespace sluice::importing
