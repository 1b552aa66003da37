// This process sets a scratch home up and inspects it. A child process is its host, so that it can be killed.
#include "testing/runner.hpp"

#include <fmt/format.h>

#include "base/small_file.hpp"
#include "events/topic.hpp"
#include "host/home_lock.hpp"
#include "host/host.hpp"
#include "isolation/python_project.hpp"
#include "store/history_table.hpp"
#include "testing/expectations.hpp"
#include "testing/request_expectations.hpp"
#include "testing/stand_in_elements.hpp"
#include "work/timings.hpp"
#include "work/transaction.hpp"

namespace sluice::core {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::minutes time_limit{2};

/// A scratch home with its store and plugins open.
struct OpenHome {
  OpenHome(const fs::path& home, const CommandRunner& commands)
      : lock(HomeLock::try_take(home)), host(home, log, commands, Host::Mode::on_disk) {}

  Log log;
  std::optional<HomeLock> lock;
  Host host;
};

/// One go through a test, in a home of its own.
class Pass {
 public:
  /// The host is killed at crash point `crash_at` of each round, unless that is 0.
  Pass(const CommandRunner& commands, const Site& site, FlowTest test, int crash_at, Verdict& verdict)
      : commands_(commands),
        site_(site),
        test_(std::move(test)),
        crash_at_(crash_at),
        verdict_(verdict),
        faults_(test_.file, verdict.problems) {}

  void run() {
    for (auto round = test_.rounds.begin(); round != test_.rounds.end() && passing(); ++round) {
      try {
        play(*round, round == test_.rounds.begin());
      } catch (...) {
        faults_.add(round->expect.line, current_error().what());
      }
    }
  }

  ScratchHome& home() { return home_; }
  /// The names of the points at which the host was killed.
  const std::vector<std::string>& crashes() const { return crashes_; }

 private:
  bool passing() const { return faults_.count() == 0; }

  void each(std::vector<Element>& items, const std::function<void(Element&)>& act) {
    for (auto item = items.begin(); item != items.end() && passing(); ++item) {
      try {
        act(*item);
      } catch (...) {
        faults_.add(item->line, current_error().what());
      }
    }
  }

  void play(Round& round, bool first) {
    for (auto* items : {&round.given, &round.expect.children}) {
      each(*items, [&](Element& item) { expand(item, home_.path()); });
    }
    const auto origins = first && passing() ? site_.write(home_.path(), test_, faults_) : Site::Origins{};
    each(round.given, [&](const Element& item) { give_file(item); });
    if (passing()) {
      OpenHome open(home_.path(), commands_);
      if (first) {
        install_plugins(open.host, round);
        check_site(open.host, origins);
      }
      each(round.given, [&](const Element& item) { give_to_host(item, open.host); });
      write_script(round, open.host);
    }
    if (passing()) {
      const Exit exit = run_host();
      OpenHome open(home_.path(), commands_);
      const bool may_repeat = verdict_.at_least_once && !crashes_.empty();
      check_expectations(round.expect,
                         {home_, open.host, commands_, exit, test_.file.parent_path(), may_repeat, next_parked_},
                         faults_);
      judge_requests(round.expect, open.log);
      note_guarantee(open.host);
    }
  }

  void give_file(const Element& item) {
    const fs::path path = home_.resolve(item.get("path"));
    if (item.is("folder")) {
      home_.add_folder(path);
    } else if (item.is("file")) {
      home_.add_file(path, content_of(item, test_.file.parent_path()).value_or(""));
      if (item.find("age") != nullptr) {
        fs::last_write_time(path, fs::last_write_time(path) - duration_in(item, "age"));
      }
    }
  }

  void install_plugins(Host& host, Round& round) {
    const auto install = [&](const Triable& plugin) {
      const fs::path file = fs::absolute(plugin.library);
      CommandRequest request{"plugin install", {{"file", {file}}, {"replace", {"true"}}}};
      if (plugin.is_isolated) {
        request.arguments["isolated"] = {"true"};
      }
      if (is_python_project(file)) {
        request.read_body = [&](const std::string&, const ByteSink& sink) {
          read_all(pack_python_project(file).get(), file.native(), sink);
        };
      }
      commands_.run(host, request, [](std::string_view) {});
    };
    std::ranges::for_each(site_.plugins(), install);
    each(round.given, [&](const Element& item) {
      if (item.is("plugin")) {
        install({test_.file.parent_path() / item.get("from")});
      }
    });
  }

  void check_site(Host& host, const Site::Origins& origins) {
    for (const Fault& fault : passing() ? host.review().faults : Faults{}) {
      if (const auto traced = origins.trace(fault)) {
        verdict_.problems.push_back(*traced);
      }
    }
  }

  void give_to_host(const Element& item, Host& host) {
    Engine& engine = host.engine();
    if (item.is("command")) {
      commands_.run(host, {.line = split(item.get("line"), " \t\r\n")}, [](std::string_view) {});
    } else if (item.is("stand-in")) {
      script_.stand_ins.push_back(read_stand_in(item, test_.file.parent_path()));
      require_chosen_step(script_.stand_ins.back().steps, *engine.plan.get());
    } else if (item.is("input")) {
      give_input(item, engine);
    } else if (item.is("wait")) {
      engine.store.clock().skip(duration_in(item, "for").count());
      engine.store.write([&](Database& database) { engine.store.clock().save(database); });
    } else if (item.is("event")) {
      engine.transact("test", [&](Transaction& transaction) {
        transaction.post({item.get("topic"), given_headers(item)});
      });
    } else if (item.is("message")) {
      const Envelope envelope{given_headers(item), item.get("id"),
                              static_cast<int>(number_in(item, "priority", Message::usual_priority, 9))};
      const std::string content = content_of(item, test_.file.parent_path()).value_or("");
      engine.transact("test", [&](Transaction& transaction) {
        for (auto left = number_in(item, "count", 1, most_messages); left > 0; --left) {
          Body body(engine.bodies);
          body.append(content);
          transaction.put(engine.plan.config()->queue(item.get("queue")).name, envelope, body);
        }
      });
    }
  }

