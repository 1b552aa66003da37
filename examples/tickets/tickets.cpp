// Prints a roll of numbered tickets, each exactly once whatever crashes: an adapter, an activity, a resource and a
// service.
#include <sluice/plugin.hpp>
#include <sluice/posix.hpp>

#include "check_digit.h"

namespace {

namespace fs = std::filesystem;

/// The adapter. Its place in the roll is state, so it moves on only when the run commits.
struct Roll {
  std::uint32_t last = 0;
  std::string key;
  std::uint64_t offered = 0;

  static void describe(sluice::Spec<Roll>& spec) {
    spec.name("EXAMPLE_TICKET_ROLL").summary("Raises a trigger with the header Ticket for each number from 1.");
    spec.param("Last", &Roll::last).required().help("The last number. Raise it for more tickets.");
  }

  void start(sluice::Source source) { key = "tickets/" + std::string(source.name()); }

  void poll(bool /*due*/) { offered = 0; }

  bool next(sluice::Run& run) {
    const std::uint64_t number = sluice::to_number<std::uint64_t>(run.state(key)).value_or(0) + 1;
    // A pass offers each input once. One that must wait is offered again by a later pass.
    if (number > last || number == offered || !run.claim(key + '/' + std::to_string(number))) {
      return false;
    }
    offered = number;
    run.identify("ticket " + std::to_string(number));
    run.set_header("Ticket", std::to_string(number), sluice::HeaderType::int64);
    run.raise();
    return true;
  }

  void settle(sluice::Run& run, bool /*set_aside*/) const { run.set_state(key, std::to_string(offered)); }
};

/// The resource. A ticket is staged under a hidden name, and an intent renames it after the commit.
class Printer {
 public:
  static constexpr std::string_view name = "example.printer";

  void print(sluice::Run& run, const fs::path& file, std::string_view text) {
    sluice::create_folder(file.parent_path());
    const std::string hidden = run.staging_name(name, "", file.parent_path().native());
    const fs::path& staged = staged_.emplace_back(file.parent_path() / hidden);
    sluice::write_all(sluice::open_file(staged, O_WRONLY | O_CREAT | O_EXCL).get(), text, staged.native());
    run.add_intent(name, {.target = file.native(), .staged = hidden, .summary = "print " + file.native()});
  }

  void end_run(bool keep) {
    if (!keep) {
      discard_from(kept_);
    }
    kept_ = staged_.size();
  }

  void prepare() {
    for (const fs::path& staged : staged_) {
      sluice::sync_file(sluice::open_file(staged, O_RDONLY).get(), staged.native());
      sluice::sync_folder(staged.parent_path());
    }
  }

  void end(sluice::Decision decision) noexcept {
    if (decision == sluice::Decision::rolled_back) {
      discard_from(0);
    }
  }

  static void complete(sluice::Host& /*host*/, sluice::Intents& intents) {
    intents.each([](const sluice::Intent& intent) {
      const fs::path folder = fs::path(intent.target).parent_path();
      // It is missing if an earlier life of the host renamed it.
      if (fs::exists(folder / intent.staged)) {
        fs::rename(folder / intent.staged, intent.target);
      }
      sluice::sync_folder(folder);
    });
  }

  static void sweep(sluice::Host& /*host*/, const sluice::Sweep& sweep) {
    for (const auto& entry : fs::directory_iterator(sweep.place())) {
      if (sweep.abandoned(entry.path().filename().native())) {
        fs::remove(entry.path());
      }
    }
    sluice::sync_folder(sweep.place());
  }

 private:
  void discard_from(std::size_t first) noexcept {
    for (; staged_.size() > first; staged_.pop_back()) {
      ::unlink(staged_.back().c_str());
    }
  }

  std::vector<fs::path> staged_;
  std::size_t kept_ = 0;
};

/// The activity. It reaches the service as another plugin would; that one would also call `plugin.need`.
struct PrintTicket {
  fs::path folder;
  std::optional<std::uint32_t> ticket;

  static void describe(sluice::Spec<PrintTicket>& spec) {
    spec.name("EXAMPLE_PRINT_TICKET").summary("Writes a ticket's number and check digit to a file of its own.");
    spec.param("Folder", &PrintTicket::folder).required().locked().help("Where the tickets go.");
    spec.param("Ticket", &PrintTicket::ticket).help("The number, which is usually a header.");
  }

  void run(sluice::Run& run) const {
    if (!ticket) {
      throw sluice::invalid("the header Ticket is missing");
    }
    const std::string number = std::to_string(*ticket);
    const char digit = run.host().service<example_check_digit>(EXAMPLE_CHECK_DIGIT)->of(*ticket);
    run.join<Printer>().print(run, folder / (number + ".txt"), number + digit + '\n');
  }
};

char luhn(std::uint64_t number) {
  std::uint64_t sum = 0;
  for (bool doubled = true; number > 0; number /= 10, doubled = !doubled) {
    const std::uint64_t digit = number % 10 * (doubled ? 2 : 1);
    sum += digit / 10 + digit % 10;
  }
  return static_cast<char>('0' + (10 - sum % 10) % 10);
}

}  // namespace

SLUICE_PLUGIN(plugin) {
  plugin.add<Roll>();
  plugin.add<Printer>();
  plugin.add<PrintTicket>();
  plugin.provide(EXAMPLE_CHECK_DIGIT, example_check_digit{sizeof(example_check_digit), luhn});
}
