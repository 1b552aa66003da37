#include "step_client.hpp"

#include <fmt/format.h>
#include <sluice/extensions/targets.h>

#include <sluice/endpoint.hpp>
#include <sluice/extension.hpp>
#include <sluice/payload/reply_charset.hpp>
#include <sluice/percent.hpp>
#include <sluice/sha256.hpp>

#include "content_coding.hpp"
#include "idempotency.hpp"
#include "spare_replies.hpp"

namespace sluice::http {
namespace {

transfer::Link connect_to(Run& run, const transfer::Access& site) {
  need_endpoint(run, site.endpoint);
  return run.host().shared<transfer::Remote<HttpAccount>>().connect(site);
}

/// Whether the status is 206 with something like "bytes 0-999/5000", though no range was asked for. Some APIs use that
/// status for a whole page of a list, and then count in another unit.
bool is_unasked_part(const Request& request, const Response& response) {
  const auto words = split(lower(response.headers.get("Content-Range")), " -/");
  if (response.status != 206 || request.headers.find("Range") != nullptr || words.size() != 4 || words[0] != "bytes") {
    return false;
  }
  return words[1] != "0" || to_number<std::uint64_t>(words[3]) != to_number<std::uint64_t>(words[2]).value_or(0) + 1;
}

}  // namespace

StepClient::StepClient(Run& run, const transfer::Access& site, const SendSettings& settings)
    : run_(run),
      settings_(settings),
      link_(connect_to(run, site)),
      waiting_(*link_, run),
      client_(static_cast<HttpConnection&>(*link_).client()) {}

/// Keeps the requests that change one URL in the order of their inputs. The target is stored and shown, and a query
/// may hold a key, so only its digest is part of it.
void StepClient::aim_at(const Request& request) {
  if (request.only_reads() || request.method == "POST") {
    return;
  }
  const auto path = without_query(request.target);
  auto target = site().origin + std::string(path);
  if (path.size() < request.target.size()) {
    target += '?' + sha256_hex(request.target).substr(0, 16);
  }
  const auto& targets = extension<sluice_targets_api>(run_.host(), SLUICE_TARGETS);
  abi::call(targets.aim, run_.handle(), abi::str(target), request.method != "PATCH");
}

/// A key that the step gives itself stays.
void StepClient::add_idempotency_key(Request& request, std::uint64_t page) {
  const std::string& name = settings_.idempotency_header;
  const bool needs_key = request.method == "POST" || request.method == "PATCH";
  if (needs_key && !same_name(name, "NONE") && request.headers.find(name) == nullptr) {
    request.headers.set({name, idempotency_key(run_, request, page)});
  }
}

/// Makes the step's own attempts. A Retry-After that is too long to wait for here is left to the host.
void StepClient::insist(const std::function<void()>& attempt) {
  std::exception_ptr last_outage;
  auto left = settings_.attempts;
  transfer::with_retries(run_, settings_, [&] {
    try {
      attempt();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable || left-- == 0 || client_.sit_out_pause()) {
        throw;
      }
      last_outage = std::current_exception();
    }
  });
  if (last_outage) {
    std::rethrow_exception(last_outage);
  }
}

/// A response without a length ends with its connection, and so a broken one looks whole. If it has an ETag, it is a
/// file whose length HEAD may tell.
void StepClient::check_length(const Request& request, const Response& response, const Body& answer) {
  if (request.method != "GET" || response.status != 200 || response.framed || response.strong_tag().empty() ||
      is_encoded(response.codings())) {
    return;
  }
  const Response head = client_.send(
      {.method = "HEAD", .target = request.target, .headers = request.headers, .unshown = request.unshown});
  if (head.good() && head.strong_tag() == response.strong_tag() && head.length().value_or(0) > answer.size()) {
    throw client_.error(request, ErrorKind::unavailable,
                        fmt::format("the reply ended after {} of {} bytes", answer.size(), *head.length()));
  }
}

Response StepClient::send(const Request& request, Wanted wanted, Body& answer) {
  Response response;
  insist([&] {
    const transfer::Watching sending(client_.owner(), run_, 0, request.body != nullptr ? request.body->size() : 0);
    response = client_.send(request);
    check_length(request, response, answer);
    if (wanted == Wanted::body_or_spare && client_.shows_absence(request, response)) {
      if (auto earlier = run_.join<SpareReplies>().recall(run_, site().endpoint + request.target, answer)) {
        run_.trace("the reply of an earlier attempt, since the URL gives none any more");
        response = std::move(*earlier);
      }
    }
    if (!response.good() && response.status != 303) {
      throw client_.refusal(request, response, ErrorKind::invalid);
    }
  });
  return response;
}

/// After 303 the request has been carried out, and must not be sent again because its result cannot be had. The 303
/// itself is then the response.
Response StepClient::fetch_result(const Request& request, const Response& pointer) {
  try {
    Response result;
    insist([&] { result = client_.see_other(request, pointer); });
    return result;
  } catch (const Error& error) {
    const auto remark = std::string("the request is done, but its result was not fetched: ") + error.what();
    run_.host().log(LogLevel::warning, remark);
    run_.trace(remark);
    return {.status = pointer.status};
  }
}

void StepClient::decode_answer(const Request& request, const Response& response, Body& answer) const {
  if (!response.good() || request.method == "HEAD") {
    return answer.clear();
  }
  try {
    decode(run_.host(), response.codings(), answer, {settings_.most_response_bytes, "MaxResponseBytes"});
  } catch (const Error& error) {
    if (request.only_reads()) {
      throw;
    }
    throw invalid("the server has accepted the request, but " + std::string(error.what()));
  }
}

Response StepClient::ask(Request request, Wanted wanted, Body& answer, std::uint64_t page) {
  aim_at(request);
  add_idempotency_key(request, page);
  request.on_head = [&](const Response&) {
    answer.clear();
    return true;
  };
  request.on_data = [&](std::string_view piece) {
    SizeLimit{settings_.most_response_bytes, "MaxResponseBytes"}.check(answer.size() + piece.size());
    answer.append(piece);
  };
  Response response = send(request, wanted, answer);
  if (page == 1) {
    run_.trace(request.method + ' ' + site().endpoint);
  }
  if (wanted == Wanted::status) {
    return response;
  }
  if (!response.good()) {
    response = fetch_result(request, response);
  }
  if (is_unasked_part(request, response)) {
    throw client_.error(request, request.only_reads() ? ErrorKind::failed : ErrorKind::invalid,
                        "status 206: the server has given only a part of its response");
  }
  decode_answer(request, response, answer);
  if (wanted == Wanted::body_or_spare && !response.recalled) {
    run_.join<SpareReplies>().keep(run_, site().endpoint + request.target, response, answer);
  }
  return response;
}

void check_header_name(std::string_view name) {
  if (name.empty() || percent_encode(name) != name) {
    throw invalid(in_quotes(name) + " cannot be the name of a request's header");
  }
  if (same_name(name, "Content-Length") || same_name(name, "Transfer-Encoding")) {
    throw invalid("the header " + std::string(name) + " follows from the body, and cannot be given");
  }
}

void take_as_body(Run& run, const Response& response, const Body& answer) {
  const auto type = response.headers.get("Content-Type");
  run.body().assign(answer);
  payload::note_reply_charset(run, type);
  run.remove_header("ContentType");
  if (!type.empty()) {
    run.set_header("ContentType", type);
  }
}

}  // namespace sluice::http
