#include "child/child_line.hpp"

#include <pthread.h>
#include <sys/socket.h>

#include <cstdio>

#include "child/guest.hpp"
#include "wire/setup.hpp"
#include "wire/sockets.hpp"

namespace sluice::child {
namespace {

thread_local std::unique_ptr<ChildLine> line_of_thread;
bool is_fork = false;  // Set only where the process has one thread.

Error forked() { return failed("a process that the plugin has forked cannot call the host"); }

}  // namespace

bool ChildLine::is_in_fork() { return is_fork; }

void ChildLine::watch_for_forks() {
  [[maybe_unused]] static const int once = ::pthread_atfork(nullptr, nullptr, [] {
    is_fork = true;
    if (line_of_thread) {
      line_of_thread->abandon(forked());
    }
  });
}

ChildLine& ChildLine::of_this_thread() {
  if (is_fork) {
    throw forked();
  }
  if (!line_of_thread) {
    auto [ours, theirs] = wire::socket_pair(SOCK_STREAM);
    if (!wire::Sign{.kind = wire::Sign::Kind::line}.send(wire::control_descriptor, theirs.get())) {
      throw system_error("reach", "the host");
    }
    line_of_thread = std::make_unique<ChildLine>(std::move(ours));
  }
  return *line_of_thread;
}

void ChildLine::serve_for_host(Descriptor socket) {
  watch_for_forks();
  line_of_thread = std::make_unique<ChildLine>(std::move(socket));
  line_of_thread->serve();
  line_of_thread.reset();
}

/// The host closes a line in mid-call only if it is gone or is ending this process. After any other break the host
/// would wait for ever, so the process ends in both cases.
Error ChildLine::on_break(const Error* cause) {
  if (cause != nullptr) {
    std::fprintf(stderr, "the line to the host is broken: %s\n", cause->what());
  }
  ::_exit(1);
}

sluice_host* ChildLine::host() { return Guest::the_one().host(); }

void ChildLine::write_run(wire::Writer& out, const sluice_run& run) { out(static_cast<const FarRun&>(run).id); }

sluice_run& ChildLine::read_run(wire::Reader& in) {
  const auto id = in.take<std::uint64_t>();
  if (!runs_.contains(id)) {
    // A new body lasts to the end of its run, which may come after several calls. So a run is kept until the next.
    std::erase_if(runs_, [](const auto& one) { return one.second.use_count() == 1; });
    runs_.emplace(id, std::make_shared<FarRun>(*this, id));
  }
  const auto& run = runs_.at(id);
  in.keep(run);
  run->learn(in.take<wire::RunPicture>());
  run->body.learn(in.take<wire::BodyPicture>());
  return *run;
}

void ChildLine::write_body(wire::Writer& out, const sluice_body& body, bool /*writable*/) {
  out(static_cast<const FarBody&>(body).name);
}

sluice_body& ChildLine::read_body(wire::Reader& in, bool /*writable*/) {
  auto& body = in.make<FarBody>(*this, wire::BodyName{.number = in.take<std::uint32_t>()});
  body.learn(in.take<wire::BodyPicture>());
  return body;
}

void ChildLine::write_source(wire::Writer& out, const sluice_source& source) {
  out(static_cast<const FarSource&>(source).id);
}

sluice_source& ChildLine::read_source(wire::Reader& in) {
  return Guest::the_one().add_source({{&far_source_api}, in.take<std::uint64_t>(), in.take<std::string>()});
}

void ChildLine::write_call(wire::Writer& out, const sluice_call& call) { out(static_cast<const FarCall&>(call).loan); }

sluice_call& ChildLine::read_call(wire::Reader& in) {
  return in.make<FarCall>(FarCall{{&far_call_api}, *this, in.take<std::uint32_t>()});
}

const void* ChildLine::find_table(wire::Reader& /*in*/, std::uint16_t sort, std::uint32_t number) {
  return Guest::the_one().find_table(sort, number);
}

sluice_status refuse_in_isolation(std::string_view what, sluice_error* error) {
  return abi::guard(error, [&] {
    throw unavailable("an isolated plugin cannot " + std::string(what) + "; see `sluice plugin unisolate`");
  });
}

}  // namespace sluice::child
