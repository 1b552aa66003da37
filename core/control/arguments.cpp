#include "control/arguments.hpp"

#include <fmt/format.h>

#include <boost/program_options/errors.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/positional_options.hpp>

#include "registry/values.hpp"

namespace sluice::core {
namespace {

namespace options = boost::program_options;

std::vector<Parameter> with_common(std::vector<Parameter> params) {
  params.push_back(flag("json", "Print JSON."));
  params.push_back({"help", "Print this help.", SLUICE_PARAM_BOOLEAN, 0, "", {"h"}});
  return params;
}

std::string short_name(const Parameter& param) {
  const auto found = std::ranges::find(param.aliases, 1U, &std::string::size);
  return found != param.aliases.end() ? *found : "";
}

std::string placeholder(const Parameter& param) {
  std::string name = param.name;
  std::ranges::transform(name, name.begin(), [](char letter) { return static_cast<char>(std::toupper(letter)); });
  return name;
}

std::string spelling(const Parameter& param) {
  return param.has(SLUICE_PARAM_POSITIONAL) ? placeholder(param) : "--" + param.name;
}

void split_words(const std::vector<Parameter>& params, const std::vector<std::string>& words, Call& call) {
  options::options_description described;
  options::positional_options_description positions;
  for (const Parameter& param : params) {
    const std::string names = short_name(param).empty() ? param.name : param.name + ',' + short_name(param);
    described.add_options()(names.c_str(), new options::untyped_value(param.type == SLUICE_PARAM_BOOLEAN), "");
    if (param.has(SLUICE_PARAM_POSITIONAL)) {
      positions.add(param.name.c_str(), param.repeats() ? -1 : 1);
    }
  }
  // An abbreviation that works today would break when an option is added.
  const int style = options::command_line_style::default_style & ~options::command_line_style::allow_guessing;
  try {
    const auto parsed = options::command_line_parser(words).options(described).positional(positions).style(style).run();
    for (const options::option& given : parsed.options) {
      call.arguments[given.string_key].push_back(given.value.empty() ? "true" : given.value.front());
    }
  } catch (const options::error& error) {
    throw UsageError(error.what());
  }
}

void check_argument(const Parameter& param, Call& call) {
  if (!call.has(param.name) && param.has(SLUICE_PARAM_REQUIRED)) {
    throw UsageError(spelling(param) + " is missing");
  }
  if (call.all(param.name).size() > 1 && !param.repeats()) {
    throw UsageError(spelling(param) + " is given twice");
  }
  // Queues and paths are checked by the command, which has the configuration.
  for (const std::string& text : call.all(param.name)) {
    try {
      if (Value value{.text = text}; param.type != SLUICE_PARAM_QUEUE && param.type != SLUICE_PARAM_PATH) {
        parse_value(param, value, {});
      }
    } catch (const Error& error) {
      throw UsageError(fmt::format("{}: {}", spelling(param), error.what()));
    }
  }
  if (!call.has(param.name) && !param.fallback.empty() && param.type != SLUICE_PARAM_BOOLEAN) {
    call.arguments[param.name] = {param.fallback};
  }
}

}  // namespace

bool parse_arguments(const Command& command, const std::vector<std::string>& words, Call& call) {
  const auto params = with_common(command.params);
  split_words(params, words, call);
  if (call.has("help")) {
    return false;
  }
  call.json = call.has("json");
  for (const Parameter& param : params) {
    check_argument(param, call);
  }
  return true;
}

std::string help_for(const Command& command) {
  std::string usage = "usage: sluice " + command.name;
  std::string lines;
  for (const Parameter& param : with_common(command.params)) {
    std::string form = spelling(param);
    if (param.has(SLUICE_PARAM_POSITIONAL)) {
      const std::string shown = form + (param.repeats() ? "..." : "");
      usage += param.has(SLUICE_PARAM_REQUIRED) ? ' ' + shown : " [" + shown + ']';
    } else {
      form.insert(0, short_name(param).empty() ? "" : '-' + short_name(param) + ", ");
      form += param.type == SLUICE_PARAM_BOOLEAN ? "" : ' ' + placeholder(param);
    }
    const bool has_default = !param.fallback.empty() && param.type != SLUICE_PARAM_BOOLEAN;
    lines += fmt::format("  {:<24} {}{}{}\n", form, param.help,
                         param.choices.empty() ? "" : fmt::format(" One of: {}.", fmt::join(param.choices, ", ")),
                         has_default ? fmt::format(" Default: {}.", param.fallback) : "");
  }
  return fmt::format("{} [OPTION...]\n\n{}\n{}\n{}  {:<24} The home. Default: $SLUICE_HOME, or the current folder.\n",
                     usage, command.summary, command.details.empty() ? "" : '\n' + command.details + '\n', lines,
                     "--home DIR");
}

std::string list_commands(const Commands& commands) {
  std::string lines;
  for (const Command& command : commands) {
    if (!command.summary.empty()) {
      lines += fmt::format("  {:<18} {}\n", command.name, command.summary);
    }
  }
  return lines;
}

}  // namespace sluice::core
