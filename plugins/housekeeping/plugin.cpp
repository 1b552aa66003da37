#include <fmt/format.h>

#include <sluice/invocation.hpp>
#include <sluice/plugin.hpp>
#include <sluice/settings.hpp>

#include "files.hpp"
#include "resources.hpp"

namespace housekeeping {
namespace {

struct TidyStore : Chore {
  std::chrono::milliseconds history_age = std::chrono::days(90);
  std::optional<std::chrono::milliseconds> expired_age;
  std::string factory;

  static void describe(sluice::Spec<TidyStore>& spec) {
    spec.name("HOUSE_KEEPING_JMS_ACTIVITY").short_name("TidyStore");
    spec.summary("Moves expired messages to the error store, deletes old history, and compacts the store.");
    spec.details("It gives the report.");
    spec.param("HistoryAge", &TidyStore::history_age).locked().help("Runs older than this leave the history.");
    spec.param("ExpiredAge", &TidyStore::expired_age)
        .locked()
        .help("Expired messages are deleted after this long in the error store. Without it, never.");
    spec.param("JndiConnectionFactoryKey", &TidyStore::factory).locked().help("Not needed: there is one store.");
    describe_chore(spec);
  }

  void run(sluice::Run& run) const {
    sluice::Invocation tidy("store tidy");
    tidy.with("history-age", history_age).with("dry-run", dry_run);
    if (expired_age) {
      tidy.with("expired-age", *expired_age);
    }
    report(run, "store", sluice::split(tidy.text(run.host()), "\n"));
  }
};

}  // namespace
}  // namespace housekeeping

SLUICE_PLUGIN(plugin) {
  sluice::declare_no_settings(plugin);
  // To spare the folders that adapters collect from, and to know those that steps deliver to.
  sluice::need_other_settings(plugin);
  sluice::declare_topic(plugin, "sluice/housekeeping/THRESHOLD");
  plugin.add<housekeeping::TidyFiles>();
  plugin.add<housekeeping::TidyStore>();
  plugin.add<housekeeping::CheckResources>();
}
