#include "look_up.hpp"

#include <fmt/format.h>

#include <sluice/services/format.hpp>

#include "rows_json.hpp"

namespace database {
namespace {

using sluice::HeaderType;
using sluice::payload::Json;

/// The most bytes of a body that gets a field, and of that field.
constexpr std::size_t longest_json = std::size_t{4} << 20U;

void set_header(sluice::Run& run, std::string_view name, const Column& column) {
  if (column.type == Column::Type::null) {
    return;
  }
  if (column.type == Column::Type::binary || !sluice::payload::is_utf8(column.value)) {
    throw sluice::invalid("the column " + sluice::in_quotes(column.name) + " has bytes, which no header can hold");
  }
  const auto literal = literal_of(column);
  if (!literal) {
    run.set_header(name, column.value);
  } else if (column.form == Column::Form::boolean) {
    run.set_header(name, *literal, HeaderType::boolean);
  } else {
    run.set_header(name, *literal, sluice::to_number(*literal) ? HeaderType::int64 : HeaderType::real);
  }
}

Json json_body(sluice::Run& run) {
  const auto format = sluice::Format::of_body(run);
  if (format.name() != "json") {
    throw sluice::invalid(
        fmt::format("Into needs a body of JSON, and this one is {}; convert it first, or look up "
                    "into headers",
                    format.name()));
  }
  return Json::parse(format.decode(run, run.body(), longest_json));
}

/// Adds the last field of the path if it is missing.
Json& field_at(Json& body, const std::vector<std::string>& path) {
  Json* place = &body;
  std::string name = "body";
  for (const std::string& key : path) {
    if (!place->is(Json::Type::object)) {
      throw sluice::invalid(fmt::format("Into: {} is {}, and cannot have a field", name, place->type_name()));
    }
    name += '.' + key;
    const auto found = std::ranges::find(place->items.rbegin(), place->items.rend(), key, &Json::key);
    if (found == place->items.rend() && &key != &path.back()) {
      throw sluice::invalid("Into: " + name + " is missing");
    }
    place = found != place->items.rend() ? &*found : &place->add(key, {});
  }
  return *place;
}

}  // namespace

LookUp::LookUp(std::string_view into, Expect expect) : path_(sluice::split(sluice::trim(into), ".")), expect_(expect) {
  into_body_ = !path_.empty() && path_.front() == "body";
  const bool into_header = !path_.empty() && path_.front() == "header" && path_.size() <= 2;
  if ((!into_body_ && !into_header) || sluice::trim(into).find_first_of("[]\"'() ") != std::string_view::npos) {
    throw sluice::invalid("Into: " + sluice::in_quotes(into) + " is not header, header.NAME, body or body.FIELD");
  }
  if (into_header && expect == Expect::any) {
    throw sluice::invalid("headers hold just one row; with Expect=\"ANY\", write Into=\"body.FIELD\"");
  }
  path_.erase(path_.begin());
}

void LookUp::place(sluice::Run& run, const QueryResult& result, std::string_view sought) const {
  if (result.count == 0 && expect_ == Expect::one) {
    throw sluice::invalid("the statement has found no row" + std::string(sought));
  }
  if (result.count > 1 && expect_ != Expect::any) {
    throw sluice::invalid(fmt::format("the statement has found {} rows, and not one{}", result.count, sought));
  }
  into_body_ ? set_body(run, result) : set_headers(run, result);
}

void LookUp::set_headers(sluice::Run& run, const QueryResult& result) const {
  const ColumnNames& names = path_.empty() ? result.columns : path_;
  if (!result.columns.empty() && result.columns.size() != names.size()) {
    throw sluice::invalid(fmt::format("Into names one header, and the result has {} columns", result.columns.size()));
  }
  // A header that the sender or an earlier look-up has set must not pass for a value that this one has not found.
  for (const std::string& name : names) {
    if (std::ranges::count_if(names, [&](const std::string& other) { return sluice::same_name(name, other); }) > 1) {
      throw sluice::invalid("two columns would set the header " + name + "; give one of them another name, with AS");
    }
    run.remove_header(name);
  }
  const auto set = [&](Row row) {
    for (const Column& column : row) {
      set_header(run, path_.empty() ? column.name : path_.front(), column);
    }
  };
  read_rows(result.rows, Document::rows, {set});
}

void LookUp::set_body(sluice::Run& run, const QueryResult& result) const {
  sluice::payload::JsonWriter found;
  const auto add = [&](Row row) {
    write_record(row, found);
    if (found.text().size() > longest_json) {
      throw sluice::invalid(
          fmt::format("the result has more than {} MiB, which is too much for Into", longest_json >> 20U));
    }
  };
  if (expect_ == Expect::any) {
    found.begin_list();
    read_rows(result.rows, Document::rows, {add});
    found.end_list();
  } else if (result.count == 0) {
    found.null();
  } else {
    read_rows(result.rows, Document::rows, {add});
  }
  if (path_.empty()) {
    run.body().assign(found.text());
    run.set_kind(sluice::Kind::text);
  } else {
    Json body = json_body(run);
    Json& field = field_at(body, path_);
    field = Json::parse(found.text());
    field.key = path_.back();
    run.body().assign(body.dump());
  }
  run.set_header(sluice::ContentType::header, sluice::json_type);
}

}  // namespace database
