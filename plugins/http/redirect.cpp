#include "redirect.hpp"

#include <array>
#include <sluice/percent.hpp>
#include <sluice/transfer/curl.hpp>

namespace sluice::http {
namespace {

class Url {
 public:
  explicit Url(const std::string& text) { go_to(text); }

  /// `reference` may be relative. Servers leave blanks in them.
  void go_to(const std::string& reference) {
    constexpr unsigned flags = CURLU_DISALLOW_USER | CURLU_NON_SUPPORT_SCHEME | CURLU_ALLOW_SPACE;
    std::string escaped;
    for (const char letter : reference.substr(0, reference.find('#'))) {
      const bool plain = letter > ' ' && letter <= '~';
      escaped += plain ? std::string(1, letter) : escape(letter);
    }
    if (const CURLUcode code = curl_url_set(handle_.get(), CURLUPART_URL, escaped.c_str(), flags); code != CURLUE_OK) {
      throw failed(std::string("its Location cannot be used: ") + curl_url_strerror(code));
    }
  }

  std::string text() const { return part(CURLUPART_URL, 0); }
  std::string scheme() const { return part(CURLUPART_SCHEME, 0); }
  std::string host() const { return lower(part(CURLUPART_HOST, 0)); }
  std::string port() const { return part(CURLUPART_PORT, CURLU_DEFAULT_PORT); }
  std::string path() const { return part(CURLUPART_PATH, 0); }

 private:
  static std::string escape(char letter) { return percent_encode({&letter, 1}); }

  std::string part(CURLUPart which, unsigned flags) const {
    char* given = nullptr;
    curl_url_get(handle_.get(), which, &given, flags);
    const std::unique_ptr<char, decltype(&curl_free)> owned(given, curl_free);
    return owned ? owned.get() : "";
  }

  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> handle_{curl_url(), curl_url_cleanup};
};

/// Another port may be another owner's program. The usual step up from HTTP to HTTPS is the one exception.
bool same_server(const Url& from, const Url& to) {
  const bool steps_up = from.scheme() == "http" && from.port() == "80" && to.scheme() == "https" && to.port() == "443";
  return from.host() == to.host() && (steps_up || (from.scheme() == to.scheme() && from.port() == to.port()));
}

bool lies_within(const std::string& path, const std::string& top) {
  return top.empty() || path == top || path.starts_with(transfer::join(top, ""));
}

}  // namespace

bool is_redirect(const Response& response) {
  return (response.status >= 301 && response.status <= 303) || response.status == 307 || response.status == 308;
}

Hop next_hop(const Response& redirect, const Request& request, const HttpAccount& site) {
  const std::string location(redirect.headers.get("Location"));
  if (location.empty()) {
    throw failed("it has no Location");
  }
  const Url from(redirect.hop.url);
  Url to(redirect.hop.url);
  to.go_to(location);
  if (to.scheme() != "https" && (to.scheme() != "http" || from.scheme() != "http")) {
    throw failed("it leads from " + from.scheme() + ":// to " + to.scheme() + "://");
  }
  const bool stays = same_server(from, to);
  if (site.redirects == "NONE" || (site.redirects == "SAME_SERVER" && !stays)) {
    throw failed("it leads to " + std::string(without_query(to.text())) + ", and HttpRedirects is " + site.redirects);
  }
  // Trust is not regained: the other server would choose what is asked for in the account's name.
  return {.url = to.text(),
          .trusted = redirect.hop.trusted && stays && lies_within(to.path(), request.login_path),
          .diverted = redirect.hop.diverted || (redirect.status != 301 && redirect.status != 308)};
}

std::string target_on_site(const Hop& from, const std::string& reference, const HttpAccount& site) {
  const Url own(site.origin);
  Url to(from.url);
  to.go_to(reference);
  if (!from.trusted || to.scheme() != own.scheme() || !same_server(own, to)) {
    throw failed("it leads by way of " + std::string(server_part(from.trusted ? to.text() : from.url)) +
                 ", which is not the server of Url");
  }
  return target_of(to.text());
}

bool is_harmless(std::string_view header) {
  constexpr std::array names{"Accept",           "Accept-Encoding", "Accept-Language", "Content-Encoding",
                             "Content-Language", "Content-Type",    "Depth",           "Destination",
                             "If-Match",         "If-None-Match",   "If-Range",        "If-Modified-Since",
                             "Overwrite",        "Range",           "User-Agent",      "If-Unmodified-Since"};
  return std::ranges::any_of(names, [&](std::string_view name) { return same_name(name, header); });
}

}  // namespace sluice::http
