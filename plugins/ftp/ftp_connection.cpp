#include <openssl/ssl.h>

#include <sluice/transfer/curl.hpp>

#include "ftp_account.hpp"
#include "listing.hpp"

namespace sluice::ftp {
namespace {

using transfer::Content;
using transfer::Curl;
using transfer::Entry;
using transfer::EntryType;

constexpr std::size_t most_entries = 1'000'000;
constexpr std::size_t longest_reply = 64U << 10U;

struct Reply {
  int code = 0;
  std::string text{};                 ///< What follows the code on its last line.
  std::vector<std::string> before{};  ///< Its other lines.

  bool good() const { return code / 100 == 2; }
  bool unknown_command() const { return code == 500 || code == 502; }
};

class FtpConnection final : public transfer::RemoteConnection {
 public:
  using RemoteConnection::RemoteConnection;

  std::optional<std::vector<Entry>> list(const std::string& folder) override {
    auto entries = listing(folder, knows_mlst() ? "MLSD" : "LIST");
    if (entries && !knows_mlst()) {
      for (Entry& entry : *entries) {
        entry.version.clear();
      }
    }
    return entries;
  }

  std::optional<std::vector<Entry>> list_all(const std::string& folder) override {
    return knows_mlst() ? list(folder) : plain_listing_with_hidden(folder);
  }

  std::optional<Entry> stat(const std::string& path) override {
    if (knows_mlst()) {
      const Reply reply = ask(path, {"MLST " + path}).back();
      const auto facts = std::ranges::find_if(reply.before, [](const auto& line) { return line.starts_with(' '); });
      auto entry = reply.good() && facts != reply.before.end() ? parse_facts(facts->substr(1)) : std::nullopt;
      if (reply.code == 550 || (entry && (entry->type != EntryType::file || !entry->version.empty()))) {
        return entry;
      }
    }
    const auto replies = ask(path, {"TYPE I", "SIZE " + path, "MDTM " + path});
    const auto size = to_number<std::uint64_t>(trim(replies[1].text));
    if (replies[1].good() && replies[2].good() && size) {
      return file_entry(*size, trim(replies[2].text));
    }
    if (replies[1].unknown_command() || replies[2].unknown_command()) {
      return find_in_listing(path);
    }
    return std::nullopt;
  }

  void read(const std::string& path, std::uint64_t offset, const transfer::Sink& sink) override {
    begin(path);
    curl_.set(CURLOPT_RESUME_FROM_LARGE, static_cast<curl_off_t>(offset));
    perform("read", path, {.on_data = sink});
  }

  void write(const std::string& path, const Content& content) override {
    begin(path);
    perform("write", path, {.upload = &content});
    check_arrival("write", path, 0, content);
  }

  void append(const std::string& path, const Content& content) override {
    const auto start = size_of(path).value_or(0);
    begin(path);
    curl_.set(CURLOPT_APPEND, 1L);
    perform("append to", path, {.upload = &content});
    check_arrival("append to", path, start, content);
  }

  void remove(const std::string& path) override {
    if (const Reply reply = ask(path, {"DELE " + path}).back(); !reply.good() && stat(path)) {
      throw error(ErrorKind::failed, "remove", path, reply.text);
    }
  }

 private:
  const FtpAccount& settings() const { return static_cast<const FtpAccount&>(account()); }

  /// Nothing if the server does not tell.
  std::optional<std::uint64_t> size_of(const std::string& path) {
    const Reply reply = ask(path, {"TYPE I", "SIZE " + path}).back();
    return reply.good() ? to_number<std::uint64_t>(trim(reply.text)) : std::nullopt;
  }

  /// FTP marks the end of a file by closing its connection, so a server can take a broken one for complete.
  /// A file that has become shorter than `start` has been taken by its reader.
  void check_arrival(std::string_view verb, const std::string& path, std::uint64_t start, const Content& content) {
    const auto whole = start + content.size();
    if (const auto size = size_of(path); size && *size >= start && *size < whole) {
      throw error(ErrorKind::unavailable, verb, path,
                  "the server has " + std::to_string(*size) + " of its " + std::to_string(whole) + " bytes");
    }
  }

  std::string absolute(const std::string& path) override {
    const bool has_drive = path.size() > 2 && path[1] == ':' && path[2] == '/';
    if (path.starts_with('/') || has_drive) {
      return transfer::normal_path(path);
    }
    knows_mlst();
    return transfer::normal_path(transfer::join(login_folder_, path));
  }

