#include "commands/trace_output.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <sluice/base64.hpp>
#include <sluice/payload/json.hpp>

#include "base/log.hpp"
#include "control/command.hpp"

namespace sluice::core {
namespace {

/// `printable` leaves all past ASCII alone. But a terminal also obeys U+0080 to U+009F, and some take such a byte for
/// that even in a text that is not UTF-8.
std::string harmless(std::string_view text) {
  const bool is_utf8 = payload::is_utf8(text);
  const std::string plain = printable(text);
  std::string shown;
  for (std::size_t at = 0; at < plain.size(); ++at) {
    const auto byte = static_cast<unsigned char>(plain[at]);
    if (is_utf8 && byte == 0xc2 && static_cast<unsigned char>(plain[at + 1]) < 0xa0) {
      shown += fmt::format("\\u{:04x}", static_cast<unsigned char>(plain[++at]));
    } else if (!is_utf8 && byte >= 0x80) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += plain[at];
    }
  }
  return shown;
}

std::string_view word_for(TracedStep::Outcome outcome) {
  constexpr std::string_view words[] = {"done", "failed", "skipped", "not carried out", "replied"};
  return words[static_cast<std::size_t>(outcome)];
}

std::string_view word_for(ErrorKind kind) {
  if (kind == ErrorKind::invalid) {
    return "invalid";
  }
  return kind == ErrorKind::unavailable ? "unavailable" : "failed";
}

std::string name_of_kind(sluice_kind kind) { return fmt::to_string(fmt::join(kind_names(kind), ", ")); }

class TextTrace {
 public:
  explicit TextTrace(const Trace& trace) {
    line(0, fmt::format("input of {}: {}", trace.flow, name_of_kind(trace.input.kind)));
    add_changes(1, trace.input);
    // The flow has still to read the input, and that step should show it.
    last_.body = {};
    add_held(0, trace.whole);
    if (trace.failure) {
      line(0, fmt::format("{}: {}", word_for(trace.kind_of_failure), trace.failure->text()));
      if (!held_back_.empty()) {
        line(0,
             fmt::format("step \"{}\" was not carried out; if its result is needed, use --reply or --act", held_back_));
      }
    } else {
      add_effects(trace);
    }
    line(0, "nothing was committed");
  }

  std::string text;

 private:
  void line(std::size_t depth, std::string_view words) {
    text.append(2 * depth, ' ').append(harmless(words)).append("\n");
  }

  void add_values(std::size_t depth, std::string_view mark, const Headers& values) {
    for (const Header& value : values) {
      add_value(depth, mark, value);
    }
  }

  void add_value(std::size_t depth, std::string_view mark, const Header& value) {
    constexpr std::size_t longest = 1000;
    line(depth, fmt::format("{} {} = {:.{}}{}", mark, value.name, harmless(value.value), longest,
                            value.value.size() > longest ? "..." : ""));
  }

  void add_body(std::size_t depth, const BodyExcerpt& body) {
    line(depth, fmt::format("body, {} byte{}", body.size, body.size == 1 ? "" : "s"));
    for (std::string_view rest = body.start; !rest.empty();) {
      const std::string_view one = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(one.size() + 1, rest.size()));
      line(depth, fmt::format("| {}", one));
    }
    if (body.is_cut) {
      line(depth, "| ...");
    }
  }

  void add_changes(std::size_t depth, const FrameShot& frame) {
    for (const Header& header : frame.headers) {
      if (const Header* old = last_.headers.find(header.name); old == nullptr || old->value != header.value) {
        add_value(depth, "header", header);
      }
    }
    for (const Header& old : last_.headers) {
      if (frame.headers.find(old.name) == nullptr) {
        line(depth, fmt::format("header {} is gone", old.name));
      }
    }
    if (frame.body != last_.body) {
      add_body(depth, frame.body);
    }
    last_ = frame;
  }

