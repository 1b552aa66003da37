#pragma once

#include <sluice/transfer/connection.hpp>
#include <sluice/transfer/pattern.hpp>

namespace sluice::transfer {

enum class SortBy : std::uint8_t { name, number, modified };

/// The order in which files are collected. Files that tie, or lack the part, go by their names; the latter go last.
class SortOrder {
 public:
  SortOrder() = default;
  SortOrder(SortBy by, NamePart part, bool descending) : by_(by), part_(std::move(part)), descending_(descending) {}

  /// True if `sort` needs the entries' modification times.
  bool needs_times() const { return by_ == SortBy::modified; }

  void sort(std::vector<Entry>& entries) const;

 private:
  SortBy by_ = SortBy::name;
  NamePart part_;
  bool descending_ = false;
};

}  // namespace sluice::transfer
