// For steps that decompress what a sender has sent, where a small input can stand for a vast content.
#pragma once

#include <cstdint>
#include <sluice/run.hpp>
#include <string>
#include <string_view>

namespace sluice::payload {

/// The default of a parameter MaxSize.
inline constexpr std::uint64_t usual_max_size = std::uint64_t{2} << 30U;

/// Holds a content to a parameter MaxSize.
class SizeLimit {
 public:
  explicit SizeLimit(std::uint64_t max_size, std::uint64_t counted = 0) : max_size_(max_size), counted_(counted) {}

  /// Invalid if that many more bytes would pass the limit.
  void expect(std::uint64_t bytes) const {
    if (counted_ > max_size_ || bytes > max_size_ - counted_) {
      throw invalid("the content is larger than MaxSize, " + std::to_string(max_size_) + " bytes");
    }
  }

  void count(std::uint64_t bytes) {
    expect(bytes);
    counted_ += bytes;
  }

  std::uint64_t counted() const { return counted_; }

 private:
  std::uint64_t max_size_;
  std::uint64_t counted_;
};

/// Counts what comes out of a body, and keeps it.
class Expansion : public SizeLimit {
 public:
  /// Calls `expand(Expansion&)`, and gives what that has kept. Invalid as soon as it has counted more than `max_size`.
  ///
  /// Content that is far larger than its input is likely to pass the limit. It is only counted at first, which is quick
  /// and fills no disk. If it proves to fit, `expand` is called a second time.
  template <class Expand>
  static Body of_body(Run& run, std::uint64_t max_size, Expand expand) {
    Expansion first(run, max_size, likely_size(run.body().size()));
    expand(first);
    if (!first.has_dropped_) {
      first.note_total();
      return first.kept_;
    }
    Expansion second(run, max_size, Body::all);
    expand(second);
    second.note_total();
    return second.kept_;
  }

  /// Says how far the input has been read. A bomb then shows in its first bytes, however long it is.
  void reach(std::uint64_t offset) {
    if (kept_at_most_ != Body::all) {
      kept_at_most_ = likely_size(offset);
    }
  }

  /// Counts them too.
  void keep(std::string_view bytes) {
    count(bytes.size());
    if (!has_dropped_ && kept_.size() + bytes.size() > kept_at_most_) {
      has_dropped_ = true;
      kept_.clear();
    }
    if (!has_dropped_) {
      kept_.append(bytes);
    }
  }

  /// Says that what was kept is not needed after all.
  void forget() {
    kept_.clear();
    has_dropped_ = false;
  }

 private:
  Expansion(Run& run, std::uint64_t max_size, std::uint64_t kept_at_most)
      : SizeLimit(max_size, to_number<std::uint64_t>(run.note(note_name(run))).value_or(0)),
        run_(run),
        kept_at_most_(kept_at_most),
        kept_(run.new_body()) {}

  static std::uint64_t likely_size(std::uint64_t input_size) {
    constexpr std::uint64_t always_kept = std::uint64_t{16} << 20U;
    constexpr std::uint64_t likely_ratio = 50;
    return always_kept + likely_ratio * input_size;
  }

  /// An archive of a thousand archives could expand to a thousand times the limit. So within a ForEach, the limit is
  /// for all the items of a step together.
  void note_total() {
    if (!run_.item().empty()) {
      run_.set_note(note_name(run_), std::to_string(counted()));
    }
  }

  static std::string note_name(const Run& run) {
    return "expanded/" + std::string(run.flow()) + '/' + std::string(run.step());
  }

  Run& run_;
  std::uint64_t kept_at_most_;
  Body kept_;
  bool has_dropped_ = false;
};

}  // namespace sluice::payload
