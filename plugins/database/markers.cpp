#include "markers.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <sluice/record_codec.hpp>
#include <sluice/sha256.hpp>
#include <utility>

namespace database {
namespace {

/// What the host keeps of a commit that may be in doubt.
struct Ticket {
  DataSource source;  ///< Without its password.
  std::string marker_id;

  void fields(auto& each) {
    each.nest(source);
    each(marker_id);
  }
};

/// Sites that share a database must not delete each other's markers, even if one is a copy of the other.
std::string identify_site(const sluice::Host& host) {
  utsname machine{};
  ::uname(&machine);
  const std::string facts = sluice::make_record(host.location_id(), machine.nodename, host.home().native());
  return sluice::sha256_hex(facts).substr(0, 32);
}

void append(std::vector<std::string>& list, const std::vector<std::string>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

}  // namespace

bool has_marker(Connection& connection, const std::string& id) {
  bool found = false;
  connection.query(
      Statement("SELECT id FROM " + connection.source().marker_table + " WHERE id = ?", connection.dialect()),
      std::array{Column::text(id)}, Access::read, [&](Row) { found = true; });
  return found;
}

Markers::Markers(sluice::Host& host)
    : host_(host), pool_(host.shared<Pool>()), site_(identify_site(host)), life_(host.life()) {}

std::unique_ptr<Connection> Markers::begin(const DataSource& source, Marker& marker) {
  auto connection = pool_.begin(source, Access::write);
  if (!source.keeps_markers()) {
    return connection;
  }
  DataSource shown = source;
  shown.password.clear();
  marker = {source.endpoint() + ' ' + source.marker_table, sluice::random_token()};
  marker.ticket = sluice::encode_record(Ticket{shown, marker.id});
  take_chores(marker);
  std::string refusal;
  try {
    mark(*connection, marker);
    return connection;
  } catch (const sluice::Error& error) {
    if (error.kind() == sluice::ErrorKind::unavailable) {
      throw;
    }
    refusal = error.what();
  }
  try {
    connection->rollback();
    connection->begin(Access::write);
    connection->run("CREATE TABLE " + source.marker_table +
                    " (id VARCHAR(32) NOT NULL PRIMARY KEY, site VARCHAR(32) NOT NULL, life VARCHAR(32) NOT NULL)" +
                    (is_mysql(connection->dialect()) ? " ENGINE=InnoDB" : ""));
    connection->commit();
    connection->begin(Access::write);
    mark(*connection, marker);
    return connection;
  } catch (const sluice::Error& error) {
    throw sluice::unavailable("the marker table can neither be written (" + refusal + ") nor created (" + error.what() +
                              "); have it created, or set MarkerTable to NONE");
  }
}

void Markers::take_chores(Marker& marker) {
  const std::scoped_lock lock(mutex_);
  Table& table = tables_[marker.place];
  if ((!table.swept || !table.doubtful.empty()) && !host_.has_doubts()) {
    append(table.spent, std::exchange(table.doubtful, {}));
    marker.swept = !std::exchange(table.swept, true);
  }
  marker.deleted = std::exchange(table.spent, {});
}

void Markers::insert(Connection& connection, const std::string& id) const {
  connection.run("INSERT INTO " + connection.source().marker_table + " (id, site, life) VALUES (?, ?, ?)",
                 std::array{Column::text(id), Column::text(site_), Column::text(life_)});
}

void Markers::mark(Connection& connection, const Marker& marker) const {
  const std::string& table = connection.source().marker_table;
  const auto remove = [&](const std::string& id) {
    connection.run("DELETE FROM " + table + " WHERE id = ?", std::array{Column::text(id)});
  };
  insert(connection, marker.id);
  std::ranges::for_each(marker.deleted, remove);
  if (marker.swept) {
    // One DELETE for all would have MySQL lock the whole table against the markers of other transactions.
    std::vector<std::string> old;
    connection.query(Statement("SELECT id FROM " + table + " WHERE site = ? AND life <> ?", connection.dialect()),
                     std::array{Column::text(site_), Column::text(life_)}, Access::write,
                     [&](Row row) { old.emplace_back(row[0].value); });
    std::ranges::for_each(old, remove);
  }
  // Such a marker would say of every transaction that it has committed.
  if (connection.has_lasting_changes()) {
    remove(marker.id);
    throw sluice::unavailable(connection.source().uri + ": the marker table cannot roll back; run ALTER TABLE " +
                              table + " ENGINE=InnoDB, or set MarkerTable to NONE");
  }
  connection.flush();
}

void Markers::end(Marker marker, sluice::Decision decision) {
  if (marker.id.empty()) {
    return;
  }
  const std::scoped_lock lock(mutex_);
  Table& table = tables_[marker.place];
  if (decision != sluice::Decision::rolled_back) {
    (decision == sluice::Decision::committed ? table.spent : table.doubtful).push_back(std::move(marker.id));
  }
  if (decision != sluice::Decision::committed) {
    append(table.spent, marker.deleted);
    table.swept = table.swept && !marker.swept;
  }
}

bool Markers::has_committed(std::string_view ticket) {
  const auto [source, id] = sluice::decode_record<Ticket>(ticket);
  const auto logins = logins_for(host_, source);
  for (auto login = logins.begin(); login + 1 != logins.end(); ++login) {
    try {
      return probe(*login, id);
    } catch (const sluice::Error&) {
      // Another part of the configuration may have the password that works.
    }
  }
  return probe(logins.back(), id);
}

bool Markers::is_visible(const DataSource& source, const std::string& id) {
  auto connection = pool_.begin(source, Access::read);
  const bool found = has_marker(*connection, id);
  pool_.abandon(std::move(connection));
  return found;
}

/// To read the marker would race a commit that is still in flight. To insert it waits for that transaction, which
/// inserted it first: if this succeeds, that one has ended for good, and so this row need not even be kept.
bool Markers::probe(const DataSource& source, const std::string& id) {
  auto connection = pool_.begin(source, Access::write);
  bool committed = false;
  try {
    insert(*connection, id);
    connection->flush();
  } catch (const sluice::Error&) {
    // Drivers do not agree on the code for a conflict.
    connection->rollback();
    connection->begin(Access::read);
    committed = has_marker(*connection, id);
    if (!committed) {
      throw;
    }
  }
  pool_.abandon(std::move(connection));
  return committed;
}

}  // namespace database
