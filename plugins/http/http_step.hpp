#pragma once

#include "paging.hpp"
#include "response_place.hpp"

namespace sluice::http {

/// <Http>. Its server is the one that is written in its Url, and nothing that comes with the input can choose another.
struct HttpStep : HttpAccount, SendSettings, Paging {
  LateText url;
  std::string method;
  Prefixed<LateText> request_headers;
  Expression json;
  std::optional<bool> send_body;
  LateText content_type;
  std::string into;
  bool keep_body = false;
  Prefixed<std::string> reply_headers;
  std::string allowed_statuses;

  static void describe(Spec<HttpStep>& spec);
  void configure(Host& host);
  void run(Run& run) const;

  Guarantee guarantee() const;
  Kind gives(Kind given, Kind /*input*/) const { return replaces_body() ? Kind::file : given; }

 private:
  bool replaces_body() const { return into.empty() && !keep_body; }
  bool sends_run_body() const { return !json.is_computed && send_body.value_or(method.starts_with('P')); }
  void check_choices() const;
  void check_secrets(const Host& host) const;
  Request request_for(Run& run) const;
  Body body_to_send(Run& run) const;
  Response send_once(Run& run, StepClient& client, Request request) const;

  transfer::Access site_;
  std::optional<ResponsePlace> place_;
  std::vector<long> also_good_;
};

}  // namespace sluice::http
