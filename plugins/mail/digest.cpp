#include "digest.hpp"

#include <array>
#include <sluice/record.hpp>

namespace mail {
namespace {

constexpr std::size_t most_entries = 20;
constexpr std::size_t longest_value = 1000;

struct Outcome {
  std::string_view topic;
  std::string_view words;
};

constexpr std::array outcomes{
    Outcome{"sluice/run/PARKED", "An input was parked in the error store."},
    Outcome{"sluice/run/DEAD_LETTERED", "A message was moved to a dead-letter queue."},
    Outcome{"sluice/run/HALTED", "A source is halted until its first input succeeds, or is corrected or removed."},
    Outcome{"sluice/import/REJECTED", "Some records of an import went to a reject file."},
};

/// Text from a message cannot begin a line of its own.
std::string one_line(std::string_view value) {
  std::string line(value.substr(0, longest_value));
  std::ranges::replace_if(
      line, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return line;
}

}  // namespace

void Digest::add(const Digest& later) {
  count += later.count;
  entries.insert(entries.end(), later.entries.begin(), later.entries.end());
  while (entries.size() > most_entries) {
    entries.pop_front();
  }
}

std::string Digest::to_record() const {
  std::string record = sluice::make_record(count);
  for (const std::string& entry : entries) {
    sluice::append_field(record, entry);
  }
  return record;
}

Digest Digest::from_record(std::string_view record) {
  sluice::RecordReader fields(record);
  Digest digest{fields.done() ? 0 : fields.number<std::uint64_t>(), {}};
  while (!fields.done()) {
    digest.entries.emplace_back(fields.text());
  }
  return digest;
}

std::string Digest::text() const {
  std::string text;
  if (count > entries.size()) {
    text = "These are the last " + std::to_string(entries.size()) + " of " + std::to_string(count) + ".\r\n\r\n";
  }
  for (const std::string& entry : entries) {
    text += entry + "\r\n";
  }
  return text + "`sluice status` and `sluice errors list` show what needs attention now.\r\n";
}

Journal::Journal(sluice::Host& host) {
  for (const Outcome& outcome : outcomes) {
    subscriptions_.push_back(
        host.subscribe(outcome.topic, [this, outcome](const sluice::Event& event) { record(event, outcome.words); }));
  }
}

void Journal::record(const sluice::Event& event, std::string_view outcome) {
  std::string entry = std::string(outcome) + "\r\n";
  for (const std::string name : {"Name", "Queue", "Source", "Flow", "Step", "Reason", "TransactionId"}) {
    if (const auto value = event.properties.get(name); !value.empty()) {
      entry += "  " + name + ": " + one_line(value) + "\r\n";
    }
  }
  const std::scoped_lock lock(mutex_);
  all_.add({1, {entry}});
  for (const auto& [name, reader] : readers_) {
    if (reader.on_news) {
      reader.on_news();
    }
  }
}

void Journal::listen(const std::string& notifier, std::function<void()> on_news) {
  const std::scoped_lock lock(mutex_);
  readers_[notifier].on_news = std::move(on_news);
}

Digest Journal::news(const std::string& notifier) {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t count = all_.count - readers_[notifier].acknowledged;
  const auto described = static_cast<std::ptrdiff_t>(std::min<std::uint64_t>(count, all_.entries.size()));
  return {count, {all_.entries.end() - described, all_.entries.end()}};
}

void Journal::acknowledge(const std::string& notifier, std::uint64_t count) {
  const std::scoped_lock lock(mutex_);
  readers_[notifier].acknowledged += count;
}

}  // namespace mail
