#include "store/migration.hpp"

#include <map>
#include <sluice/posix.hpp>

#include "base/crash_point.hpp"
#include "store/block_sums.hpp"
#include "store/damage.hpp"
#include "store/rebuild.hpp"

namespace sluice::core {
namespace {

namespace fs = std::filesystem;

/// Format 1 ignores what follows the last body of a file. So does format 2, so it does no harm if a crash has this
/// done twice: the first checksums are then data that nothing refers to.
void add_block_sums(const fs::path& path) {
  Descriptor file = open_file(path, O_RDWR);
  BlockSums sums;
  read_all(file.get(), path.native(), [&](std::string_view piece) { sums.add(piece); });
  write_all(file.get(), sums.spelled(), path.native());
  sync_file(file.get(), path.native());
}

/// The values of a table's columns, from a row of format 1. Empty for a table that format 1 lacks.
///
/// The home's clocks begin at the wall time, so a message's deadline is when it expires. A queued message has its
/// arrival as its turn. What lies in the error store came before all of those, so its turns are below zero.
std::string columns_from_format_1(std::string_view table) {
  const std::string parked_turn = "number - 1 - (SELECT max(number) FROM errors)";
  // Format 1 said that a message had expired only in the words of the reason.
  const std::string expired = "held = '' AND intent = 0 AND expires <> 0 AND reason LIKE 'the message expired at %'";
  const std::map<std::string_view, std::string> changed{
      {"messages",
       "place, queue, id, kind, created, expires, expires, place & 0xffffffffffffff, 0, size, file, start, headers, "
       "body"},
      {"errors",
       "number, place, queue, id, kind, created, expires, expires, " + parked_turn +
           ", 0, size, file, start, headers, body, 0, time, source, name, flow, step, reason, held, intent, " +
           expired},
      {"intents", "*, iif(parked, (SELECT " + parked_turn + " FROM errors WHERE intent = intents.id), 0), 0"},
      {"undecided", "*, 0, 1"},
      {"attempts", "*, '', 0, 0"},
      {"plugins", "*, 0, ''"},
      {"deliveries", ""},
  };
  const auto found = changed.find(table);
  return found != changed.end() ? found->second : "*";
}

}  // namespace

void migrate_from_format_1(Database& database, const fs::path& var) {
  Rebuild rebuild(database, var);
  for (const Table& table : tables()) {
    if (const std::string columns = columns_from_format_1(table.name); !columns.empty()) {
      rebuild.copy_and_sum(table, columns);
    }
  }
  if (const auto losses = rebuild.finish(); !losses.empty()) {
    write_report(keep_copy(database, var), "the store was damaged before it was migrated", losses);
  }

  create_folder(var / "bodies");
  for (const auto& entry : fs::directory_iterator(var / "bodies")) {
    add_block_sums(entry.path());
  }
  crash_point("migrated");
  rebuild.install();
}

}  // namespace sluice::core
