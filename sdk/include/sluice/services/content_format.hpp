#pragma once

#include <sluice/services/format_options.hpp>
#include <sluice/type_origin.hpp>
#include <string>

namespace sluice {

/// The attribute Format and its options, for a step that gives bytes whose format only the flow's author knows.
struct ContentFormat : FormatOptions {
  std::string content_format;

  template <class T>
  static void describe_content(Spec<T>& spec) {
    spec.param("Format", &ContentFormat::content_format)
        .locked()
        .help("The format of the body that it gives, such as csv or json. It sets the header ContentType.");
    describe_reading(spec);
  }

  void check_content(Host& host) const { check_format(host, content_format); }

  /// Empty if the step names no format.
  std::string content_type(Host& host) const {
    return content_format.empty() ? "" : format_named(host, content_format).type().text();
  }

  /// For a step that opens a wrapping. Without a Format, it is what an earlier step or the sender has said of the
  /// content, as with <Read Format="csv"/>. Empty if nobody has named a format.
  std::string type_within(Run& run) const {
    if (!content_format.empty()) {
      return content_type(run.host());
    }
    const auto said = Format::find(run.host(), run.header(ContentType::header));
    return said ? said->type().text() : "";
  }

  /// Whether `type_within` is the flow's own word, and not a sender's.
  TypeOrigin origin_within(const Run& run) const {
    return !content_format.empty() || origin_of_type(run) == TypeOrigin::stated ? TypeOrigin::stated
                                                                                : TypeOrigin::other;
  }
};

}  // namespace sluice
