// sluice-child: the process of an isolated plugin. Only a host starts it; wire/setup.hpp says with what.
#include <sys/prctl.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <sluice/record_codec.hpp>

#include "base/child_process.hpp"
#include "child/confinement.hpp"
#include "child/serve.hpp"
#include "loader/library.hpp"

namespace sluice::child {
namespace {

using wire::Sign;

wire::Setup read_setup() {
  std::string record;
  read_all(Descriptor(wire::setup_descriptor).get(), "its setup", [&](std::string_view piece) { record += piece; });
  return decode_record<wire::Setup>(record);
}

void tie_to_host(pid_t host) {
  // The host may have died before the kernel was asked to watch for that.
  if (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != host) {
    throw failed("its host is gone");
  }
  // If the machine runs out of memory, the kernel is to end this process, and not the host.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
}

[[noreturn]] void become(std::vector<std::string> program) {
  ::execv(program.front().c_str(), core::pointers_to(program).data());
  throw system_error("run", program.front());
}

[[noreturn]] void run(std::string_view protocol) {
  if (protocol != wire::protocol_name()) {
    throw failed("Sluice has been upgraded since the host started; restart the host");
  }
  const wire::Setup setup = read_setup();
  tie_to_host(setup.host);
  for (const std::string& gap : confine(setup.confinement)) {
    (Sign{.kind = Sign::Kind::gap} << gap).send(wire::control_descriptor);
  }
  if (!setup.interpreter.empty()) {
    become(setup.interpreter);
  }
  // The library is never unloaded: the process ends in its place.
  serve([] { return (new core::Library(wire::plugin_path))->entry(); });
}

}  // namespace
}  // namespace sluice::child

int main(int count, char** arguments) {
  if (count != 3) {
    std::fputs("sluice-child runs an isolated plugin for a host; see `sluice plugin isolate`\n", stderr);
    return 2;
  }
  try {
    // The second argument is the plugin's name, for whoever lists the processes.
    sluice::child::run(arguments[1]);
  } catch (const std::exception& failure) {
    (sluice::wire::Sign{.kind = sluice::wire::Sign::Kind::refusal} << failure.what())
        .send(sluice::wire::control_descriptor);
    return 1;
  }
}
