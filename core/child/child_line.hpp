// The plugin's end of a line, and the proxies through which the plugin uses the host's objects.
#pragma once

#include <map>
#include <sluice/headers.hpp>

#include "wire/calls.hpp"

namespace sluice::child {

class ChildLine;
struct FarRun;

/// A proxy keeps what it has learnt of its object for as long as the host cannot have changed it: see `ChildLine::era`.
struct FarBody : sluice_body {
  FarBody(ChildLine& its_line, wire::BodyName its_name, FarRun* its_run = nullptr);

  void learn(const wire::BodyPicture& picture);

  ChildLine& line;
  const wire::BodyName name;
  FarRun* const run;  ///< If it is that run's own.
  std::uint64_t era = 0;
  std::uint64_t size = 0;
  std::optional<std::string> bytes;
};

struct FarRun : sluice_run {
  FarRun(ChildLine& its_line, std::uint64_t its_id);

  void learn(const wire::RunPicture& picture);
  /// Asks the host again if it may have changed the run.
  FarRun& fresh();

  ChildLine& line;
  const std::uint64_t id;
  std::uint64_t era = 0;
  std::array<std::string, SLUICE_RUN_ITEM + 1> facts;
  sluice_kind kind = 0;
  Headers headers;
  FarBody body;
  std::map<std::uint64_t, FarBody> new_bodies;
  std::uint64_t last_new_body = 0;
  std::map<std::string, std::string, std::less<>> notes;  ///< Those that were asked for, so that their views last.
  std::string failure;
};

struct FarSource : sluice_source {
  std::uint64_t id = 0;
  std::string name;
};

struct FarCall : sluice_call {
  ChildLine& line;
  std::uint32_t loan;
};

class ChildLine final : public wire::Line {
 public:
  using Line::Line;

  /// The line of the calling thread. A thread that the plugin has started itself gets one at its first call.
  static ChildLine& of_this_thread();
  /// Serves a line that the host has made, on the calling thread, until the host closes it.
  static void serve_for_host(Descriptor socket);

  /// True in a copy of the process that the plugin has forked. It shares the sockets, so it must not use them.
  static bool is_in_fork();

  /// Grows whenever the host has had a chance to change a run or a body.
  std::uint64_t era() const { return era_; }
  void begin_era() { ++era_; }

  sluice_host* host() override;
  void write_run(wire::Writer& out, const sluice_run& run) override;
  sluice_run& read_run(wire::Reader& in) override;
  void write_body(wire::Writer& out, const sluice_body& body, bool writable) override;
  sluice_body& read_body(wire::Reader& in, bool writable) override;
  void write_source(wire::Writer& out, const sluice_source& source) override;
  sluice_source& read_source(wire::Reader& in) override;
  void write_call(wire::Writer& out, const sluice_call& call) override;
  sluice_call& read_call(wire::Reader& in) override;
  const void* find_table(wire::Reader& in, std::uint16_t sort, std::uint32_t number) override;

 private:
  static void watch_for_forks();
  void on_call() override { begin_era(); }
  Error on_break(const Error* cause) override;

  std::uint64_t era_ = 1;
  std::map<std::uint64_t, std::shared_ptr<FarRun>> runs_;
};

// A call goes on the line that has brought its first argument, or else on that of the thread.

template <class First, class... Rest>
ChildLine& line_for(First first, Rest... /*rest*/) {
  if constexpr (std::is_convertible_v<First, const sluice_run*>) {
    return static_cast<const FarRun*>(first)->line;
  } else if constexpr (std::is_convertible_v<First, const sluice_body*>) {
    return static_cast<const FarBody*>(first)->line;
  } else if constexpr (std::is_convertible_v<First, const sluice_call*>) {
    return static_cast<const FarCall*>(first)->line;
  } else {
    return ChildLine::of_this_thread();
  }
}

enum class Passage : std::uint8_t {
  changing,  ///< The host may change the run's kind, headers or bodies.
  steady,    ///< It does not.
  posted,    ///< It does not, and the call need not reach the host before the next one does.
};

template <auto member, Passage passage, class Result, class... Parameters>
constexpr auto make_forward(Result (*wire::TableOf<member>::* /*for_its_type*/)(Parameters...)) {
  return +[](Parameters... arguments) {
    const auto send = [&]() -> Result {
      ChildLine& line = line_for(arguments...);
      if constexpr (passage == Passage::posted) {
        return wire::Far<member>::post(line, arguments...);
      } else {
        // No picture comes with the reply, so the one from a call that the host makes meanwhile must not stay either.
        const std::unique_ptr<ChildLine, void (*)(ChildLine*)> afterwards(
            passage == Passage::changing ? &line : nullptr, [](ChildLine* used) { used->begin_era(); });
        return wire::call<member>(line, arguments...);
      }
    };
    return wire::guarded<Result>(send, arguments...);
  };
}

/// A function for one of the host's tables, which has the host's own do the work.
template <auto member, Passage passage = Passage::steady>
constexpr auto forward = make_forward<member, passage>(member);

extern const sluice_body_api far_body_api;
extern const sluice_run_api far_run_api;
extern const sluice_source_api far_source_api;
extern const sluice_call_api far_call_api;
extern const sluice_host_api far_host_api;

/// The plugin's side of the host's extension of this name, or null.
const void* far_extension(std::string_view name);

/// Says that an isolated plugin cannot do `what`. The input waits, since an operator can put that right.
sluice_status refuse_in_isolation(std::string_view what, sluice_error* error);

template <class Function>
wire::Hook hook_of(void* self, Function* function) {
  return {self, reinterpret_cast<void*>(function)};
}

}  // namespace sluice::child
