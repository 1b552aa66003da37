#include "audit.hpp"

#include <array>
#include <ctime>
#include <nlohmann/json.hpp>
#include <sluice/record.hpp>

#include "components.hpp"
#include "vocabulary.hpp"

namespace messaging {
namespace {

/// The records that are kept have the numbers from `first` up to, but not including, `next`.
struct AuditRange {
  static constexpr std::string_view key = "messaging/audit";

  std::int64_t first = 1;
  std::int64_t next = 1;

  static AuditRange load(sluice::Run& run) {
    const std::string stored = run.state(key);
    sluice::RecordReader fields(stored);
    return stored.empty() ? AuditRange{} : AuditRange{fields.number(), fields.number()};
  }

  static std::string key_of(std::int64_t number) { return std::string(key) + '/' + std::to_string(number); }
};

std::string utc_time(std::int64_t milliseconds) {
  const std::time_t seconds = milliseconds / 1000;
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&seconds, &parts))};
}

struct AuditCommand {
  std::int64_t limit = 50;

  static void describe(sluice::Spec<AuditCommand>& spec) {
    spec.name("audit").summary("List the control messages that have come, and what became of them.");
    spec.param("limit", &AuditCommand::limit).range(1, 1'000'000).help("Show only this many of the newest.");
  }

  void execute(sluice::Call& call) const {
    using Json = nlohmann::ordered_json;
    Json records;
    call.host().transact([&](sluice::Run& run) {
      records = Json::array();
      const AuditRange range = AuditRange::load(run);
      for (auto number = std::max(range.first, range.next - limit); number < range.next; ++number) {
        const std::string stored = run.state(AuditRange::key_of(number));
        sluice::RecordReader fields(stored);
        Json record{{"number", number}, {"time", utc_time(fields.number())}};
        for (const char* name : {"purpose", "subject", "user", "status", "id", "transaction_id", "reason"}) {
          record[name] = fields.text();
        }
        records.push_back(std::move(record));
      }
    });
    call.report(records.dump(-1, ' ', false, Json::error_handler_t::replace));
  }
};

}  // namespace

void add_audit(sluice::Plugin& plugin) { plugin.add<AuditCommand>(); }

void audit::reserve(sluice::Run& run) { run.state(AuditRange::key); }

void audit::record(sluice::Run& run, const sluice::Headers& request, std::string_view status, std::string_view reason,
                   std::uint32_t limit) {
  AuditRange range = AuditRange::load(run);
  run.set_state(AuditRange::key_of(range.next++),
                sluice::make_record(wall_time(), request.get(purpose), request.get(subject), request.get(user), status,
                                    request.get(id), request.get(header::transaction_id), reason));
  while (range.next - range.first > limit) {
    run.set_state(AuditRange::key_of(range.first++), "");
  }
  run.set_state(AuditRange::key, sluice::make_record(range.first, range.next));
  sluice::Event event{"sluice/control/" + std::string(status), request};
  event.properties.set({"Reason", std::string(reason)});
  run.post(event);
}

}  // namespace messaging
