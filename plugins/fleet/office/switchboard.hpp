// Joins commands to head office's adapter, which runs on another thread.
#pragma once

#include <condition_variable>
#include <sluice/adapter.hpp>

#include "office/sites.hpp"

namespace sluice::fleet {

struct Reply {
  std::string site{};
  /// Why there is no answer, in words. If this is not empty, nothing is known of the site.
  std::string silence{};
  bool was_asked = false;
  std::int32_t code = 0;  ///< The CommandCode with which the command has failed there, or 0.
  std::string error{};
  std::string output{};
};

/// Any thread may use it.
class Switchboard {
 public:
  explicit Switchboard(Host& host) : host_(host) {}

  /// With nothing, the adapter has stopped.
  void connect(std::optional<Source> office);

  /// Has the adapter look at all sites soon, since a command has left it something to do.
  void nudge(std::chrono::milliseconds delay = {});
  bool take_nudge();

  /// Asks each of the sites that can be reached, and waits until all have answered or the time is up.
  std::vector<Reply> ask(const std::vector<Site>& sites, Ask ask, std::chrono::milliseconds wait,
                         std::string_view body = {});
  void hear(const std::string& site, const Answer& answer, const Body& piece);

 private:
  struct Question {
    std::map<std::string, Reply> replies;
    std::size_t open = 0;
    std::uint64_t bytes = 0;
  };

  void put(const std::vector<Site>& sites, const Now& now, const Ask& ask, std::string_view body);

  Host& host_;
  std::mutex mutex_;  // Guards all below.
  std::condition_variable answered_;
  std::optional<Source> office_;
  bool is_nudged_ = false;
  std::map<std::string, Question> questions_;
};

}  // namespace sluice::fleet
