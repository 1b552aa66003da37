// The segments of an incomplete file lie in a waiting room, a state key records which they are, and a schedule says
// when to give up. All three change in the run that took the segment, so a crash finds them in step.
#include "segments.hpp"

#include <fmt/format.h>
#include <sluice/extensions/steps.h>

#include <sluice/batch.hpp>
#include <sluice/bridge_mark.hpp>
#include <sluice/clocks.hpp>
#include <sluice/record_codec.hpp>
#include <sluice/schedule.hpp>
#include <sluice/sha256.hpp>
#include <sluice/waiting_room.hpp>

#include "segment_set.hpp"
#include "signed_message.hpp"
#include "vocabulary.hpp"

namespace messaging {
namespace {

std::string sha256(sluice::Run& run, const sluice::Body& body) {
  sluice::Sha256 hash;
  std::uint64_t done = 0;
  body.read([&](std::string_view piece) {
    hash.add(piece);
    run.progress(done += piece.size(), body.size());
  });
  return sluice::lower_hex(hash.finish());
}

using sluice::Body;
using sluice::HeaderType;
using sluice::Run;
using std::to_string;
using std::chrono::milliseconds;

constexpr std::uint64_t most_segments = 100'000;
constexpr std::size_t longest_file_id = 200;
constexpr std::string_view timeout_note = "messaging/segment-timeout";
constexpr std::string_view incomplete_note = "messaging/incomplete";
constexpr std::string_view abandoned_note = "messaging/abandoned";

/// What every segment says about its file.
struct Manifest {
  std::uint64_t count = 0;
  std::uint64_t size = 0;
  std::string checksum;

  bool operator==(const Manifest&) const = default;
};

/// A file that this run has given up. The run's note is a row of these.
struct Abandoned {
  std::string purpose;
  std::string transaction_id;
  std::string reason;

  void fields(auto& each) { each(purpose, transaction_id, reason); }
};

constexpr std::string_view file_keys = "messaging/file/";

std::string key_prefix(std::string_view queue) { return std::string(file_keys) + sluice::make_record(queue); }

/// Each queue has one schedule for the files that lack segments, and one for those that are only remembered. The names
/// of the entries are the files' keys. `key` is any that begins with the queue's prefix.
sluice::Schedule schedule_of(std::string_view key, bool is_complete) {
  const std::string_view queue = sluice::RecordReader(key.substr(file_keys.size())).text();
  return sluice::Schedule((is_complete ? "messaging/complete/" : "messaging/incomplete/") + sluice::make_record(queue));
}

/// The state of one file.
struct Assembly {
  static constexpr int format = 1;

  Manifest manifest;
  std::int64_t deadline = 0;  ///< By the running clock.
  std::string received;       ///< A bit for each segment. Empty once the file is complete.
  std::uint64_t missing = 0;

  static Assembly begin(const Manifest& manifest) {
    return {manifest, 0, std::string(manifest.count / 8 + 1, '\0'), manifest.count};
  }

  void fields(auto& each) {
    int stored_format = format;
    each(stored_format);
    if (stored_format != format) {
      throw sluice::unavailable("a newer version of the messaging plugin began to assemble this file");
    }
    std::string none;
    each(manifest.count, manifest.size, manifest.checksum, deadline, each.reading || missing > 0 ? received : none,
         missing);
  }

  static std::optional<Assembly> load(Run& run, std::string_view key) {
    return sluice::decode_if_any<Assembly>(run.state(key));
  }
  void save(Run& run, const std::string& key) const {
    run.set_state(key, sluice::encode_record(*this));
    schedule_of(key, missing == 0).set(run, {deadline, key, "1"});
  }
  /// Takes out what `save` has put into a schedule.
  void unschedule(Run& run, const std::string& key) const {
    schedule_of(key, missing == 0).remove(run, {deadline, key});
  }

  std::uint64_t waiting() const { return manifest.count - missing; }
  bool has(std::uint64_t index) const { return missing == 0 || (received[index / 8] >> (index % 8) & 1) != 0; }

