// What the users of PCRE2 have in common. Link pcre2-8.
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace sluice::payload {

inline PCRE2_SPTR pcre_units(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

inline std::string pcre_message(int code) {
  std::array<PCRE2_UCHAR, 256> buffer{};
  pcre2_get_error_message(code, buffer.data(), buffer.size());
  return reinterpret_cast<const char*>(buffer.data());
}

/// Limits the memory and the work of a search with a pattern that was compiled with PCRE2_AUTO_CALLOUT.
///
/// PCRE2's own limit starts afresh at each position, so ` +$` on a megabyte of blanks would run for hours. This one
/// counts each step, and each byte that is passed in either direction.
class MatchLimits {
 public:
  explicit MatchLimits(std::uint64_t effort) : left_(effort) {
    constexpr std::uint32_t most_kibibytes = 32 << 10;
    if (!context_) {
      throw std::bad_alloc();
    }
    pcre2_set_heap_limit(context(), most_kibibytes);
    pcre2_set_callout(context(), spend, this);
  }
  MatchLimits(const MatchLimits&) = delete;
  MatchLimits& operator=(const MatchLimits&) = delete;

  pcre2_match_context* context() const { return context_.get(); }
  std::uint64_t effort_left() const { return left_; }

 private:
  static int spend(pcre2_callout_block* step, void* self) {
    auto& limits = *static_cast<MatchLimits*>(self);
    const std::size_t last = std::exchange(limits.position_, step->current_position);
    const std::uint64_t cost = 1 + std::max(last, limits.position_) - std::min(last, limits.position_);
    limits.left_ -= std::min(cost, limits.left_);
    return limits.left_ > 0 ? 0 : PCRE2_ERROR_MATCHLIMIT;
  }

  std::unique_ptr<pcre2_match_context, void (*)(pcre2_match_context*)> context_{pcre2_match_context_create(nullptr),
                                                                                pcre2_match_context_free};
  std::uint64_t left_;
  std::size_t position_ = 0;
};

}  // namespace sluice::payload
