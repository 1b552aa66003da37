#include <sluice/text.hpp>
#include <sluice/transfer/sort_order.hpp>

namespace sluice::transfer {
namespace {

/// Numbers compare by how many digits they have and then as text, so they can be of any size.
struct Key {
  std::int64_t rank = 0;
  std::string text{};

  auto operator<=>(const Key&) const = default;
};

std::optional<Key> number_in(std::string_view part) {
  constexpr std::string_view digits = "0123456789";
  const auto first = part.find_first_of(digits);
  if (first == std::string_view::npos) {
    return std::nullopt;
  }
  auto number = part.substr(first, part.find_first_not_of(digits, first) - first);
  number.remove_prefix(std::min(number.find_first_not_of('0'), number.size()));
  return Key{std::ssize(number), std::string(number)};
}

}  // namespace

void SortOrder::sort(std::vector<Entry>& entries) const {
  if (!std::ranges::is_sorted(entries, {}, &Entry::name)) {
    std::ranges::sort(entries, {}, &Entry::name);
  }
  if (by_ == SortBy::name && !part_.given()) {
    if (descending_) {
      std::ranges::reverse(entries);
    }
    return;
  }
  std::vector<std::pair<std::optional<Key>, Entry>> keyed;
  keyed.reserve(entries.size());
  for (Entry& entry : entries) {
    const std::string name(name_of(entry.name));
    std::optional<Key> key;
    if (by_ == SortBy::modified) {
      key = Key{entry.modified};
    } else if (const auto part = part_.of(name)) {
      key = by_ == SortBy::number ? number_in(*part) : Key{0, std::string(*part)};
    }
    keyed.emplace_back(std::move(key), std::move(entry));
  }
  std::ranges::stable_sort(keyed, [&](const auto& one, const auto& other) {
    if (!one.first || !other.first) {
      return one.first.has_value();
    }
    return descending_ ? *other.first < *one.first : *one.first < *other.first;
  });
  std::ranges::transform(keyed, entries.begin(), [](auto& pair) { return std::move(pair.second); });
}

}  // namespace sluice::transfer
