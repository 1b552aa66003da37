#pragma once

#include <sluice/run.hpp>
#include <sluice/transfer/pattern.hpp>

namespace sluice::transfer {

/// File names that carry consecutive numbers. The next number is state, so it commits with the run that takes a file,
/// and `sluice sequence set` can change it.
class NameSequence {
 public:
  static constexpr std::string_view key_prefix = "transfer/sequence/";

  struct Range {
    std::uint64_t first = 1;
    std::optional<std::uint64_t> last{};  ///< `first` follows it.
  };

  /// `name` is what operators call the sequence: its adapter's name.
  NameSequence(std::string_view name, NamePart part, Range range);

  /// Nothing if the name has no number of this sequence.
  std::optional<std::uint64_t> number_of(const std::string& file) const;

  std::uint64_t next(Run& run) const;

  /// Stages that this number has been taken.
  void pass(Run& run, std::uint64_t number) const;

  /// The error for a file that has come while the next one has not.
  Error gap(std::uint64_t next, std::string_view file) const;

 private:
  std::string name_;
  NamePart part_;
  Range range_;
};

}  // namespace sluice::transfer
