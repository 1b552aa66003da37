#pragma once

#include <deque>
#include <map>
#include <sluice/host.hpp>

namespace mail {

/// The failures that one e-mail reports: all of them counted, and the most recent described.
struct Digest {
  std::uint64_t count = 0;
  std::deque<std::string> entries;

  void add(const Digest& later);

  std::string to_record() const;
  static Digest from_record(std::string_view record);

  std::string text() const;
};

/// Hears of failures from the moment that the plugin starts, which is before any adapter does, and keeps them for each
/// notifier to collect. Any thread may use it.
class Journal {
 public:
  explicit Journal(sluice::Host& host);

  /// Calls `on_news`, which must not block, after each failure. An empty function ends that.
  void listen(const std::string& notifier, std::function<void()> on_news);

  /// The failures that the notifier has not acknowledged.
  Digest news(const std::string& notifier);

  void acknowledge(const std::string& notifier, std::uint64_t count);

 private:
  struct Reader {
    std::uint64_t acknowledged = 0;
    std::function<void()> on_news;
  };

  void record(const sluice::Event& event, std::string_view outcome);

  std::mutex mutex_;  // Guards all_ and readers_.
  Digest all_;
  std::map<std::string, Reader> readers_;
  std::vector<sluice::Subscription> subscriptions_;  // Last, so that they end first.
};

}  // namespace mail
