#include "rows_json.hpp"

#include <fmt/format.h>

#include <sluice/base64.hpp>
#include <sluice/services/format_provider.hpp>

#include "components.hpp"

namespace database {
namespace {

namespace payload = sluice::payload;
using payload::Json;
using Form = Column::Form;
using Type = Column::Type;

void write_value(const Column& column, payload::JsonHandler& json) {
  if (column.type == Type::null) {
    return json.null();
  }
  if (const auto literal = literal_of(column)) {
    return column.form == Form::boolean ? json.boolean(*literal == "true") : json.number(*literal);
  }
  if (column.type == Type::text && payload::is_utf8(column.value)) {
    return json.string(column.value);
  }
  json.begin_object();
  json.key("base64");
  json.string(sluice::to_base64(column.value));
  // SQLite keeps any bytes as a text.
  if (column.type == Type::text) {
    json.key("type");
    json.string("text");
  }
  json.end_object();
}

std::optional<Value> bytes_of(const Json& json, std::string_view subject) {
  const Json* digits = json.find("base64");
  const Json* type = json.find("type");
  const bool is_text = type != nullptr && type->text == "text";
  if (digits == nullptr || !digits->is(Json::Type::string) || json.items.size() != (is_text ? 2U : 1U)) {
    return std::nullopt;
  }
  auto bytes = sluice::from_base64(digits->text);
  if (!bytes) {
    throw sluice::invalid(std::string(subject) + " is not valid base64");
  }
  return Value{is_text ? Type::text : Type::binary, *std::move(bytes), Form::text};
}

std::string names_of(Row row) {
  payload::JsonWriter names;
  names.begin_list();
  for (const Column& column : row) {
    names.string(column.name);
  }
  names.end_list();
  return names.take();
}

void write_row(const Json& record, const std::string& label, RowsWriter& writer) {
  if (!record.is(Json::Type::object)) {
    throw sluice::invalid(fmt::format("{} is {}, and a row must be a record", label, record.type_name()));
  }
  std::vector<Value> values;
  values.reserve(record.items.size());
  std::vector<Column> row;
  row.reserve(record.items.size());
  for (const Json& field : record.items) {
    row.push_back(values.emplace_back(value_of(field, label + ": " + sluice::in_quotes(field.key))).view(field.key));
  }
  writer.row(row);
}

/// The columns of the rows that were decoded last, if there were none. `[]` has no place for them, so this is how such
/// a result keeps its columns through a Map.
constexpr std::string_view columns_note = "database/columns";

struct RowsFormat {
  static constexpr std::string_view name = "rows";
  static constexpr std::string_view media_types = rows_type;

  static void records(sluice::Run& run, const sluice::ContentType& /*type*/, const sluice::Body& body,
                      const sluice::RecordVisitor& visitor) {
    payload::JsonWriter json;
    std::uint64_t number = 0;
    const auto give = [&](Row row) {
      if (++number == 1) {
        visitor.columns(names_of(row));
      }
      json.clear();
      write_record(row, json);
      visitor.record({.json = json.text(), .label = "row " + std::to_string(number)});
    };
    std::string columns;
    read_rows(body, Document::rows, {.row = give, .columns = [&](std::string_view names) { columns = names; }});
    run.set_note(columns_note, columns);
    if (number == 0 && !columns.empty()) {
      visitor.columns(columns);
    }
  }

  static void encode(sluice::Run& run, const sluice::ContentType& /*type*/, const sluice::Body& json,
                     std::string_view columns, const payload::Sink& sink) {
    RowsWriter writer(sink, Document::rows);
    payload::read_json_items(sluice::json_source(json), [&](std::string_view item, std::uint64_t /*line*/) {
      write_row(Json::parse(item), "item " + std::to_string(writer.rows() + 1), writer);
    });
    ColumnNames names;
    columns = columns.empty() ? run.note(columns_note) : columns;
    if (!columns.empty()) {
      const Json list = Json::parse(columns);
      std::ranges::transform(list.items, std::back_inserter(names), &Json::text);
    }
    writer.finish(names);
  }
};

}  // namespace

std::optional<std::string> literal_of(const Column& column) {
  if (column.type == Type::text && column.form == Form::boolean) {
    if (is_one_of(column.value, {"true", "1", "false", "0"})) {
      return is_one_of(column.value, {"true", "1"}) ? "true" : "false";
    }
  } else if (column.type == Type::text && column.form == Form::number) {
    // Some of ODBC's drivers write a half as ".5".
    std::string digits(column.value);
    if (digits.starts_with('.') || digits.starts_with("-.")) {
      digits.insert(digits.find('.'), "0");
    }
    if (payload::is_json_number(digits)) {
      return digits;
    }
  }
  return std::nullopt;
}

void require_distinct_names(Row row) {
  std::vector<std::string_view> names;
  std::ranges::transform(row, std::back_inserter(names), &Column::name);
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end()) {
    throw sluice::invalid("the result has two columns called " + sluice::in_quotes(*twice) +
                          "; give one of them another name, with AS");
  }
}

void write_record(Row row, payload::JsonHandler& json) {
  require_distinct_names(row);
  json.begin_object();
  for (const Column& column : row) {
    json.key(column.name);
    write_value(column, json);
  }
  json.end_object();
}

Value value_of(const Json& json, std::string_view subject) {
  switch (json.type) {
    case Json::Type::null:
      return {};
    case Json::Type::boolean:
      return {Type::text, json.text, Form::boolean};
    case Json::Type::number:
      return {Type::text, json.text, Form::number};
    case Json::Type::string:
      return {Type::text, json.text, Form::text};
    default:
      if (auto bytes = bytes_of(json, subject)) {
        return *std::move(bytes);
      }
      throw sluice::invalid(fmt::format("{} is {}, and not a single value", subject, json.type_name()));
  }
}

Value json_text_of(const Json& json) {
  return json.is(Json::Type::null) ? Value{} : Value{Type::text, json.dump(), Form::text};
}

void add_rows_format(sluice::Plugin& plugin) { sluice::provide_format<RowsFormat>(plugin); }

}  // namespace database
