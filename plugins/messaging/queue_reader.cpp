#include "queue_reader.hpp"

#include "segments.hpp"
#include "time_to_live.hpp"
#include "vocabulary.hpp"

namespace messaging {

void QueueReader::configure(sluice::Host& host) {
  const sluice::QueueInfo info = host.find_queue(queue.name).value_or(sluice::QueueInfo{});
  if (info.mode == sluice::QueueMode::topic) {
    throw sluice::invalid(sluice::in_quotes(queue.name) + " is a topic; read one of its subscriptions");
  }
  if (dead_letters.name == queue.name) {
    throw sluice::invalid(sluice::in_quotes(queue.name) + " cannot be its own dead-letter queue");
  }
  consumers_ = info.consumers;
}

void QueueReader::start(sluice::Source source) {
  source_ = source;
  source.set_workers(consumers_);
}

void QueueReader::settle(sluice::Run& run, bool /*set_aside*/) {
  if (const auto timeout = assembly_timeout(run)) {
    review_within(*timeout);
  }
}

bool QueueReader::take(sluice::Run& run) const {
  if (!run.take_input(queue.name)) {
    return false;
  }
  const bool is_file = run.header(header::transport).empty() || concerns_a_file(run);
  const auto name = is_file ? run.find_header(header::destination_name) : std::nullopt;
  if (const auto known_as = name.value_or(run.header(header::source_name)); !known_as.empty()) {
    run.identify(known_as);
  }
  move_ttl_with_clock(run);
  impose(run);
  return true;
}

bool QueueReader::look_after_files(sluice::Run& run) {
  if (!review_due_) {
    return false;
  }
  if (const auto left = *review_due_ - Clock::now(); left.count() > 0) {
    wake_within(std::chrono::ceil<std::chrono::milliseconds>(left));
    return false;
  }
  const auto again = park_overdue_files(run, queue.name);
  review_due_.reset();
  review_within(again);
  return true;
}

void QueueReader::review_within(std::chrono::milliseconds delay) {
  // The deadline also draws nearer while the machine is suspended, and this clock does not.
  const auto due = Clock::now() + std::min<std::chrono::milliseconds>(delay, std::chrono::hours(1));
  review_due_ = std::min(review_due_.value_or(due), due);
}

void QueueReader::check_location(const sluice::Run& run) {
  const std::string here = run.host().location_id();
  if (const auto given = run.find_header(header::location_id); given && *given != here) {
    throw bad_header(header::location_id, *given, "is not this site, which is " + sluice::in_quotes(here));
  }
}

bool QueueReader::has_arrived(const sluice::Run& run) const {
  const auto named = run.header(header::destination_name);
  const auto found = named.empty() || concerns_a_file(run) ? std::nullopt : run.host().find_queue(named);
  return found && found->name == queue.name;
}

}  // namespace messaging
