#include "script.hpp"

#include <fmt/format.h>

#include <sluice/body_reader.hpp>
#include <sluice/deadline.hpp>
#include <sluice/posix.hpp>

namespace scripts {

namespace fs = std::filesystem;
using sluice::in_quotes;
using sluice::invalid;

namespace {

/// Keeps as much of the end of a stream as a reason in the history can quote.
void keep_end(std::string& end, std::string_view piece) {
  constexpr std::size_t quoted = 1000;
  end += piece.substr(piece.size() - std::min(piece.size(), quoted));
  end.erase(0, end.size() - std::min(end.size(), quoted));
}

/// Past the step's Timeout, `progress` would fail the step, and the script would be run again. The keeper is about to
/// kill it then, which parks the input as the rules for scripts say.
void report_progress(sluice::Run& run, std::uint64_t done, std::uint64_t total) {
  constexpr std::chrono::seconds margin(1);
  if (sluice::time_left(run).value_or(margin) >= margin) {
    run.progress(done, total);
  }
}

}  // namespace

std::vector<std::string> split_words(std::string_view line) {
  if (line.find('\0') != std::string_view::npos) {
    throw invalid("a script's name or argument cannot hold a zero byte");
  }
  std::vector<std::string> words;
  bool in_word = false;
  char quote = '\0';
  for (const char letter : line) {
    if (quote == '\0' && sluice::trim({&letter, 1}).empty()) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) {
      words.emplace_back();
    }
    if (quote == '\0' ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == '\0' ? letter : '\0';
    } else {
      words.back() += letter;
    }
  }
  if (quote != '\0') {
    throw invalid(std::string("the quote ") + quote + " in the script's arguments is never closed");
  }
  return words;
}

void check_first_line(std::string_view start, const std::string& name) {
  if (start.starts_with("\xef\xbb\xbf") || start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    throw invalid(name + " begins with a byte-order mark; save it as UTF-8 without one");
  }
  if (start.starts_with("#!") && start.find('\r') < start.find('\n')) {
    throw invalid(name + " has CR in its line ends; save it with LF alone");
  }
}

void Permit::configure(sluice::Host& host) const {
  const auto allowed = allowed_folders(host);
  if (allowed.empty()) {
    throw invalid("ScriptFolders names no folder");
  }
  for (const fs::path& folder : allowed) {
    if (enabled && host.inside_roots(folder)) {
      host.log(sluice::LogLevel::warning,
               folder.native() + " lies inside the Roots, so any message can replace the scripts there");
    }
  }
}

void Permit::require_enabled() const {
  if (!enabled) {
    throw invalid("this site has not set EnableScriptExecution to TRUE, and a message cannot do that");
  }
}

std::vector<fs::path> Permit::allowed_folders(const sluice::Host& host) const {
  std::vector<fs::path> allowed;
  for (const std::string& folder : sluice::split(folders, ";")) {
    if (!sluice::trim(folder).empty()) {
      allowed.push_back(fs::weakly_canonical(host.home() / sluice::trim(folder)));
    }
  }
  return allowed;
}

fs::path Permit::admit(const sluice::Host& host, const fs::path& path) const {
  // Past a folder that is missing, ".." is resolved on paper, and could uncover a link that has not been followed.
  fs::path real = fs::weakly_canonical((host.home() / path).lexically_normal());
  const auto holds_it = [&](const fs::path& folder) {
    const fs::path rest = real.lexically_relative(folder);
    return *rest.begin() != ".." && rest != ".";
  };
  if (path.native().find('\0') != std::string::npos || std::ranges::none_of(allowed_folders(host), holds_it)) {
    throw invalid(in_quotes(path.native()) + " lies outside the ScriptFolders, which are " + folders);
  }
  return real;
}

