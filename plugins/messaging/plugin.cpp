#include "components.hpp"

SLUICE_PLUGIN(plugin) {
  messaging::add_destination_adapter(plugin);
  messaging::add_file_to_message(plugin);
  messaging::add_message_read(plugin);
  messaging::add_message_write(plugin);
}
