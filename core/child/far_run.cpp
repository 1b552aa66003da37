// A run as an isolated plugin sees it. Its facts, kind and headers are read from a copy, and a change goes to both the
// copy and the host.
#include <sluice/limits.hpp>

#include "child/child_line.hpp"

namespace sluice::child {
namespace {

using wire::HostCalls;
using Api = sluice_run_api;

FarRun& far(const sluice_run* run) { return *const_cast<FarRun*>(static_cast<const FarRun*>(run)); }

/// The plugin may hold a view of the old text, which must last if nothing has changed.
void update(std::string& kept, std::string_view now) {
  if (kept != now) {
    kept = now;
  }
}

bool show(const Header* found, sluice_header* header) {
  if (found != nullptr) {
    *header = Headers::to_abi(*found);
  }
  return found != nullptr;
}

sluice_str fact(const sluice_run* run, sluice_run_fact which) {
  const auto& facts = far(run).fresh().facts;
  return which >= 0 && which < std::ssize(facts) ? abi::str(facts[static_cast<std::size_t>(which)]) : sluice_str{};
}

void set_kind(sluice_run* run, sluice_kind kind) {
  forward<&Api::set_kind, Passage::posted>(run, kind);
  far(run).kind = kind;
}

bool header_at(const sluice_run* run, std::size_t place, sluice_header* header) {
  const Headers& headers = far(run).fresh().headers;
  return show(place < headers.size() ? &headers[place] : nullptr, header);
}

bool find_header(const sluice_run* run, sluice_str name, sluice_header* header) {
  return show(far(run).fresh().headers.find(abi::view(name)), header);
}

sluice_status set_header(sluice_run* handle, const sluice_header* given, sluice_error* error) {
  return abi::guard(error, [&] {
    Header header = Headers::from_abi(*given);
    FarRun& run = far(handle).fresh();
    const sluice_header copy = Headers::to_abi(header);
    // The plugin must hear at once if the host refuses a header. It never refuses a named text while there is room.
    if (header.type == HeaderType::string && !header.name.empty() && run.headers.size() < limits::headers) {
      wire::Far<&Api::set_header>::post(run.line, handle, &copy, error);
    } else {
      wire::ask<&Api::set_header>(run.line, handle, &copy);
    }
    run.headers.set(std::move(header));
  });
}

void remove_header(sluice_run* run, sluice_str name) {
  forward<&Api::remove_header, Passage::posted>(run, name);
  far(run).headers.remove(abi::view(name));
}

sluice_body* new_body(sluice_run* handle) {
  FarRun& run = far(handle);
  const std::uint64_t number = ++run.last_new_body;
  wire::Far<&HostCalls::new_body>::post(run.line, {}, handle, number);
  FarBody& body = run.new_bodies.try_emplace(number, run.line, wire::BodyName{run.id, number}).first->second;
  body.learn({});
  return &body;
}

void free_body(sluice_run* handle, sluice_body* body) {
  FarRun& run = far(handle);
  const wire::BodyName name = static_cast<FarBody*>(body)->name;
  if (name.run == run.id && run.new_bodies.erase(name.number) > 0) {
    wire::Far<&HostCalls::free_body>::post(run.line, {}, handle, name.number);
  }
}

sluice_str note(const sluice_run* handle, sluice_str name) {
  FarRun& run = far(handle);
  std::string value;
  wire::call<&HostCalls::note>(run.line, wire::Here(), &run, name, &value);
  std::string& kept = run.notes[std::string(abi::view(name))];
  update(kept, value);
  return abi::str(kept);
}

sluice_status join(sluice_run* run, sluice_host* /*the_only_one*/, sluice_str resource, void** transaction,
                   sluice_error* error) {
  return abi::guard(error,
                    [&] { wire::ask<&HostCalls::join>(far(run).line, wire::Here(), run, resource, transaction); });
}

sluice_status command_after_commit(sluice_run* /*run*/, const sluice_str* /*words*/, std::size_t /*count*/,
                                   sluice_error* error) {
  return refuse_in_isolation("run commands", error);
}

}  // namespace

FarRun::FarRun(ChildLine& its_line, std::uint64_t its_id)
    : sluice_run{&far_run_api}, line(its_line), id(its_id), body(line, {id, wire::BodyName::own}, this) {}

void FarRun::learn(const wire::RunPicture& picture) {
  era = line.era();
  kind = picture.kind;
  for (std::size_t place = 0; place < facts.size(); ++place) {
    update(facts[place], abi::view(picture.facts[place]));
  }
  const auto is_same = [](const Header& kept, const sluice_header& now) {
    return kept.name == abi::view(now.name) && kept.value == abi::view(now.value) && kept.type == HeaderType{now.type};
  };
  if (!std::ranges::equal(headers, std::span(picture.headers.items, picture.headers.count), is_same)) {
    headers = Headers(picture.headers);
  }
}

FarRun& FarRun::fresh() {
  if (era != line.era()) {
    wire::call<&HostCalls::look_again>(line, static_cast<sluice_run*>(this));
  }
  return *this;
}

const sluice_run_api far_run_api{
    .size = sizeof(sluice_run_api),
    .fact = fact,
    .kind = [](const sluice_run* run) { return far(run).fresh().kind; },
    .set_kind = set_kind,
    .header_at = header_at,
    .find_header = find_header,
    .set_header = set_header,
    .remove_header = remove_header,
    .body = [](sluice_run* run) -> sluice_body* { return &far(run).body; },
    .new_body = new_body,
    .free_body = free_body,
    .note = note,
    .set_note = forward<&Api::set_note, Passage::posted>,
    .read_input = forward<&Api::read_input, Passage::changing>,
    .visit_input = forward<&Api::visit_input>,
    .on_failure = forward<&Api::on_failure>,
    .set_dead_letter_queue = forward<&Api::set_dead_letter_queue>,
    .put = forward<&Api::put>,
    .take = forward<&Api::take>,
    .browse = forward<&Api::browse>,
    .park = forward<&Api::park>,
    .get_state = forward<&Api::get_state>,
    .set_state = forward<&Api::set_state>,
    .list_state = forward<&Api::list_state>,
    .join = join,
    .staging_name = forward<&Api::staging_name>,
    .add_intent = forward<&Api::add_intent>,
    .reserve_target = forward<&Api::reserve_target>,
    .post = forward<&Api::post>,
    .command_after_commit = command_after_commit,
    .trace = forward<&Api::trace, Passage::posted>,
    .finish_flow = forward<&Api::finish_flow, Passage::posted>,
    .progress = forward<&Api::progress>,
    .claim = forward<&Api::claim, Passage::changing>,
    .take_input = forward<&Api::take_input, Passage::changing>,
    .identify = forward<&Api::identify>,
    .raise = forward<&Api::raise, Passage::changing>,
    .enlist = forward<&Api::enlist>,
    .speculate = forward<&Api::speculate>,
};

}  // namespace sluice::child
