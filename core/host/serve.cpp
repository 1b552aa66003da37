#include "host/serve.hpp"

#include <fmt/format.h>
#include <malloc.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "control/server.hpp"
#include "host/home_lock.hpp"
#include "host/host.hpp"

namespace sluice::core {
namespace {

using namespace std::chrono_literals;

HomeLock wait_for_lock(const std::filesystem::path& home) {
  while (true) {
    if (auto lock = HomeLock::try_take(home)) {
      return std::move(*lock);
    }
    if (connect_to_host(home)) {
      throw failed(fmt::format("a host is already running in {}", home.native()));
    }
    std::this_thread::sleep_for(20ms);
  }
}

/// Before any thread starts, so that all inherit the mask.
Descriptor catch_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return Descriptor(::signalfd(-1, &signals, SFD_CLOEXEC));
}

void prepare_process() {
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
  // A write past a limit on file size then fails, as on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
}

/// Tells when nothing more can be done: a whole round, in which every source looked again and everything that had
/// failed was tried again, got nothing done.
class IdleWatch {
 public:
  explicit IdleWatch(Host& host) : host_(host) {}

  bool done() {
    Engine& engine = host_.engine();
    const std::uint64_t progress = engine.progress;
    if (!host_.sources()->idle() || !engine.completer.idle() || !engine.events.idle() || progress != engine.progress) {
      return false;
    }
    if (std::exchange(progress_at_round_, progress) == progress) {
      return true;
    }
    host_.sources()->unblock();
    engine.completer.retry_now();
    return false;
  }

  int exit_status() const {
    bool waits = std::ranges::any_of(host_.sources()->status(), [](const auto& one) { return !one.faults.empty(); });
    host_.engine().completer.each([&](const Completer::Pending&) { waits = true; });
    return waits || host_.engine().parked > 0 || !host_.all_adapters_run() ? 1 : 0;
  }

 private:
  Host& host_;
  std::optional<std::uint64_t> progress_at_round_;
};

/// Has the host look at its flow files soon after one changes, and now and then in case that was missed.
class Maintenance {
 public:
  explicit Maintenance(Host& host) : host_(host), changes_(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) {}

  int descriptor() const { return changes_.get(); }
  Clock::time_point due() const { return due_; }

  void on_change() {
    for (char events[4096]; ::read(changes_.get(), events, sizeof events) > 0;) {
    }
    // An editor saves in several steps, and between them the file may be missing.
    due_ = Clock::now() + 100ms;
  }

  void run(const Log& log) {
    due_ = Clock::now() + 5s;
    try {
      const auto folders = host_.maintain();
      due_ = folders ? due_ : Clock::now() + 100ms;
      for (const auto& folder : folders.value_or(std::vector<std::filesystem::path>{})) {
        ::inotify_add_watch(changes_.get(), folder.c_str(),
                            IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB);
      }
    } catch (...) {
      log.warn(current_error().what());
    }
    // What a burst of work left free goes back to the system.
    ::malloc_trim(0);
  }

 private:
  Host& host_;
  Descriptor changes_;
  Clock::time_point due_;
};

int wait_for_end(Host& host, const Descriptor& signals, bool until_idle) {
  IdleWatch idle(host);
  Maintenance maintenance(host);
  while (!until_idle || !idle.done()) {
    if (Clock::now() >= maintenance.due()) {
      maintenance.run(host.engine().log);
    }
    pollfd events[] = {{signals.get(), POLLIN, 0}, {maintenance.descriptor(), POLLIN, 0}};
    const auto wait = until_idle ? 2ms : std::chrono::ceil<Milliseconds>(maintenance.due() - Clock::now());
    ::poll(events, std::size(events), static_cast<int>(std::max(wait, 0ms).count()));
    if (events[0].revents != 0) {
      return 0;
    }
    if (events[1].revents != 0) {
      maintenance.on_change();
    }
  }
  return idle.exit_status();
}

}  // namespace

int serve(const std::filesystem::path& home, bool until_idle) {
  require_home(home);
  const HomeLock lock = wait_for_lock(home);
  const Descriptor signals = catch_stop_signals();
  prepare_process();
  Log log;
  Host host(home, log, Host::Mode::on_disk);
  for (const std::string& folder : host.engine().store.damaged()) {
    log.error("a damaged store was set aside in " + folder);
  }
  host.start(until_idle);
  Server server(host);
  log.info(fmt::format("Sluice {} is running in {}", SLUICE_VERSION, home.native()));
  const int status = wait_for_end(host, signals, until_idle);
  if (const bool served = server.stop(); !served || !host.stop()) {
    log.warn("stopping without what is still under way; it is rolled back or resumed at the next start");
    std::_Exit(status);
  }
  return status;
}

}  // namespace sluice::core
