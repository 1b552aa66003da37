#include "paging.hpp"

#include <fmt/format.h>

#include <set>
#include <sluice/payload/json.hpp>
#include <sluice/percent.hpp>
#include <sluice/sha256.hpp>

#include "content_coding.hpp"
#include "link_header.hpp"
#include "redirect.hpp"

namespace sluice::http {
namespace {

using payload::Json;
using Way = Paging::Way;

constexpr std::uint64_t longest_page = std::uint64_t{16} << 20U;

/// Takes the place of a value that the query has for that name.
std::string with_parameter(std::string_view target, const std::string& name, std::string_view value) {
  const std::string_view path = without_query(target);
  std::string changed = std::string(path) + '?';
  for (const std::string& pair : split(target.substr(std::min(path.size() + 1, target.size())), "&")) {
    if (percent_decode(pair.substr(0, pair.find('='))) != name) {
      changed += pair + '&';
    }
  }
  return changed + percent_encode(name) + '=' + percent_encode(value);
}

class Pager {
 public:
  Pager(Run& run, StepClient& client, Request request, const Paging& paging)
      : run_(run), client_(client), request_(std::move(request)), paging_(paging), all_(run.new_body()) {}

  Response collect(const SizeLimit& limit) {
    std::optional<std::string> target = counts() ? counted_target() : request_.target;
    while (target) {
      begin_page(*target);
      fetch_page();
      const std::uint64_t before = items_;
      take_items();
      limit.check(all_.size());
      note_total();
      target = next_target(items_ > before);
    }
    check_total();
    take_as_body(run_, {.headers = {{"Content-Type", "application/jsonl"}}}, all_);
    run_.trace(fmt::format("{} items in {} pages", items_, pages_));
    return response_;
  }

 private:
  bool counts() const { return paging_.way == Way::number || paging_.way == Way::offset; }

  Error fault(std::string_view reason) const { return invalid(fmt::format("page {}: {}", pages_, reason)); }

  std::string counted_target() const {
    const std::uint64_t place =
        paging_.way == Way::number ? paging_.first.value_or(1) + pages_ : paging_.first.value_or(0) + items_;
    return with_parameter(request_.target, paging_.parameter, std::to_string(place));
  }

  void begin_page(const std::string& target) {
    if (!seen_.insert(sha256_hex(target)).second) {
      throw fault("it leads back to a page that has been fetched, so the list would never end");
    }
    if (pages_ == paging_.most_pages) {
      throw fault("the list goes on, and MaxPages allows no more");
    }
    ++pages_;
    request_.target = target;
  }

  /// The page becomes the run's body for a while, so that the expressions can read it.
  void fetch_page() {
    Body page = run_.new_body();
    response_ = client_.ask(request_, Wanted::body, page, pages_);
    if (!response_.good()) {
      throw failed(fmt::format("page {} could not be fetched from where status 303 has pointed", pages_));
    }
    if (response_.status == 202) {
      throw failed(fmt::format("page {} is not ready: status 202", pages_));
    }
    if (response_.status == 204 && is_promised_) {
      throw failed(fmt::format("page {} has status 204, though More was true on the one before", pages_));
    }
    if (page.size() > longest_page) {
      throw fault("it is longer than 16 MiB");
    }
    take_as_body(run_, response_, page);
  }

  /// None if the expression has no value, or the page has no content.
  std::optional<Json> value_of(const Expression& expression) const {
    const auto json = response_.status == 204 ? std::nullopt : json_of(expression, run_);
    return json && *json != "null" ? std::optional(Json::parse(*json)) : std::nullopt;
  }

  void take_items() {
    if (response_.status == 204) {
      return;
    }
    const auto list = paging_.items.is_computed ? json_of(paging_.items, run_) : run_.body().text(longest_page);
    std::string lines;
    const auto add = [&](std::string_view item, std::uint64_t /*line*/) {
      payload::JsonWriter on_one_line;
      payload::read_json(item, on_one_line);
      lines.append(on_one_line.text()).push_back('\n');
      ++items_;
    };
    if (!list || !payload::read_json_items(payload::json_source(*list), add)) {
      throw fault(paging_.items.is_computed ? "Items is no list" : "it is no list; say with Items where its list is");
    }
    // A server that does not know the parameter gives its first page for ever.
    if (counts() && !lines.empty() && !seen_.insert(sha256_hex(lines)).second) {
      throw fault("it has the same items as an earlier one; does the server know " + paging_.parameter + '?');
    }
    all_.append(lines);
  }

