#include "testing/expectations.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include "host/host.hpp"
#include "testing/misfit.hpp"
#include "work/transaction.hpp"

namespace sluice::core {
namespace {

namespace fs = std::filesystem;

struct Delivered {
  Headers headers;
  std::string body;
};

std::string describe(const Delivered& message) {
  std::string text = excerpt(message.body);
  for (const Header& header : message.headers) {
    text += fmt::format(" {}={:.100}", header.name, header.value);
  }
  return text;
}

class Judge {
 public:
  Judge(const Element& expect, const Aftermath& after, FaultList& faults)
      : expect_(expect), after_(after), faults_(faults) {}

  void judge() {
    collect();
    each("waiting", &Judge::waiting);
    each("parked", &Judge::parked);
    each("file", &Judge::file);
    each("no-file", &Judge::no_file);
    each("folder", &Judge::folder);
    each("message", &Judge::message);
    each("ignore", &Judge::ignore);
    each("command", &Judge::command);
    report_unexpected();
  }

 private:
  struct Contents {
    std::vector<Delivered> messages;
    std::size_t next = 0;
    std::vector<const Element*> expected{};
  };

  bool is_left_waiting(const QueueConfig& queue) const {
    return std::ranges::any_of(expect_.children, [&](const Element& item) {
      return item.is("waiting") && item.find("queue") != nullptr &&
             after_.host.engine().plan.config()->queue(item.get("queue")).name == queue.name;
    });
  }

  void collect() {
    Engine& engine = after_.host.engine();
    const auto config = engine.plan.config();
    engine.transact("test", [&](Transaction& transaction) {
      for (const QueueConfig& queue : config->queues) {
        if (is_left_waiting(queue)) {
          continue;
        }
        transaction.take(queue.name, UINT64_MAX, [&](const Message& message, const Body& body) {
          auto& taken = queues_[queue.name].messages.emplace_back(Delivered{decode_headers(message.headers), ""});
          body.read([&](std::string_view piece) { taken.body += piece; });
        });
      }
    });
    while (auto entry = engine.store.read([&](Database& store) { return parked_from(store, after_.next_parked); })) {
      after_.next_parked = entry->number + 1;
      parked_.push_back(std::move(*entry));
    }
    explained_ = !parked_.empty();
  }

  /// A check says by an Error that its expectation does not hold.
  void each(std::string_view name, void (Judge::*check)(const Element&)) {
    for (const Element& item : expect_.children) {
      try {
        if (item.is(name)) {
          (this->*check)(item);
        }
      } catch (...) {
        faults_.add(item.line, current_error().what());
      }
    }
  }

  void waiting(const Element& item) {
    explained_ = true;
    if (after_.exit.status == 0) {
      throw failed("no input was left waiting");
    }
    if (!has_part(after_.exit.output, item.get("reason"))) {
      throw failed(fmt::format("the host's log lacks {}", excerpt(item.get("reason"))));
    }
    if (item.find("queue") != nullptr && !holds_a_message(item.get("queue"))) {
      throw failed(fmt::format("no message waits in {}", item.get("queue")));
    }
  }

  bool holds_a_message(const std::string& queue) const {
    bool found = false;
    after_.host.engine().transact("test", [&](Transaction& transaction) {
      transaction.browse(transaction.queue_name(queue), 1, [&](const Message&, const Body&) { found = true; });
    });
    return found;
  }

  void parked(const Element& item) {
    const auto found = std::ranges::find_if(parked_, [&](const Parked& one) {
      return has_part(one.name, item.get("name")) && has_part(one.flow, item.get("flow")) &&
             has_part(one.step, item.get("step")) && has_part(one.reason, item.get("reason"));
    });
    if (found == parked_.end()) {
      throw failed("no such input was parked");
    }
    parked_.erase(found);
  }

  std::vector<fs::path> matching(const Element& item) const {
    const fs::path pattern = after_.home.resolve(item.get("path"));
    if (fs::exists(pattern)) {
      return {pattern};
    }
    std::vector<fs::path> found;
    for (std::error_code none; const auto& entry : fs::directory_iterator(pattern.parent_path(), none)) {
      if (::fnmatch(pattern.filename().c_str(), entry.path().filename().c_str(), FNM_NOESCAPE) == 0) {
        found.push_back(entry.path());
      }
    }
    return found;
  }

