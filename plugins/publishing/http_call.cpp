// The polled APIs "GET@URL" and "POST@URL", which answer in JSON.
#include <curl/curl.h>

#include <array>

#include "components.hpp"
#include "json_rows.hpp"
#include "poll.hpp"

namespace publishing {
namespace {

constexpr std::uint64_t largest_reply = std::uint64_t{16} << 20U;
constexpr std::uint64_t largest_parked_reply = std::uint64_t{1} << 30U;

/// The parameters NAME.x of the component "publishing" whose NAME.Url is the longest that the address begins with.
sluice::Headers account_for(const sluice::Host& host, std::string_view address) {
  sluice::Headers given;
  for (sluice::Event& section : host.sections()) {
    given = sluice::same_name(section.topic, "component/publishing") ? std::move(section.properties) : given;
  }
  std::string prefix;
  std::size_t longest = 0;
  for (const auto& [name, url, type] : given) {
    // The match must end where a part of the address does, or a login could go to another host.
    const bool covers =
        address.starts_with(url) && !url.ends_with("//") &&
        (url.ends_with('/') || address.size() == url.size() || address.find_first_of("/?", url.size()) == url.size());
    if (sluice::lower(name).ends_with(".url") && covers && url.size() > longest) {
      prefix = name.substr(0, name.size() - 3);
      longest = url.size();
    }
  }
  sluice::Headers account;
  for (const char* name : {"HttpUser", "HttpPassword", "HttpToken", "HttpCaFile", "TimeoutSeconds"}) {
    if (const auto value = given.get(prefix + name); !prefix.empty() && !value.empty()) {
      account.set({name, std::string(value)});
    }
  }
  return account;
}

/// On a connection of its own: libcurl would repeat a request whose old connection breaks, and lose an answer unseen.
class Request {
 public:
  Request(const sluice::Host& host, const sluice::PolledRequest& request) : host_(host) {
    const bool posts = sluice::same_name(request.method, "POST");
    if (!posts && !sluice::same_name(request.method, "GET")) {
      throw sluice::invalid("the method must be GET or POST");
    }
    if (request.outbox) {
      throw sluice::invalid("an HTTP call cannot be part of a transaction, so it cannot be an outbox");
    }
    if (const auto code = curl_url_set(url_.get(), CURLUPART_URL, request.address.c_str(), CURLU_DISALLOW_USER)) {
      throw sluice::invalid(std::string("the URL cannot be used: ") + curl_url_strerror(code) +
                            "; a login belongs in the component \"publishing\"");
    }
    for (const sluice::Header& argument : posts ? sluice::Headers{} : request.arguments) {
      if (!argument.value.empty()) {
        const std::string pair = argument.name + '=' + argument.value;
        curl_url_set(url_.get(), CURLUPART_QUERY, pair.c_str(), CURLU_APPENDQUERY | CURLU_URLENCODE);
      }
    }
    set(CURLOPT_CURLU, url_.get());
    headers_.reset(curl_slist_append(nullptr, "Accept: application/json"));
    if (posts) {
      curl_slist_append(headers_.get(), "Content-Type: application/json");
      set(CURLOPT_COPYPOSTFIELDS, to_json_object(request.arguments).c_str());
    }
    set(CURLOPT_HTTPHEADER, headers_.get());
    log_in(account_for(host, request.address));
  }

  /// Appends the reply to `body`, and stops once that is longer than `limit`.
  void perform(const sluice::Body& body, std::uint64_t limit) {
    Reply reply{body, limit};
    std::array<char, CURL_ERROR_SIZE> reason{};
    set(CURLOPT_ERRORBUFFER, reason.data());
    set(CURLOPT_PROXY, "");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_ACCEPT_ENCODING, "");
    set(CURLOPT_WRITEDATA, &reply);
    set(CURLOPT_WRITEFUNCTION, receive);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_XFERINFOFUNCTION, should_stop);
    set(CURLOPT_NOPROGRESS, 0L);
    const CURLcode code = curl_easy_perform(handle_.get());
    set(CURLOPT_ERRORBUFFER, static_cast<char*>(nullptr));
    if (reply.failure) {
      std::rethrow_exception(reply.failure);
    }
    if (code != CURLE_OK && body.size() <= limit) {
      throw sluice::unavailable(reason.front() != '\0' ? reason.data() : curl_easy_strerror(code));
    }
    long status = 0;
    curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &status);
    if (status / 100 != 2) {
      throw sluice::unavailable("the server answered with status " + std::to_string(status));
    }
  }

 private:
  struct Reply {
    sluice::Body body;
    std::uint64_t limit = 0;
    std::exception_ptr failure{};
  };

  template <class Value>
  void set(CURLoption option, Value value) {
    if (curl_easy_setopt(handle_.get(), option, value) != CURLE_OK) {
      throw sluice::failed("libcurl refuses the option " + std::to_string(option));
    }
  }

  void log_in(const sluice::Headers& account) {
    if (const sluice::Header* token = account.find("HttpToken")) {
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, token->value.c_str());
    } else if (const sluice::Header* user = account.find("HttpUser")) {
      set(CURLOPT_USERNAME, user->value.c_str());
      set(CURLOPT_PASSWORD, std::string(account.get("HttpPassword")).c_str());
    }
    if (const sluice::Header* authorities = account.find("HttpCaFile")) {
      set(CURLOPT_CAINFO, (host_.home() / authorities->value).c_str());
      set(CURLOPT_CAPATH, static_cast<char*>(nullptr));
    }
    const sluice::Header* given = account.find("TimeoutSeconds");
    const long seconds = given != nullptr ? sluice::to_number<long>(sluice::trim(given->value)).value_or(0) : 60;
    if (seconds < 1 || seconds > 86'400) {
      throw sluice::invalid("TimeoutSeconds must be a whole number from 1 to 86400");
    }
    set(CURLOPT_TIMEOUT, seconds);
  }

  static std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
    Reply& reply = *static_cast<Reply*>(self);
    try {
      reply.body.append({bytes, size});
    } catch (...) {
      reply.failure = std::current_exception();
    }
    return !reply.failure && reply.body.size() <= reply.limit ? size : 0;
  }

  static int should_stop(void* self, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                         curl_off_t /*sent*/) {
    return static_cast<Request*>(self)->host_.stopping() ? 1 : 0;
  }

  const sluice::Host& host_;
  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url_{curl_url(), curl_url_cleanup};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
};

struct HttpCall {
  static void check(sluice::Host& host, const sluice::PolledRequest& request) { const Request unsent(host, request); }

  static void call(sluice::Run& run, const sluice::PolledRequest& request, sluice::PolledResults& results) {
    Request(run.host(), request)
        .perform(run.body(), run.note(only_chance_note).empty() ? largest_reply : largest_parked_reply);
    if (run.body().size() > largest_reply) {
      throw sluice::invalid("the reply is larger than 16 MiB; have the API return fewer rows at a time");
    }
    if (std::string reply = run.body().text(largest_reply); !sluice::trim(reply).empty()) {
      run.body().assign(filter_json_rows(std::move(reply), request.table, results));
      run.set_header("ContentType", "application/json");
    }
  }
};

}  // namespace

void add_http_call(sluice::Plugin& plugin) {
  sluice::provide_polled_call<HttpCall>(plugin, "http");
  sluice::provide_polled_call<HttpCall>(plugin, "https");
}

}  // namespace publishing
