#include "bundles/trial.hpp"

#include <fmt/format.h>

#include <sluice/posix.hpp>
#include <sluice/record.hpp>

#include "base/child_process.hpp"
#include "base/small_file.hpp"
#include "bundles/bundle.hpp"

namespace sluice::core {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds time_limit{20};

fs::path verdict_file(const fs::path& library) { return library.native() + ".verdict"; }

/// Starts plugins one by one, and stops them in reverse.
class Stack {
 public:
  explicit Stack(Engine& engine) : engine_(engine) {}
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;

  ~Stack() {
    while (!bundles_.empty()) {
      const auto last = std::move(bundles_.back());
      bundles_.pop_back();
      publish();
    }
  }

  /// One that lacks a service is left out, as the host would leave it.
  void start(std::unique_ptr<Bundle> bundle) {
    const auto provided = [&](const std::string& need) { return engine_.plan.get()->catalog.services.find(need).item; };
    if (std::ranges::all_of(bundle->offer().needs, provided)) {
      bundle->start();
      bundles_.push_back(std::move(bundle));
      publish();
    }
  }

 private:
  /// Only services matter here; whether names clash is for the host to say.
  void publish() {
    Catalog catalog;
    for (const auto& bundle : bundles_) {
      catalog.services.add(bundle->pin.lock(), bundle->offer().services, "service");
    }
    engine_.plan.set(std::make_shared<Plan>(engine_.plan.config(), std::move(catalog), std::vector<FlowEntry>{}));
  }

  Engine& engine_;
  std::vector<std::unique_ptr<Bundle>> bundles_;
};

std::string describe_end(const Exit& exit) {
  const std::string how =
      exit.timed_out     ? fmt::format("it did not load, start and stop within {} s", time_limit.count())
      : exit.signal != 0 ? fmt::format("it crashed while loading, starting or stopping ({})", strsignal(exit.signal))
                         : fmt::format("it ended the process with status {}", exit.status);
  const std::string_view said = trim(exit.output);
  return said.empty() ? how
                      : fmt::format("{}: {}", how, said.substr(said.size() - std::min<std::size_t>(said.size(), 500)));
}

}  // namespace

Identity try_in_child(const fs::path& library, const fs::path& home, const std::vector<std::string>& providers) {
  std::vector<std::string> arguments{"plugin", "trial", "--home", home, library};
  arguments.insert(arguments.end(), providers.begin(), providers.end());
  const Exit exit = run_self(arguments, Clock::now() + time_limit);
  // The status alone would not do: a plugin may call exit(0).
  const fs::path file = verdict_file(library);
  const std::string verdict = fs::exists(file) ? read_small_file(file) : "";
  fs::remove(file);
  if (verdict.empty()) {
    throw invalid(describe_end(exit));
  }
  RecordReader fields(verdict);
  if (const auto refusal = fields.text(); !refusal.empty()) {
    throw invalid(std::string(refusal));
  }
  return {std::string(fields.text()), std::string(fields.text())};
}

void try_here(Engine& engine, const fs::path& library, const std::vector<std::string>& providers) {
  std::string verdict;
  try {
    Stack stack(engine);
    auto candidate = std::make_unique<Bundle>(engine, library);
    const Offer& offer = candidate->offer();
    verdict = make_record("", offer.plugin, offer.version);
    for (auto path = providers.begin(); !offer.needs.empty() && path != providers.end(); ++path) {
      if (auto provider = std::make_unique<Bundle>(engine, *path); provider->offer().plugin != offer.plugin) {
        stack.start(std::move(provider));
      }
    }
    stack.start(std::move(candidate));
  } catch (...) {
    verdict = make_record(current_error().what());
  }
  write_all(open_file(verdict_file(library), O_WRONLY | O_CREAT | O_TRUNC).get(), verdict, "the verdict");
}

}  // namespace sluice::core
