#pragma once

#include <sluice/transfer/curl.hpp>

#include "http_account.hpp"

namespace sluice::http {

struct Request {
  std::string method;
  std::string target;  ///< The path and query, escaped.
  std::vector<std::string> headers{};
  const transfer::Content* body = nullptr;
  transfer::Sink on_data{};  ///< Gets the body of a successful response only.
  std::uint64_t offset = 0;
};

struct Response {
  long status = 0;
  Headers headers{};
  std::string complaint{};  ///< How the body of any other response begins.

  bool good() const { return status / 100 == 2; }
};

/// Its paths are escaped as in a URL. HTTP has no hidden names, so a source is removed in place, by a conditional
/// DELETE.
class HttpConnection final : public transfer::RemoteConnection {
 public:
  using RemoteConnection::RemoteConnection;

  /// Throws only if no whole response arrives.
  Response send(const Request& request);
  /// The error for a response that is not good. `otherwise` is its kind unless waiting may help.
  Error refusal(const Request& request, const Response& response, ErrorKind otherwise) const;

  std::optional<std::vector<transfer::Entry>> list(const std::string& /*folder*/) override { return std::nullopt; }
  std::optional<transfer::Entry> stat(const std::string& path) override;
  void read(const std::string& path, std::uint64_t offset, const transfer::Sink& sink) override;
  void write(const std::string& path, const transfer::Content& content) override;
  void append(const std::string& path, const transfer::Content& content) override;
  void remove(const std::string& path) override;
  void remove_version(const std::string& path, const std::string& version) override;
  void rest() override;

 private:
  /// What a URL gave that does not tell its version: the bytes themselves must stand for it.
  struct Snapshot {
    std::string path;
    transfer::Entry entry;
    Descriptor bytes;
  };

  std::string absolute(const std::string& path) override { return path; }
  bool is_folder(const std::string& path) override;
  bool try_make_folder(const std::string& path) override;
  bool try_rename(const std::string& from, const std::string& to, bool replace) override;

  std::optional<transfer::Entry> take_snapshot(const std::string& path);
  void require(const Request& request, std::initializer_list<long> also_good = {});

  transfer::Curl curl_{*this};
  std::optional<Snapshot> snapshot_;
};

}  // namespace sluice::http
