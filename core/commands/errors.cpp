#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "commands/groups.hpp"
#include "commands/turn_for_flows.hpp"
#include "control/listing.hpp"
#include "host/host.hpp"
#include "registry/secrets.hpp"
#include "work/error_store.hpp"

namespace sluice::core {
namespace {

std::int64_t number_of(const std::string& text) {
  const auto number = to_number(text);
  if (!number) {
    throw usage_error(fmt::format("\"{}\" is not an id; `sluice errors list` shows them", text));
  }
  return *number;
}

Json describe(const Parked& entry) {
  const char* sort = entry.intent != 0             ? "intent"
                     : entry.held.empty()          ? "parked"
                     : entry.message.queue.empty() ? "held"
                                                   : "halted";
  return {{"id", entry.number}, {"time", format_time(entry.time)}, {"state", sort},
          {"name", entry.name}, {"source", entry.source},          {"flow", entry.flow},
          {"step", entry.step}, {"reason", entry.reason},          {"queue", entry.message.queue}};
}

/// A reason may go on for many lines, as a traceback does. A table has room for the first, and this gives the others.
std::string cut_reason(Json& described) {
  auto& reason = described["reason"].get_ref<std::string&>();
  const auto end = reason.find('\n');
  if (end == std::string::npos) {
    return "";
  }
  std::string rest = reason.substr(end + 1);
  reason.replace(end, std::string::npos, " ...");
  return rest;
}

void list_errors(Call& call) {
  Listing entries(call, {"id", "time", "state", "name", "flow", "step", "reason"});
  const std::int64_t limit = call.number("limit");
  std::int64_t last = call.number("after");
  while (const auto entry = first_parked_from(call.host->engine(), last + 1)) {
    if (entries.size() == limit) {
      return entries.finish_page(fmt::format("--after {}", last));
    }
    Json described = describe(*entry);
    if (!call.json) {
      cut_reason(described);
    }
    entries.add(described);
    last = entry->number;
  }
  entries.finish();
}

void print_body(const Call& call, const Engine& engine, const Parked& entry) {
  const auto print = [&](std::string_view piece) { call.console.print(piece); };
  const StoredBody& body = entry.message.body;
  if (entry.message.damage == Damage::none) {
    return Body(engine.bodies, body).read(print);
  }
  if (body.file.empty()) {
    print(body.bytes);
  } else {
    BodyFile::stored(engine.bodies, body.file)->read_as_it_is(body.start, body.size, print);
  }
  throw failed(fmt::format("entry {} is damaged, so these may not be the bytes that were stored", entry.number));
}

void show_error(Call& call) {
  with_parked(call.host->engine(), number_of(call.text("id")), [&](Transaction& transaction, const Parked& entry) {
    if (call.has("body")) {
      require_copy(entry);
      return print_body(call, transaction.engine(), entry);
    }
    Json described = describe(entry);
    described["size"] = entry.message.body.size;
    add_headers(described, without_secrets(decode_headers(entry.message.headers)));
    const std::string rest = call.json ? "" : cut_reason(described);
    call.report(described);
    std::istringstream lines(rest);
    for (std::string line; std::getline(lines, line);) {
      call.console.print("  | " + printable(line) + '\n');
    }
  });
}

/// The command line gives only text. A header that had a type keeps it, if the new value is of that type.
void correct_header(Headers& headers, Header given) {
  if (const Header* old = headers.find(given.name)) {
    try {
      check_header({given.name, given.value, old->type});
      given.type = old->type;
    } catch (const Error&) {
      given.type = HeaderType::string;
    }
  }
  headers.set(given);
}

void edit(Call& call) {
  if (!call.has("body") && !call.has("header") && !call.has("remove-header")) {
    throw usage_error("give --body, --header or --remove-header");
  }
  Engine& engine = call.host->engine();
  const auto number = number_of(call.text("id"));
  Body given(engine.bodies);
  if (call.has("body")) {
    call.console.read(call.text("body"), [&](std::string_view piece) { given.append(piece); });
  }
  const auto edit_headers = [&](Headers& headers) {
    std::ranges::for_each(call.all("remove-header"), [&](const auto& name) { headers.remove(name); });
    std::ranges::for_each(call.headers(), [&](const Header& header) { correct_header(headers, header); });
  };
  correct_parked(engine, number, edit_headers, call.has("body") ? &given : nullptr);
  call.conclude({{"edited", number}}, fmt::format("edited {0}; `sluice errors retry {0}` tries it again", number));
}

/// Without repeats: the second would still find the entry, whose removal is only staged.
NextNumber given_numbers(const Call& call) {
  std::vector<std::int64_t> numbers;
  std::set<std::int64_t> seen;
  for (const std::string& id : call.all("id")) {
    if (seen.insert(number_of(id)).second) {
      numbers.push_back(number_of(id));
    }
  }
  return each_of(std::move(numbers));
}

/// Retries or discards the chosen entries.
void resolve(Call& call, Outcome wanted) {
  const bool all = call.has("all");
  if (call.has("id") == all) {
    throw usage_error("give either ids or --all");
  }
  Engine& engine = call.host->engine();
  const Standing standing = call.has("replace-newer") ? Standing::insisted : Standing::late;
  std::int64_t count = 0;
  std::int64_t left = 0;
  std::string first_refusal;
  const auto resolve_one = [&](Transaction& transaction, std::int64_t number) {
    try {
      if (wanted == Outcome::discarded) {
        discard_parked(transaction, number);
      } else {
        retry_parked(transaction, number, standing);
      }
      ++count;
    } catch (const Error& error) {
      // One entry that cannot go must not keep all later ones from going.
      if (!all || error.kind() != ErrorKind::invalid) {
        throw;
      }
      transaction.undo();
      // It may just have left, as when the message that halted a queue has gone through.
      const auto entry = first_parked_from(engine, number);
      if (entry && entry->number == number && ++left == 1) {
        first_refusal = error.what();
      }
    }
  };
  transact_each(engine, "operator", all ? each_parked(engine) : given_numbers(call), resolve_one,
                TurnForFlows(*call.host));
  const std::string outcome(name_of(wanted));
  if (left > 0) {
    throw failed(fmt::format("{} {}, and left {}. The first: {}", outcome, count, left, first_refusal));
  }
  call.conclude({{outcome, count}}, fmt::format("{} {}", outcome, count));
}

}  // namespace

void add_error_commands(Commands& commands) {
  constexpr auto home = Command::Needs::home;
  const Parameter one = argument("id", "As `sluice errors list` shows it.");
  const std::vector<Parameter> several{argument("id", one.help, repeated), flag("all", "Every entry.")};
  commands.push_back({"errors list",
                      "List what is in the error store, oldest first.",
                      home,
                      {number_option("limit", "Show only this many.", "1000"),
                       number_option("after", "Begin after the entry of this id.", "", INT64_MAX - 1)},
                      list_errors,
                      "An entry is parked (the input was moved here), halted (a message that blocks its queue),\n"
                      "held (input that stays at its source) or an intent that cannot be carried out."});
  commands.push_back({"errors show",
                      "Show one entry with its headers, or its body.",
                      home,
                      {one, flag("body", "Print the body, and nothing else.")},
                      show_error});
  commands.push_back({"errors edit",
                      "Correct the body or the headers of an entry before a retry.",
                      home,
                      {one, option("body", "The file with the new body, or - for standard input."),
                       header_option("Set a string header, as Name=Value. May be repeated."),
                       option("remove-header", "Remove a header. May be repeated.", repeated)},
                      edit});
  commands.push_back(
      {"errors retry",
       "Try entries again.",
       home,
       {several[0], several[1], flag("replace-newer", "Deliver it even over a file that newer input has written.")},
       [](Call& call) { resolve(call, Outcome::retried); },
       "A message returns to its queue. Other input runs through its flows again, from the stored copy.\n"
       "If it would replace what newer input has delivered meanwhile, it is parked again."});
  commands.push_back({"errors discard", "Delete entries, and their input, for good.", home, several,
                      [](Call& call) { resolve(call, Outcome::discarded); },
                      "Input that is held at its source is left there, and is not run again unless it changes."});
}

}  // namespace sluice::core
