// Damage deep inside the store shows only when that page is needed, and to check every page would slow every start.
// So whoever meets it leaves a note, and the next opening looks.
#pragma once

#include "store/database.hpp"

namespace sluice::core {

void note_damage(sqlite3* connection);
/// If there is a note, checks every page. Throws a DatabaseError if one is damaged, and else removes the note.
void check_if_noted(Database& database);

}  // namespace sluice::core
