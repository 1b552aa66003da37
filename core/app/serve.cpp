#include "app/serve.hpp"

#include <fmt/format.h>
#include <malloc.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "app/log_keeper.hpp"
#include "app/store_keeper.hpp"
#include "app/systemd.hpp"
#include "base/shortage.hpp"
#include "control/registry.hpp"
#include "control/server.hpp"
#include "host/home_lock.hpp"
#include "host/host.hpp"
#include "host/memory_watch.hpp"
#include "loader/library.hpp"
#include "store/damage.hpp"
#include "testing/stand_ins.hpp"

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

constexpr int restart_signal = SIGUSR1;

/// The signals that end this life of the host. One that the host sends itself carries a delay.
class EndSignals {
 public:
  /// Before any thread starts, so that all inherit the mask.
  EndSignals() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : {SIGTERM, SIGINT, restart_signal}) {
      sigaddset(&signals, number);
    }
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    signals_ = Descriptor(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  }

  int descriptor() const { return signals_.get(); }
  Clock::time_point due() const { return due_; }
  std::optional<Ending> ending() const { return ending_; }

  void take() {
    for (signalfd_siginfo caught{}; ::read(signals_.get(), &caught, sizeof caught) > 0;) {
      due_ = std::min(due_, Clock::now() + Milliseconds(caught.ssi_code == SI_QUEUE ? caught.ssi_int : 0));
      ending_ = caught.ssi_signo == restart_signal ? ending_.value_or(Ending::restart) : Ending::stop;
    }
  }

 private:
  Descriptor signals_;
  Clock::time_point due_ = Clock::time_point::max();
  std::optional<Ending> ending_;
};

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
    if (!host_.sources()->idle() || !engine.completer.idle() || !engine.events.idle() ||
        any_task(&TaskStatus::is_awaited) || progress != engine.progress) {
      return false;
    }
    if (std::exchange(progress_at_round_, progress) == progress) {
      return true;
    }
    host_.sources()->unblock();
    engine.completer.revive();
    engine.completer.retry_now();
    return false;
  }

  int exit_status() const {
    const auto has_faults = [](const SourceStatus& source) { return !source.faults.empty(); };
    const bool waits = std::ranges::any_of(host_.sources()->status(), has_faults) ||
                       host_.engine().completer.is_behind() || any_task(&TaskStatus::is_behind);
    return waits || host_.engine().parked > 0 || !host_.all_adapters_run() ? 1 : 0;
  }

 private:
  bool any_task(bool TaskStatus::*flag) const {
    return std::ranges::any_of(host_.plugin_status(), [&](const PluginStatus& plugin) {
      return std::ranges::any_of(plugin.task_status(), [&](const TaskStatus& task) { return task.*flag; });
    });
  }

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
      if_possible([&] { log.warn(current_error().what()); });
    }
    // What a burst of work left free goes back to the system.
    ::malloc_trim(0);
  }

 private:
  Host& host_;
  Descriptor changes_;
  Clock::time_point due_;
};

/// What the main thread attends to, besides the host.
struct Attendance {
  EndSignals& signals;
  LogKeeper& keeper;
  Systemd& systemd;
  MemoryWatch& memory;
};

int wait_for_end(Host& host, const Attendance& attend, bool until_idle) {
  IdleWatch idle(host);
  Maintenance maintenance(host);
  StoreKeeper store_keeper(host);
  while (Clock::now() < attend.signals.due()) {
    bool is_done = false;
    if_possible([&] { is_done = !attend.keeper.post_events(host.engine()) && until_idle && idle.done(); });
    if (is_done) {
      store_keeper.finish();
      attend.signals.take();
      return idle.exit_status();
    }
    if (Clock::now() >= maintenance.due()) {
      maintenance.run(host.engine().log);
    }
    if (Clock::now() >= attend.memory.due()) {
      attend.memory.look();
    }
    if (Clock::now() >= store_keeper.due()) {
      store_keeper.run();
    }
    if (Clock::now() >= attend.systemd.watchdog_due()) {
      // All work passes through the store, so a host whose store hangs is not alive.
      host.engine().store.read([](Database&) {});
      attend.systemd.feed_watchdog();
    }
    pollfd events[] = {{attend.signals.descriptor(), POLLIN, 0},
                       {maintenance.descriptor(), POLLIN, 0},
                       {attend.keeper.descriptor(), POLLIN, 0}};
    const auto due = std::min({maintenance.due(), store_keeper.due(), attend.memory.due(), attend.signals.due(),
                               attend.systemd.watchdog_due()});
    const auto wait = until_idle ? 2ms : std::chrono::ceil<Milliseconds>(due - Clock::now());
    ::poll(events, std::size(events), static_cast<int>(std::max(wait, 0ms).count()));
    if (events[0].revents != 0) {
      attend.signals.take();
    }
    if (events[1].revents != 0) {
      maintenance.on_change();
    }
  }
  return 0;
}

}  // namespace

void ask_to_end(Ending ending, Milliseconds after) {
  const sigval delay{.sival_int = static_cast<int>(std::min<Milliseconds>(after, 24h).count())};
  ::sigqueue(::getpid(), ending == Ending::stop ? SIGTERM : restart_signal, delay);
}

int serve(const Registry& registry, const std::filesystem::path& home, bool until_idle) {
  require_home(home);
  // By its path, so that a restart takes up a new version.
  const auto program = std::filesystem::read_symlink("/proc/self/exe");
  const HomeLock lock = wait_for_lock(home);
  EndSignals signals;
  prepare_process();
  Systemd systemd;
  LogKeeper keeper(home / "var/log");
  Log log;
  log.listen([&](const LogLine& line) { keeper.keep(line); });
  int status = 0;
  const auto restart_if_asked = [&] {
    if (signals.ending() == Ending::restart) {
      ::execl(program.c_str(), program.c_str(), "run", "--home", home.c_str(), until_idle ? "--until-idle" : nullptr,
              nullptr);
      log.error(system_error("restart", program.native()).what());
      status = 1;
    }
  };
  {
    const auto damaged_before = damage_folders(home / "var").size();
    const auto stand_ins = StandIns::from_environment();
    Host host(home, log, registry, Host::Mode::on_disk);
    host.engine().onlooker = stand_ins.get();
    for (const std::string& folder : host.engine().store.damaged()) {
      log.error("a damaged store was set aside in " + folder);
    }
    // A host that ends in order removes its socket.
    MemoryWatch memory(host.engine().watches, home / "var", has_socket(home));
    host.start(until_idle);
    release_loader_tables();
    Server server(registry, host);
    log.info(fmt::format("Sluice {} is running in {}", SLUICE_VERSION, home.native()));
    systemd.tell("READY=1");
    status = wait_for_end(host, {signals, keeper, systemd, memory}, until_idle);
    memory.remove_note();
    if (until_idle && host.engine().store.damaged().size() > damaged_before) {
      status = 1;
    }
    systemd.tell(signals.ending() == Ending::restart ? "RELOADING=1" : "STOPPING=1");
    keeper.post_events(host.engine());
    if (const bool served = server.stop(); !served || !host.stop()) {
      log.warn("stopping without what is still under way; it is rolled back or resumed at the next start");
      restart_if_asked();
      std::_Exit(status);
    }
  }
  restart_if_asked();
  return status;
}

}  // namespace sluice::core
