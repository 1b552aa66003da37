#include "request_activity.hpp"

#include <sluice/extensions/targets.h>

#include <sluice/endpoint.hpp>
#include <sluice/extension.hpp>
#include <sluice/payload/reply_charset.hpp>
#include <sluice/percent.hpp>
#include <sluice/sha256.hpp>

#include "content_coding.hpp"
#include "spare_replies.hpp"

namespace sluice::http {
namespace {

/// A note of the run: the flow in which a reply has set the header ContentType, and to what.
constexpr std::string_view reply_type_note = "http/reply-type";

/// A value stays one part of a path or one value of a query.
std::string escape_field(const std::string& value) {
  if (value == "." || value == "..") {
    throw invalid("a header's value " + in_quotes(value) + " would change the path of the URL");
  }
  return percent_encode(value);
}

/// Keeps the requests that change one URL in the order of their inputs. The target is stored and shown, and a query
/// may hold a key, so only its digest is part of it.
void aim_at(Run& run, const HttpAccount& site, const Request& request) {
  if (request.method == "GET" || request.method == "POST") {
    return;
  }
  const auto path = without_query(request.target);
  auto target = site.origin + std::string(path);
  if (path.size() < request.target.size()) {
    target += '?' + sha256_hex(request.target).substr(0, 16);
  }
  const auto& targets = extension<sluice_targets_api>(run.host(), SLUICE_TARGETS);
  abi::call(targets.aim, run.handle(), abi::str(target), request.method != "PATCH");
}

}  // namespace

void RequestActivity::describe(Spec<RequestActivity>& spec) {
  using R = RequestActivity;
  spec.name("XPDINTEG_HTTP_REQUEST").short_name("HttpRequest");
  spec.summary("Sends an HTTP request, with the run's body if it is a POST, PUT or PATCH.");
  spec.details(
      "The path and query of Url may have <Header> and <TIMESTAMP>, whose values are escaped. The response's status "
      "becomes the header HttpStatus. With 401, 407, 408, 425, 429, 502 to 504, 507, 511 or a Retry-After the input "
      "waits; with another 4xx it is "
      "invalid. 303 is success, and the response is fetched from where it points. The request is sent during the run, "
      "so it can repeat: give the receiver a key to tell that by, as in "
      "RequestHeader.Idempotency-Key=\"<TransactionId>\". That id stays the same for each attempt at a message from a "
      "queue, so put other input on a queue first.");
  spec.gives(Kind::file).at_least_once().reads("ContentType");
  describe_place(spec);
  spec.param("Method", &R::method).locked().choices({"GET", "POST", "PUT", "PATCH", "DELETE"}).help("The method.");
  spec.param("ContentType", &R::content_type)
      .locked()
      .help(
          "The type of the body that is sent, which may have <Header>. Without it, the header ContentType unless a "
          "reply has set that, or else application/octet-stream.");
  spec.param("RequestHeader", &R::request_headers).help("A header of the request. It may have <Header> too.");
  spec.param("Output", &R::output).locked().choices({"RESPONSE", "INPUT"}).help("Which body the next step gets.");
  spec.param("MaxResponseBytes", &R::most_response_bytes)
      .means(Meaning::neutral)
      .locked()
      .help("A longer response, as it arrives or when it is decoded, makes the input invalid.");
  transfer::StepSettings::describe_retries(spec);
}

void RequestActivity::configure(Host& host) {
  Server::configure(host);
  if (own()) {
    [[maybe_unused]] const transfer::NameTemplate checked(static_cast<const HttpAccount&>(*own()).target);
  }
  type_template_ = transfer::NameTemplate(content_type);
  for (const auto& [name, value] : request_headers) {
    header_templates_.emplace_back(name, transfer::NameTemplate(value));
  }
}

Request RequestActivity::request_for(const Run& run, const HttpAccount& site) const {
  Request request{method, transfer::NameTemplate(site.target).expand(run, escape_field)};
  for (const auto& [name, value] : header_templates_) {
    request.headers.set({name, value.expand(run)});
  }
  if (method.starts_with('P')) {
    request.headers.add({"Content-Type", type_of_body(run)});
  }
  return request;
}

/// One server's reply does not decide what the next is told, unless the step asks for that with "<ContentType>".
std::string RequestActivity::type_of_body(const Run& run) const {
  if (!content_type.empty()) {
    return type_template_.expand(run);
  }
  const auto header = run.header("ContentType");
  const bool from_reply = run.note(reply_type_note) == make_record(run.flow(), header);
  return std::string(header.empty() || from_reply ? "application/octet-stream" : header);
}

/// Makes the step's own attempts. A Retry-After that is too long to wait for here is left to the host.
void RequestActivity::insist(Run& run, HttpClient& client, const std::function<void()>& attempt) const {
  std::exception_ptr last_outage;
  auto left = attempts;
  transfer::with_retries(run, *this, [&] {
    try {
      attempt();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable || left-- == 0 || client.sit_out_pause()) {
        throw;
      }
      last_outage = std::current_exception();
    }
  });
  if (last_outage) {
    std::rethrow_exception(last_outage);
  }
}

