// <ForEach>: runs its steps on each item of a list, or on each record of the body.
#include <sluice/services/format_options.hpp>
#include <sluice/steps.hpp>
#include <sluice/type_origin.hpp>

#include "formats.hpp"
#include "steps.hpp"

namespace sluice::records {
namespace {

/// What the steps have made of the items, as one JSON list in a body, so that its size does not matter.
class Results {
 public:
  explicit Results(Run& run) : run_(run), json_(run.new_body()) { buffer_("["); }

  /// Adds the run's body. One that has no format counts as text.
  void add() {
    constexpr std::size_t largest_result = std::size_t{16} << 20U;
    const std::optional<Format> own = Format::find(run_);
    const Format format = own ? *own : Format::named(run_.host(), TextFormat::name);
    const std::string json = format.decode(run_, run_.body(), largest_result);
    item_.clear();
    payload::read_json(json, item_);
    buffer_(count_++ > 0 ? "," : "");
    buffer_(item_.text());
  }

  std::uint64_t count() const { return count_; }

  const Body& finish() {
    buffer_("]");
    buffer_.flush();
    return json_;
  }

 private:
  Run& run_;
  Body json_;
  payload::Buffer buffer_{[this](std::string_view text) { json_.append(text); }};
  payload::JsonWriter item_;
  std::uint64_t count_ = 0;
};

/// Turns records into items, and runs the held steps on each.
class Loop {
 public:
  Loop(Run& run, Results* results) : run_(run), steps_(run), json_(run.new_body()), results_(results) {}

  void operator()(const FormatRecord& record) {
    Item item{json_, Kind::text, record.headers, std::string(record.label), std::string(record.fault)};
    if (record.body != nullptr) {
      item.body = *record.body;
      // A member of an archive does not have the archive's type, even if its own is not known.
      item.headers.add({"ContentType", ""});
    } else {
      json_.assign(record.json);
      item.headers.set({"ContentType", std::string(json_type)});
    }
    item.headers.set({"ItemNumber", std::to_string(++count_), HeaderType::int64});
    item.headers.set({"ItemLabel", item.label});
    // An item has headers of its own, but shares the run's notes.
    const std::string origin(run_.note(type_origin_note));
    run_.set_note(type_origin_note, "");
    steps_.run(item, [&](bool finished) {
      if (results_ != nullptr && !finished) {
        results_->add();
      }
    });
    run_.set_note(type_origin_note, origin);
  }

  std::uint64_t count() const { return count_; }

 private:
  Run& run_;
  HeldSteps steps_;
  Body json_;
  Results* results_;
  std::uint64_t count_ = 0;
};

class ForEach : public FormatOptions {
 public:
  static void describe(Spec<ForEach>& spec) {
    spec.name("SLUICE_FOR_EACH").short_name("ForEach").gives(Kind::any).holds_steps_for_items(Kind::text);
    spec.summary("Runs the steps inside it for each item of a list, or for each record of the body.");
    spec.details(
        "The items of one input take effect together, or not at all. Each has the headers ItemNumber and ItemLabel. "
        "Afterwards the header ItemCount says how many there were, and CollectedCount how many results were kept.");
    spec.reads("ContentType");
    spec.param("In", &ForEach::in_).help("A list, such as body.lines. Without it, the records of the body, streamed.");
    spec.param("Collect", &ForEach::collect_)
        .locked()
        .help("Makes the results the new body, in this format: json, jsonl, csv, xml, lines, or a plugin's own.");
    describe_writing(spec);
  }

  void configure(Host& host) {
    if (same_name(trim(collect_), "lines")) {
      collect_ = TextFormat::name;
    }
    check_format_to_write(host, collect_);
  }

  Kind gives(Kind given, Kind input) const {
    const Kind loaded = in_.written.empty() ? payload::kind_once_loaded(given, input) : given;
    return collect_.empty() ? loaded : kind_once_written(loaded);
  }

  void run(Run& run) const {
    if (collect_.empty()) {
      run_items(run, nullptr);
      return;
    }
    // If the format's plugin is away, the input should wait before the work, and not after it.
    const Format format = format_named(run.host(), collect_);
    Results results(run);
    const std::string columns = run_items(run, &results);
    format.assign(run, results.finish(), columns);
    run.set_kind(kind_once_written(run.kind()));
    run.set_header("CollectedCount", std::to_string(results.count()), HeaderType::int64);
  }

 private:
  /// Gives the columns of the input, if it has any.
  std::string run_items(Run& run, Results* results) const {
    std::string columns;
    Loop loop(run, results);
    const RecordVisitor visitor{std::ref(loop), [&](std::string_view names) { columns = names; }};
    if (in_.written.empty()) {
      payload::load_whole_input(run);
      // While the steps run, the run's own body is the item's.
      Body input = run.new_body();
      input.append(run.body());
      if (origin_of_type(run) == TypeOrigin::one_member) {
        const std::string type(run.header(ContentType::header));
        loop({.body = &input, .headers = {{"ContentType", type}}, .label = "the only member"});
      } else {
        Format::of_body(run).records(run, input, visitor);
      }
    } else {
      const std::string list = list_of(run);
      visit_json_items(payload::json_source(list), visitor, false);
    }
    run.set_header("ItemCount", std::to_string(loop.count()), HeaderType::int64);
    return columns;
  }

  std::string list_of(Run& run) const {
    std::optional<std::string> json = json_of(in_, run);
    if (!json) {
      throw invalid("In: " + in_.written + " is missing");
    }
    if (!payload::is_json_list(payload::json_source(*json))) {
      throw invalid("In: " + in_.written + " is " + std::string(payload::Json::parse(*json).type_name()) +
                    ", and not a list");
    }
    return std::move(*json);
  }

  Expression in_;
  std::string collect_;
};

}  // namespace

void add_for_each(Plugin& plugin) { plugin.add<ForEach>(); }

}  // namespace sluice::records
