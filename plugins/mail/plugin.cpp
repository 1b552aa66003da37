#include <sluice/rights.hpp>
#include <sluice/settings.hpp>

#include "account.hpp"
#include "components.hpp"
#include "outbox.hpp"

SLUICE_PLUGIN(plugin) {
  sluice::need_to_connect(plugin);
  sluice::declare_settings<mail::Settings>(plugin);
  plugin.add<mail::Outbox>();
  mail::add_mail_step(plugin);
  mail::add_notifier(plugin);
}
