#include "library/pattern.hpp"

#include <array>
#include <cstddef>
#include <cstring>
#include <sluice/payload/json.hpp>

#include "library/lua_pattern.hpp"
#include "runtime/origins.hpp"

namespace sluice::lua {
namespace {

constexpr std::size_t longest_pattern = 4096;
constexpr std::size_t most_kept_patterns = 64;
constexpr std::uint32_t most_steps = 50'000'000;
constexpr std::uint32_t most_kibibytes = 32 << 10U;

std::string message_of(int code) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(code, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

PCRE2_SPTR bytes_of(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data()); }

/// PCRE2 calls this before each item of the pattern. Its own limit on steps starts anew at each place in the subject.
int look_at_budget(pcre2_callout_block* /*block*/, void* budget) {
  try {
    static_cast<Budget*>(budget)->check();
    return 0;
  } catch (const std::exception&) {
    return PCRE2_ERROR_CALLOUT;
  }
}

/// A match's memory counts against the chunk's, since a callback can keep many matches open. PCRE2 does not say how
/// large a block was when it frees it, so each begins with its size.
void* allocate_counted(std::size_t size, void* budget) {
  auto* const block =
      static_cast<std::max_align_t*>(Budget::allocate(budget, nullptr, 0, size + sizeof(std::max_align_t)));
  if (block == nullptr) {
    return nullptr;
  }
  std::memcpy(block, &size, sizeof size);
  return block + 1;
}

void free_counted(void* bytes, void* budget) {
  if (bytes != nullptr) {
    auto* const block = static_cast<std::max_align_t*>(bytes) - 1;
    std::size_t size = 0;
    std::memcpy(&size, block, sizeof size);
    Budget::allocate(budget, block, size + sizeof(std::max_align_t), 0);
  }
}

pcre2_match_data* new_match(const pcre2_code* code, Budget& budget) {
  const std::unique_ptr<pcre2_general_context, void (*)(pcre2_general_context*)> memory(
      pcre2_general_context_create(allocate_counted, free_counted, &budget), pcre2_general_context_free);
  return memory ? pcre2_match_data_create_from_pattern(code, memory.get()) : nullptr;
}

}  // namespace

class Pattern {
 public:
  Pattern(Dialect dialect, std::string_view text) {
    if (text.size() > longest_pattern) {
      throw invalid("a pattern may have " + std::to_string(longest_pattern) + " bytes at most");
    }
    const SpelledPattern spelled =
        dialect == Dialect::lua ? spell_lua_pattern(text) : SpelledPattern{std::string(text)};
    const std::uint32_t options = dialect == Dialect::lua ? 0 : PCRE2_UTF | PCRE2_UCP | PCRE2_DOLLAR_ENDONLY;
    int fault = 0;
    std::size_t place = 0;
    code.reset(pcre2_compile(bytes_of(spelled.regex), spelled.regex.size(),
                             options | PCRE2_AUTO_CALLOUT | PCRE2_NEVER_BACKSLASH_C, &fault, &place, nullptr));
    if (!code) {
      throw invalid("the pattern " + excerpt(text) + " is faulty: " + message_of(fault));
    }
    is_position = spelled.is_position;
    if (dialect == Dialect::regex) {
      std::uint32_t groups = 0;
      pcre2_pattern_info(code.get(), PCRE2_INFO_CAPTURECOUNT, &groups);
      is_position.resize(groups);
    }
  }

