// For a step that uses formats. format.h has the rules, and format_provider.hpp offers one. Link Sluice::json.
//
//   const std::string json = Format::of_body(run).decode(run, run.body(), limit);
//   Format::named(run.host(), "csv").assign(run, json);
#pragma once

#include <sluice/services/format.h>

#include <array>
#include <functional>
#include <memory>
#include <sluice/content_type.hpp>
#include <sluice/payload/json.hpp>
#include <sluice/payload/stream.hpp>
#include <sluice/run.hpp>
#include <sluice/type_origin.hpp>

namespace sluice {

inline constexpr std::string_view json_type = "application/json";

/// One record of a body. See sluice_format_record.
struct FormatRecord {
  std::string_view json{};
  const Body* body = nullptr;
  Headers headers{};
  std::string_view label{};
  std::string_view fault{};
};

struct RecordVisitor {
  std::function<void(const FormatRecord&)> record;
  std::function<void(std::string_view names)> columns = [](std::string_view /*names*/) {};
};

/// Reads a body piece by piece. The body must not change meanwhile.
inline payload::JsonSource json_source(const Body& body) {
  return [body, offset = std::uint64_t{0}, piece = std::string()]() mutable -> std::string_view {
    piece.clear();
    if (offset < body.size()) {
      body.read([&](std::string_view bytes) { piece += bytes; }, offset, std::uint64_t{64} << 10U);
    }
    offset += piece.size();
    return piece;
  };
}

/// The same, but it gives up when the run must.
inline payload::JsonSource json_source(Run& run, const Body& body) {
  return [&run, next = json_source(body), size = body.size(), done = std::uint64_t{0}]() mutable {
    const std::string_view piece = next();
    run.progress(done += piece.size(), size);
    return piece;
  };
}

/// Gives the visitor the items of a JSON list as records. Any other value is one record.
inline void visit_json_items(const payload::JsonSource& source, const RecordVisitor& visitor, bool with_lines) {
  std::uint64_t number = 0;
  payload::read_json_items(source, [&](std::string_view json, std::uint64_t line) {
    std::string label = "item " + std::to_string(++number);
    label += with_lines && line > 1 ? " at line " + std::to_string(line) : "";
    visitor.record({.json = json, .label = label});
  });
}

/// Gives the sink one JSON list of the records that `read` visits. Invalid if one cannot be read, or is bytes.
inline void write_as_list(const payload::Sink& json, const std::function<void(const RecordVisitor&)>& read) {
  const char* separator = "";
  json("[");
  read({[&](const FormatRecord& record) {
    if (!record.fault.empty()) {
      throw invalid(std::string(record.label) + ": " + std::string(record.fault));
    }
    if (record.body != nullptr) {
      throw invalid("the body holds files; take them one by one, with ForEach");
    }
    json(std::exchange(separator, ","));
    json(record.json);
  }});
  json("]");
}

/// A format with its options. Its plugin cannot be unloaded while this is held, so hold it only during a call.
class Format {
 public:
  /// By what a flow writes: a name such as "csv" or a media type, and then any options, as in `csv; delimiter=|`.
  /// Unavailable if no active plugin has it.
  static Format named(Host& host, std::string_view written) {
    ContentType type = ContentType::parse(written);
    const bool is_media_type = type.media.find('/') != std::string::npos;
    auto table = is_media_type ? for_media(host, type.media) : acquire(host, SLUICE_FORMAT_PREFIX, type.media);
    if (!table) {
      throw unavailable("no active plugin has the format " + in_quotes(type.media));
    }
    if (!is_media_type) {
      type.media = abi::view(table->media_type);
    }
    return {std::move(table), std::move(type)};
  }

  /// By a ContentType. None if the type is empty or no format's, such as image/png: the body is then just bytes.
  /// Unavailable if it is the type of a shipped format whose plugin is not active.
  static std::optional<Format> find(Host& host, std::string_view content_type) {
    ContentType type = ContentType::parse(content_type);
    if (auto table = for_media(host, type.media)) {
      return Format(std::move(table), std::move(type));
    }
    if (is_shipped(type.media)) {
      throw unavailable("no active plugin has the format of " + type.media);
    }
    return std::nullopt;
  }

  /// That of the run's body, if it has one.
  static std::optional<Format> find(Run& run) {
    return run.kind() == Kind::rows ? named(run.host(), "rows") : find(run.host(), run.header(ContentType::header));
  }

  /// The same, but invalid if it has none.
  static Format of_body(Run& run) {
    if (auto format = find(run)) {
      return std::move(*format);
    }
    const std::string type(run.header(ContentType::header));
    throw invalid((type.empty() ? "the body's format is not known" : "no format reads the ContentType " + type) +
                  "; name one, as in <Read Format=\"csv\"/>");
  }

  std::string_view name() const { return abi::view(table_->name); }
  const ContentType& type() const { return type_; }
  bool can_encode() const { return table_->encode != nullptr; }

