// A report on a run's commands waits in the state. Each command is wrapped in `receipt watch`, and `receipt send`
// follows them on their lane.
#include "work/receipts.hpp"

#include <sluice/record.hpp>

#include "base/unique_id.hpp"
#include "work/run.hpp"

namespace sluice::core {
namespace {

constexpr const char* expired_note = "host/accepts-expired";
constexpr const char* failure_note = "host/failure";

sluice_status forget_header(sluice_run* handle, sluice_str name, sluice_error* error) {
  return abi::guard(error, [&] {
    Run& run = *static_cast<Run*>(handle);
    run.headers.remove(abi::view(name));
    if (run.message) {
      Headers kept = decode_headers(run.message->headers);
      kept.remove(abi::view(name));
      run.message->headers = encode_headers(kept);
    }
  });
}

bool has_flows(const sluice_run* handle, sluice_str topic) {
  return !static_cast<const Run*>(handle)->engine().plan.get()->route(std::string(abi::view(topic))).flows.empty();
}

sluice_str noted_failure(const sluice_run* handle) {
  const auto& notes = static_cast<const Run*>(handle)->notes;
  const auto found = notes.find(failure_note);
  return abi::str(found != notes.end() ? std::string_view(found->second) : "");
}

sluice_status mark_puts(sluice_run* handle, sluice_str queue, sluice_headers marks, std::uint64_t* count,
                        sluice_error* error) {
  return abi::guard(error, [&] {
    Run& run = *static_cast<Run*>(handle);
    const std::string name = run.queue_name(abi::view(queue));
    *count = 0;
    for (Put& put : run.effects().puts) {
      if (put.message.queue == name) {
        Headers headers = decode_headers(put.message.headers);
        for (const Header& mark : Headers(marks)) {
          headers.set(mark);
        }
        put.message.headers = encode_headers(headers);
        ++*count;
      }
    }
  });
}

sluice_status report_commands(sluice_run* handle, sluice_str queue, sluice_headers headers, bool* any,
                              sluice_error* error) {
  return abi::guard(error, [&] {
    Run& run = *static_cast<Run*>(handle);
    const std::string key = "host/receipt/" + unique_id();
    std::optional<Intent> last;
    for (Intent& intent : run.effects().intents) {
      if (intent.resource == run.engine().command_resource.name) {
        intent.data.insert(0, make_record("receipt", "watch", key, "--"));
        last = intent;
      }
    }
    *any = last.has_value();
    if (last) {
      run.set_state(key, make_record(run.queue_name(abi::view(queue)), encode_headers(Headers(headers))));
      last->summary = "report on " + last->summary;
      last->data = make_record("receipt", "send", key);
      run.add_intent(std::move(*last));
    }
  });
}

}  // namespace

const sluice_receipts_api receipts_api{
    .size = sizeof(sluice_receipts_api),
    .accept_expired = [](sluice_run* run) { static_cast<Run*>(run)->notes.try_emplace(expired_note); },
    .forget_header = forget_header,
    .has_flows = has_flows,
    .failure = noted_failure,
    .mark_puts = mark_puts,
    .report_commands = report_commands,
};

bool accepts_expired(const Run& run) { return run.notes.contains(expired_note); }

void note_failure(Run& run, const std::string& reason) { run.notes[failure_note] = reason; }

void note_refusal(Run& run, const std::string& key, const std::string& reason) {
  if (const std::string report = run.state(key); !report.empty()) {
    RecordReader fields(report);
    const std::string_view queue = fields.text();
    Headers headers = decode_headers(fields.text());
    headers.add({"Refusal", run.engine().log.mask(reason).substr(0, sizeof(sluice_error::message))});
    run.set_state(key, make_record(queue, encode_headers(headers)));
  }
}

void send_report(Run& run, const std::string& key) {
  if (const std::string report = run.state(key); !report.empty()) {
    RecordReader fields(report);
    const std::string_view queue = fields.text();
    run.put(queue, {decode_headers(fields.text())}, run.new_body());
    run.set_state(key, "");
  }
}

}  // namespace sluice::core
