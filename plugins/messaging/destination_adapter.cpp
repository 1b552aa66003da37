#include "components.hpp"
#include "queue_reader.hpp"
#include "vocabulary.hpp"

namespace messaging {
namespace {

struct DestinationAdapter : QueueReader {
  bool validate_location = false;

  static void describe(sluice::Spec<DestinationAdapter>& spec) {
    spec.name("XPDINTEG_JMS_DESTINATION_ADAPTER").summary("Raises its topic for each message on a queue.");
    QueueReader::describe(spec);
    spec.param("ValidateLocationId", &DestinationAdapter::validate_location).help(location_help);
  }

  bool next(sluice::Run& run) {
    if (!take(run)) {
      return look_after_files(run);
    }
    if (validate_location) {
      check_location(run);
    }
    if (has_arrived(run)) {
      run.remove_header(header::destination_name);
    }
    run.raise();
    return true;
  }
};

}  // namespace

void add_destination_adapter(sluice::Plugin& plugin) { plugin.add<DestinationAdapter>(); }

}  // namespace messaging
