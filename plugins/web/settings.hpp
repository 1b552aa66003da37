#pragma once

#include <chrono>
#include <filesystem>
#include <sluice/time.hpp>
#include <string>

namespace web {

using Clock = std::chrono::steady_clock;
using sluice::wall_time;
using std::chrono::milliseconds;

/// The adapter's parameters. plugin.cpp says what each means.
struct Settings {
  enum class Serves : std::uint8_t { all, endpoints, console };

  Serves serves = Serves::all;
  std::string address = "127.0.0.1";
  std::uint16_t port = 8777;
  std::filesystem::path certificate_file;
  std::filesystem::path key_file;
  bool allow_plain_http = false;
  bool allow_editing = true;
  std::string request_queue = "ReqInQ";
  std::string control_queue = "CtrlQ";
  std::uint64_t max_body_size = std::uint64_t{1} << 30U;
  std::uint32_t max_connections = 64;
  std::uint32_t max_rate = 500;
  milliseconds timeout = std::chrono::seconds(15);
  milliseconds session_lifetime = std::chrono::hours(12);
  milliseconds key_lifetime = std::chrono::hours(24);

  bool secure() const { return !certificate_file.empty(); }
};

}  // namespace web