  std::unique_ptr<pcre2_code, void (*)(pcre2_code*)> code{nullptr, pcre2_code_free};
  std::vector<bool> is_position;
};

namespace {

std::shared_ptr<const Pattern> compiled(State& state, Dialect dialect, std::string_view text) {
  const std::string key = static_cast<char>(dialect) + std::string(text.substr(0, longest_pattern + 1));
  if (const auto found = state.patterns.find(key); found != state.patterns.end()) {
    return found->second;
  }
  if (state.patterns.size() == most_kept_patterns) {
    state.patterns.clear();
  }
  return state.patterns.emplace(key, std::make_shared<const Pattern>(dialect, text)).first->second;
}

}  // namespace

std::optional<std::size_t> find_bytes(std::string_view text, std::string_view part) {
  const void* found = memmem(bytes_of(text), text.size(), bytes_of(part), part.size());
  return found != nullptr ? std::optional<std::size_t>(static_cast<PCRE2_SPTR>(found) - bytes_of(text)) : std::nullopt;
}

Search::Search(lua_State* lua, Dialect dialect, std::string_view pattern, std::string_view subject)
    : lua_(lua),
      dialect_(dialect),
      pattern_(compiled(state_of(lua), dialect, pattern)),
      subject_(subject),
      match_(new_match(pattern_->code.get(), state_of(lua).budget), pcre2_match_data_free),
      context_(pcre2_match_context_create(nullptr), pcre2_match_context_free) {
  state_of(lua).budget.check();
  if (!match_ || !context_) {
    throw std::bad_alloc();
  }
  if (dialect == Dialect::regex && !payload::is_utf8(subject)) {
    throw invalid("the text " + excerpt(subject) + " is not UTF-8");
  }
  places_ = pcre2_get_ovector_pointer(match_.get());
  pcre2_set_callout(context_.get(), look_at_budget, &state_of(lua).budget);
  pcre2_set_match_limit(context_.get(), most_steps);
  pcre2_set_heap_limit(context_.get(), most_kibibytes);
}

void Search::resume(std::size_t place, std::optional<std::size_t> last_end) {
  place_ = place;
  last_end_ = last_end;
}

bool Search::match_once() {
  if (place_ > subject_.size()) {
    return false;
  }
  const int result =
      pcre2_match(pattern_->code.get(), bytes_of(subject_), subject_.size(), place_,
                  PCRE2_NO_UTF_CHECK | (is_anchored_ ? PCRE2_ANCHORED : 0), match_.get(), context_.get());
  state_of(lua_).budget.check();
  if (result < 0 && result != PCRE2_ERROR_NOMATCH) {
    throw invalid("the pattern takes too much work on this text: " + message_of(result));
  }
  return result >= 0;
}

bool Search::next() {
  if (is_anchored_ && last_end_) {
    return false;
  }
  while (match_once()) {
    if (end() != last_end_) {
      resume(end(), end());
      return true;
    }
    do {
      ++place_;
    } while (dialect_ == Dialect::regex && place_ < subject_.size() &&
             (static_cast<unsigned char>(subject_[place_]) & 0xC0U) == 0x80U);
  }
  return false;
}

std::size_t Search::captures() const { return pattern_->is_position.size(); }

void Search::push_capture(std::size_t number) const {
  if (number > captures()) {
    throw invalid("the pattern has no capture " + std::to_string(number));
  }
  const std::size_t start = places_[2 * number];
  if (start == PCRE2_UNSET) {
    push(lua_, Slot::null);
  } else if (number > 0 && pattern_->is_position[number - 1]) {
    push_integer(lua_, static_cast<lua_Integer>(start) + 1);
  } else {
    push(lua_, subject_.substr(start, places_[2 * number + 1] - start));
  }
}

int Search::push_captures() const {
  const auto count = static_cast<int>(std::max<std::size_t>(captures(), 1));
  luaL_checkstack(lua_, count + 4, "too many captures");
  for (std::size_t number = captures() == 0 ? 0 : 1; number <= captures(); ++number) {
    push_capture(number);
  }
  return count;
}

std::optional<std::size_t> Search::group(const std::string& name) const {
  const int number = pcre2_substring_number_from_name(pattern_->code.get(), bytes_of(name));
  return number > 0 ? std::optional<std::size_t>(number) : std::nullopt;
}

}  // namespace sluice::lua
