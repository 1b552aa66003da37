#include "office/switchboard.hpp"

#include <sluice/bytes.hpp>
#include <utility>

namespace sluice::fleet {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

std::string silence_of(const Site& site, const Now& now) {
  if (now.can_reach(site)) {
    return "it did not answer in time";
  }
  if (site.conflict == Conflict::copy) {
    return "two boxes claim to be this site";
  }
  return site.report.as_of == 0 ? "it has not joined" : "it has been silent since " + now.date_of(site.report.as_of);
}

}  // namespace

void Switchboard::connect(std::optional<Source> office) {
  const std::scoped_lock lock(mutex_);
  office_ = office;
}

void Switchboard::nudge(std::chrono::milliseconds delay) {
  const std::scoped_lock lock(mutex_);
  is_nudged_ = true;
  if (office_) {
    office_->wake(delay);
  }
}

bool Switchboard::take_nudge() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(is_nudged_, false);
}

void Switchboard::put(const std::vector<Site>& sites, const Now& now, const Ask& ask, std::string_view body) {
  const signing::Key key = office_key(now.settings);
  host_.transact([&](Run& run) {
    Body bytes = run.new_body();
    bytes.append(body);
    for (const Site& site : sites) {
      if (now.can_reach(site)) {
        run.put(queue::office_out, seal_letter(key, site.route(), ask, bytes), bytes);
      }
    }
  });
}

std::vector<Reply> Switchboard::ask(const std::vector<Site>& sites, Ask ask, std::chrono::milliseconds wait,
                                    std::string_view body) {
  const Now now(host_);
  const auto deadline = Clock::now() + wait;
  ask.id = random_token();
  ask.until = now.time + wait.count();
  std::unique_lock lock(mutex_);
  if (!office_) {
    throw unavailable("only a head office that is running can ask its sites");
  }
  Question& question = questions_[ask.id];
  for (const Site& site : sites) {
    question.replies[site.name] = {site.name, silence_of(site, now), now.can_reach(site)};
    question.open += now.can_reach(site) ? 1 : 0;
  }
  lock.unlock();
  try {
    put(sites, now, ask, body);
  } catch (...) {
    lock.lock();
    questions_.erase(ask.id);
    throw;
  }
  lock.lock();
  while (question.open > 0 && Clock::now() < deadline && !host_.stopping()) {
    answered_.wait_until(lock, std::min(deadline, Clock::now() + 200ms));
  }
  auto asked = questions_.extract(ask.id);
  std::vector<Reply> replies;
  for (auto& [site, reply] : asked.mapped().replies) {
    replies.push_back(std::move(reply));
  }
  return replies;
}

void Switchboard::hear(const std::string& site, const Answer& answer, const Body& piece) {
  const std::scoped_lock lock(mutex_);
  const auto found = questions_.find(answer.ask);
  if (found == questions_.end() || !found->second.replies.contains(site)) {
    return;
  }
  Question& question = found->second;
  Reply& reply = question.replies[site];
  if (!reply.was_asked || reply.silence.empty() || answer.offset != reply.output.size()) {
    return;
  }
  if (question.bytes + piece.size() > Answer::largest) {
    reply.silence = "the answers together are larger than the limit of 64 MiB; ask for less";
    return;
  }
  question.bytes += piece.size();
  reply.output += piece.text(Answer::largest);
  if (reply.output.size() >= answer.size) {
    reply.silence.clear();
    reply.code = answer.code;
    reply.error = answer.error;
    --question.open;
    answered_.notify_all();
  }
}

}  // namespace sluice::fleet
