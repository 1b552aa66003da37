#pragma once

#include <tuple>

#include "store/database.hpp"

namespace sluice::core {

/// Inserts many rows. Starting a statement and finding its place in the table cost more than a small row does, so
/// one statement takes several. It must be kept for as long as the database is open.
template <std::size_t width>
class RowInserter {
 public:
  /// `into` is "TABLE(COLUMN, ...)", with `width` columns.
  explicit RowInserter(std::string_view into) : one_(statement(into, 1)), lot_(statement(into, lot_size)) {}

  /// `values(item)` gives a tuple.
  template <class Items, class Values>
  void insert(Database& database, const Items& items, Values values) const {
    const auto execute = [&]<std::size_t... offset>(const std::string& sql, std::size_t first,
                                                    std::index_sequence<offset...>) {
      std::apply([&](const auto&... all) { database.execute(sql.c_str(), all...); },
                 std::tuple_cat(values(items[first + offset])...));
    };
    std::size_t done = 0;
    for (; done + lot_size <= items.size(); done += lot_size) {
      execute(lot_, done, std::make_index_sequence<lot_size>());
    }
    for (; done < items.size(); ++done) {
      execute(one_, done, std::make_index_sequence<1>());
    }
  }

 private:
  static constexpr std::size_t lot_size = 8;

  static std::string statement(std::string_view into, std::size_t rows) {
    // Any failure rolls the transaction back. With FAIL, SQLite keeps no journal for undoing the statement alone.
    std::string sql = "INSERT OR FAIL INTO " + std::string(into) + " VALUES (";
    for (std::size_t count = 1; count < rows * width; ++count) {
      sql += count % width == 0 ? "?), (" : "?, ";
    }
    return sql + "?)";
  }

  const std::string one_;
  const std::string lot_;
};

}  // namespace sluice::core
