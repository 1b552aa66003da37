#include "record_shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <sluice/csv/column_names.hpp>
#include <sluice/payload/xml.hpp>
#include <sluice/payload/xml_writer.hpp>
#include <sluice/text.hpp>

namespace sluice::importing {
namespace {

/// The name of each column's element. Symbols are spelled only where the names would otherwise be the same.
csv::Cells element_names(const csv::Cells& header) {
  std::map<std::string, int> uses;
  for (const std::string& name : header) {
    ++uses[csv::column_key(name)];
  }
  csv::Cells elements;
  for (const std::string& name : std::span(header).first(csv::width_of(header))) {
    const std::string key = csv::column_key(name);
    if (key.empty()) {
      elements.push_back(fmt::format("column_{}", elements.size() + 1));
    } else {
      elements.push_back(csv::element_name(name, uses[key] > 1 ? csv::Symbols::spelled : csv::Symbols::dropped));
    }
  }
  return elements;
}

}  // namespace

RecordShape::RecordShape(const csv::Cells& header, const csv::Fields& declared, bool allow_short_rows)
    : allow_short_rows_(allow_short_rows) {
  if (const std::string missing = csv::missing_fields(header, declared); !missing.empty()) {
    throw invalid("there is no column for " + missing);
  }
  std::vector<Column> others;
  std::map<std::string, std::size_t> places;
  for (const std::string& element : element_names(header)) {
    const std::size_t place = others.size();
    if (const auto [first, fresh] = places.emplace(csv::column_key(element), place); !fresh) {
      throw invalid("the columns " + in_quotes(header[first->second]) + " and " + in_quotes(header[place]) +
                    " have the same name; rename one");
    }
    others.push_back({place, element, !trim(header[place]).empty()});
  }
  for (const Column& column : others) {
    places.emplace(csv::column_key(csv::element_name(header[column.place], csv::Symbols::spelled)), column.place);
  }
  for (const csv::Field& field : declared) {
    if (const auto found = places.find(csv::column_key(field.name)); found != places.end()) {
      if (std::erase_if(others, [&](const Column& other) { return other.place == found->second; }) == 0) {
        throw invalid("the column " + in_quotes(header[found->second]) + " matches two of the service's Fields");
      }
      columns_.push_back({found->second, field.name, true, field.needs_value});
    } else if (csv::has_any_field(header, {field})) {
      throw invalid("several columns match the field " + field.name +
                    "; spell the symbol in Fields, as DiscountPercent for \"Discount %\"");
    }
  }
  columns_.insert(columns_.end(), others.begin(), others.end());
}

std::string RecordShape::to_xml(const csv::CsvRow& row) const {
  if (!row.fault.empty()) {
    throw invalid(row.fault);
  }
  return to_xml(row.cells);
}

std::string RecordShape::to_xml(const csv::Cells& values, std::span<const ValueForm> forms) const {
  csv::check_count(values, columns_.size(), allow_short_rows_);
  payload::XmlWriter xml;
  xml.open("record");
  for (const Column& column : columns_) {
    const std::string_view value = column.place < values.size() ? values[column.place] : std::string_view();
    if (trim(value).empty() && column.needs_value) {
      throw invalid(column.element + " is empty");
    }
    if (!payload::is_xml_text(value)) {
      throw invalid(column.element + " has a control character, which XML cannot hold");
    }
    if (column.named || !trim(value).empty()) {
      xml.open(column.element);
      const ValueForm form = column.place < forms.size() ? forms[column.place] : ValueForm::text;
      if (form == ValueForm::nil) {
        xml.attribute("xmlns:xsi", "http://www.w3.org/2001/XMLSchema-instance").attribute("xsi:nil", "true");
      } else if (form == ValueForm::base64) {
        xml.attribute("encoding", "base64");
      }
      xml.text(value).close();
    }
  }
  return xml.text("").close().take();
}

}  // namespace sluice::importing
