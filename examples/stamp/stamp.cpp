#include <sluice/plugin.hpp>

struct Stamp {
  static void describe(sluice::Spec<Stamp>& spec) {
    spec.name("EXAMPLE_STAMP").summary("Appends a line with this plugin's version to a file.");
    spec.takes(sluice::Kind::file).gives(sluice::Kind::file);
  }

  void run(sluice::Run& run) const { run.body().append("stamp " SLUICE_PLUGIN_VERSION "\n"); }
};

SLUICE_PLUGIN(plugin) { plugin.add<Stamp>(); }