fs::path Permit::find(const sluice::Host& host, const std::string& name) const {
  const auto allowed = allowed_folders(host);
  const auto home_of_it = std::ranges::find_if(allowed, [&](const auto& folder) { return fs::exists(folder / name); });
  const bool bare = name.find('/') == std::string::npos;
  fs::path script = admit(host, home_of_it != allowed.end() ? *home_of_it / name
                                : bare                      ? allowed.front() / name
                                                            : fs::path(name));
  if (!fs::is_regular_file(script)) {
    throw invalid("there is no script " + script.native());
  }
  if (::access(script.c_str(), X_OK) != 0) {
    throw invalid(script.native() + " is not executable; see chmod +x");
  }
  std::string start(256, '\0');
  const auto got = ::read(sluice::open_file(script, O_RDONLY).get(), start.data(), start.size());
  check_first_line(start.substr(0, static_cast<std::size_t>(std::max<ssize_t>(got, 0))), script);
  return script;
}

Launch launch_of(const sluice::Host& host, std::vector<std::string> words, std::chrono::milliseconds timeout) {
  Launch launch{std::move(words),
                host.home(),
                {"SLUICE_HOME=" + host.home().native(), "SLUICE_LOCATION_ID=" + host.location_id()},
                timeout};
  for (const char* name : {"PATH", "HOME", "LANG", "TZ"}) {
    if (const char* value = std::getenv(name)) {
      launch.environment.push_back(std::string(name) + '=' + value);
    }
  }
  return launch;
}

void Execution::perform(sluice::Run& run, Job job) const {
  std::ranges::move(split_words(arguments), std::back_inserter(job.words));
  const std::string name = fs::path(job.words.front()).filename();
  sluice::expect_silence(run, timeout);
  const auto time = std::min(timeout, sluice::time_left(run).value_or(timeout));
  Launch launch = launch_of(run.host(), std::move(job.words), time);
  launch.environment.push_back("SLUICE_TRANSACTION_ID=" + std::string(run.header("TransactionId")));
  if (!run.item().empty()) {
    launch.environment.push_back("SLUICE_ITEM=" + std::string(run.item()));
  }
  std::ranges::move(job.environment, std::back_inserter(launch.environment));
  launch.ends_at_failure = fail_on_error;

  sluice::BodyReader input(run.body());
  sluice::Body output = run.new_body();
  std::string end_of_output;
  std::string end_of_errors;
  Listener listener{.stopping = [&] { return run.host().stopping(); }};
  if (job.takes_body) {
    listener.input = [&] {
      report_progress(run, input.offset(), run.body().size());
      return input.next();
    };
  }
  listener.output = [&](std::string_view piece) {
    keep_end(end_of_output, piece);
    if (!job.gives_output) {
      return;
    }
    if (job.max_output != 0 && output.size() + piece.size() > job.max_output) {
      throw invalid(
          fmt::format("{} was killed, since its output is longer than MaxOutput, {} bytes", name, job.max_output));
    }
    output.append(piece);
  };
  if (errors == Errors::history) {
    listener.errors = [&](std::string_view piece) { keep_end(end_of_errors, piece); };
  }
  const Outcome outcome = run_kept(std::move(launch), listener);

  const bool failed = !outcome.failure.empty() || (outcome.exit_code != 0 && fail_on_error);
  const bool output_is_data = job.gives_output && errors == Errors::history;
  // What a filter writes is the body, which does not belong in a reason or a log.
  const bool quotes_output = !job.takes_body && end_of_errors.empty() && (failed || !output_is_data);
  const std::string said(sluice::trim(quotes_output ? end_of_output : end_of_errors));
  const std::string account = name + ' ' + outcome.account() + (said.empty() ? "" : ": " + said);
  // A script may have done half of its work, so it is not tried again.
  if (failed) {
    throw invalid(account);
  }
  run.trace(account);
  if (job.takes_body && outcome.input_read < run.body().size()) {
    run.trace(fmt::format("it read {} of {} bytes", outcome.input_read, run.body().size()));
  }
  run.set_header("ExitCode", std::to_string(outcome.exit_code), sluice::HeaderType::int32);
  if (job.gives_output) {
    run.body().assign(output);
  }
}

}  // namespace scripts
