#pragma once

#include <sluice/run.hpp>

#include "rows_xml.hpp"

namespace database {

/// A <resultset>, with what is known of it.
struct QueryResult {
  sluice::Body rows;
  std::uint64_t count = 0;
  ColumnNames columns{};
};

/// Puts a query's result into headers or into a part of the body.
class LookUp {
 public:
  enum class Expect { one, optional, any };

  /// `into` is "header", "header.NAME", "body" or "body.FIELD".
  LookUp(std::string_view into, Expect expect);

  bool replaces_body() const { return into_body_ && path_.empty(); }
  bool needs_body() const { return into_body_ && !path_.empty(); }

  /// Invalid if there are fewer or more rows than expected. `sought` ends that message.
  void place(sluice::Run& run, const QueryResult& result, std::string_view sought) const;

 private:
  void set_headers(sluice::Run& run, const QueryResult& result) const;
  void set_body(sluice::Run& run, const QueryResult& result) const;

  bool into_body_ = false;
  std::vector<std::string> path_;
  Expect expect_;
};

}  // namespace database
