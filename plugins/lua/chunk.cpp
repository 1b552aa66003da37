#include "chunk.hpp"

#include <atomic>
#include <sluice/payload/json.hpp>

#include "library/offered_functions.hpp"
#include "machine.hpp"

namespace sluice::lua {
namespace {

struct ChunkCount {
  std::atomic<std::int64_t> made = 0;
};

/// Without a byte-order mark, with line feeds only, and moved down to the line on which it stands in its file.
std::string tidy(const Source& source) {
  std::string_view text = source.text;
  text.remove_prefix(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
  if (text.size() > longest_chunk) {
    throw LineError(invalid("a chunk may have 1 MiB at most"), 0);
  }
  if (!payload::is_utf8(text) || text.find('\0') != std::string_view::npos) {
    throw LineError(invalid("the chunk is not UTF-8; save it in that encoding"), 0);
  }
  std::string lines(static_cast<std::size_t>(std::max(source.first_line, 1) - 1), '\n');
  for (std::size_t place = 0; place < text.size(); ++place) {
    if (!text.substr(place).starts_with("\r\n")) {
      lines += text[place] == '\r' ? '\n' : text[place];
    }
  }
  return lines;
}

/// For an operator of another language on that line.
std::string hint_at_syntax(std::string_view text, Form form, int line) {
  std::string_view previous;
  for (const Token& token : tokens_of(text)) {
    if (token.line != line) {
      continue;
    }
    if (token.text == "!" || (token.text == previous && (token.text == "&" || token.text == "|"))) {
      return "; Lua writes ~= for !=, and the words not, and, or for !, &&, ||";
    }
    if (token.text == "{" && previous.empty() && form == Form::chunk) {
      return "; to make a table the body, write return before it";
    }
    if (token.text == "=" && form != Form::chunk) {
      return "; to compare, write ==";
    }
    previous = token.text;
  }
  return "";
}

std::string unknown_global(std::string_view name) {
  if (name == "os") {
    return "a chunk has no \"os\"; for the time, use date.now() or date.today()";
  }
  for (const char* absent : {"io", "require", "package", "load", "loadfile", "dofile", "debug", "collectgarbage"}) {
    if (name == absent) {
      return "a chunk has no " + in_quotes(name) + ": it cannot reach files, processes or other code";
    }
  }
  return "unknown name " + in_quotes(name) + ": it is not body, header or a variable, and no active plugin offers it";
}

void check_global(Host& host, Machine& machine, const GlobalUse& use) {
  bool has_function = false;
  if (machine.has_global(use.name)) {
    has_function = use.function.empty() || machine.has_function(use.name, use.function);
  } else if (const auto names = offered_names(host, use.name)) {
    has_function = use.function.empty() || std::ranges::count(*names, use.function) > 0;
  } else {
    throw LineError(invalid(unknown_global(use.name)), use.line);
  }
  if (!has_function) {
    throw LineError(invalid(use.name + " has no function " + in_quotes(use.function)), use.line);
  }
}

}  // namespace

Chunk::Chunk(Host& host, const Source& source) : number_(++host.shared<ChunkCount>().made) {
  const std::string text = tidy(source);
  const auto machine = host.shared<Machines>().borrow();
  try {
    machine->check_syntax(source.form == Form::chunk ? text : "return " + text);
  } catch (const LineError& error) {
    throw LineError(invalid(error.what() + hint_at_syntax(text, source.form, error.line())), error.line());
  }
  translation_ = translate(text, source.form);
  // Calls nest where operators did not, so the translation can pass one of Lua's limits that the source kept.
  machine->check_syntax(translation_.code);
  for (const GlobalUse& use : translation_.globals) {
    check_global(host, *machine, use);
    if (!machine->has_global(use.name)) {
      offered_.insert(use.name);
    }
  }
}

}  // namespace sluice::lua
