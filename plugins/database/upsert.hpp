#pragma once

#include <sluice/payload/json.hpp>

#include "transaction.hpp"

namespace database {

/// What the flow says.
struct UpsertTarget {
  std::string table{};  ///< As SQL spells it.
  std::vector<std::string> key{};
  std::vector<std::string> columns{};  ///< With the key. Empty for all the fields that a record has.
};

/// Makes each record a row, or changes the row that has its key. A field's name only chooses among the table's columns,
/// and the SQL has those as the database's catalogue spells them.
class Upsert {
 public:
  Upsert(Transaction& transaction, const UpsertTarget& target);

  void add(const sluice::payload::Json& record, std::string_view label);

 private:
  using Places = std::vector<std::size_t>;

  /// The statements for records that have certain fields.
  struct Plan {
    Places places;  // In `columns_`: those that are set, and then the key.
    Statement insert;
    std::optional<Statement> find{};
    std::optional<Statement> update{};
  };

  std::optional<std::size_t> place_of(std::string_view name) const;
  Places places_of(const std::vector<std::string>& names) const;
  /// For each column, the field that gives it, or null.
  std::vector<const sluice::payload::Json*> match(const sluice::payload::Json& record) const;
  std::vector<Value> values_for(const sluice::payload::Json& record);
  std::string list(std::span<const std::size_t> places, std::string_view form, std::string_view separator) const;
  Plan plan_for(Places places) const;
  bool exists(Row key);

  Transaction& transaction_;
  std::string table_;
  Dialect dialect_;
  std::vector<TableColumn> columns_;
  Places key_;
  Places wanted_;
  std::optional<Plan> plan_;  // That of the last record.
};

}  // namespace database
