#pragma once

#include <chrono>
#include <sluice/plugin.hpp>

namespace batch {

/// When the plugin starts, wakes the task of the shared `Owner` if its `has_work(Run&)` says so. A task has a thread
/// from the first time that it is woken, and a home that does not use the step should not pay for one.
template <class Owner>
void resume_at_start(sluice::Plugin& plugin) {
  plugin.on_start([](sluice::Host& host) {
    bool has_work = true;
    try {
      host.transact([&](sluice::Run& run) { has_work = Owner::has_work(run); });
    } catch (const sluice::Error& error) {
      host.log(sluice::LogLevel::debug, std::string("its task will look again: ") + error.what());
    }
    if (has_work) {
      host.shared<Owner>().resume();
    }
  });
}

}  // namespace batch