  void file(const Element& item) {
    const auto found = matching(item);
    listed_.insert(found.begin(), found.end());
    if (found.empty() || (found.size() > 1 && !after_.may_repeat)) {
      throw failed(fmt::format("{} {}", item.get("path"), found.empty() ? "is missing" : "matches several files"));
    }
    const std::string bytes = read_content(found.front());
    const auto exact = content_of(item, after_.test_folder);
    const std::string why = after_.may_repeat && exact && has_part(bytes, *exact) ? "" : misfit(bytes, exact, item);
    if (!why.empty()) {
      throw failed(fmt::format("{} {}", item.get("path"), why));
    }
  }

  void no_file(const Element& item) {
    if (!matching(item).empty()) {
      throw failed(fmt::format("{} exists", item.get("path")));
    }
  }

  void folder(const Element& item) {
    std::set<std::string> others;
    for (std::error_code none;
         const auto& entry : fs::directory_iterator(after_.home.resolve(item.get("path")), none)) {
      if (!entry.is_directory() && !listed_.contains(entry.path())) {
        others.insert(entry.path().filename());
      }
    }
    if (!others.empty() && !after_.may_repeat) {
      throw failed(fmt::format("{} also holds {}", item.get("path"), fmt::join(others, ", ")));
    }
  }

  Contents& queue_of(const Element& item) {
    return queues_[after_.host.engine().plan.config()->queue(item.get("queue")).name];
  }

  std::string message_misfit(const Delivered& message, const Element& item) const {
    const std::string why = values_misfit(message.headers, item, "header");
    return why.empty() ? misfit(message.body, content_of(item, after_.test_folder), item) : why;
  }

  bool is_repeat(const Contents& queue, const Delivered& message) const {
    return after_.may_repeat && std::ranges::any_of(queue.expected, [&](const Element* one) {
             return message_misfit(message, *one).empty();
           });
  }

  void message(const Element& item) {
    Contents& queue = queue_of(item);
    for (auto left = number_in(item, "count", 1, most_messages); left > 0;) {
      if (queue.next == queue.messages.size()) {
        throw failed(fmt::format("{} has no message {}", item.get("queue"), queue.next + 1));
      }
      const Delivered& next = queue.messages[queue.next++];
      if (const std::string why = message_misfit(next, item); why.empty()) {
        --left;
      } else if (!is_repeat(queue, next)) {
        throw failed(fmt::format("message {} of {} {}", queue.next, item.get("queue"), why));
      }
    }
    queue.expected.push_back(&item);
  }

  void ignore(const Element& item) { queue_of(item).messages.clear(); }

  void command(const Element& item) {
    std::string output;
    after_.commands.run(after_.host, {.line = split(item.get("line"), " \t\r\n")},
                        [&](std::string_view piece) { output += piece; });
    if (const std::string why = misfit(output, content_of(item, after_.test_folder), item); !why.empty()) {
      throw failed("the output " + why);
    }
  }

  void report_unexpected() {
    for (const Parked& entry : parked_) {
      faults_.add(expect_.line, fmt::format(R"({} was parked (flow "{}", step "{}"): {})", entry.name, entry.flow,
                                            entry.step, entry.reason));
    }
    if (after_.exit.status != 0 && !explained_) {
      faults_.add(expect_.line, "input was left waiting");
    }
    const bool unread = after_.host.engine().plan.config()->adapters.empty();
    for (auto& [name, queue] : queues_) {
      while (queue.next < queue.messages.size() && is_repeat(queue, queue.messages[queue.next])) {
        ++queue.next;
      }
      if (queue.next < queue.messages.size()) {
        faults_.add(expect_.line, fmt::format("{} holds {} more than expected, first {}{}", name,
                                              queue.messages.size() - queue.next, describe(queue.messages[queue.next]),
                                              unread ? "; no adapter ran, since the test gives none" : ""));
      }
    }
  }

  const Element& expect_;
  const Aftermath& after_;
  FaultList& faults_;
  std::map<std::string, Contents> queues_;
  std::vector<Parked> parked_;
  std::set<fs::path> listed_;
  bool explained_ = false;  // There is a known reason for an exit status of 1.
};

}  // namespace

void check_expectations(const Element& expect, const Aftermath& aftermath, FaultList& faults) {
  Judge(expect, aftermath, faults).judge();
}

}  // namespace sluice::core