  bool is_folder(const std::string& path) override { return ask(path, {"CWD " + path}).back().good(); }

  bool try_make_folder(const std::string& path) override { return ask(path, {"MKD " + path}).back().good(); }

  bool try_rename(const std::string& from, const std::string& to, bool /*replace*/) override {
    const auto replies = ask(from, {"RNFR " + from, "RNTO " + to});
    return replies.front().code == 350 && replies.back().good();
  }

  bool knows_mlst() {
    if (!knows_mlst_) {
      const Reply features = ask("", {"FEAT"}).back();
      const char* folder = curl_.info<const char*>(CURLINFO_FTP_ENTRY_PATH);
      login_folder_ = folder != nullptr ? folder : "/";
      knows_mlst_ =
          std::ranges::any_of(features.before, [](const auto& line) { return lower(trim(line)).starts_with("mlst"); });
    }
    return *knows_mlst_;
  }

  /// The folder is entered and listed without an argument, which many servers would take for a pattern.
  std::optional<std::vector<Entry>> listing(const std::string& folder, const std::string& command) {
    if (!is_folder(folder)) {
      return std::nullopt;
    }
    begin(transfer::join(folder, ""));
    curl_.set(CURLOPT_FTP_FILEMETHOD, long{CURLFTPMETHOD_SINGLECWD});
    curl_.set(CURLOPT_CUSTOMREQUEST, command.c_str());
    std::vector<Entry> entries;
    std::string rest;
    const auto take_line = [&](std::string line) {
      if (line.ends_with('\r')) {
        line.pop_back();
      }
      auto entry = command == "MLSD" ? parse_facts(line) : parser_.parse(line);
      if (entry && entries.size() == most_entries) {
        throw error(ErrorKind::failed, "list", folder, "it has over a million entries");
      }
      if (entry) {
        entries.push_back(std::move(*entry));
      } else if (!trim(line).empty()) {
        throw error(ErrorKind::failed, "list", folder,
                    "the line " + in_quotes(line.substr(0, 200)) + " is in no known form");
      }
    };
    const auto take_piece = [&](std::string_view piece) {
      for (auto end = piece.find('\n'); end != std::string_view::npos; end = piece.find('\n')) {
        take_line(std::exchange(rest, {}).append(piece.substr(0, end)));
        piece.remove_prefix(end + 1);
      }
      if (rest.append(piece).size() > longest_reply) {
        throw error(ErrorKind::failed, "list", folder, "it has a line of over 64 KiB");
      }
    };
    perform("list", folder, {.on_data = take_piece});
    take_line(rest);
    return entries;
  }

  /// A server that does not know "-a" refuses it, or finds nothing of that name.
  std::optional<std::vector<Entry>> plain_listing_with_hidden(const std::string& folder) {
    try {
      if (auto entries = listing(folder, "LIST -a"); !entries || !entries->empty()) {
        return entries;
      }
    } catch (const Error& refusal) {
      if (refusal.kind() == ErrorKind::unavailable) {
        throw;
      }
    }
    return listing(folder, "LIST");
  }

  /// For a server that has neither MLST nor SIZE and MDTM.
  std::optional<Entry> find_in_listing(const std::string& path) {
    const std::string folder(transfer::folder_of(path));
    for (Entry& entry : plain_listing_with_hidden(folder).value_or(std::vector<Entry>())) {
      if (entry.name == transfer::name_of(path)) {
        return std::move(entry);
      }
    }
    return std::nullopt;
  }

  void begin(const std::string& path) {
    FtpAccount::check_sendable(path);
    const FtpAccount& site = settings();
    const std::string scheme = site.tls == "IMPLICIT" ? "ftps://" : "ftp://";
    curl_.begin(scheme + site.authority + '/' + transfer::url_escape(path), "ftp,ftps", site.authorities);
    curl_.set(CURLOPT_FTP_FILEMETHOD, long{CURLFTPMETHOD_NOCWD});
    curl_.set(CURLOPT_USE_SSL, long{site.tls == "NONE" ? CURLUSESSL_NONE : CURLUSESSL_ALL});
    curl_.set(CURLOPT_FTPSSLAUTH, long{CURLFTPAUTH_TLS});
    if (site.tls != "NONE") {
      curl_.set(CURLOPT_SSL_CTX_FUNCTION, keep_ticket);
      curl_.set(CURLOPT_SSL_CTX_DATA, this);
    }
    curl_.set(CURLOPT_SERVER_RESPONSE_TIMEOUT, long{site.timeout_seconds});
    curl_.set(CURLOPT_ACCEPTTIMEOUT_MS, site.timeout_seconds * 1000L);
    if (!site.user.empty()) {
      curl_.set(CURLOPT_USERNAME, site.user.c_str());
      curl_.set(CURLOPT_PASSWORD, site.password.c_str());
    }
    if (!site.passive) {
      curl_.set(CURLOPT_FTPPORT, "-");
    }
  }

