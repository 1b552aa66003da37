#include "smtp.hpp"

#include <curl/curl.h>

#include <array>
#include <exception>
#include <list>
#include <sluice/error.hpp>
#include <sluice/text.hpp>
#include <utility>

namespace mail {
namespace {

using Security = SmtpAccount::Security;
using List = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

List make_list(const std::vector<std::string>& lines) {
  List list(nullptr, curl_slist_free_all);
  for (const std::string& line : lines) {
    curl_slist* head = curl_slist_append(list.get(), line.c_str());
    if (head == nullptr) {
      throw std::bad_alloc();
    }
    if (!list) {
      list.reset(head);
    }
  }
  return list;
}

/// A failure must not pass unseen: it could leave TLS off.
void require(CURLcode code) {
  if (code != CURLE_OK) {
    throw sluice::failed(std::string("libcurl refuses a setting: ") + curl_easy_strerror(code));
  }
}

template <class Value>
void set(CURL* curl, CURLoption option, Value value) {
  require(curl_easy_setopt(curl, option, value));
}

void set_account(CURL* curl, const SmtpAccount& account) {
  set(curl, CURLOPT_URL, account.url().c_str());
  set(curl, CURLOPT_PROXY, "");
  set(curl, CURLOPT_NOSIGNAL, 1L);
  set(curl, CURLOPT_USE_SSL, static_cast<long>(account.security == Security::none ? CURLUSESSL_NONE : CURLUSESSL_ALL));
  if (!account.ca_file.empty()) {
    set(curl, CURLOPT_CAINFO, account.ca_file.c_str());
    set(curl, CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }
  if (!account.user.empty()) {
    set(curl, CURLOPT_USERNAME, account.user.c_str());
    set(curl, CURLOPT_PASSWORD, account.password.c_str());
  }
}

/// A large letter on a slow link gets more time, but a silent server does not.
void set_time_limits(CURL* curl, std::chrono::milliseconds timeout, const Letter& letter) {
  std::chrono::milliseconds whole = timeout;
  for (const Part& part : letter.parts) {
    whole += std::chrono::seconds(part.size >> 14U);
  }
  set(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(std::min<std::int64_t>(whole.count(), INT32_MAX)));
  set(curl, CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(timeout.count()));
  set(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(curl, CURLOPT_LOW_SPEED_TIME, static_cast<long>(std::chrono::ceil<std::chrono::seconds>(timeout).count()));
}

int on_progress(void* give_up, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return (*static_cast<std::function<bool()>*>(give_up))() ? 1 : 0;
}

/// A letter's parts, which libcurl reads and encodes as it sends them.
class MimeParts {
 public:
  MimeParts(CURL* curl, const Letter& letter, const Content& content) : mime_(curl_mime_init(curl), curl_mime_free) {
    std::uint64_t start = 0;
    for (const Part& part : letter.parts) {
      add(part, readers_.emplace_back(Reader{content, start, part.size}));
      start += part.size;
    }
  }

  curl_mime* handle() const { return mime_.get(); }

  void throw_if_unreadable() const {
    for (const Reader& reader : readers_) {
      if (reader.failure) {
        std::rethrow_exception(reader.failure);
      }
    }
  }

 private:
  struct Reader {
    const Content& content;
    std::uint64_t start = 0;
    std::uint64_t size = 0;
    std::uint64_t done = 0;
    std::string held{};  // libcurl's encoders ask for a few bytes at a time.
    std::size_t given = 0;
    std::exception_ptr failure{};

    static std::size_t read(char* buffer, std::size_t size, std::size_t count, void* self) noexcept {
      auto& reader = *static_cast<Reader*>(self);
      try {
        if (reader.given == reader.held.size()) {
          reader.held =
              reader.content(reader.start + reader.done, std::min<std::size_t>(reader.size - reader.done, 1U << 18U));
          reader.done += reader.held.size();
          reader.given = 0;
        }
        const std::size_t copied = reader.held.copy(buffer, size * count, reader.given);
        reader.given += copied;
        return copied;
      } catch (...) {
        reader.failure = std::current_exception();
        return CURL_READFUNC_ABORT;
      }
    }

    /// libcurl starts again if it finds that the server has closed the connection of the last letter.
    static int rewind(void* self, curl_off_t offset, int /*origin*/) noexcept {
      auto& reader = *static_cast<Reader*>(self);
      reader.done = static_cast<std::uint64_t>(offset);
      reader.given = reader.held.size();
      return CURL_SEEKFUNC_OK;
    }
  };

  void add(const Part& part, Reader& reader) {
    curl_mimepart* added = curl_mime_addpart(mime_.get());
    require(
        curl_mime_data_cb(added, static_cast<curl_off_t>(part.size), Reader::read, Reader::rewind, nullptr, &reader));
    if (part.file_name.empty()) {
      require(curl_mime_type(added, "text/plain; charset=utf-8"));
      return require(curl_mime_encoder(added, "quoted-printable"));
    }
    require(curl_mime_type(added, part.type.empty() ? "application/octet-stream" : part.type.c_str()));
    require(curl_mime_encoder(added, "base64"));
    require(curl_mime_headers(added, make_list({disposition_line(part.file_name)}).release(), 1));
  }

  std::list<Reader> readers_;
  std::unique_ptr<curl_mime, decltype(&curl_mime_free)> mime_;
};

/// libcurl does not say what the server has refused, so this follows the dialogue.
class Dialogue {
 public:
  static int hear(CURL* /*curl*/, curl_infotype type, char* bytes, std::size_t size, void* self) noexcept try {
    const std::string_view line = sluice::trim({bytes, size});
    if (type == CURLINFO_HEADER_OUT) {
      static_cast<Dialogue*>(self)->note_command(line);
    } else if (type == CURLINFO_HEADER_IN && (line.starts_with('4') || line.starts_with('5'))) {
      static_cast<Dialogue*>(self)->note_refusal(line);
    }
    return 0;
  } catch (const std::bad_alloc&) {
    static_cast<Dialogue*>(self)->has_gaps_ = true;
    return 0;
  }

  /// Nothing if the server's replies to this letter do not explain why it has not been sent.
  std::optional<std::vector<Refusal>> refusals(const Letter& letter, bool is_sent) const {
    std::vector<Refusal> all = of_recipients_;
    for (const std::string& address : letter.recipients) {
      if (!of_letter_.empty() && std::ranges::count(all, address, &Refusal::address) == 0) {
        all.push_back({address, of_letter_});
      }
    }
    if (has_gaps_ || (!is_sent && (!of_server_.empty() || all.size() < letter.recipients.size()))) {
      return std::nullopt;
    }
    return all;
  }

  /// The reply by which the server has refused all service, or nothing.
  const std::string& of_server() const { return of_server_; }

 private:
  enum class Asked { other, letter, recipient };

  void note_command(std::string_view line) {
    constexpr std::string_view recipient = "RCPT TO:<";
    asked_ = Asked::other;
    if (line.starts_with(recipient)) {
      asked_ = Asked::recipient;
      address_ = line.substr(recipient.size(), line.find('>') - recipient.size());
    } else if (line.starts_with("MAIL FROM:")) {
      asked_ = Asked::letter;
      of_recipients_.clear();
    } else if (line == "DATA") {
      asked_ = Asked::letter;
    }
  }

  void note_refusal(std::string_view line) {
    std::string reply(line.substr(0, 300));
    std::ranges::replace_if(
        reply, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
    // The server is closing down, or wants a login first. No letter is at fault for that.
    if (asked_ != Asked::other && (reply.starts_with("421") || reply.starts_with("530"))) {
      of_server_ = std::move(reply);
    } else if (asked_ == Asked::recipient) {
      of_recipients_.push_back({address_, std::move(reply)});
    } else if (asked_ == Asked::letter) {
      of_letter_ = std::move(reply);
    }
    asked_ = Asked::other;
  }

  Asked asked_ = Asked::other;
  std::string address_;
  std::vector<Refusal> of_recipients_;
  std::string of_letter_;
  std::string of_server_;
  bool has_gaps_ = false;
};

/// While this lives, the handle has pointers to one call's variables. Its connection outlasts that.
struct Forget {
  void operator()(CURL* curl) const { curl_easy_reset(curl); }
};

}  // namespace

std::string describe_refusals(const std::vector<Refusal>& refusals) {
  std::string text;
  for (const Refusal& refusal : refusals) {
    text.append(text.empty() ? "<" : "; nor to <").append(refusal.address + "> (" + refusal.reply + ')');
  }
  return text;
}

SmtpClient::SmtpClient(SmtpAccount account, std::function<bool()> give_up)
    : account_(std::move(account)), give_up_(std::move(give_up)), curl_(curl_easy_init()) {
  if (curl_ == nullptr) {
    throw std::bad_alloc();
  }
}

SmtpClient::~SmtpClient() { curl_easy_cleanup(curl_); }

std::vector<Refusal> SmtpClient::send(const Letter& letter, const Content& content) {
  std::array<char, CURL_ERROR_SIZE> reason{};
  Dialogue dialogue;
  const List recipients = make_list(letter.recipients);
  const List headers = make_list(header_lines(letter));
  const MimeParts parts(curl_, letter, content);
  const std::unique_ptr<CURL, Forget> in_use(curl_);
  set_account(curl_, account_);
  set_time_limits(curl_, account_.timeout, letter);
  set(curl_, CURLOPT_ERRORBUFFER, reason.data());
  set(curl_, CURLOPT_MAIL_FROM, letter.from.address.c_str());
  set(curl_, CURLOPT_MAIL_RCPT, recipients.get());
  // One mailbox that was closed must not keep the letter from all the others.
  set(curl_, CURLOPT_MAIL_RCPT_ALLLOWFAILS, 1L);
  set(curl_, CURLOPT_DEBUGFUNCTION, Dialogue::hear);
  set(curl_, CURLOPT_DEBUGDATA, &dialogue);
  set(curl_, CURLOPT_VERBOSE, 1L);
  set(curl_, CURLOPT_HTTPHEADER, headers.get());
  set(curl_, CURLOPT_MIMEPOST, parts.handle());
  set(curl_, CURLOPT_XFERINFOFUNCTION, on_progress);
  set(curl_, CURLOPT_XFERINFODATA, &give_up_);
  set(curl_, CURLOPT_NOPROGRESS, 0L);
  const CURLcode code = curl_easy_perform(curl_);
  parts.throw_if_unreadable();
  if (auto refusals = dialogue.refusals(letter, code == CURLE_OK)) {
    return *std::move(refusals);
  }
  const std::string of_curl = reason[0] != '\0' ? reason.data() : curl_easy_strerror(code);
  throw sluice::unavailable("cannot send e-mail through " + account_.url() + ": " +
                            (dialogue.of_server().empty() ? of_curl : dialogue.of_server()));
}

}  // namespace mail
