#include "backup/snapshot.hpp"

#include <sys/file.h>

#include "backup/staged_files.hpp"
#include "host/host.hpp"
#include "store/intent_table.hpp"
#include "store/undecided_table.hpp"
#include "store/upkeep.hpp"
#include "work/effects.hpp"

namespace sluice::core {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// An intent that is in a backup is carried out again after a restore. So the snapshot waits a little for the host to
/// complete them, and then forgets them too. The host's own intents change the store, and must be repeated on the copy.
void forget_completed_intents(Host& host, Database& copy) {
  auto waiting = open_intents(copy);
  const std::int64_t now = host.engine().store.clock().elapsed();
  std::erase_if(waiting, [&](const Intent& intent) { return intent.is_of_host() || intent.not_before > now + 10'000; });
  const auto deadline = Clock::now() + (host.sources() != nullptr ? 10s : 0s);
  while (!waiting.empty() && Clock::now() < deadline) {
    std::this_thread::sleep_for(20ms);
    std::erase_if(waiting, [&](const Intent& intent) {
      const bool left = host.engine().store.read([&](Database& live) { return is_stored(live, intent); });
      if (!left) {
        remove_intent(copy, intent.id);
      }
      return !left;
    });
  }
}

OpenDeliveries open_deliveries(Database& copy) {
  auto intents = open_intents(copy);
  std::ranges::move(parked_intents(copy), std::back_inserter(intents));
  for (const Undecided& batch : undecided_batches(copy)) {
    std::ranges::move(Effects::decode(batch.effects, batch.effects_format).intents, std::back_inserter(intents));
  }
  return {staged_files(intents), std::ranges::count_if(intents, [](const Intent& intent) {
            return !intent.staged.empty() && !intent.target.starts_with('/');
          })};
}

/// Transfers go on meanwhile, so a file can be gone between the listing and its link.
void link_tree(const fs::path& from, const fs::path& to) {
  std::error_code gone;
  if (fs::is_directory(from, gone)) {
    fs::create_directory(to);
    for (const auto& entry : fs::directory_iterator(from, gone)) {
      link_tree(entry, to / entry.path().filename());
    }
  } else if (fs::is_regular_file(from, gone) && ::link(from.c_str(), to.c_str()) != 0 && errno != ENOENT) {
    throw system_error("link", from.native());
  }
  if (gone && gone != std::errc::no_such_file_or_directory) {
    throw system_error("read", from.native(), gone.value());
  }
}

bool belongs_in_snapshot(const std::string& name) {
  const std::initializer_list<std::string_view> not_kept{
      "bodies", "snapshot", "lock", "reserve", "control.sock", "crash", "log", "isolated", lost_and_found};
  return std::ranges::count(not_kept, name) == 0 && !name.starts_with("sluice.db") && !name.starts_with("damaged-") &&
         !name.starts_with('.');
}

}  // namespace

Descriptor try_lock_snapshot(const fs::path& home) {
  Descriptor folder = open_file(home / "var", O_RDONLY | O_DIRECTORY);
  return ::flock(folder.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(folder) : Descriptor();
}

OpenDeliveries take_snapshot(Host& host) {
  const fs::path folder = host.home() / snapshot_folder;
  const fs::path var = folder / "var";
  fs::remove_all(folder);
  create_folder(var, 0700);
  create_folder(folder / "etc");
  std::optional<Database> copy;
  host.with_plugins([&](PluginAdmin&) {
    copy = copy_store(host.engine().store, var);
    for (const auto& entry : fs::directory_iterator(host.home() / "var")) {
      if (belongs_in_snapshot(entry.path().filename())) {
        link_tree(entry, var / entry.path().filename());
      }
    }
    if (fs::exists(host.home() / config_file)) {
      fs::copy_file(host.home() / config_file, folder / config_file);
    }
  });
  forget_completed_intents(host, *copy);
  return open_deliveries(*copy);
}

}  // namespace sluice::core