/// Gives a response that is good, or 303. The request's `on_data` fills `answer`.
Response RequestActivity::send(Run& run, HttpClient& client, const Request& request, Body& answer) const {
  Response response;
  insist(run, client, [&] {
    const transfer::Watching sending(client.owner(), run, 0, request.body != nullptr ? request.body->size() : 0);
    response = client.send(request);
    if (keeps_spare() && client.shows_absence(request, response)) {
      if (auto earlier = run.join<SpareReplies>().recall(run, client.site().endpoint + request.target, answer)) {
        run.trace("the reply of an earlier attempt, since the URL gives none any more");
        response = std::move(*earlier);
      }
    }
    if (!response.good() && response.status != 303) {
      throw client.refusal(request, response, ErrorKind::invalid);
    }
  });
  return response;
}

/// After 303 the request has been carried out, and must not be sent again because its result cannot be had. The 303
/// itself is then the response.
Response RequestActivity::fetch_result(Run& run, HttpClient& client, const Request& request,
                                       const Response& pointer) const {
  try {
    Response result;
    insist(run, client, [&] { result = client.see_other(request, pointer); });
    return result;
  } catch (const Error& error) {
    const auto remark = std::string("the request is done, but its result was not fetched: ") + error.what();
    run.host().log(LogLevel::warning, remark);
    run.trace(remark);
    return {.status = pointer.status};
  }
}

void RequestActivity::pass_on(Run& run, const Response& response, Body answer) const {
  try {
    decode(run.host(), response.codings(), answer, {most_response_bytes, "MaxResponseBytes"});
  } catch (const Error& error) {
    if (method == "GET") {
      throw;
    }
    throw invalid("the server has accepted the request, but " + std::string(error.what()));
  }
  run.body().assign(answer);
  payload::note_reply_charset(run, response.headers.get("Content-Type"));
  run.remove_header("ContentType");
  if (const auto answer_type = response.headers.get("Content-Type"); !answer_type.empty()) {
    run.set_header("ContentType", answer_type);
    run.set_note(reply_type_note, make_record(run.flow(), answer_type));
  }
}

void RequestActivity::run(Run& run) const {
  const auto site = access(run);
  const auto& account = static_cast<const HttpAccount&>(*site.account);
  Request request = request_for(run, account);
  need_endpoint(run, site.endpoint);
  aim_at(run, account, request);
  const transfer::Content content(run.body());
  request.body = method.starts_with('P') ? &content : nullptr;
  Body answer = run.new_body();
  request.on_head = [&](const Response&) {
    answer.clear();
    return true;
  };
  request.on_data = [&](std::string_view piece) {
    SizeLimit{most_response_bytes, "MaxResponseBytes"}.check(answer.size() + piece.size());
    answer.append(piece);
  };
  const auto link = run.host().shared<Via>().connect(site);
  const transfer::Watching waiting(*link, run);
  HttpClient& client = static_cast<HttpConnection&>(*link).client();
  Response response = send(run, client, request, answer);
  run.trace(method + ' ' + site.endpoint);
  if (output == Output::response) {
    response = response.good() ? response : fetch_result(run, client, request, response);
    pass_on(run, response, response.good() ? answer : run.new_body());
  }
  if (keeps_spare() && !response.recalled) {
    run.join<SpareReplies>().keep(run, site.endpoint + request.target, response, run.body());
  }
  run.set_header("HttpStatus", std::to_string(response.status), HeaderType::int32);
}

}  // namespace sluice::http
