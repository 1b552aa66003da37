#include "request_activity.hpp"

namespace sluice::http {
namespace {

/// A value stays one part of a path or one value of a query.
std::string escape_field(const std::string& value) {
  if (value == "." || value == "..") {
    throw invalid("a header's value " + in_quotes(value) + " would change the path of the URL");
  }
  return transfer::url_escape(value);
}

std::string header_line(const std::string& name, const std::string& value) {
  if (std::ranges::any_of(value, [](unsigned char byte) { return byte < ' ' && byte != '\t'; })) {
    throw invalid("the value for the request's header " + name + " has a control character in it");
  }
  return trim(value).empty() ? name + ';' : name + ": " + value;  // libcurl's spelling of an empty one.
}

}  // namespace

void RequestActivity::describe(Spec<RequestActivity>& spec) {
  using R = RequestActivity;
  spec.name("XPDINTEG_HTTP_REQUEST")
      .summary("Sends an HTTP request, with the run's body if it is a POST, PUT or PATCH.");
  spec.details(
      "The path and query of Url may have <Header> and <TIMESTAMP>, whose values are escaped. The response's status "
      "becomes the header HttpStatus. With 401, 408, 429, 502 to 504 and 507 the input waits; with another 4xx it is "
      "invalid. The request is sent during the run, so it can repeat: give the receiver a key to tell that by, as in "
      "RequestHeader.Idempotency-Key=\"<TransactionId>\".");
  spec.gives(Kind::file).at_least_once();
  describe_place(spec);
  spec.param("Method", &R::method).locked().choices({"GET", "POST", "PUT", "PATCH", "DELETE"}).help("The method.");
  spec.param("ContentType", &R::content_type).help("The type of the body that is sent.");
  spec.param("RequestHeader", &R::request_headers).help("A header of the request. It may have <Header> too.");
  spec.param("Output", &R::output).locked().choices({"RESPONSE", "INPUT"}).help("Which body the next step gets.");
  spec.param("MaxResponseBytes", &R::most_response_bytes).locked().help("A longer response makes the input invalid.");
  transfer::StepSettings::describe_retries(spec);
}

void RequestActivity::configure(Host& host) {
  Server::configure(host);
  if (own()) {
    [[maybe_unused]] const transfer::NameTemplate checked(static_cast<const HttpAccount&>(*own()).target);
  }
  for (const auto& [name, value] : request_headers) {
    header_templates_.emplace_back(name, transfer::NameTemplate(value));
  }
}

Request RequestActivity::request_for(const Run& run, const HttpAccount& site) const {
  Request request{method, transfer::NameTemplate(site.target).expand(run, escape_field)};
  for (const auto& [name, value] : header_templates_) {
    request.headers.push_back(header_line(name, value.expand(run)));
  }
  return request;
}

void RequestActivity::run(Run& run) const {
  const auto site = access(run);
  Request request = request_for(run, static_cast<const HttpAccount&>(*site.account));
  const transfer::Content content(run.body());
  if (method.starts_with('P')) {
    request.body = &content;
    request.headers.push_back(header_line("Content-Type", content_type));
  }
  Body answer = run.new_body();
  request.on_data = [&](std::string_view piece) {
    if (answer.size() + piece.size() > most_response_bytes) {
      throw invalid("the response has more than MaxResponseBytes, " + std::to_string(most_response_bytes));
    }
    answer.append(piece);
  };
  const auto link = run.host().shared<Via>().connect(site);
  auto& connection = static_cast<HttpConnection&>(*link);
  Response response;
  transfer::with_retries(run, *this, [&] {
    const transfer::Watching watching(connection, run, 0, request.body != nullptr ? content.size() : 0);
    answer.clear();
    response = connection.send(request);
    if (!response.good()) {
      throw connection.refusal(request, response, ErrorKind::invalid);
    }
  });
  run.set_header("HttpStatus", std::to_string(response.status), HeaderType::int32);
  run.trace(method + ' ' + site.endpoint);
  if (output == Output::response) {
    run.body().assign(answer);
    run.remove_header("ContentType");
    if (const auto answer_type = response.headers.get("Content-Type"); !answer_type.empty()) {
      run.set_header("ContentType", answer_type);
    }
  }
}

}  // namespace sluice::http
