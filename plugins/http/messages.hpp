// Requests and responses, as the parts of this plugin hand them to each other.
#pragma once

#include <sluice/headers.hpp>
#include <sluice/transfer/connection.hpp>

namespace sluice::http {

inline std::string_view without_query(std::string_view url) { return url.substr(0, url.find('?')); }

/// Where a request has got to, on its way through redirects.
struct Hop {
  std::string url;
  bool trusted = true;    ///< The login and the request's own headers may go there.
  bool diverted = false;  ///< A redirect that was not permanent led there, so another time it may be another resource.
};

struct Response {
  Hop hop{};
  long status = 0;
  Headers headers{};        ///< Of one that was repeated, the last; codings are joined with commas.
  std::string complaint{};  ///< How the body of a response that is not good begins.
  bool framed = true;       ///< False if only the connection's end marks the body's, so that a cut does not show.
  bool recalled = false;    ///< It is an earlier attempt's, from SpareReplies.
  std::string pause{};      ///< In words, if Retry-After has asked for one.
  bool allowed = false;     ///< Its status is one of the request's `also_good`.
  std::vector<std::string> secrets{};  ///< The forms in which the request has carried its login.

  bool good() const { return status / 100 == 2 || allowed; }

  /// A server may quote the login, as in "token abc has expired". That must reach no log or error.
  std::string without_secrets(std::string text) const {
    constexpr std::string_view mask = "********";
    for (const std::string& secret : secrets) {
      for (auto at = text.find(secret); at != std::string::npos; at = text.find(secret, at + mask.size())) {
        text.replace(at, secret.size(), mask);
      }
    }
    return text;
  }

  /// For a part of the response that is to become the run's header `name`. Headers are stored and shown, so it must not
  /// hold the login. Nor can it be masked, since those letters may be real data.
  void require_no_secret(std::string_view text, std::string_view name) const {
    for (const std::string& secret : secrets) {
      if (text.find(secret) != std::string_view::npos) {
        throw invalid(
            "the server has accepted the request, but its response repeats the token or password, which the "
            "header " +
            std::string(name) + " would give away; only the body can take such a response");
      }
    }
  }

  std::string_view codings() const { return headers.get("Content-Encoding"); }
  std::optional<std::uint64_t> length() const { return to_number<std::uint64_t>(headers.get("Content-Length")); }

  /// Empty unless there is an ETag that vouches for each byte.
  std::string strong_tag() const {
    const auto tag = headers.get("ETag");
    return std::string(tag.starts_with('"') ? tag : "");
  }

  /// The ETag if it can tell versions of the URL that was asked for. /latest may lead to /monday and then to /tuesday,
  /// and each may call itself "1".
  std::string version() const { return hop.diverted ? "" : strong_tag(); }
};

struct Request {
  std::string method;
  std::string target;  ///< The path and query, escaped.
  Headers headers{};
  const transfer::Content* body = nullptr;
  /// Sees a good response before its body, and gives false if that is not wanted.
  std::function<bool(const Response&)> on_head{};
  transfer::Sink on_data{};       ///< Gets the body of a good response, still in its Content-Encoding.
  std::string login_path{};       ///< If given, a redirect takes the login only to this path and those below it.
  std::vector<long> also_good{};  ///< Statuses that count as good, besides 2xx.
  std::string unshown{};          ///< A start of the path that may be a secret.

  /// The path, for an error. A query may hold a key.
  std::string shown_path() const {
    std::string path(without_query(target));
    if (unshown.size() <= 1) {
      return path;
    }
    return path.starts_with(unshown) ? "/..." + path.substr(unshown.size() - (unshown.ends_with('/') ? 1 : 0)) : "/...";
  }

  bool only_reads() const { return method == "GET" || method == "HEAD" || method == "PROPFIND"; }
};

}  // namespace sluice::http
