// The two activities that begin a flow with a message.
#include "charset.hpp"
#include "components.hpp"
#include "segments.hpp"
#include "shared_params.hpp"
#include "vocabulary.hpp"

namespace messaging {
namespace {

using sluice::Kind;

struct Reading : LocalStore, FailurePolicy {
  std::string property_key = "DATA_REFERENCE";

  template <class T>
  static void describe(sluice::Spec<T>& spec) {
    spec.param("PropertyKey", &Reading::property_key)
        .choices({"DATA_REFERENCE"})
        .locked()
        .help("The property of the trigger that refers to its input.");
    FailurePolicy::describe(spec);
    LocalStore::describe(spec);
  }
};

struct MessageRead : Reading {
  sluice::Queue queue;

  static void describe(sluice::Spec<MessageRead>& spec) {
    spec.name("XPDINTEG_MESSAGE_READ").short_name("ReadMessage");
    spec.summary("Reads the message that triggered the flow.");
    spec.takes(Kind::event).gives(Kind::message);
    spec.param("JndiDestinationKey", &MessageRead::queue)
        .locked()
        .help(
            "For a trigger that did not come from a queue, such as a timer's: the queue to take one message from. The "
            "flow ends here if it is empty.");
    Reading::describe(spec);
  }

  void run(sluice::Run& run) const {
    impose(run);
    if (queue.name.empty() || !run.input_queue().empty()) {
      run.read_input();
    } else {
      take_one(run);
    }
    run.set_kind(Kind::message);
  }

 private:
  void take_one(sluice::Run& run) const {
    std::optional<sluice::Envelope> taken;
    run.take(queue.name, 1, [&](sluice::Envelope envelope, const sluice::Body& body) {
      taken = std::move(envelope);
      run.body().assign(body);
    });
    if (!taken) {
      run.finish_flow();
      return;
    }
    for (const sluice::Header& header : taken->headers) {
      run.set_header(header.name, header.value, header.type);
    }
  }
};

struct MessageToFile : Reading, TextMode {
  std::chrono::milliseconds segment_timeout = std::chrono::hours(24);

  static void describe(sluice::Spec<MessageToFile>& spec) {
    spec.name("XPDINTEG_MESSAGE_TO_FILE").short_name("MessageToFile");
    spec.summary("Turns a message, or all the segments of a file, into a file.");
    spec.details(
        "A segment that leaves its file incomplete is kept, and the flow ends here. The steps that follow run once, "
        "for the segment that completes the file.");
    spec.takes(Kind::event | Kind::message).gives(Kind::file);
    for (const char* name : {header::checksum, header::destination_name, header::encoding, header::file_id,
                             header::file_size, header::location_id, header::segment_count, header::segment_index,
                             header::segment_ranges, header::transfer_mode}) {
      spec.reads(name);
    }
    TextMode::describe(spec);
    spec.param("SegmentTimeout", &MessageToFile::segment_timeout)
        .range(1, std::chrono::milliseconds(std::chrono::days(3650)).count())
        .locked()
        .help(
            "How long an incomplete file waits for its next segment before it is parked, and how long repeats of a "
            "complete file's segments are recognised.");
    Reading::describe(spec);
  }

  void configure() const {
    if (is_text()) {
      check_encoding(encoding);
    }
  }

  void run(sluice::Run& run) const {
    impose(run);
    if (run.kind() == Kind::event) {
      run.read_input();
    }
    run.set_kind(Kind::file);
    if (is_segment(run) && !assemble(run, segment_timeout)) {
      end_for_lack_of_segments(run);
    } else if (is_text()) {
      run.body().assign(from_utf8(run, run.body(), encoding));
    }
  }
};

}  // namespace

void add_message_read(sluice::Plugin& plugin) {
  plugin.add<MessageRead>();
  plugin.add<MessageToFile>();
}

}  // namespace messaging
