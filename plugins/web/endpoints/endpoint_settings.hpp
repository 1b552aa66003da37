#pragma once

#include "admission.hpp"

namespace web {

/// The parameters of an endpoint. endpoint_adapter.cpp says what each means.
struct EndpointSettings : Admission {
  std::string path;
  std::string methods = "POST";
  std::string passed_headers;
  std::uint64_t max_body_size = std::uint64_t{16} << 20U;
  milliseconds timeout = std::chrono::seconds(30);
  std::string key_header;
  milliseconds key_lifetime = std::chrono::hours(24);
  std::uint32_t workers = 1;

  std::vector<std::string> method_list() const { return sluice::split(methods, ", "); }

  std::string header_of_key() const {
    if (!key_header.empty()) {
      return key_header;
    }
    return signature == Signature::github ? "X-GitHub-Delivery" : "Idempotency-Key";
  }
};

}  // namespace web
