#include "store/damage.hpp"

#include <sqlite3.h>

#include <sluice/posix.hpp>

namespace sluice::core {
namespace {

std::string note_of(sqlite3* connection) { return std::string(sqlite3_db_filename(connection, "main")) + "-suspect"; }

}  // namespace

void note_damage(sqlite3* connection) {
  // If it cannot be written, the next error tries again.
  const Descriptor note(::open(note_of(connection).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
}

void check_if_noted(Database& database) {
  const std::string note = note_of(database.handle());
  if (!std::filesystem::exists(note)) {
    return;
  }
  if (Rows verdict = database.query("PRAGMA integrity_check(1)"); !verdict.next() || verdict.text(0) != "ok") {
    throw DatabaseError(SQLITE_CORRUPT, "the store is damaged");
  }
  std::filesystem::remove(note);
}

}  // namespace sluice::core
