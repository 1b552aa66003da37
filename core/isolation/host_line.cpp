#include "isolation/host_line.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include "isolation/isolated_plugin.hpp"
#include "work/run.hpp"

namespace sluice::core {
namespace {

using namespace std::chrono_literals;
using Sort = wire::Loan::Sort;
using wire::table_sort;

/// How often a thread that waits for the plugin looks at the time and at its memory.
constexpr auto check_interval = 25ms;
/// A step that heeds its Timeout needs a moment to give up, and must not be ended meanwhile.
constexpr auto grace = 500ms;
constexpr auto brief_limit = 20s;
constexpr std::size_t most_new_bodies = 100'000;

constexpr std::pair<std::uint16_t, std::string_view> extensions_by_sort[] = {
    {table_sort<sluice_batches_api>, SLUICE_BATCHES},
    {table_sort<sluice_clock_api>, SLUICE_CLOCK},
    {table_sort<sluice_deadlines_api>, SLUICE_DEADLINES},
    {table_sort<sluice_endpoints_api>, SLUICE_ENDPOINTS},
    {table_sort<sluice_history_api>, SLUICE_HISTORY},
    {table_sort<sluice_lanes_api>, SLUICE_LANES},
    {table_sort<sluice_later_api>, SLUICE_LATER},
    {table_sort<sluice_notices_api>, SLUICE_NOTICES},
    {table_sort<sluice_occasions_api>, SLUICE_OCCASIONS},
    {table_sort<sluice_planned_steps_api>, SLUICE_PLANNED_STEPS},
    {table_sort<sluice_receipts_api>, SLUICE_RECEIPTS},
    {table_sort<sluice_savepoints_api>, SLUICE_SAVEPOINTS},
    {table_sort<sluice_site_files_api>, SLUICE_SITE_FILES},
    {table_sort<sluice_source_facts_api>, SLUICE_SOURCE_FACTS},
    {table_sort<sluice_steps_api>, SLUICE_STEPS},
    {table_sort<sluice_storage_api>, SLUICE_STORAGE},
    {table_sort<sluice_targets_api>, SLUICE_TARGETS},
    {table_sort<sluice_tasks_api>, SLUICE_TASKS},
    {table_sort<sluice_testing_api>, SLUICE_TESTING},
    {table_sort<sluice_tracing_api>, SLUICE_TRACING},
};

/// A table for handles that bring their own: each function calls the like one of its first argument.
template <auto member, class Handle, class Result, class... Parameters>
constexpr auto through_handle(Result (*wire::TableOf<member>::* /*for_its_type*/)(Handle*, Parameters...)) {
  return +[](Handle* handle, Parameters... arguments) { return (handle->api->*member)(handle, arguments...); };
}

template <auto member>
constexpr auto own = through_handle<member>(member);

constexpr sluice_body_api any_body{
    sizeof(sluice_body_api),      own<&sluice_body_api::length>, own<&sluice_body_api::read>,        nullptr,
    own<&sluice_body_api::clear>, own<&sluice_body_api::append>, own<&sluice_body_api::append_body>, nullptr};
constexpr sluice_source_api any_source{sizeof(sluice_source_api),         nullptr,
                                       own<&sluice_source_api::wake>,     own<&sluice_source_api::set_workers>,
                                       own<&sluice_source_api::stopping>, own<&sluice_source_api::report>};
constexpr sluice_call_api any_call{sizeof(sluice_call_api), own<&sluice_call_api::wants_json>,
                                   own<&sluice_call_api::print>, own<&sluice_call_api::report>,
                                   own<&sluice_call_api::read>};

wire::BodyPicture picture_of(const Body& body) {
  const auto bytes = body.in_memory();
  const bool comes_along = bytes && bytes->size() <= wire::BodyPicture::most_bytes && !body.bar();
  return {body.size(), comes_along ? abi::str(*bytes) : sluice_str{}};
}

std::uint64_t new_line_number() {
  static std::atomic<std::uint64_t> last;
  return ++last;
}

}  // namespace

struct HostLine::LentRun {
  std::uint64_t id = 0;
  std::map<std::uint64_t, std::shared_ptr<Body>> new_bodies{};
};

HostLine::HostLine(Life& its_life, Descriptor its_socket)
    : Line(std::move(its_socket)), life(its_life), number_(new_line_number()) {
  const timeval limit{0, std::chrono::microseconds(check_interval).count()};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    if (::setsockopt(socket(), SOL_SOCKET, option, &limit, sizeof limit) != 0) {
      throw system_error("set up", "a line to a plugin");
    }
  }
}

