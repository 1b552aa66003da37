// The notifier's input is the events of failures, which its runs gather into a stored digest. It talks to the server
// only after such a run has committed, so a dead server holds nothing else up.
#include <sluice/batch.hpp>
#include <sluice/clocks.hpp>
#include <sluice/metrics.hpp>
#include <sluice/plugin.hpp>
#include <sluice/settings.hpp>

#include "components.hpp"
#include "digest.hpp"
#include "smtp.hpp"

namespace mail {
namespace {

using std::chrono::milliseconds;
using Clock = std::chrono::steady_clock;

class Notifier : public SmtpAccount {
 public:
  static void describe(sluice::Spec<Notifier>& spec) {
    spec.name("SLUICE_MAIL_NOTIFIER")
        .summary("Sends an e-mail when input is parked or dead-lettered, or a queue halts.");
    spec.own_topics().at_least_once().gives(sluice::Kind::none);
    SmtpAccount::describe(spec, "The mail server. Without it, that of the component \"mail\", with its login.");
    spec.param("From", &Notifier::from_).help("The sender. Without it, that of the component \"mail\".");
    spec.param("To", &Notifier::to_)
        .means(sluice::Meaning::neutral)
        .required()
        .help("The recipients' addresses, separated by commas.");
    spec.param("MinInterval", &Notifier::min_interval_)
        .range(0, milliseconds(std::chrono::weeks(1)).count())
        .help("The least time between two e-mails. The failures of that time are reported together.");
    spec.param("EventTopics", &Notifier::topics_).help("The events to report, separated by commas.");
  }

  void configure(const sluice::Host& host) {
    check();
    account(host);
    sender(host);
    recipients_ = parse_mailboxes("To", to_);
    if (recipients_.empty()) {
      throw sluice::invalid("To has no address");
    }
  }

  void start(sluice::Source source) {
    name_ = source.name();
    source.host().transact([&](sluice::Run& run) {
      // The limit holds across restarts.
      const milliseconds since(sluice::elapsed_time(run.host()) -
                               sluice::to_number(run.state(key("sent"))).value_or(0));
      quiet_until_ = Clock::now() + std::clamp(min_interval_ - since, milliseconds(), min_interval_);
    });
    source_ = source;
  }

  void poll(bool /*due*/) { gathered_ = false; }

  /// The host queues the event of a failure in the same commit as the failure. This moves some of them into the digest
  /// of the next letter. Once it has found the queue empty, the host wakes the source when another event comes.
  bool next(sluice::Run& run) {
    constexpr std::uint64_t at_a_time = 1000;
    if (gathered_) {
      return false;
    }
    Digest unsent = sluice::decode_if_any<Digest>(run.state(key("unsent"))).value_or(Digest{});
    const std::uint64_t before = unsent.count;
    run.take("$events/" + name_, at_a_time,
             [&](const sluice::Envelope& event, const sluice::Body&) { unsent.add(event.headers); });
    if (unsent.count > before) {
      run.set_state(key("unsent"), sluice::encode_record(unsent));
    }
    gathered_ = unsent.count - before < at_a_time;
    if (gathered_ && unsent.count > 0) {
      sluice::after_decision(run, [this, unsent](sluice::Decision decision) {
        if (decision == sluice::Decision::committed) {
          send_when_due(unsent);
        }
      });
    }
    return true;
  }

 private:
  std::string key(std::string_view what) const { return "mail/" + std::string(what) + '/' + name_; }

  void send_when_due(const Digest& unsent) {
    if (source_->stopping()) {
      return;
    }
    if (const auto left = quiet_until_ - Clock::now(); left.count() > 0) {
      source_->wake(std::chrono::ceil<milliseconds>(left));
      return;
    }
    send(unsent);
    quiet_until_ = Clock::now() + min_interval_;
    sluice::counter(source_->host(), "letters_total", "E-mails that a server accepted.", {{"adapter", name_}}).add();
    source_->host().transact([&](sluice::Run& run) {
      run.set_state(key("unsent"), "");
      run.set_state(key("sent"), std::to_string(sluice::elapsed_time(run.host())));
    });
  }

  SmtpAccount account(const sluice::Host& host) const {
    return server.empty() ? account_of_site(host) : static_cast<const SmtpAccount&>(*this);
  }

  Mailbox sender(const sluice::Host& host) const {
    const std::string from = from_.empty() ? sluice::settings<Settings>(host).from : from_;
    if (from.empty()) {
      throw sluice::invalid("there is no sender; give From here, or in the component \"mail\"");
    }
    return parse_mailbox("From", from);
  }

  void send(const Digest& unsent) const {
    const sluice::Host& host = source_->host();
    const std::string text = unsent.text();
    Letter letter = new_letter(sender(host));
    letter.to = recipients_;
    letter.add_recipients(recipients_);
    letter.subject = "Sluice at " + host.location_id() + ": " + std::to_string(unsent.count) +
                     (unsent.count == 1 ? " failure" : " failures");
    letter.parts.push_back({.size = text.size()});
    SmtpClient client(account(host), [this] { return source_->stopping(); });
    const auto refusals =
        client.send(letter, [&](std::uint64_t offset, std::size_t length) { return text.substr(offset, length); });
    if (refusals.size() == letter.recipients.size()) {
      throw sluice::unavailable("cannot send e-mail to " + describe_refusals(refusals));
    }
    report(refusals.empty() ? "" : "the last e-mail did not go to " + describe_refusals(refusals));
  }

  void report(const std::string& text) const {
    source_->report(text);
    if (!text.empty()) {
      source_->host().log(sluice::LogLevel::error, name_ + ": " + text);
    }
  }

  std::string topics_ = failure_topics();  // The host reads it itself.
  std::string from_;
  std::string to_;
  milliseconds min_interval_ = std::chrono::minutes(15);

  std::vector<Mailbox> recipients_;
  std::string name_;
  std::optional<sluice::Source> source_;
  bool gathered_ = false;  // This pass has found the queue of events empty.
  Clock::time_point quiet_until_;
};

}  // namespace

void add_notifier(sluice::Plugin& plugin) { plugin.add<Notifier>(); }

}  // namespace mail
