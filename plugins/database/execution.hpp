// A script becomes <dbxml>, and <dbxml> is run.
#pragma once

#include <sluice/plugin.hpp>

#include "transaction.hpp"

namespace database {

/// What the step that makes the statements leaves for the one that runs them.
struct Destination {
  DataSource source;
  bool promised_once = false;  ///< `sluice check` calls that step exactly once.

  void fields(auto& each) {
    each.nest(source);
    each(promised_once);
  }
};

/// For a step that writes exactly once: fails if the statement's table cannot roll back.
void require_rollback(Transaction& transaction, const Statement& statement, std::string_view label);

/// Replaces the script that is the run's body by <dbxml>, and returns the number of its statements.
std::uint64_t script_to_dbxml(sluice::Run& run, const DataSource& source);

/// Runs the <dbxml> that is the run's body.
void execute_dbxml(sluice::Run& run, const Destination& destination);

}  // namespace database
