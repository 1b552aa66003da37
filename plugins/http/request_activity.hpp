#pragma once

#include "step_client.hpp"

namespace sluice::http {

struct RequestActivity : transfer::Server<HttpAccount>, SendSettings {
  enum class Output : std::uint8_t { response, input };

  std::string method = "POST";
  std::string content_type;
  Prefixed<std::string> request_headers;
  Output output = Output::response;

  static void describe(Spec<RequestActivity>& spec);
  void configure(Host& host);
  void run(Run& run) const;

  Guarantee guarantee() const { return method == "GET" ? Guarantee::exactly_once : Guarantee::at_least_once; }

 private:
  Request request_for(const Run& run, const HttpAccount& site) const;
  std::string type_of_body(const Run& run) const;

  transfer::NameTemplate type_template_;
  std::vector<std::pair<std::string, transfer::NameTemplate>> header_templates_;
};

}  // namespace sluice::http
