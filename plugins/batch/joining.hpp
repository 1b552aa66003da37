// How the inputs of a group become one body.
#pragma once

#include <optional>
#include <sluice/run.hpp>
#include <string>

namespace batch {

/// These numbers are stored.
enum class Join : std::uint8_t { lines, json };

struct Member {
  sluice::Headers headers;
  sluice::Body body;
};

/// The run's headers and body, in the form in which they are joined. Invalid if they cannot be, so that it is this
/// input which is parked, and not its group.
Member member_from(sluice::Run& run, Join join);

/// Joins members one by one, in bounded memory.
class Joiner {
 public:
  Joiner(const sluice::Run& run, Join join) : join_(join), body_(run.new_body()) {}

  void add(sluice::Headers headers, const sluice::Body& body);
  /// The last call. The headers are those on which all members agree, with the ContentType of the whole.
  Member finish();

  std::uint64_t count() const { return count_; }

 private:
  Join join_;
  sluice::Body body_;
  sluice::Headers shared_;
  std::uint64_t count_ = 0;
};

/// Such as ".jsonl".
std::string_view file_extension(const Member& joined);

}  // namespace batch
