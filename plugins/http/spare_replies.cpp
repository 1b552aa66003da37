#include "spare_replies.hpp"

#include <fmt/format.h>
#include <sluice/extensions/clock.h>

#include <atomic>
#include <sluice/extension.hpp>
#include <sluice/record.hpp>
#include <sluice/sha256.hpp>

#include "idempotency.hpp"

namespace sluice::http {
namespace {

namespace fs = std::filesystem;

/// A file has a line with the body's digest, the status and the type, and then the body.
constexpr std::size_t longest_first_line = 1024;

/// Removes the replies of inputs that were parked or discarded, and so never committed. Any thread may use it.
class Expiry {
 public:
  void sweep_if_due(const Host& host, const fs::path& folder) {
    constexpr std::int64_t day = 86'400;
    const auto now = extension<sluice_clock_api>(host, SLUICE_CLOCK).settled(host.handle()) / 1000;
    if (swept_on_.exchange(now / day) == now / day) {
      return;
    }
    for (const fs::path& file : fs::directory_iterator(folder)) {
      if (struct stat facts{}; ::stat(file.c_str(), &facts) == 0 && facts.st_mtime < now - 7 * day) {
        ::unlink(file.c_str());
      }
    }
  }

 private:
  std::atomic<std::int64_t> swept_on_ = -1;
};

std::string digest_of(const Body& body) {
  Sha256 hash;
  body.read([&](std::string_view piece) { hash.add(piece); });
  return lower_hex(hash.finish());
}

}  // namespace

fs::path SpareReplies::file_for(const Run& run, std::string_view url) const {
  return host_.home() / "var/http/replies" / sha256_hex(make_record(occasion_of(run), url));
}

/// It is not synced, since nearly every GET can be made again: a copy that a power cut has torn is passed over. Nor
/// does the run fail for want of it, which would throw the reply away for certain.
void SpareReplies::keep(const Run& run, std::string_view url, const Response& response, const Body& body) try {
  const fs::path path = files_.emplace_back(file_for(run, url));
  create_folder(path.parent_path(), 0700);
  const auto file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  auto line = fmt::format("{} {} ", digest_of(body), response.status);
  line += response.headers.get("Content-Type").substr(0, longest_first_line - line.size() - 1);
  write_all(file.get(), line + '\n', path.native());
  body.copy_to(file.get());
  host_.shared<Expiry>().sweep_if_due(host_, path.parent_path());
} catch (const std::exception& failure) {
  host_.log(LogLevel::warning, std::string("no spare copy of a reply is kept: ") + failure.what());
}

std::optional<Response> SpareReplies::recall(const Run& run, std::string_view url, Body& body) {
  const auto path = file_for(run, url);
  if (!fs::exists(path)) {
    return std::nullopt;
  }
  const auto file = open_file(path, O_RDONLY);
  std::string line;
  bool in_body = false;
  body.clear();
  read_all(file.get(), path.native(), [&](std::string_view piece) {
    if (!std::exchange(in_body, true)) {
      line = piece.substr(0, piece.find('\n'));
      piece.remove_prefix(std::min(line.size() + 1, piece.size()));
    }
    body.append(piece);
  });
  const auto words = split(line, " ");
  if (words.size() < 2 || words[0] != digest_of(body)) {
    body.clear();
    return std::nullopt;
  }
  files_.push_back(path);
  const auto type = line.substr(std::min(words[0].size() + words[1].size() + 2, line.size()));
  return Response{
      .status = to_number<long>(words[1]).value_or(200), .headers = {{"Content-Type", type}}, .recalled = true};
}

void SpareReplies::end_run(bool keep) {
  files_.resize(keep ? files_.size() : ended_);
  ended_ = files_.size();
}

void SpareReplies::end(Decision decision) noexcept {
  for (std::size_t place = 0; decision == Decision::committed && place < ended_; ++place) {
    ::unlink(files_[place].c_str());
  }
}

}  // namespace sluice::http
