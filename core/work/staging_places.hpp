#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "base/clock.hpp"
#include "store/intent_table.hpp"
#include "store/store.hpp"

namespace sluice::core {

/// The places where this life of the host stages files, and the names that it gives there. Safe to use from any thread.
///
/// A place is recorded in the store, with a prefix of its own, so that what a crash leaves there can be swept. A site
/// that writes to a new folder each day must not collect such records for ever. So a place that has fallen out of use
/// is *closed*: no more names are given with its prefix, and it can be swept and forgotten like one of an earlier life.
class StagingPlaces {
 public:
  /// A place stays open while anybody holds this. A batch does so until its intents are in the store, or it is undone.
  struct Record {
    explicit Record(StagingPlace recorded) : place(std::move(recorded)) {}

    const StagingPlace place;
    /// A batch that staged here may yet turn out to have committed, so only a later life can tell what is abandoned.
    std::atomic<bool> in_doubt = false;
  };

  struct Name {
    std::string text;
    std::shared_ptr<Record> record;
  };

  explicit StagingPlaces(Store& store) : store_(store) {}

  /// A new hidden name. The place is durably recorded before its first name is given.
  Name name_in(const std::string& resource, std::string_view endpoint, std::string_view place);
  /// The process in which this resource ran has ended, and may have left files. Its places are closed at once.
  void close_all_of(const std::string& resource);
  /// Closes the places that have fallen out of use, and gives the closed ones that no batch uses any more. The caller
  /// has them swept.
  std::vector<StagingPlace> close_unused();

 private:
  struct Open {
    std::shared_ptr<Record> record;
    Clock::time_point used;
  };

  void close_rested();

  Store& store_;
  std::mutex mutex_;  // Guards all below.
  // By resource, endpoint and place. Two batches that come to a new place at once may each record it.
  std::multimap<std::string, Open> open_;
  std::vector<std::shared_ptr<Record>> closed_;
  std::uint64_t names_given_ = 0;
};

/// Keeps the places open in which one batch has staged files, for as long as that batch lasts.
class PlacesInUse {
 public:
  /// `decision` is the batch's, and is read when this is destroyed.
  explicit PlacesInUse(const sluice_decision& decision) : decision_(decision) {}
  PlacesInUse(const PlacesInUse&) = delete;
  PlacesInUse& operator=(const PlacesInUse&) = delete;
  ~PlacesInUse();

  /// Gives the name's text.
  std::string keep_open(StagingPlaces::Name name);

 private:
  const sluice_decision& decision_;
  std::set<std::shared_ptr<StagingPlaces::Record>> records_;
};

}  // namespace sluice::core
