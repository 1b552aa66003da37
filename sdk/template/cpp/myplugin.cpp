#include <sluice/plugin.hpp>

namespace {

struct AppendLine {
  std::string text;

  static void describe(sluice::Spec<AppendLine>& spec) {
    spec.name("MYPLUGIN_APPEND_LINE").summary("Appends one line to a file.");
    spec.takes(sluice::Kind::file).gives(sluice::Kind::file);
    spec.param("Text", &AppendLine::text).required().help("The line to append.");
  }

  void run(sluice::Run& run) const { run.body().append(text + '\n'); }
};

}  // namespace

SLUICE_PLUGIN(plugin) { plugin.add<AppendLine>(); }