  void add(std::uint64_t index) {
    received[index / 8] = static_cast<char>(received[index / 8] | 1 << (index % 8));
    --missing;
  }
};

std::string_view required_header(const Run& run, std::string_view name) {
  const auto value = run.header(name);
  if (value.empty()) {
    throw missing_header(name, "every segment of a file needs it");
  }
  return value;
}

std::uint64_t number_header(const Run& run, std::string_view name, std::uint64_t least, std::uint64_t most) {
  const auto value = required_header(run, name);
  const auto number = sluice::to_number<std::uint64_t>(value);
  if (!number || *number < least || *number > most) {
    throw bad_header(name, value, fmt::format("is not a number from {} to {}", least, most));
  }
  return *number;
}

Manifest read_manifest(const Run& run) {
  Manifest manifest{number_header(run, header::segment_count, 1, most_segments),
                    number_header(run, header::file_size, 0, INT64_MAX),
                    sluice::lower(required_header(run, header::checksum))};
  if (manifest.checksum.size() != 64 || manifest.checksum.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw bad_header(header::checksum, manifest.checksum, "is not a SHA-256 of 64 hexadecimal digits");
  }
  return manifest;
}

/// Each flow assembles a file for itself, and the ids of different sites need not differ.
std::string file_key(Run& run) {
  const auto id = required_header(run, header::file_id);
  if (id.size() > longest_file_id) {
    throw bad_header(header::file_id, id, fmt::format("is longer than {} bytes", longest_file_id));
  }
  if (run.input_queue().empty()) {
    throw sluice::invalid("the segments of a file can be assembled only as they come from a queue");
  }
  const std::string key =
      key_prefix(run.input_queue()) + sluice::make_record(run.flow(), run.header(header::location_id), id);
  // Two flows of one trigger may call the same flow to read. The second must not take its segment for a repeat.
  const std::string note = "messaging/readers/" + std::string(run.flow());
  const std::int64_t earlier = sluice::to_number(run.note(note)).value_or(0);
  run.set_note(note, to_string(earlier + 1));
  return earlier == 0 ? key : key + sluice::make_record(earlier);
}

/// A message holds one segment or, if it is a parked file that is being retried, all that had arrived.
SegmentSet segments_of(const Run& run, const Manifest& manifest) {
  if (const auto ranges = run.header(header::segment_ranges); !ranges.empty()) {
    return SegmentSet::split(run, ranges, manifest.count);
  }
  SegmentSet one(run);
  one.add(number_header(run, header::segment_index, 1, manifest.count), run.body());
  return one;
}

/// The envelope in which the run's message came, for a message that holds only the segment `index`.
sluice::Envelope envelope_for(const Run& run, std::uint64_t index) {
  sluice::Envelope envelope{run.input_message().value_or(sluice::Envelope{}).headers};
  // A file that is given up is parked as one message, which no signature fits. Its segments have all been proven.
  if (!run.note(signer_note).empty()) {
    remove_signature(envelope.headers);
    envelope.headers.remove(sluice::bridge_mark);
  }
  envelope.headers.remove(header::segment_ranges);
  envelope.headers.set({header::segment_index, to_string(index), HeaderType::int32});
  return envelope;
}

/// Takes the segments that wait, and gives the envelope of one.
sluice::Envelope collect(Run& run, std::string_view key, std::uint64_t count, SegmentSet& segments) {
  sluice::Envelope any;
  sluice::WaitingRoom(key).collect(run, count, [&](sluice::Headers headers, const Body& body) {
    const auto index = sluice::to_number<std::uint64_t>(headers.get(header::segment_index));
    segments.add(index.value_or(0), body);
    any.headers = std::move(headers);
  });
  return any;
}

/// Why a body is not the file that the manifest describes, or nothing.
std::string discrepancy(Run& run, const Body& whole, const Manifest& manifest) {
  if (whole.size() != manifest.size) {
    return fmt::format("header FileSize says {}, but the segments hold {} bytes", manifest.size, whole.size());
  }
  const std::string checksum = sha256(run, whole);
  return checksum == manifest.checksum
             ? ""
             : "header Checksum says " + manifest.checksum + ", but the segments give " + checksum;
}

void abandon(Run& run, std::string_view queue, const sluice::Envelope& envelope, const Body& body,
             const std::string& reason) {
  run.park(queue, envelope, body, reason);
  const Abandoned file{std::string(envelope.headers.get(header::purpose)),
                       std::string(envelope.headers.get(header::transaction_id)), reason};
  run.set_note(abandoned_note, std::string(run.note(abandoned_note)) + sluice::encode_record(file));
}

bool complete(Run& run, const std::string& key, const Assembly& assembly, SegmentSet& segments) {
  collect(run, key, assembly.manifest.count - segments.indexes().size(), segments);
  const Body whole = segments.joined();
  if (const std::string fault = discrepancy(run, whole, assembly.manifest); !fault.empty()) {
    if (assembly.manifest.count == 1) {
      throw sluice::invalid(fault);
    }
    // Nobody can tell which segment is bad. All of them are parked as one, and the file can be sent afresh.
    sluice::Envelope envelope = envelope_for(run, 1);
    envelope.headers.set({header::segment_count, "1", HeaderType::int32});
    abandon(run, run.input_queue(), envelope, whole, fault);
    run.set_state(key, "");
    return false;
  }
  assembly.save(run, key);
  run.set_note(incomplete_note, "");
  run.body().assign(whole);
  for (const char* name : {header::file_id, header::segment_index, header::segment_count, header::segment_ranges,
                           header::file_size, header::checksum}) {
    run.remove_header(name);
  }
  return true;
}

void park_incomplete(Run& run, std::string_view queue, const std::string& key, const Assembly& assembly) {
  SegmentSet segments(run);
  sluice::Envelope envelope = collect(run, key, assembly.waiting(), segments);
  envelope.headers.remove(header::segment_index);
  envelope.headers.set({header::segment_ranges, segments.ranges()});
  std::uint64_t first = 1;
  while (assembly.has(first)) {
    ++first;
  }
  const std::string reason =
      fmt::format("the file is incomplete: {} of {} segments did not come in time, and the first of them is {}",
                  assembly.missing, assembly.manifest.count, first);
  run.identify(envelope.headers.get(header::destination_name));
  abandon(run, queue, envelope, segments.joined(), reason);
  run.trace(reason);
}

/// A home of format 1 has files that stand in no schedule. True if it has just put them there.
bool schedule_earlier_files(Run& run, std::string_view queue) {
  const std::string done = "messaging/scheduled/" + sluice::make_record(queue);
  if (!sluice::scan_state(run, done, 1).empty()) {
    return false;
  }
  const auto keys = run.state_keys(key_prefix(queue));
  for (const std::string& key : keys) {
    if (const auto assembly = Assembly::load(run, key)) {
      assembly->save(run, key);
    }
  }
  if (!keys.empty()) {
    run.set_state(done, "yes");
  }
  return !keys.empty();
}

/// Ends the files of a schedule whose time is over. Says when more is due, if anything ever is.
std::optional<milliseconds> end_overdue(Run& run, std::string_view queue, const sluice::Schedule& schedule) {
  constexpr std::uint32_t most_at_once = 200;
  const std::int64_t now = sluice::running_time(run.host());
  const auto entries = schedule.first(run, most_at_once);
  for (const sluice::Schedule::Entry& entry : entries) {
    if (entry.time > now) {
      return milliseconds(entry.time - now);
    }
    // Another consumer may just have added a segment, and so have put the deadline off.
    if (const auto assembly = Assembly::load(run, entry.name); assembly && assembly->deadline <= now) {
      if (assembly->missing != 0) {
        park_incomplete(run, queue, entry.name, *assembly);
      }
      run.set_state(entry.name, "");
    }
    schedule.remove(run, entry);
  }
  return entries.size() == most_at_once ? std::optional(milliseconds()) : std::nullopt;
}

}  // namespace

void split_into_segments(Run& run, sluice::Envelope envelope, const Body& content, std::uint64_t segment_size,
                         const std::function<void(const sluice::Envelope&, const Body&)>& use) {
  const std::uint64_t count = (content.size() - 1) / segment_size + 1;
  if (count > most_segments) {
    throw sluice::invalid(fmt::format("MessageSegmentSize {} would make {} segments, and the limit is {}", segment_size,
                                      count, most_segments));
  }
  envelope.headers.set({header::file_id, sluice::random_token()});
  envelope.headers.set({header::segment_count, to_string(count), HeaderType::int32});
  envelope.headers.set({header::file_size, to_string(content.size()), HeaderType::int64});
  envelope.headers.set({header::checksum, sha256(run, content)});
  for (std::uint64_t index = 1; index <= count; ++index) {
    envelope.headers.set({header::segment_index, to_string(index), HeaderType::int32});
    Body segment = run.new_body();
    segment.append(content, (index - 1) * segment_size, segment_size);
    use(envelope, segment);
  }
}

void put_segments(Run& run, std::string_view queue, sluice::Envelope envelope, const Body& content,
                  std::uint64_t segment_size) {
  split_into_segments(run, std::move(envelope), content, segment_size,
                      [&](const sluice::Envelope& part, const Body& segment) { run.put(queue, part, segment); });
}

bool is_segment(const Run& run) {
  return run.find_header(header::segment_count) || run.find_header(header::segment_index);
}

bool assemble(Run& run, milliseconds timeout) {
  run.set_note(incomplete_note, "yes");
  const Manifest manifest = read_manifest(run);
  const std::string key = file_key(run);
  const auto stored = Assembly::load(run, key);
  Assembly assembly = stored.value_or(Assembly::begin(manifest));
  if (assembly.manifest != manifest) {
    if (assembly.missing != 0) {
      throw bad_header(header::file_id, run.header(header::file_id),
                       "belongs to an incomplete file with another SegmentCount, FileSize or Checksum");
    }
    assembly = Assembly::begin(manifest);
  }
  SegmentSet segments = segments_of(run, manifest);
  const std::uint64_t missing_before = assembly.missing;
  for (const std::uint64_t index : segments.indexes()) {
    if (assembly.has(index)) {
      segments.remove(index);
    } else {
      assembly.add(index);
    }
  }
  if (assembly.missing == missing_before) {
    run.trace("a repeated segment");
    return false;
  }
  if (stored) {
    stored->unschedule(run, key);
  }
  assembly.deadline = sluice::running_time(run.host()) + timeout.count();
  run.set_note(timeout_note, to_string(timeout.count()));
  if (assembly.missing == 0) {
    return complete(run, key, assembly, segments);
  }
  for (const std::uint64_t index : segments.indexes()) {
    sluice::WaitingRoom(key).keep(run, envelope_for(run, index).headers, segments.at(index));
  }
  assembly.save(run, key);
  run.trace(fmt::format("waits for {} of {} segments", assembly.missing, manifest.count));
  return false;
}

void end_for_lack_of_segments(Run& run) {
  run.set_note(SLUICE_END_CALLERS_NOTE, "yes");
  run.finish_flow();
}

bool lacks_segments(const Run& run) { return !run.note(incomplete_note).empty(); }

std::vector<AbandonedFile> abandoned_files(const Run& run) {
  std::vector<AbandonedFile> files;
  for (const Abandoned& noted : sluice::decode_list<Abandoned>(run.note(abandoned_note))) {
    AbandonedFile& file = files.emplace_back();
    file.envelope.headers.set({header::purpose, noted.purpose});
    file.envelope.headers.set({header::transaction_id, noted.transaction_id});
    file.reason = noted.reason;
  }
  return files;
}

std::optional<milliseconds> assembly_timeout(const Run& run) {
  const auto noted = sluice::to_number(run.note(timeout_note));
  return noted ? std::optional(milliseconds(*noted)) : std::nullopt;
}

milliseconds park_overdue_files(Run& run, std::string_view queue) {
  // A schedule shows only what has committed, so the segments that this batch has taken must commit first.
  sluice::begin_batch(run);
  if (schedule_earlier_files(run, queue)) {
    return milliseconds();
  }
  // Complete files are forgotten in bulk, since that is not urgent. And the look is repeated in any case, since this
  // run may fail to commit.
  constexpr milliseconds leisure = std::chrono::hours(1);
  const auto overdue = end_overdue(run, queue, schedule_of(key_prefix(queue), false));
  if (end_overdue(run, queue, schedule_of(key_prefix(queue), true)) == milliseconds()) {
    return milliseconds();
  }
  return std::min(overdue.value_or(leisure), leisure);
}

}  // namespace messaging
