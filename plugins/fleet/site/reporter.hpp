#pragma once

#include <mutex>
#include <sluice/task.hpp>

#include "site/installer.hpp"
#include "site/link.hpp"

namespace sluice::fleet {

/// The agent's background work: it has the installer do its job, and reports to head office. It belongs to the plugin
/// and not to the adapter, because a change of the configuration waits for the adapters that it restarts.
class Reporter {
 public:
  struct Terms {
    Identity identity;
    std::chrono::milliseconds revert_after{};
    std::vector<std::string> inbound{};   ///< The queues whose depths make the backlogs.
    std::vector<std::string> outbound{};  ///< Those that no bridge sends itself.
  };

  explicit Reporter(Host& host);

  /// Any thread. With nothing, the agent has stopped, and no more reports are sent.
  void set_terms(std::optional<Terms> terms);
  /// Any thread. Has it look for orders, and report, at once.
  void hurry();

 private:
  using Clock = std::chrono::steady_clock;

  void look();
  void report(const Terms& terms, const std::optional<Link>& link, const Vitals& vitals);
  std::vector<FeatureReport> features(const Installed& installed) const;

  Host& host_;
  std::mutex mutex_;  // Guards the next two. The rest is the task's own.
  std::optional<Terms> terms_;
  bool is_urgent_ = true;

  Installer installer_;
  std::string life_;
  std::string last_news_;
  Clock::time_point next_report_;
  std::optional<std::int64_t> healthy_since_;  // In running time.
  Task task_;
};

}  // namespace sluice::fleet
