#include "look_up.hpp"

#include <fmt/format.h>

#include <sluice/payload/body_field.hpp>
#include <sluice/services/format.hpp>

#include "rows_json.hpp"

namespace database {
namespace {

using sluice::HeaderType;
using sluice::payload::longest_for_field;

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
    if (found.text().size() > longest_for_field) {
      throw sluice::invalid(
          fmt::format("the result has more than {} MiB, which is too much for Into", longest_for_field >> 20U));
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
    sluice::payload::set_body_field(run, path_, found.text());
  }
  run.set_header(sluice::ContentType::header, sluice::json_type);
}

}  // namespace database
