#include <sluice/plugin.hpp>
#include <sluice/posix.hpp>

#include "restart.hpp"

namespace scripts {
namespace {

namespace fs = std::filesystem;

struct ExecuteLocalScript : Execution {
  std::string script;
  std::string request;

  static void describe(sluice::Spec<ExecuteLocalScript>& spec) {
    spec.name("XPDINTEG_EXECUTE_LOCAL_SCRIPT")
        .summary("Runs one of the site's scripts, and gives its output as a file.");
    spec.details("It sets the header ExitCode.");
    spec.gives(sluice::Kind::file);
    spec.param("LocalScriptFile", &ExecuteLocalScript::script)
        .locked()
        .help("The script: its name in one of the ScriptFolders, or its path.");
    spec.param("ResourceCmd", &ExecuteLocalScript::request).help("Outranks that: a script, and arguments if any.");
    describe_execution(spec);
  }

  void run(sluice::Run& run) const {
    require_enabled();
    auto words = split_words(request);
    if (words.empty() && sluice::trim(script).empty()) {
      throw sluice::invalid("neither LocalScriptFile nor the header ResourceCmd names a script");
    }
    if (words.empty()) {
      words.emplace_back(sluice::trim(script));
    }
    words.front() = find(run.host(), words.front());
    run.body().assign(perform(run, std::move(words)));
  }
};

/// Two runs must not write and start a script of one name at once.
struct ScriptWriting {
  std::mutex mutex;
};

struct FileExecute : Execution {
  enum class Mode : std::uint8_t { overwrite, append, create };

  std::string folder;
  std::string name;
  Mode mode = Mode::overwrite;
  bool gives_output = false;
  std::string adapter_name;

  static void describe(sluice::Spec<FileExecute>& spec) {
    spec.name("XPDINTEG_FILE_EXECUTE").summary("Writes the file as a script, and runs it.");
    spec.details("If the file is empty, the script that is already there is run. It sets the header ExitCode.");
    spec.takes(sluice::Kind::file);
    spec.param("DestinationPath", &FileExecute::folder).help("In one of the ScriptFolders. Without it, the first.");
    spec.param("DestinationName", &FileExecute::name).help("The script's name. Without it, the header SourceName.");
    spec.param("DestinationCreationMode", &FileExecute::mode)
        .choices({"OVERWRITE", "APPEND", "CREATE"})
        .help("If the script exists: replace it, add to it, or treat the input as invalid.");
    spec.param("OutputAsBody", &FileExecute::gives_output)
        .locked()
        .help("Give the script's output, and not the script.");
    spec.param("AdapterName", &FileExecute::adapter_name).locked().help("Not needed: scripts are local.");
    describe_execution(spec);
  }

  void run(sluice::Run& run) const {
    require_enabled();
    const std::string chosen = name.empty() ? std::string(run.header("SourceName")) : name;
    if (chosen.empty()) {
      throw sluice::invalid("the script has no name: give DestinationName as a header, on the step or in a mapping");
    }
    const sluice::Host& host = run.host();
    const fs::path script = admit(host, (folder.empty() ? allowed_folders(host).front() : fs::path(folder)) / chosen);
    const std::scoped_lock lock(run.host().shared<ScriptWriting>().mutex);
    if (run.body().size() > 0) {
      write(script, run.body());
    }
    const std::string output = perform(run, {find(host, script)});
    if (gives_output) {
      run.body().assign(output);
    }
  }

  void write(const fs::path& script, const sluice::Body& body) const {
    const bool exists = fs::exists(script);
    if (exists && (mode == Mode::create || !fs::is_regular_file(script))) {
      throw sluice::invalid(script.native() + (mode == Mode::create ? " exists, and DestinationCreationMode is CREATE"
                                                                    : " is not a regular file"));
    }
    std::string start;
    body.read([&](std::string_view piece) { start += piece; }, 0, std::min<std::uint64_t>(body.size(), 256));
    check_first_line(start, script.filename());
    sluice::create_folder(script.parent_path());
    const fs::path hidden = script.parent_path() / ".script.new";
    const sluice::Descriptor file = sluice::open_file(hidden, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0700);
    if (exists && mode == Mode::append) {
      sluice::read_all(sluice::open_file(script, O_RDONLY).get(), script.native(),
                       [&](std::string_view piece) { sluice::write_all(file.get(), piece, hidden.native()); });
    }
    body.copy_to(file.get());
    sluice::sync_file(file.get(), hidden.native());
    fs::rename(hidden, script);
    sluice::sync_folder(script.parent_path());
  }
};

}  // namespace
}  // namespace scripts

SLUICE_PLUGIN(plugin) {
  plugin.add<scripts::ExecuteLocalScript>();
  plugin.add<scripts::FileExecute>();
  plugin.add<scripts::PlatformRestart>();
  plugin.add<scripts::Restarts>();
}
