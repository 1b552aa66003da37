#include "work/staging_places.hpp"

#include <algorithm>
#include <sluice/record.hpp>

#include "base/unique_id.hpp"

namespace sluice::core {
namespace {

// To close a place and open it again costs two commits and a listing. So the ones that were used last stay open however
// long they rest, and most sites never close any.
constexpr std::size_t places_kept_open = 16;
constexpr std::chrono::seconds shortest_rest(5);

bool is_free(const std::shared_ptr<StagingPlaces::Record>& record) {
  return record.use_count() == 1 && !record->in_doubt;
}

}  // namespace

StagingPlaces::Name StagingPlaces::name_in(const std::string& resource, std::string_view endpoint,
                                           std::string_view place) {
  std::string key = make_record(resource, endpoint, place);
  std::unique_lock lock(mutex_);
  auto found = open_.find(key);
  if (found == open_.end()) {
    lock.unlock();
    auto record = std::make_shared<Record>(
        StagingPlace{resource, std::string(endpoint), std::string(place), ".sluice-" + unique_id() + '-'});
    store_.write([&](Database& database) { add_staging(database, record->place); });
    lock.lock();
    found = open_.emplace(std::move(key), Open{std::move(record), {}});
  }
  Open& open = found->second;
  open.used = Clock::now();
  return {open.record->place.prefix + std::to_string(++names_given_), open.record};
}

void StagingPlaces::close_all_of(const std::string& resource) {
  const std::scoped_lock lock(mutex_);
  for (auto one = open_.begin(); one != open_.end();) {
    if (one->second.record->place.resource == resource) {
      closed_.push_back(one->second.record);
      one = open_.erase(one);
    } else {
      ++one;
    }
  }
}

void StagingPlaces::close_rested() {
  if (open_.size() <= places_kept_open) {
    return;
  }
  std::vector<decltype(open_)::iterator> oldest;
  for (auto one = open_.begin(); one != open_.end(); ++one) {
    oldest.push_back(one);
  }
  std::ranges::sort(oldest, {}, [](auto one) { return one->second.used; });
  oldest.resize(oldest.size() - places_kept_open);
  const auto rested_since = Clock::now() - shortest_rest;
  for (const auto one : oldest) {
    if (const Open& open = one->second; open.used <= rested_since && is_free(open.record)) {
      closed_.push_back(open.record);
      open_.erase(one);
    }
  }
}

std::vector<StagingPlace> StagingPlaces::close_unused() {
  const std::scoped_lock lock(mutex_);
  close_rested();
  const auto free = std::partition(closed_.begin(), closed_.end(), std::not_fn(is_free));
  std::vector<StagingPlace> places;
  std::transform(free, closed_.end(), std::back_inserter(places), [](const auto& record) { return record->place; });
  closed_.erase(free, closed_.end());
  return places;
}

PlacesInUse::~PlacesInUse() {
  if (decision_ == SLUICE_IN_DOUBT) {
    for (const auto& record : records_) {
      record->in_doubt = true;
    }
  }
}

std::string PlacesInUse::keep_open(StagingPlaces::Name name) {
  records_.insert(std::move(name.record));
  return std::move(name.text);
}

}  // namespace sluice::core
