#pragma once

#include <Poco/URI.h>

#include <sluice/transfer/remote.hpp>

#include "http_account.hpp"

namespace sluice::http {

/// Collects from a folder that has one file: the last part of the URL, with its query.
class UrlAdapter final : public transfer::Pickup, public transfer::Server<HttpAccount> {
 public:
  UrlAdapter() {
    ready = transfer::Ready::renamed;
    settle_time = {};
    confirmation = transfer::ConfirmationMode::keep;
  }

  static void describe(Spec<UrlAdapter>& spec) {
    spec.name("XPDINTEG_HTTP_ADAPTER").alias("HTTP_ADAPTER").gives(Kind::file);
    spec.summary("Polls a URL, and raises a trigger when it has something new.");
    spec.details(
        "A strong ETag tells what is new, or else the bytes do. 404, 410 and 204 mean that there is nothing. DELETE is "
        "conditional on the ETag, TRUNCATE is an empty PUT, and ARCHIVE is WebDAV's MOVE to a path on the same "
        "server.");
    transfer::describe_account<HttpAccount>(spec, true);
    describe_handling(spec);
  }

  void configure(Host& host) {
    Server::configure(host);
    const std::string& whole = static_cast<const HttpAccount&>(*own()).target;
    const auto slash = whole.rfind('/', whole.find('?'));
    folder = whole.substr(0, std::max<std::size_t>(slash, 1));
    // In a query the two spellings of '/' mean the same, and a name has none. Nor can a name be empty or hidden.
    for (const char letter : whole.substr(slash + 1)) {
      name_ += letter == '/' ? "%2F" : (letter == '.' && name_.empty() ? "%2E" : std::string(1, letter));
    }
    Poco::URI::decode(name_.substr(0, name_.find('?')), plain_name_);
    if (name_.empty()) {
      name_ = "?";
    }
    if (name_.find('?') != std::string::npos &&
        (ready == transfer::Ready::marker || confirmation == transfer::ConfirmationMode::archive)) {
      throw invalid("MARKER and ARCHIVE need a Url that ends in a file's name, with no query");
    }
    Pickup::digest();
  }

  void start(Source started) { begin(started, started.host().shared<Via>(), own_access()); }

 private:
  std::vector<transfer::Entry> list(transfer::Connection& connection, const std::string& path) override {
    std::vector<transfer::Entry> files;
    if (auto file = connection.stat(transfer::join(path, name_))) {
      files.push_back(std::move(*file));
      files.back().name = name_;
      if (ready == transfer::Ready::marker) {
        files.push_back({name_ + marker_suffix});  // Whether it exists is found out when the file is looked at.
      }
    }
    return files;
  }

  std::string shown_name(const std::string& /*name*/) const override {
    return plain_name_.empty() ? "index" : plain_name_;
  }

  std::string name_;
  std::string plain_name_;
};

}  // namespace sluice::http
