#include "upsert.hpp"

#include <sluice/payload/stream.hpp>

#include "column_fit.hpp"
#include "rows_json.hpp"

namespace database {
namespace {

using sluice::payload::Json;

bool has(const std::vector<std::size_t>& places, std::size_t place) { return std::ranges::count(places, place) > 0; }

/// Puts the label, if there is one, before the message of `work`'s error.
template <class Work>
auto labelled(std::string_view label, Work work) {
  return label.empty() ? work() : sluice::payload::concerning(label, work);
}

}  // namespace

Upsert::Upsert(Transaction& transaction, const UpsertTarget& target)
    : transaction_(transaction),
      table_(target.table),
      dialect_(transaction.connection().dialect()),
      columns_(transaction.columns_of(table_)) {
  if (columns_.empty()) {
    throw error_at(transaction.connection().source(), sluice::ErrorKind::failed, {}, "there is no table " + table_);
  }
  key_ = places_of(target.key);
  wanted_ = places_of(target.columns);
}

std::optional<std::size_t> Upsert::place_of(std::string_view name) const {
  auto found = std::ranges::find(columns_, name, &TableColumn::name);
  if (found == columns_.end()) {
    found = std::ranges::find_if(columns_, [&](const TableColumn& one) { return sluice::same_name(one.name, name); });
  }
  return found != columns_.end() ? std::optional(static_cast<std::size_t>(found - columns_.begin())) : std::nullopt;
}

Upsert::Places Upsert::places_of(const std::vector<std::string>& names) const {
  Places places;
  for (const std::string& name : names) {
    const auto place = place_of(name);
    if (!place) {
      throw sluice::failed(fmt::format("the table {} has no column {}", table_, sluice::in_quotes(name)));
    }
    if (!has(places, *place)) {
      places.push_back(*place);
    }
  }
  return places;
}

std::vector<const Json*> Upsert::match(const Json& record) const {
  if (!record.is(Json::Type::object)) {
    throw sluice::invalid(fmt::format("it is {}, and a row must be a record", record.type_name()));
  }
  std::vector<const Json*> fields(columns_.size());
  for (const Json& field : record.items) {
    const auto place = place_of(field.key);
    if (!wanted_.empty() && !(place && has(wanted_, *place))) {
      continue;
    }
    if (!place) {
      throw sluice::invalid(
          fmt::format("the table {} has no column \"{:.100}\"; to leave fields out, list the others in Columns", table_,
                      field.key));
    }
    if (std::exchange(fields[*place], &field) != nullptr) {
      throw sluice::invalid("two fields give the column " + sluice::in_quotes(columns_[*place].name));
    }
  }
  for (const std::size_t place : wanted_.empty() ? key_ : wanted_) {
    if (fields[place] == nullptr) {
      throw sluice::invalid("the field " + sluice::in_quotes(columns_[place].name) + " is missing");
    }
    // NULL equals nothing, so each such record would become one more row.
    if (has(key_, place) && fields[place]->is(Json::Type::null)) {
      throw sluice::invalid("the key " + sluice::in_quotes(columns_[place].name) + " is null");
    }
  }
  return fields;
}

std::vector<Value> Upsert::values_for(const Json& record) {
  const std::vector<const Json*> fields = match(record);
  Places places;
  for (std::size_t place = 0; place < fields.size(); ++place) {
    if (fields[place] != nullptr && !has(key_, place)) {
      places.push_back(place);
    }
  }
  places.insert(places.end(), key_.begin(), key_.end());
  std::vector<Value> values;
  for (const std::size_t place : places) {
    const Json& field = *fields[place];
    const TableColumn& column = columns_[place];
    const bool is_json = field.has_parts() && holds_json(column, dialect_);
    values.push_back(is_json ? json_text_of(field) : value_of(field, "the field " + sluice::in_quotes(field.key)));
    fit_to_column(values.back(), column, dialect_);
  }
  if (!plan_ || plan_->places != places) {
    plan_ = plan_for(std::move(places));
  }
  return values;
}

/// `form` has {0} for a column's name.
std::string Upsert::list(std::span<const std::size_t> places, std::string_view form, std::string_view separator) const {
  std::string text;
  for (const std::size_t place : places) {
    text += text.empty() ? "" : separator;
    text += fmt::format(fmt::runtime(form), quote_name(columns_[place].name, is_mysql(dialect_) ? '`' : '"'));
  }
  return text;
}

Upsert::Plan Upsert::plan_for(Places places) const {
  const auto changed = std::span(places).first(places.size() - key_.size());
  std::string insert =
      fmt::format("INSERT INTO {} ({}) VALUES ({})", table_, list(places, "{0}", ", "), list(places, "?", ", "));
  if (dialect_ == Dialect::sqlite || dialect_ == Dialect::postgres) {
    insert += " ON CONFLICT (" + list(key_, "{0}", ", ") + ") DO ";
    insert += changed.empty() ? "NOTHING" : "UPDATE SET " + list(changed, "{0} = excluded.{0}", ", ");
    return {std::move(places), Statement(insert, dialect_)};
  }
  // MySQL's ON DUPLICATE KEY UPDATE cannot be told the key. It would change a row that shares any other unique value.
  const std::string where = " WHERE " + list(key_, "{0} = ?", " AND ");
  Plan plan{places, Statement(insert, dialect_)};
  plan.find.emplace("SELECT 1 FROM " + table_ + where + (is_mysql(dialect_) ? " FOR UPDATE" : ""), dialect_);
  if (!changed.empty()) {
    plan.update.emplace("UPDATE " + table_ + " SET " + list(changed, "{0} = ?", ", ") + where, dialect_);
  }
  return plan;
}

bool Upsert::exists(Row key) {
  std::uint64_t found = 0;
  transaction_.query(*plan_->find, key, [&](Row) { ++found; });
  if (found > 1) {
    throw sluice::invalid(
        fmt::format("{} rows of {} have this key; give the table a unique index on it", found, table_));
  }
  return found == 1;
}

void Upsert::add(const Json& record, std::string_view label) {
  const std::vector<Value> values = labelled(label, [&] { return values_for(record); });
  std::vector<Column> row;
  std::ranges::transform(values, std::back_inserter(row), [](const Value& value) { return value.view(); });
  if (!plan_->find || !labelled(label, [&] { return exists(Row(row).last(key_.size())); })) {
    transaction_.execute(plan_->insert, row, label);
  } else if (plan_->update) {
    transaction_.execute(*plan_->update, row, label);
  }
}

}  // namespace database
