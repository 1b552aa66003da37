// The host, a source and a command's call, as an isolated plugin sees them.
#include <cstdio>

#include "child/child_line.hpp"
#include "child/guest.hpp"
#include "wire/services.hpp"

namespace sluice::child {
namespace {

using wire::Here;
using wire::HostCalls;

/// The use of a service that lies in the host, or in another plugin's process.
struct FarLease {
  std::uint32_t number = 0;
  std::shared_ptr<const void> table{};
};

void with_own_line(const std::function<void(wire::Line&)>& use) {
  ChildLine& line = ChildLine::of_this_thread();
  use(line);
  // The provider may have been given the run.
  line.begin_era();
}

sluice_status acquire(sluice_host* /*host*/, sluice_str name, sluice_lease* lease, sluice_error* error) {
  return abi::guard(error, [&] {
    if (const void* own = Guest::the_one().own_service(abi::view(name))) {
      *lease = {own, nullptr};
      return;
    }
    auto far = std::make_unique<FarLease>();
    wire::ServiceShape shape;
    wire::ask<&HostCalls::acquire>(ChildLine::of_this_thread(), Here(), name, &far->number, &shape);
    far->table = wire::far_service(abi::view(name), std::move(shape), far->number, with_own_line);
    lease->service = far->table.get();
    lease->token = far.release();
  });
}

void release(sluice_host* /*host*/, sluice_lease lease) {
  if (const std::unique_ptr<FarLease> far{static_cast<FarLease*>(lease.token)}) {
    forward<&HostCalls::release>(Here(), far->number);
  }
}

sluice_status subscribe(sluice_host* /*host*/, sluice_str topics, sluice_str filter, sluice_event_handler handler,
                        std::uint64_t* id, sluice_error* error) {
  return forward<&HostCalls::subscribe>(Here(), topics, filter, hook_of(handler.self, handler.handle), id, error);
}

sluice_status command(sluice_host* /*host*/, const sluice_str* /*words*/, std::size_t /*count*/, sluice_sink /*output*/,
                      sluice_error* error) {
  return refuse_in_isolation("run commands", error);
}

}  // namespace

const sluice_host_api far_host_api{
    .size = sizeof(sluice_host_api),
    .extension = [](sluice_host*, sluice_str name) { return far_extension(abi::view(name)); },
    .log =
        [](sluice_host* host, sluice_log_level level, sluice_str text) {
          if (ChildLine::is_in_fork()) {
            std::fprintf(stderr, "%s\n", std::string(abi::view(text)).c_str());
          } else {
            forward<&sluice_host_api::log>(host, level, text);
          }
        },
    .site = forward<&sluice_host_api::site>,
    .setting = forward<&sluice_host_api::setting>,
    .inside_roots = forward<&sluice_host_api::inside_roots>,
    .find_queue = forward<&sluice_host_api::find_queue>,
    .send = forward<&sluice_host_api::send>,
    .post = forward<&sluice_host_api::post>,
    .subscribe = subscribe,
    .unsubscribe = [](sluice_host*, std::uint64_t id) { forward<&HostCalls::unsubscribe>(Here(), id); },
    .acquire = acquire,
    .release = release,
    .transact = forward<&sluice_host_api::transact>,
    .command = command,
    .stopping = forward<&sluice_host_api::stopping>,
    .sections = forward<&sluice_host_api::sections>,
    .has_doubts = forward<&sluice_host_api::has_doubts>,
};

const sluice_source_api far_source_api{
    .size = sizeof(sluice_source_api),
    .name = [](const sluice_source* source) { return abi::str(static_cast<const FarSource*>(source)->name); },
    .wake = forward<&sluice_source_api::wake>,
    .set_workers = forward<&sluice_source_api::set_workers>,
    .stopping = forward<&sluice_source_api::stopping>,
    .report = forward<&sluice_source_api::report>,
};

const sluice_call_api far_call_api{
    .size = sizeof(sluice_call_api),
    .wants_json = forward<&sluice_call_api::wants_json>,
    .print = forward<&sluice_call_api::print>,
    .report = forward<&sluice_call_api::report>,
    .read = forward<&sluice_call_api::read>,
};

}  // namespace sluice::child
