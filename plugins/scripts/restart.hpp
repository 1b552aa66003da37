#pragma once

#include <sluice/record.hpp>

#include "script.hpp"

namespace scripts {

/// A restart is made only once its intent has been forgotten. Any earlier, it could be repeated for ever.
struct Restarts {
  static constexpr std::string_view name = "scripts.restart";

  static void complete(sluice::Host& /*host*/, sluice::Intents& /*intents*/) {}

  static void tidy(sluice::Host& host, const sluice::Intents& intents) {
    for (const sluice::Intent& intent : intents) {
      sluice::RecordReader fields(intent.data);
      const bool is_script = fields.number() != 0;
      const std::chrono::milliseconds timeout(fields.number());
      std::vector<std::string> words;
      while (!fields.done()) {
        words.emplace_back(fields.text());
      }
      host.log(sluice::LogLevel::info, std::string(intent.summary));
      if (is_script) {
        run_script(host, launch_of(host, std::move(words), timeout));
      } else {
        host.command(words);
      }
    }
  }

 private:
  static void run_script(sluice::Host& host, Launch launch) {
    launch.outlives_host = true;
    const std::string script = launch.words.front();
    if (const Outcome outcome = run_program(std::move(launch), [&] { return host.stopping(); });
        outcome.exit_code != 0) {
      host.log(sluice::LogLevel::error, script + ' ' + outcome.account());
    }
  }
};

struct PlatformRestart : Permit {
  std::string command;
  std::string options;
  std::string request;
  std::string script;
  std::chrono::milliseconds delay = std::chrono::seconds(2);

  static void describe(sluice::Spec<PlatformRestart>& spec) {
    spec.name("XPDINTEG_PLATFORM_RESTART").summary("Restarts or stops the host, once, after the run has committed.");
    spec.details("Without a command it does nothing. It gives a file that says what will happen.");
    spec.gives(sluice::Kind::file);
    spec.param("Command", &PlatformRestart::command).help("`restart` or `stop`.");
    spec.param("Param", &PlatformRestart::options)
        .help(
            "`console`, `reset` or both, for the LocalScriptFile. The host itself always logs to its console, and "
            "reads everything afresh.");
    spec.param("ResourceCmd", &PlatformRestart::request)
        .help("Outranks those two, as `Command:restart;Param:console,reset`. Any other text is ignored.");
    spec.param("LocalScriptFile", &PlatformRestart::script)
        .locked()
        .help("A script that does it in the host's place. Its arguments are the command and the words of Param.");
    spec.param("RestartDelay", &PlatformRestart::delay)
        .locked()
        .range(0, 3'600'000)
        .help("Without a script: how long the host goes on first, so that a reply can leave.");
    describe_permit(spec);
  }

  void configure(sluice::Host& host) {
    Permit::configure(host);
    for (const std::string& part : sluice::split(sluice::lower(request), ";")) {
      if (const auto colon = part.find(':'); colon != std::string::npos) {
        const std::string_view key = sluice::trim(std::string_view(part).substr(0, colon));
        command = key == "command" ? part.substr(colon + 1) : command;
        options = key == "param" ? part.substr(colon + 1) : options;
      }
    }
    const auto commands = words_of(command, "Command", "restart", "stop");
    if (commands.size() > 1) {
      throw sluice::invalid("Command is either restart or stop");
    }
    command = commands.empty() ? "" : commands.front();
    option_words_ = words_of(options, "Param", "console", "reset");
  }

  void run(sluice::Run& run) const {
    if (command.empty()) {
      return run.body().assign("nothing is done, since there is no Command\n");
    }
    require_enabled();
    std::string data = sluice::make_record(script.empty() ? 0 : 1, timeout.count());
    if (script.empty()) {
      data += sluice::make_record("host", command, "--after", delay.count());
    } else {
      data += sluice::make_record(find(run.host(), script).native(), command);
      std::ranges::for_each(option_words_, [&](const std::string& word) { sluice::append_field(data, word); });
    }
    const std::string summary = "the host will " + command;
    run.add_intent(Restarts::name, {.target = "#restart", .summary = summary, .data = data});
    run.trace(summary);
    run.body().assign(summary + '\n');
  }

 private:
  static std::vector<std::string> words_of(const std::string& text, const std::string& parameter, const char* one,
                                           const char* other) {
    auto words = sluice::split(sluice::lower(text), "{}, \t\r\n");
    for (const std::string& word : words) {
      if (word != one && word != other) {
        throw sluice::invalid(parameter + ' ' + sluice::in_quotes(word) + " is neither " + one + " nor " + other);
      }
    }
    return words;
  }

  std::vector<std::string> option_words_;
};

}  // namespace scripts