  /// Servers want each data connection to resume the login's TLS session. A connection with a session cache uses up its
  /// ticket, and libcurl misses the next one after a short upload. So data connections get no cache.
  static CURLcode keep_ticket(CURL* /*handle*/, void* context, void* self) {
    if (static_cast<FtpConnection*>(self)->opening_data_) {
      SSL_CTX_set_session_cache_mode(static_cast<SSL_CTX*>(context), SSL_SESS_CACHE_OFF);
    }
    return CURLE_OK;
  }

  /// Sends commands, whatever each is answered, and gives their replies. A passing refusal is an outage.
  std::vector<Reply> ask(const std::string& path, std::vector<std::string> commands) {
    for (std::string& command : commands) {
      FtpAccount::check_sendable(command);
      command.insert(0, 1, '*');
    }
    begin("/");
    const auto quoted = Curl::list(commands);
    curl_.set(CURLOPT_QUOTE, quoted.get());
    curl_.set(CURLOPT_NOBODY, 1L);
    auto replies = perform("reach", path, {});
    if (replies.size() < commands.size()) {
      throw error(ErrorKind::unavailable, "reach", path, "the server's replies are malformed");
    }
    // Those of a login come first.
    replies.erase(replies.begin(), replies.end() - std::ssize(commands));
    for (const Reply& reply : replies) {
      if (reply.code / 100 == 4 || reply.code == 530) {
        throw error(ErrorKind::unavailable, "reach", path, reply.text);
      }
    }
    return replies;
  }

  std::vector<Reply> perform(std::string_view verb, const std::string& path, Curl::Exchange exchange) {
    std::vector<Reply> replies(1);
    std::size_t heard = 0;
    exchange.on_line = [&](std::string_view line) {
      heard += line.size();
      if (heard > longest_reply) {
        throw error(ErrorKind::unavailable, verb, path, "the server's reply is longer than 64 KiB");
      }
      line = line.substr(0, line.find_last_not_of("\r\n") + 1);
      if (const auto code = to_number<int>(line.substr(0, 3)); code && line.size() > 3 && line[3] == ' ') {
        replies.back().code = *code;
        replies.back().text = line.substr(4);
        replies.emplace_back();
        opening_data_ = opening_data_ || *code == 227 || *code == 229;
      } else {
        replies.back().before.emplace_back(line);
      }
    };
    exchange.lingers = true;
    opening_data_ = false;
    const CURLcode code = curl_.perform(exchange);
    replies.pop_back();
    const Reply last = replies.empty() ? Reply() : replies.back();
    // libcurl takes a listing that was refused with 450 for an empty one.
    if (code != CURLE_OK || (exchange.on_data && last.code >= 400)) {
      const auto said = last.code >= 400 ? " (" + std::to_string(last.code) + ' ' + last.text + ')' : std::string();
      throw error(kind_of(code, last), verb, path, (code != CURLE_OK ? curl_.reason(code) : "refused") + said);
    }
    return replies;
  }

  /// Only a lasting refusal of this one file is the input's concern. A full disk or a refused login is not.
  static ErrorKind kind_of(CURLcode code, const Reply& last) {
    const bool of_login = code == CURLE_LOGIN_DENIED || code == CURLE_USE_SSL_FAILED || last.code == 530 ||
                          code == CURLE_WEIRD_SERVER_REPLY || code == CURLE_FTP_WEIRD_PASV_REPLY ||
                          code == CURLE_FTP_PORT_FAILED || last.code == 522 || last.code == 534;
    return last.code / 100 == 5 && last.code != 552 && !of_login ? ErrorKind::failed : ErrorKind::unavailable;
  }

  Curl curl_{*this};
  ListParser parser_;
  std::optional<bool> knows_mlst_;
  std::string login_folder_;
  bool opening_data_ = false;
};

}  // namespace

std::unique_ptr<transfer::RemoteConnection> FtpAccount::open(transfer::Dialing dialing) {
  return std::make_unique<FtpConnection>(std::move(dialing));
}

}  // namespace sluice::ftp
