#include <sluice/settings.hpp>

#include "components.hpp"

SLUICE_PLUGIN(plugin) {
  sluice::declare_no_settings(plugin);
  // For the TrustedKeys of bundle-control, which must count even while that plugin is stopped.
  sluice::need_other_settings(plugin);
  messaging::add_audit(plugin);
  messaging::add_control_rule(plugin);
  messaging::add_destination_adapter(plugin);
  messaging::add_dispatcher(plugin);
  messaging::add_file_to_message(plugin);
  messaging::add_header_activities(plugin);
  messaging::add_helper_activities(plugin);
  messaging::add_message_read(plugin);
  messaging::add_message_write(plugin);
  messaging::add_put(plugin);
  messaging::add_queue_activities(plugin);
  messaging::add_read(plugin);
  messaging::add_signers(plugin);
}