  /// What the page says of the next: its URL or its cursor. Empty if it names none.
  std::string pointer() const {
    if (paging_.way == Way::link) {
      return next_link(response_.headers.get("Link"));
    }
    const auto next = value_of(paging_.next_page);
    if (!next || (next->is(Json::Type::boolean) && next->text == "false")) {
      return "";
    }
    if (!next->is(Json::Type::string) && !next->is(Json::Type::number)) {
      throw fault(fmt::format("Next is {}, and not a text", next->type_name()));
    }
    return next->text;
  }

  /// None if the server has not been asked to tell.
  std::optional<bool> says_more() const {
    if (!paging_.more.is_computed || response_.status == 204) {
      return std::nullopt;
    }
    const auto more = value_of(paging_.more);
    if (!more || !more->is(Json::Type::boolean)) {
      throw fault("More is neither true nor false");
    }
    return more->text == "true";
  }

  std::optional<std::string> next_target(bool had_items) {
    const std::optional<bool> more = says_more();
    is_promised_ = more.value_or(false);
    if (more == false) {
      return std::nullopt;
    }
    if (counts()) {
      return had_items || more.has_value() ? std::optional(counted_target()) : std::nullopt;
    }
    const std::string next = pointer();
    if (next.empty() && more.has_value()) {
      throw fault("More is true, but it names no next page");
    }
    if (next.empty()) {
      return std::nullopt;
    }
    if (paging_.way == Way::cursor) {
      return with_parameter(request_.target, paging_.parameter, next);
    }
    try {
      return target_on_site(response_.hop, next, client_.site());
    } catch (const Error& objection) {
      throw fault(fmt::format("the next page is not fetched: {}", objection.what()));
    }
  }

  /// Some servers tell it only on the first page, and a page with status 204 tells nothing. The latest word counts.
  void note_total() {
    if (auto total = value_of(paging_.total)) {
      total_ = std::move(total->text);
    }
  }

  void check_total() const {
    if (!paging_.total.is_computed || (response_.status == 204 && pages_ == 1)) {
      return;
    }
    const auto count = to_number<std::uint64_t>(total_);
    if (!count) {
      throw fault("Total is no whole number");
    }
    // The list may have changed while it was read, and another attempt may then get it whole.
    if (*count != items_) {
      throw failed(fmt::format("the pages have {} items, but Total is {}", items_, *count));
    }
  }

  Run& run_;
  StepClient& client_;
  Request request_;
  const Paging& paging_;
  Body all_;
  Response response_;
  std::uint64_t pages_ = 0;
  std::uint64_t items_ = 0;
  std::string total_;
  bool is_promised_ = false;    // The last page has said that more follows.
  std::set<std::string> seen_;  // Digests of the pages' targets, and of the items of pages that are counted.
};

}  // namespace

void Paging::check_paging() const {
  const auto require = [](bool needed, bool given, std::string_view name, std::string_view ways) {
    if (needed != given) {
      throw invalid(fmt::format("{} is {} where Paging is {}", name, needed ? "needed" : "only of use", ways));
    }
  };
  const bool counts = way == Way::number || way == Way::offset;
  require(way == Way::url || way == Way::cursor, next_page.is_computed, "Next", "URL or CURSOR");
  require(way == Way::cursor || counts, !parameter.empty(), "PageParameter", "CURSOR, NUMBER or OFFSET");
  require(counts && first, first.has_value(), "FirstPage", "NUMBER or OFFSET");
  if (way == Way::none && (items.is_computed || more.is_computed || total.is_computed)) {
    throw invalid("Items, More and Total are only of use with Paging");
  }
}

Response collect_pages(Run& run, StepClient& client, Request request, const Paging& paging, std::uint64_t most_bytes) {
  return Pager(run, client, std::move(request), paging).collect({most_bytes, "MaxResponseBytes"});
}

}  // namespace sluice::http
