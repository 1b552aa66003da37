#include "bridge.hpp"

namespace bridge {

void Bridge::configure(const Scheme& scheme) {
  check(scheme);
  routes_ = pair_routes(queues_, addresses_);
}

void Bridge::start(sluice::Source source) {
  source_ = source;
  watch_.emplace(source);
}

bool Bridge::connect() {
  // A new location id does not restart an adapter.
  if (std::string site = source_->host().location_id(); site != site_) {
    site_ = std::move(site);
    link_.reset();
  }
  if (link_) {
    return false;
  }
  link_ = open(client_id.empty() ? "sluice-" + site_ + '-' + std::string(source_->name()) : client_id);
  // A broker can send its backlog before it confirms a subscription, and that must not pile up in memory.
  link_->exchange_until([&] { return link_->ready() || !link_->arrivals.empty() || link_->blocked; }, *source_,
                        "an answer");
  return true;
}

sluice::Error Bridge::lose_link() {
  link_.reset();
  report();
  return sluice::unavailable("the link to " + url + " is down: " + sluice::current_error().what());
}

void Bridge::rest() {
  watch_->watch(link_->socket());
  source_->wake(link_->wants_to_write() ? std::chrono::milliseconds(20) : link_->patience());
}

}  // namespace bridge
