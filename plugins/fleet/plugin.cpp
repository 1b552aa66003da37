// Head office and its sites. site/ runs at each site, office/ at head office, and protocol.hpp is what they tell each
// other. Neither half opens a connection: they read and write queues, which bridges carry.
#include <sluice/settings.hpp>

#include "components.hpp"
#include "office/settings.hpp"

SLUICE_PLUGIN(plugin) {
  using namespace sluice::fleet;
  sluice::declare_settings<Settings>(plugin);
  // `sluice join` must know which queues a bridge sends already, and a report which are work queues.
  sluice::need_other_settings(plugin);
  sluice::declare_topic(plugin, site_topic);
  sluice::declare_topic(plugin, rollout_topic);
  for (const auto add : {add_across, add_agent, add_enrolment, add_joining, add_listing, add_office, add_progress,
                         add_rollout, add_sending}) {
    add(plugin);
  }
}