sluice_host* HostLine::host() { return life.plugin.host(); }

HostLine::LentRun& HostLine::record_of(Run& run) const {
  std::shared_ptr<void>& kept = run.kept_by_lines[number_];
  if (!kept) {
    kept = std::make_shared<LentRun>(LentRun{++last_run_id_});
  }
  return *static_cast<LentRun*>(kept.get());
}

Run& HostLine::lent_run(std::uint64_t id) const {
  for (const wire::Loan& loan : loans()) {
    if (loan.sort == Sort::run && record_of(*static_cast<Run*>(loan.object)).id == id) {
      return *static_cast<Run*>(loan.object);
    }
  }
  throw wire::nonsense("a run that was for an earlier call");
}

void HostLine::add_body(Run& run, std::uint64_t number) {
  auto& bodies = record_of(run).new_bodies;
  if (bodies.size() >= most_new_bodies) {
    throw failed(fmt::format("made more than {} bodies in one run, and freed none", most_new_bodies));
  }
  bodies[number] = std::make_shared<Body>(run.engine().bodies);
}

void HostLine::remove_body(Run& run, std::uint64_t number) { record_of(run).new_bodies.erase(number); }

void HostLine::write_run(wire::Writer& out, const sluice_run& handle) {
  Run& run = const_cast<Run&>(static_cast<const Run&>(handle));
  if (std::ranges::find(loans(), &run, &wire::Loan::object) == loans().end()) {
    lend({Sort::run, &run});
  }
  const auto headers = run.frame.headers.to_abi();
  wire::RunPicture picture{.kind = run.frame.kind, .headers = {headers.data(), headers.size()}};
  for (std::size_t which = 0; which < picture.facts.size(); ++which) {
    picture.facts[which] = run.api->fact(&run, static_cast<sluice_run_fact>(which));
  }
  out(record_of(run).id, picture, picture_of(run.frame.body));
}

sluice_run& HostLine::read_run(wire::Reader& in) { return lent_run(in.take<std::uint64_t>()); }

void HostLine::write_body(wire::Writer& out, const sluice_body& handle, bool writable) {
  Body& body = const_cast<Body&>(static_cast<const Body&>(handle));
  out(lend({writable ? Sort::writable_body : Sort::body, &body}), picture_of(body));
}

Body& HostLine::named_body(wire::Reader& in, bool writable) {
  const auto name = in.take<wire::BodyName>();
  if (name.run == 0) {
    const bool is_writable = name.number < loans().size() && loans()[name.number].sort == Sort::writable_body;
    const Sort sort = writable || is_writable ? Sort::writable_body : Sort::body;
    return *static_cast<Body*>(loan(static_cast<std::uint32_t>(name.number), sort).object);
  }
  Run& run = lent_run(name.run);
  if (name.number == wire::BodyName::own) {
    return run.frame.body;
  }
  const auto& bodies = record_of(run).new_bodies;
  const auto found = bodies.find(name.number);
  if (found == bodies.end()) {
    throw wire::nonsense("a body that it had freed");
  }
  in.keep(found->second);
  return *found->second;
}

sluice_body& HostLine::read_body(wire::Reader& in, bool writable) {
  Body& body = named_body(in, writable);
  // The plugin may be called back while the host goes through a body, and could change it then. A copy shares the
  // files.
  return writable ? body : in.make<Body>(body);
}

void HostLine::write_source(wire::Writer& out, const sluice_source& source) {
  out(life.plugin.sources.id_of(source), source.api->name(&source));
}

sluice_source& HostLine::read_source(wire::Reader& in) {
  auto source = life.plugin.sources.find(in.take<std::uint64_t>());
  if (!source) {
    throw wire::nonsense("the source of an adapter that has been destroyed");
  }
  in.keep(source);
  return *source;
}

