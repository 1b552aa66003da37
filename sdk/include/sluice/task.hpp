#pragma once

#include <sluice/extensions/tasks.h>

#include <chrono>
#include <functional>
#include <sluice/extension.hpp>

namespace sluice {

/// Has the host call `work` on a thread of its own, at an interval or when it is woken, for as long as this exists.
/// Declare it after the members that `work` uses, so that it ends first. sluice/extensions/tasks.h has the rules.
class Task {
 public:
  Task(const Host& host, std::string_view name, std::function<void()> work, std::chrono::milliseconds interval = {})
      : host_(host.handle()), api_(extension<sluice_tasks_api>(host, SLUICE_TASKS)), work_(std::move(work)) {
    const auto run = [](void* self, sluice_error* error) { return abi::guard(error, static_cast<Task*>(self)->work_); };
    const sluice_task task{sizeof task, abi::str(name), interval.count(), this, run};
    abi::call(api_.add, host_, &task, &id_);
  }

  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;

  /// Waits for a run that is under way.
  ~Task() { api_.remove(host_, id_); }

  /// Asks for a run, now or within `delay`. Any thread may call it, and so may `work`.
  void wake(std::chrono::milliseconds delay = {}) const { api_.wake(host_, id_, delay.count()); }

  /// The same for work that is known and will be ready then: `sluice run --until-idle` stays for it.
  void expect(std::chrono::milliseconds delay = {}) const { api_.expect(host_, id_, delay.count()); }

 private:
  sluice_host* host_;
  const sluice_tasks_api& api_;
  std::function<void()> work_;
  std::uint64_t id_ = 0;
};

}  // namespace sluice
