#pragma once

#include <exception>
#include <sluice/body.hpp>
#include <sluice/host.hpp>
#include <sluice/kind.hpp>
#include <sluice/resource.hpp>

namespace sluice {

/// A message without its body.
struct Envelope {
  Headers headers{};
  std::string id{};           ///< Empty in a put for a new one.
  std::int32_t priority = 4;  ///< 0 to 9; higher goes first.
  std::int64_t expires = 0;   ///< Milliseconds since 1970, or 0 for never.
  std::int64_t created = 0;   ///< Set by the host.
};

enum class FailureAction : sluice_failure_action {
  park = SLUICE_FAILURE_PARK,
  retry = SLUICE_FAILURE_RETRY,
  move = SLUICE_FAILURE_MOVE,
  halt = SLUICE_FAILURE_HALT,
};

/// One trigger on its way through its flows. Changes are staged, and take effect only if the run commits.
/// sluice/abi/run.h has the rules of each call. Views that are returned last until the run is next changed.
class Run {
 public:
  Run(sluice_run* run, Host& host) : run_(run), api_(*run->api), host_(host) {}

  Host& host() const { return host_; }
  sluice_run* handle() const { return run_; }

  std::string_view topic() const { return fact(SLUICE_RUN_TOPIC); }
  std::string_view flow() const { return fact(SLUICE_RUN_FLOW); }
  std::string_view step() const { return fact(SLUICE_RUN_STEP); }
  std::string_view source() const { return fact(SLUICE_RUN_SOURCE); }
  std::string_view input_queue() const { return fact(SLUICE_RUN_QUEUE); }
  /// Such as "3" for the third item of a ForEach, and "3.2" within that. Empty outside an item.
  std::string_view item() const { return fact(SLUICE_RUN_ITEM); }

  // The data that passes between steps.

  Kind kind() const { return Kind{api_.kind(run_)}; }
  void set_kind(Kind kind) { api_.set_kind(run_, static_cast<sluice_kind>(kind)); }

  std::optional<std::string_view> find_header(std::string_view name) const {
    sluice_header header;
    return api_.find_header(run_, abi::str(name), &header) ? std::optional(abi::view(header.value)) : std::nullopt;
  }

  /// Empty if there is no such header.
  std::string_view header(std::string_view name) const { return find_header(name).value_or(""); }

  /// A copy of them all.
  Headers headers() const {
    Headers all;
    sluice_header header;
    for (std::size_t place = 0; api_.header_at(run_, place, &header); ++place) {
      all.set(Headers::from_abi(header));
    }
    return all;
  }

  void set_header(std::string_view name, std::string_view value, HeaderType type = HeaderType::string) {
    const sluice_header header{abi::str(name), abi::str(value), static_cast<sluice_header_type>(type)};
    abi::call(api_.set_header, run_, &header);
  }

  void remove_header(std::string_view name) { api_.remove_header(run_, abi::str(name)); }

  Body body() const { return Body(api_.body(run_)); }
  Body new_body() const { return Body(run_); }

  std::string_view note(std::string_view name) const { return abi::view(api_.note(run_, abi::str(name))); }
  void set_note(std::string_view name, std::string_view value) { api_.set_note(run_, abi::str(name), abi::str(value)); }

  // The input.

  /// Replaces kind and body with those of the input that the trigger refers to.
  void read_input() { abi::call(api_.read_input, run_); }

  /// The message that the trigger refers to, as it was queued.
  std::optional<Envelope> input_message() const {
    std::optional<Envelope> found;
    auto keep = [&](Envelope envelope, const Body&) { found = std::move(envelope); };
    abi::call(api_.visit_input, run_, visitor(keep));
    return found;
  }

  void on_failure(ErrorKind kind, FailureAction action) {
    api_.on_failure(run_, static_cast<sluice_status>(kind), static_cast<sluice_failure_action>(action));
  }

  void set_dead_letter_queue(std::string_view queue) { abi::call(api_.set_dead_letter_queue, run_, abi::str(queue)); }

  // Queues. A visitor is called as `visit(Envelope, const Body&)`; the body lasts for that call.

  void put(std::string_view queue, const Envelope& envelope, const Body& body) {
    const auto headers = envelope.headers.to_abi();
    const auto message = to_abi(envelope, headers, body);
    abi::call(api_.put, run_, abi::str(queue), &message);
  }

  template <class Visit>
  void take(std::string_view queue, std::uint64_t limit, Visit visit) {
    abi::call(api_.take, run_, abi::str(queue), limit, visitor(visit));
  }

  template <class Visit>
  void browse(std::string_view queue, std::uint64_t limit, Visit visit) const {
    abi::call(api_.browse, run_, abi::str(queue), limit, visitor(visit));
  }

  /// Stages a message for the error store. An operator's retry sends it to `queue`.
  void park(std::string_view queue, const Envelope& envelope, const Body& body, std::string_view reason) {
    const auto headers = envelope.headers.to_abi();
    const auto message = to_abi(envelope, headers, body);
    abi::call(api_.park, run_, abi::str(queue), &message, abi::str(reason));
  }

  // State, which commits with the run. Empty means not set.

  std::string state(std::string_view key) {
    std::string value;
    abi::call(api_.get_state, run_, abi::str(key), abi::into(value));
    return value;
  }