void HostLine::write_call(wire::Writer& out, const sluice_call& call) {
  out(lend({Sort::call, const_cast<sluice_call*>(&call)}));
}

sluice_call& HostLine::read_call(wire::Reader& in) {
  return *static_cast<sluice_call*>(loan(in.take<std::uint32_t>(), Sort::call).object);
}

const void* HostLine::find_table(wire::Reader& in, std::uint16_t sort, std::uint32_t number) {
  const auto extension = [&](std::string_view name) { return host()->api->extension(host(), abi::str(name)); };
  if (!life.plugin.has_begun_to_declare()) {
    return nullptr;
  }
  switch (sort) {
    case table_sort<sluice_run_api>:
      return &run_api;
    case table_sort<sluice_body_api>:
      return &any_body;
    case table_sort<sluice_host_api>:
      return host()->api;
    case table_sort<sluice_source_api>:
      return &any_source;
    case table_sort<sluice_call_api>:
      return &any_call;
    case table_sort<wire::HostCalls>:
      return &host_calls;
    case table_sort<wire::Registration>:
      return registrar != nullptr ? &registration : nullptr;
    case table_sort<sluice_settings_api>:
      return registrar != nullptr ? extension(SLUICE_SETTINGS) : nullptr;
    case table_sort<sluice_isolation_api>:
      return registrar != nullptr ? extension(SLUICE_ISOLATION) : nullptr;
    default:
      break;
  }
  for (const auto& [its_sort, name] : extensions_by_sort) {
    if (its_sort == sort) {
      return extension(name);
    }
  }
  const auto service = life.belongings.leased(number, sort);
  in.keep(std::const_pointer_cast<void>(service));
  return service.get();
}

std::optional<std::string> HostLine::why_overdue(Clock::time_point now) const {
  if (wait.patience == Patience::brief && now - wait.began > brief_limit) {
    return fmt::format("it did not answer within {} s", brief_limit.count());
  }
  if (wait.patience != Patience::while_heard) {
    return std::nullopt;
  }
  const auto lent = loans();
  if (const auto last = std::ranges::find(lent.rbegin(), lent.rend(), Sort::run, &wire::Loan::sort);
      last != lent.rend()) {
    const Run& run = *static_cast<Run*>(last->object);
    try {
      run.require_step_in_time();
    } catch (const Error& late) {
      return late.what();
    }
    if (run.is_in_watched_step()) {
      return std::nullopt;
    }
  }
  if (const Milliseconds limit = life.plugin.step_timeout(); now - wait.heard > limit) {
    return fmt::format("it was silent for {:g} s", std::chrono::duration<double>(limit).count());
  }
  return std::nullopt;
}

void HostLine::on_wait(bool has_heard) {
  const auto now = Clock::now();
  wait.heard = has_heard ? now : wait.heard;
  if (now < next_check_ || now < wait.began + check_interval / 2) {
    return;
  }
  next_check_ = now + check_interval / 2;
  life.process().check(number_);
  const auto reason = why_overdue(now);
  wait.overdue_since = reason ? std::optional(wait.overdue_since.value_or(now)) : std::nullopt;
  if (reason && now - *wait.overdue_since >= grace) {
    life.process().end({"was ended because " + *reason, ProcessEnd::Culprit::line, number_}, true);
  }
}

Error HostLine::on_break(const Error* cause) {
  using Culprit = ProcessEnd::Culprit;
  if (cause != nullptr && cause->kind() == ErrorKind::unavailable) {
    life.process().end({fmt::format("was ended, since the host could not go on with it: {}", cause->what())});
  } else if (cause != nullptr) {
    life.process().end({fmt::format("was ended because it {}", cause->what()), Culprit::line, number_}, true);
  } else if (!life.await_end(Clock::now() + 1s)) {
    life.process().end({"was ended because it closed its line to the host", Culprit::line, number_});
  }
  while (!life.await_end(Clock::now() + check_interval)) {
    life.process().check(number_);
  }
  return life.plugin.interrupt(life.end(), number_);
}

}  // namespace sluice::core