  /// It waits where input does that an operator has retried, and so needs no adapter.
  void give_input(const Element& item, Engine& engine) const {
    const std::string topic = item.get("topic");
    check_topic(topic);
    engine.transact("test", [&](Transaction& transaction) {
      Body body(engine.bodies);
      body.append(content_of(item, test_.file.parent_path()).value_or(""));
      transaction.put(std::string(trigger_queue_prefix) + topic,
                      {.headers = given_headers(item), .kind = SLUICE_KIND_FILE}, body);
    });
  }

  fs::path script_folder() const { return home_.path() / "var"; }

  void write_script(Round& round, Host& host) {
    script_.watched.clear();
    each(round.expect.children, [&](const Element& item) {
      if (is_about_a_step(item)) {
        script_.watched.push_back(steps_chosen_by(item));
        require_chosen_step(script_.watched.back(), *host.engine().plan.get());
      }
    });
    script_.write(script_folder());
  }

  void judge_requests(const Element& expect, const Log& log) {
    const std::vector<StepRequest> requests = read_requests(script_folder());
    Faults found;
    FaultList list(test_.file, found);
    check_requests(expect, std::span(requests).subspan(next_request_), test_.file.parent_path(), list);
    for (const Fault& fault : found) {
      faults_.add(fault.line, log.mask(fault.message));
    }
    next_request_ = requests.size();
    verdict_.has_stand_ins |=
        std::ranges::any_of(requests, [](const StepRequest& one) { return one.stand_in != StepRequest::none; });
  }

  Exit run_host() {
    const fs::path note = home_.path() / "var/crash-point";
    const auto run_until = [&](int crash_at) {
      Exit exit = run_self({"run", "--until-idle", "--home", home_.path()}, Clock::now() + time_limit,
                           {fmt::format("SLUICE_CRASH_AT={}", crash_at), "SLUICE_CRASH_NOTE=" + note.native(),
                            fmt::format("{}={}", stand_ins_variable, script_folder().native())});
      verdict_.log += exit.output;
      return exit;
    };
    verdict_.log.clear();
    Exit exit = run_until(crash_at_);
    if (exit.signal == SIGKILL && fs::exists(note)) {
      crashes_.push_back(in_quotes(read_small_file(note)));
      fs::remove(note);
      exit = run_until(0);
    }
    if (exit.timed_out) {
      throw failed(fmt::format("the host was not idle within {} minutes", time_limit.count()));
    }
    if (exit.signal != 0 || exit.status > 1) {
      throw failed(exit.signal != 0 ? fmt::format("the host crashed ({})", strsignal(exit.signal))
                                    : fmt::format("the host ended with status {}", exit.status));
    }
    return exit;
  }

  void note_guarantee(Host& host) {
    const auto plan = host.engine().plan.get();
    std::set<std::string> ran;
    host.engine().store.read([&](Database& database) {
      for (const std::int64_t number : find_history(database, {.limit = INT64_MAX})) {
        read_timings(
            history_entry(database, number).value().timings, [&](std::string_view flow) { ran.emplace(flow); },
            [](const StepTiming&) {});
      }
    });
    for (const FlowEntry& entry : plan->flows) {
      verdict_.at_least_once |= !entry.flow->repeats.empty() && ran.contains(entry.flow->file->name);
    }
  }

  const CommandRunner& commands_;
  const Site& site_;
  FlowTest test_;
  const int crash_at_;
  Verdict& verdict_;
  FaultList faults_;
  ScratchHome home_;
  std::vector<std::string> crashes_;
  std::int64_t next_parked_ = 0;
  StandInScript script_;
  std::size_t next_request_ = 0;  // Those before it belong to earlier rounds.
};

/// Names may hold the time or an id, so it is their number that must be the same.
void compare_files(const std::set<std::string>& usual, const std::set<std::string>& found, const FlowTest& test,
                   Verdict& verdict) {
  if (found.size() < usual.size() || (found.size() > usual.size() && !verdict.at_least_once)) {
    std::vector<std::string> different;
    std::ranges::set_symmetric_difference(usual, found, std::back_inserter(different));
    verdict.problems.push_back(
        {test.file, test.line,
         fmt::format("there are {} files than without a crash: {}", found.size() < usual.size() ? "fewer" : "more",
                     fmt::join(different, ", "))});
  }
}

}  // namespace

Verdict run_flow_test(const CommandRunner& commands, const Site& site, const FlowTest& test, TestOptions options) {
  Verdict verdict;
  std::set<std::string> usual_files;
  for (int crash_at = 0;; ++crash_at) {
    Pass pass(commands, site, test, crash_at, verdict);
    pass.run();
    if (crash_at == 0) {
      usual_files = pass.home().files();
    } else if (!pass.crashes().empty()) {
      verdict.crashes = crash_at;
      compare_files(usual_files, verdict.problems.empty() ? pass.home().files() : usual_files, test, verdict);
    }
    if (!verdict.problems.empty()) {
      if (!pass.crashes().empty()) {
        verdict.circumstance =
            fmt::format("after a crash at point {}, {}", crash_at, fmt::join(pass.crashes(), " and "));
      }
      if (options.keep) {
        pass.home().keep();
        verdict.kept = pass.home().path();
      }
      return verdict;
    }
    if (!options.crash || (crash_at > 0 && pass.crashes().empty())) {
      verdict.log.clear();
      return verdict;
    }
  }
}

}  // namespace sluice::core
