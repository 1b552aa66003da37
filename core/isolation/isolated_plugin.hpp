// One version of a plugin that runs in a process of its own. To the rest of the host it is a plugin like any other: it
// registers tables of the C ABI, whose functions are proxies (proxies.hpp). So units of work, updates and draining know
// nothing of isolation.
//
//   IsolatedPlugin   lasts as long as the version is loaded, and starts a new process when one has ended
//    '- Life         one process, with what it holds in the host
//        '- HostLine   one for each thread that calls it, or is called by it
#pragma once

#include <deque>

#include "isolation/entitlement.hpp"
#include "isolation/lent_sources.hpp"
#include "isolation/life.hpp"
#include "isolation/proxies.hpp"
#include "isolation/scratch_folder.hpp"
#include "isolation/status.hpp"
#include "work/engine.hpp"

namespace sluice::core {

/// The owner makes the calls of the first group one at a time. The others are safe on any thread.
class IsolatedPlugin {
 public:
  /// `host` is what the plugin's calls go to. `name` is empty if it is not known yet.
  IsolatedPlugin(Engine& engine, sluice_host* host, std::string name, bool keeps_all_rights);
  IsolatedPlugin(const IsolatedPlugin&) = delete;
  IsolatedPlugin& operator=(const IsolatedPlugin&) = delete;
  ~IsolatedPlugin();

  /// Starts a process that has next to no rights, and has it load the file.
  void load(const std::filesystem::path& file);
  void declare(sluice_registrar& registrar);
  /// Gives it the rights that it has declared, and a new process from now on whenever it needs one.
  void take_up(const Offer& offer);
  void start();
  /// Has the plugin clean up, and ends its process. Afterwards only `status` may be called.
  void close() noexcept;

  const std::string& name() const { return name_; }
  const std::string& version() const { return version_; }
  IsolationStatus status() const;
  /// Gives it a new process if its rights are no longer what this plan and the disk call for, and waits for that.
  void review(const Plan& plan);

  // For the proxies.

  /// The life in which this thread is already, or else the present one. If a new one is about to begin, this waits.
  /// With `is_urgent`, it begins at once, whatever the back-off.
  std::shared_ptr<Life> life(bool is_urgent = false);
  /// Null if there is none at this moment.
  std::shared_ptr<Life> life_if_any() const;
  /// Returns once the process may use these paths, if it ever may.
  void admit(const std::vector<NamedPath>& paths);
  /// A folder that is removed and made again is another one to the kernel. True if a new process is on its way for
  /// that.
  bool renew_if_outdated();
  /// A flow could not be checked, for want of a process.
  void note_missed() { was_missed_ = true; }

  // For its lives and lines.

  Engine& engine() const { return engine_; }
  sluice_host* host() const { return host_; }
  /// Until then the plugin has no business with the host.
  bool has_begun_to_declare() const { return has_begun_to_declare_; }
  const std::atomic<std::uint64_t>& memory_limit() const { return memory_limit_; }
  Milliseconds step_timeout() const { return step_timeout_; }
  std::string obituary(const ProcessEnd& end) const;
  /// Gives what the call that this thread has under way on this line fails with, and logs it if it is to blame.
  Error interrupt(const ProcessEnd& end, std::uint64_t line);
  void note_end(const ProcessEnd& end) noexcept;
  void wake_keeper() noexcept;

  template <class Table>
  const Table& extension(std::string_view name) const {
    return *static_cast<const Table*>(host_->api->extension(host_, abi::str(name)));
  }

  Proxies proxies;
  LentSources sources;

 private:
  // isolated_plugin.cpp
  void adopt_site(const Plan& plan);
  void draft_rights();
  bool is_outdated() const;
  /// True if the process is not the one that the new draft calls for.
  bool await_draft(std::unique_lock<std::mutex>& lock);
  void await_renewal(std::unique_lock<std::mutex>& lock);
  void tell_of(const std::string& trouble, const ProcessEnd& end, bool has_backtrace);

  // keeper.cpp
  std::shared_ptr<Life> launch();
  std::pair<std::string, std::string> identify(const std::shared_ptr<Life>& life) const;
  void begin_life();
  void keep() noexcept;
  bool await_change();
  void retire(const std::shared_ptr<Life>& old) noexcept;
  bool sit_out_backoff();

  Engine& engine_;
  sluice_host* const host_;
  std::string name_;
  std::string version_;
  std::string spelling_;  // Of what its first process has declared.
  bool is_declared_ = false;
  Descriptor file_;  // Held open, so that each process gets the same code, whatever becomes of the file.
  ScratchFolder scratch_;
  const Offer* offer_ = nullptr;
  std::vector<std::string> resources_;
  std::atomic<std::uint64_t> memory_limit_ = 0;
  std::atomic<Milliseconds> step_timeout_{};
  std::atomic<bool> has_begun_to_declare_ = false;
  std::atomic<bool> is_started_ = false;
  std::atomic<bool> was_missed_ = false;
  Thread keeper_;

  mutable std::mutex mutex_;  // Guards all below.
  Condition changed_;
  Claims claims_;
  std::shared_ptr<const SiteFacts> site_;
  std::uint64_t drafts_asked_ = 0;
  std::uint64_t drafts_done_ = 0;
  Entitlement entitlement_;
  std::shared_ptr<Life> life_;      // Null between two.
  std::shared_ptr<Life> starting_;  // The next one, until it has started.
  bool is_closing_ = false;
  bool is_needed_ = false;
  int failures_ = 0;  // Lives in a row that have done nothing useful.
  std::uint64_t failed_starts_ = 0;
  Clock::time_point next_start_;
  std::uint64_t restarts_ = 0;
  double earlier_seconds_ = 0;
  std::vector<std::string> gaps_;
  std::string trouble_;
  Clock::time_point trouble_at_;
  std::deque<Key> killed_inputs_;  // The last that were under way when another process killed it.
};

}  // namespace sluice::core