  void set_state(std::string_view key, std::string_view value) {
    abi::call(api_.set_state, run_, abi::str(key), abi::str(value));
  }

  std::vector<std::string> state_keys(std::string_view prefix) const {
    std::vector<std::string> keys;
    auto add = [&](std::string_view key) { keys.emplace_back(key); };
    abi::call(api_.list_state, run_, abi::str(prefix), abi::sink(add));
    return keys;
  }

  // Resources.

  /// The resource's transaction for this batch.
  template <class Resource>
  Resource& join() {
    void* transaction = nullptr;
    abi::call(api_.join, run_, host_.handle(), abi::str(Resource::name), &transaction);
    return *static_cast<Resource*>(transaction);
  }

  /// The same, for a step that writes to an outside database. A batch has only one.
  template <class Resource>
  Resource& enlist(std::string_view endpoint) {
    abi::call(api_.enlist, run_, host_.handle(), abi::str(Resource::name), abi::str(endpoint));
    return join<Resource>();
  }

  /// Whether the step may end before it has heard how its writes went. sluice/abi/run.h has the rules.
  bool speculate() { return api_.speculate(run_); }

  /// A new hidden file name. If the host dies, the resource is asked to sweep `place`.
  std::string staging_name(std::string_view resource, std::string_view endpoint, std::string_view place) {
    std::string name;
    abi::call(api_.staging_name, run_, host_.handle(), abi::str(resource), abi::str(endpoint), abi::str(place),
              abi::into(name));
    return name;
  }

  void add_intent(std::string_view resource, const Intent& intent) {
    const sluice_intent raw = intent.to_abi();
    abi::call(api_.add_intent, run_, host_.handle(), abi::str(resource), &raw);
  }

  /// Keeps other batches from the target, and gives the data of its last open or staged intent, or nothing.
  std::string reserve_target(std::string_view target) {
    std::string data;
    abi::call(api_.reserve_target, run_, abi::str(target), abi::into(data));
    return data;
  }

  // The rest.

  void post(const Event& event) {
    const auto views = event.properties.to_abi();
    abi::call(api_.post, run_, abi::str(event.topic), sluice_headers{views.data(), views.size()});
  }

  void command_after_commit(const std::vector<std::string>& words) {
    const auto views = abi::strs(words);
    abi::call(api_.command_after_commit, run_, views.data(), views.size());
  }

  /// Adds a few words to the run's entry in the history.
  void trace(std::string_view text) { api_.trace(run_, abi::str(text)); }

  /// Skips the remaining steps of this flow.
  void finish_flow() { api_.finish_flow(run_); }

  /// Call this now and then in a long step. It throws if the step should give up.
  void progress(std::uint64_t done, std::uint64_t total) { abi::call(api_.progress, run_, done, total); }

  // For an adapter's `next`.

  bool claim(std::string_view key) {
    bool granted = false;
    abi::call(api_.claim, run_, abi::str(key), &granted);
    return granted;
  }

  bool take_input(std::string_view queue) {
    bool found = false;
    abi::call(api_.take_input, run_, abi::str(queue), &found);
    return found;
  }

  void identify(std::string_view name, std::string_view version = {}) {
    api_.identify(run_, abi::str(name), abi::str(version));
  }

  void raise(std::string_view topic = {}) { abi::call(api_.raise, run_, abi::str(topic)); }

 private:
  std::string_view fact(sluice_run_fact which) const { return abi::view(api_.fact(run_, which)); }

  static sluice_message to_abi(const Envelope& envelope, const std::vector<sluice_header>& headers, const Body& body) {
    return {.size = sizeof(sluice_message),
            .priority = envelope.priority,
            .id = abi::str(envelope.id),
            .headers = {headers.data(), headers.size()},
            .body = body.handle(),
            .expires = envelope.expires,
            .created = envelope.created};
  }

  template <class Visit>
  static sluice_message_visitor visitor(Visit& visit) {
    return {&visit, [](void* self, const sluice_message* message, sluice_error* error) {
              return abi::guard(error, [&] {
                const Body body(const_cast<sluice_body*>(message->body));
                (*static_cast<Visit*>(self))(Envelope{Headers(message->headers), std::string(abi::view(message->id)),
                                                      message->priority, message->expires, message->created},
                                             body);
              });
            }};
  }

  sluice_run* run_;
  const sluice_run_api& api_;
  Host& host_;
};

template <class Work>
void Host::transact(Work work) {
  // Only a kind and a message pass through the host. The caller is given what `work` threw, with its type.
  std::exception_ptr thrown;
  auto bound = [&](sluice_run* handle) {
    thrown = nullptr;
    try {
      Run run(handle, *this);
      work(run);
    } catch (const Error&) {
      thrown = std::current_exception();
      throw;
    }
  };
  const auto enter = [](void* self, sluice_run* handle, sluice_error* error) {
    return abi::guard(error, [&] { (*static_cast<decltype(bound)*>(self))(handle); });
  };
  try {
    abi::call(host_->api->transact, host_, sluice_work{&bound, enter});
  } catch (const Error&) {
    if (thrown) {
      std::rethrow_exception(thrown);
    }
    throw;
  }
}

}  // namespace sluice
