#pragma once

#include <sluice/transfer/remote.hpp>

#include "http_connection.hpp"

namespace sluice::http {

struct RequestActivity : transfer::Server<HttpAccount>, transfer::Retries {
  enum class Output : std::uint8_t { response, input };

  std::string method = "POST";
  std::string content_type = "application/octet-stream";
  Prefixed<std::string> request_headers;
  Output output = Output::response;
  std::uint64_t most_response_bytes = std::uint64_t{1} << 30U;

  static void describe(Spec<RequestActivity>& spec);
  void configure(Host& host);
  void run(Run& run) const;

  Guarantee guarantee() const { return method == "GET" ? Guarantee::exactly_once : Guarantee::at_least_once; }

 private:
  Request request_for(const Run& run, const HttpAccount& site) const;

  std::vector<std::pair<std::string, transfer::NameTemplate>> header_templates_;
};

}  // namespace sluice::http
