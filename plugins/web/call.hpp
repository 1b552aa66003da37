#pragma once

#include <sluice/invocation.hpp>
#include <sluice/services/users.hpp>

#include "operations.hpp"

namespace web {

/// A request that has passed the gate.
struct Call {
  sluice::Host& host;
  const Settings& settings;
  Exchange& exchange;
  const Operation& operation;
  const sluice::Login& user;
  const Words& arguments;  ///< The variable segments of the path.
  const Json& query;

  void reply(int status, const Json& value) const;
  /// Where uploads wait.
  std::filesystem::path scratch() const { return host.home() / "var"; }
};

std::string to_text(const Json& value);

// commands.cpp: operations that are commands.

/// Runs a command and gives its result, also if that is an answer of no.
Json ask(const sluice::Host& host, sluice::Invocation command);
/// Where a retry sends the entry of the error store that the path names.
std::string queue_of_entry(const Call& call);
/// Gives the operation's command the request's values, and answers with its result.
void run_command(const Call& call);
/// The same for a command whose answer of no is a result like any other.
void run_report(const Call& call);
void download_body(const Call& call);
void stream_message(const Call& call);
void take_message(const Call& call);
void edit_error(const Call& call);
/// At head office, for an entry of a site's error store. The site itself knows which are control messages.
void edit_site_error(const Call& call);
void download_site_error(const Call& call);
void upload_plugin(const Call& call);
void roll_back_plugin(const Call& call);
void stop_plugin(const Call& call);

// messages.cpp: the REST adapter.

/// Refuses unless the user may do that with the queue. Gives its name.
std::string require_access(const Call& call, const std::string& queue, std::string_view access);
/// Control messages can change users and code, so only an admin may touch one, wherever it waits.
void guard_control_queue(const Call& call, const std::string& queue);
void put_message(const Call& call);
void submit_request(const Call& call);
void submit_control(const Call& call);
void show_transaction(const Call& call);
/// Forgets the old ones among a 256th of the idempotency keys.
void forget_old_keys(sluice::Host& host, milliseconds lifetime, std::uint8_t share);

// metrics.cpp

void serve_health(const Call& call);
void serve_metrics(const Call& call);
/// The totals of this moment, for the charts.
Json take_sample(const sluice::Host& host);

}  // namespace web