  void add_step(std::size_t depth, const TracedStep& step) {
    const std::string element = same_name(step.name.substr(0, step.element.size()), step.element) ? "" : step.element;
    const bool has_failed = step.outcome == TracedStep::Outcome::failed && step.steps.empty();
    line(depth, fmt::format("{} ({}{}{}:{}){}{}{}", step.name, element, element.empty() ? "" : ", ", step.file,
                            step.line, step.note.empty() ? "" : ": ", has_failed ? "FAILED: " : "", step.note));
    if (step.outcome == TracedStep::Outcome::held_back) {
      held_back_ = step.name;
    }
    add_values(depth + 1, "with", step.params);
    add_held(depth + 1, step);
    if (step.frame) {
      add_changes(depth + 1, *step.frame);
    }
  }

  void add_held(std::size_t depth, const TracedStep& holder) {
    const FrameShot outer = last_;
    for (const TracedStep& step : holder.steps) {
      if (!step.element.empty()) {
        add_step(depth, step);
        continue;
      }
      line(depth, step.name);
      add_changes(depth + 1, step.frame.value_or(FrameShot()));
      add_held(depth + 1, step);
      last_ = outer;
    }
    if (holder.left_out > 0) {
      line(depth, fmt::format("({} more are not shown)", holder.left_out));
    }
  }

  void add_effects(const Trace& trace) {
    line(0, trace.effects.empty() ? "the run would change nothing" : "the run would:");
    for (const TracedEffect& effect : trace.effects) {
      line(1, effect.what);
      add_values(2, effect.sort == "outside" ? "with" : "header", effect.headers);
      if (effect.body) {
        add_body(2, *effect.body);
      }
    }
    if (trace.more_effects > 0) {
      line(1, fmt::format("({} more are not shown)", trace.more_effects));
    }
  }

  std::string held_back_;  // The last step that was.
  FrameShot last_;         // As the reader knows it so far.
};

Json describe(const BodyExcerpt& body) {
  const bool is_text = payload::is_utf8(body.start);
  return {{"size", body.size},
          {is_text ? "text" : "base64", is_text ? body.start : to_base64(body.start)},
          {"cut", body.is_cut}};
}

void add_frame(Json& object, const FrameShot& frame) {
  object["kind"] = name_of_kind(frame.kind);
  add_headers(object, frame.headers);
  object["body"] = describe(frame.body);
}

void add_steps(Json& object, const TracedStep& holder) {
  object["steps"] = Json::array();
  for (const TracedStep& step : holder.steps) {
    Json one = step.element.empty() ? Json{{"item", step.name}}
                                    : Json{{"step", step.name},
                                           {"element", step.element},
                                           {"file", step.file},
                                           {"line", step.line},
                                           {"outcome", word_for(step.outcome)},
                                           {"note", step.note},
                                           {"parameters", typed_values(step.params)}};
    if (step.frame) {
      add_frame(one, *step.frame);
    }
    add_steps(one, step);
    object["steps"].push_back(std::move(one));
  }
  object["left_out"] = holder.left_out;
}

}  // namespace

std::string trace_as_text(const Trace& trace) { return TextTrace(trace).text; }

std::string trace_as_json(const Trace& trace) {
  Json whole{{"flow", trace.flow}, {"ok", !trace.failure}, {"input", Json::object()}};
  add_frame(whole["input"], trace.input);
  add_steps(whole, trace.whole);
  whole["effects"] = Json::array();
  for (const TracedEffect& effect : trace.effects) {
    Json one{{"sort", effect.sort}, {"what", effect.what}, {"body", effect.body ? describe(*effect.body) : Json()}};
    add_headers(one, effect.headers);
    whole["effects"].push_back(std::move(one));
  }
  whole["more_effects"] = trace.more_effects;
  whole["failure"] = nullptr;
  if (const auto& fault = trace.failure) {
    whole["failure"] = {{"kind", word_for(trace.kind_of_failure)},
                        {"file", fault->file},
                        {"line", fault->line},
                        {"message", fault->message}};
  }
  return whole.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace sluice::core