  /// For a step's `configure`: invalid if the format lacks one of the options, or cannot work with its value.
  void check() const {
    const auto known = split(abi::view(table_->options), "|");
    for (const Header& option : type_.options) {
      if (std::ranges::find(known, option.name) == known.end()) {
        throw invalid("the format " + std::string(name()) + " has no option " + in_quotes(option.name));
      }
    }
    if (table_->check != nullptr) {
      abi::call(table_->check, table_->self, abi::str(type_.text()));
    }
  }

  /// Gives the sink the body as one JSON text.
  void decode(Run& run, const Body& body, payload::Sink json) const {
    if (table_->decode != nullptr) {
      return abi::call(table_->decode, table_->self, run.handle(), abi::str(type_.text()), body.handle(),
                       abi::sink(json));
    }
    write_as_list(json, [&](const RecordVisitor& visitor) { visit(run, body, visitor); });
  }

  /// The same, but invalid as soon as the text is longer than `limit`.
  std::string decode(Run& run, const Body& body, std::size_t limit) const {
    std::string json;
    decode(run, body, [&](std::string_view piece) {
      if (json.size() + piece.size() > limit) {
        throw invalid("the body has more than " + std::to_string(limit) +
                      " bytes as JSON, which is too much to hold at once; take its records one by one, with ForEach");
      }
      json += piece;
    });
    return json;
  }

  /// Gives the visitor the body's records one by one.
  void records(Run& run, const Body& body, const RecordVisitor& visitor) const {
    if (table_->records != nullptr || table_->decode == nullptr) {
      return visit(run, body, visitor);
    }
    Body json = run.new_body();
    decode(run, body, [&](std::string_view piece) { json.append(piece); });
    visit_json_items(json_source(run, json), visitor, false);
  }

  /// Gives the sink the bytes for a JSON text of any size.
  void encode(Run& run, const Body& json, payload::Sink bytes, std::string_view columns = {}) const {
    if (!can_encode()) {
      throw invalid("the format " + std::string(name()) + " can only be read");
    }
    abi::call(table_->encode, table_->self, run.handle(), abi::str(type_.text()), json.handle(), abi::str(columns),
              abi::sink(bytes));
  }

  /// Makes those bytes the run's body, and sets the header ContentType.
  void assign(Run& run, const Body& json, std::string_view columns = {}) const {
    Body encoded = run.new_body();
    const auto append = [&](std::string_view bytes) { encoded.append(bytes); };
    encode(run, json, append, columns);
    run.body().assign(encoded);
    set_content_type(run, type_.text(), TypeOrigin::stated);
  }

  void assign(Run& run, std::string_view json, std::string_view columns = {}) const {
    Body text = run.new_body();
    text.append(json);
    assign(run, text, columns);
  }

 private:
  using Table = std::shared_ptr<const sluice_format>;

  Format(Table table, ContentType type) : table_(std::move(table)), type_(std::move(type)) {}

  static Table acquire(Host& host, std::string_view prefix, std::string_view name) {
    try {
      return host.service<sluice_format>(std::string(prefix).append(name).append(SLUICE_FORMAT_SUFFIX));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable) {
        throw;
      }
      return nullptr;
    }
  }

  /// A type such as application/problem+json is that of its suffix, unless a format has it as its own.
  static std::string general(std::string_view media) {
    const auto plus = media.rfind('+');
    return plus == std::string_view::npos ? std::string(media) : "application/" + std::string(media.substr(plus + 1));
  }

  static Table for_media(Host& host, std::string_view media) {
    Table table = media.empty() ? nullptr : acquire(host, SLUICE_MEDIA_TYPE_PREFIX, media);
    return table || general(media) == media ? table : acquire(host, SLUICE_MEDIA_TYPE_PREFIX, general(media));
  }

  static bool is_shipped(std::string_view media) {
    constexpr std::array<std::string_view, 11> shipped{
        json_type,  "text/json",       "application/jsonl", "application/x-ndjson",      "text/plain",       "text/csv",
        "text/xml", "application/xml", "application/zip",   "text/tab-separated-values", "application/x-tar"};
    return std::ranges::find(shipped, general(media)) != shipped.end();
  }

  void visit(Run& run, const Body& body, const RecordVisitor& visitor) const {
    if (table_->records == nullptr) {
      throw invalid("the format " + std::string(name()) + " can only be written");
    }
    const auto columns = [](void* self, sluice_str names, sluice_error* error) {
      return abi::guard(error, [&] { static_cast<const RecordVisitor*>(self)->columns(abi::view(names)); });
    };
    const auto record = [](void* self, const sluice_format_record* raw, sluice_error* error) {
      return abi::guard(error, [&] {
        const Body bytes(const_cast<sluice_body*>(raw->body));
        static_cast<const RecordVisitor*>(self)->record({abi::view(raw->json), raw->body != nullptr ? &bytes : nullptr,
                                                         Headers(raw->headers), abi::view(raw->label),
                                                         abi::view(raw->fault)});
      });
    };
    const sluice_record_visitor raw{sizeof raw, const_cast<RecordVisitor*>(&visitor), columns, record};
    abi::call(table_->records, table_->self, run.handle(), abi::str(type_.text()), body.handle(), &raw);
  }

  Table table_;
  ContentType type_;
};

}  // namespace sluice
