// The activities that show a run to the outside: as an event, or as text.
#include <sluice/posix.hpp>

#include "components.hpp"

namespace messaging {
namespace {

using sluice::Kind;

struct CreateEvent {
  sluice::Topic topic;

  static void describe(sluice::Spec<CreateEvent>& spec) {
    spec.name("XPDINTEG_CREATE_EVENT_ADMIN_EVENT").short_name("PostEvent");
    spec.summary("Posts an event with the headers, if the run commits.");
    spec.reads_all_headers();
    spec.param("EventTopic", &CreateEvent::topic).required().locked().help("The topic of the event.");
  }

  void run(sluice::Run& run) const { run.post({topic.name, run.headers()}); }
};

struct ObjectToString {
  enum class Output { input_object, string };

  static constexpr std::uint64_t most_logged = 1024;

  bool to_console = true;
  std::filesystem::path to_file;
  Output output = Output::input_object;

  static void describe(sluice::Spec<ObjectToString>& spec) {
    spec.name("XPDINTEG_OBJECT_TO_STRING_ACTIVITY").short_name("Log");
    spec.summary("Shows what passes through, or turns it into text.");
    spec.details("A dump is written at once, so it also shows the runs that fail afterwards.");
    spec.gives(Kind::any).reads_all_headers();
    spec.param("DumpToConsole", &ObjectToString::to_console)
        .locked()
        .help("Logs the headers and the first 1024 bytes of the body.");
    spec.param("DumpToFile", &ObjectToString::to_file).locked().help("A file to which headers and body are appended.");
    spec.param("OutputObject", &ObjectToString::output)
        .choices({"InputObject", "String"})
        .locked()
        .help("String gives the body as a text; for an event, that is its headers, one a line.");
  }

  Kind gives(Kind given, Kind /*input*/) const { return output == Output::string ? Kind::text : given; }

  sluice::Guarantee guarantee() const {
    return to_file.empty() ? sluice::Guarantee::exactly_once : sluice::Guarantee::at_least_once;
  }

  void run(sluice::Run& run) const {
    if (to_console) {
      std::string dump = std::string(run.flow()) + ": " + list_headers(run, "; ");
      run.body().read([&](std::string_view piece) { dump += piece; }, 0, most_logged);
      run.host().log(sluice::LogLevel::info, dump);
    }
    if (!to_file.empty()) {
      append_to_file(run);
    }
    if (output == Output::string) {
      if (run.kind() == Kind::event) {
        run.body().assign(list_headers(run, "\n"));
      }
      run.set_kind(Kind::text);
    }
  }

 private:
  /// No header can pass for two, because line breaks in one are spelt out.
  static std::string list_headers(const sluice::Run& run, std::string_view terminator) {
    std::string list;
    for (const sluice::Header& header : run.headers()) {
      for (const char c : header.name + '=' + header.value) {
        list += c == '\n' ? "\\n" : c == '\r' ? "\\r" : std::string(1, c);
      }
      list += terminator;
    }
    return list;
  }

  void append_to_file(const sluice::Run& run) const {
    sluice::create_folder(to_file.parent_path());
    const sluice::Descriptor file = sluice::open_file(to_file, O_WRONLY | O_CREAT | O_APPEND);
    const auto write = [&](std::string_view bytes) { sluice::write_all(file.get(), bytes, to_file.native()); };
    write(list_headers(run, "\n") + '\n');
    run.body().read(write);
    write("\n\n");
  }
};

}  // namespace

void add_helper_activities(sluice::Plugin& plugin) {
  plugin.add<CreateEvent>();
  plugin.add<ObjectToString>();
}

}  // namespace messaging
