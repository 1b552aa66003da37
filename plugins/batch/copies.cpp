#include "copies.hpp"

#include <algorithm>
#include <filesystem>
#include <sluice/clocks.hpp>
#include <sluice/record_codec.hpp>

namespace batch {
namespace {

using namespace std::chrono_literals;
using sluice::Run;

constexpr std::string_view label_header = "SluiceCopy";
constexpr std::uint64_t most_at_once = 1000;

}  // namespace

CopyLabel CopyLabel::take_from(sluice::Headers& headers) {
  auto label = sluice::decode_record<CopyLabel>(headers.get(label_header));
  headers.remove(label_header);
  return label;
}

void CopyLabel::add_to(sluice::Headers& headers) const {
  headers.set({std::string(label_header), sluice::encode_record(*this)});
}

std::uint64_t missing_room(const sluice::Host& host, std::uint64_t more) {
  std::error_code unknown;
  const auto volume = std::filesystem::space(host.home() / "var", unknown);
  if (unknown) {
    return 0;
  }
  const std::uint64_t wanted = more + std::min<std::uint64_t>(volume.capacity / 5, std::uint64_t{2} << 30U);
  return wanted > volume.available ? wanted - volume.available : 0;
}

void Pruner::mind(LimitsByQueue newer) noexcept {
  {
    const std::scoped_lock lock(mutex_);
    newer.merge(limits_);
    limits_ = std::move(newer);
  }
  task_.wake(1s);
}

void Pruner::work() {
  task_.wake(10s);
  // The disk gets its room back only a moment after the commit. So it is asked once, and what goes is counted.
  std::uint64_t room_wanted = missing_room(host_, 0);
  std::vector<sluice::QueueLevel> queues;
  host_.transact([&](Run& run) { queues = sluice::scan_queues(run, copy_queues); });
  std::ranges::sort(queues, std::greater(), &sluice::QueueLevel::bytes);
  for (const sluice::QueueLevel& queue : queues) {
    for (bool goes_on = true; goes_on && !host_.stopping();) {
      host_.transact([&](Run& run) {
        const auto now = sluice::scan_queues(run, queue.name);
        goes_on = !now.empty() && now.front().name == queue.name && prune(run, now.front(), room_wanted);
      });
    }
  }
}

bool Pruner::prune(Run& run, const sluice::QueueLevel& queue, std::uint64_t& room_wanted) {
  std::unique_lock lock(mutex_);
  // Until its step has run again, a queue has not grown, and each copy's own age limit is enough.
  const auto limits = limits_.contains(queue.name) ? std::optional(limits_.at(queue.name)) : std::nullopt;
  lock.unlock();
  const std::int64_t now = sluice::running_time(host_);
  std::uint64_t going = 0;
  std::uint64_t bytes_left = queue.bytes;
  // It looks at few at first, since mostly nothing is to go.
  for (std::uint64_t window = 1; window <= most_at_once && going == window / 10; window *= 10) {
    std::uint64_t place = 0;
    run.browse(queue.name, window, [&](sluice::Envelope envelope, const sluice::Body& body) {
      if (place++ != going) {
        return;
      }
      const CopyLabel label = CopyLabel::take_from(envelope.headers);
      const bool is_old = now - label.time >= (limits ? limits->age : label.keep_for).count();
      const bool is_surplus = limits && (queue.depth - going > limits->count || bytes_left > limits->bytes);
      if (is_old || is_surplus || room_wanted > 0) {
        ++going;
        bytes_left -= std::min(bytes_left, body.size());
        room_wanted -= std::min(room_wanted, body.size());
      }
    });
  }
  run.take(queue.name, going, [](const sluice::Envelope& /*envelope*/, const sluice::Body& /*body*/) {});
  return going == most_at_once;
}

}  // namespace batch
