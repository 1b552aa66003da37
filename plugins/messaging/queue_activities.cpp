// The activities that act on a whole queue.
#include <fmt/format.h>

#include <sluice/payload/xml_bytes.hpp>
#include <sluice/secret_header.hpp>

#include "components.hpp"
#include "shared_params.hpp"
#include "vocabulary.hpp"

namespace messaging {
namespace {

using sluice::payload::write_bytes;
using sluice::payload::XmlWriter;
using std::to_string;

struct QueueActivity : LocalStore {
  sluice::Queue queue;

  template <class T>
  static void describe(sluice::Spec<T>& spec) {
    spec.param("DestinationName", &QueueActivity::queue).open().help("The queue.");
    LocalStore::describe(spec);
  }

  sluice::QueueInfo find(const sluice::Run& run) const {
    auto info = run.host().find_queue(queue.name);
    if (!info) {
      throw missing_header(header::destination_name, "it names the queue");
    }
    if (info->mode == sluice::QueueMode::topic) {
      throw bad_header(header::destination_name, queue.name, "is a topic, which holds nothing; name a subscription");
    }
    return *std::move(info);
  }
};

struct BrowseQueue : QueueActivity {
  std::uint64_t limit = 1000;

  static void describe(sluice::Spec<BrowseQueue>& spec) {
    spec.name("XPDINTEG_BROWSE_QUEUE").short_name("ListQueue");
    spec.summary("Lists the ids and headers of the messages on a queue, as XML.");
    spec.gives(sluice::Kind::text);
    QueueActivity::describe(spec);
    spec.param("MaxMessages", &BrowseQueue::limit).open().range(1, 1'000'000).help("The most messages to list.");
  }

  void run(sluice::Run& run) const {
    const sluice::QueueInfo info = find(run);
    sluice::Body listing = run.new_body();
    XmlWriter xml(XmlWriter::Layout::indented);
    xml.declaration().open_block("queue").attribute("depth", info.depth);
    write_bytes(xml, "name", info.name);
    std::uint64_t count = 0;
    run.browse(info.name, limit, [&](const sluice::Envelope& message, const sluice::Body& body) {
      write_entry(xml, message, body.size());
      listing.append(xml.take());
      ++count;
    });
    listing.append(xml.close().take());
    run.body().assign(listing);
    run.set_kind(sluice::Kind::text);
    run.set_header(header::message_count, to_string(count), sluice::HeaderType::int64);
  }

 private:
  static void write_entry(XmlWriter& xml, const sluice::Envelope& message, std::uint64_t size) {
    xml.open_block("message").attribute("size", size).attribute("priority", message.priority);
    xml.attribute("created", message.created).attribute("expires", message.expires);
    write_bytes(xml, "id", message.id);
    for (const sluice::Header& header : message.headers) {
      xml.open("header");
      write_bytes(xml, "name", header.name);
      write_bytes(xml, "value", sluice::is_secret_header(header.name) ? "********" : header.value);
      xml.close();
    }
    xml.close();
  }
};

struct DrainQueue : QueueActivity {
  static void describe(sluice::Spec<DrainQueue>& spec) {
    spec.name("XPDINTEG_DRAIN_QUEUE").short_name("DrainQueue");
    spec.summary("Deletes the messages on a queue, and counts them in MessageCount.");
    QueueActivity::describe(spec);
  }

  void run(sluice::Run& run) const {
    const sluice::QueueInfo info = find(run);
    std::uint64_t count = 0;
    run.take(info.name, UINT64_MAX, [&](const sluice::Envelope&, const sluice::Body&) { ++count; });
    run.set_header(header::message_count, to_string(count), sluice::HeaderType::int64);
    run.trace(fmt::format("drained {} from {}", count, info.name));
  }
};

}  // namespace

void add_queue_activities(sluice::Plugin& plugin) {
  plugin.add<BrowseQueue>();
  plugin.add<DrainQueue>();
}

}  // namespace messaging
