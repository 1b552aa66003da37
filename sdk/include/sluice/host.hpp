#pragma once

#include <sluice/abi.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <sluice/headers.hpp>
#include <typeinfo>

namespace sluice {

class Run;

enum class LogLevel : sluice_log_level {
  debug = SLUICE_LOG_DEBUG,
  info = SLUICE_LOG_INFO,
  warning = SLUICE_LOG_WARNING,
  error = SLUICE_LOG_ERROR,
};

enum class QueueMode : sluice_queue_mode {
  ordered = SLUICE_QUEUE_ORDERED,
  sequential = SLUICE_QUEUE_SEQUENTIAL,
  continuous = SLUICE_QUEUE_CONTINUOUS,
  topic = SLUICE_QUEUE_TOPIC,
};

struct QueueInfo {
  std::string name;
  QueueMode mode = QueueMode::ordered;
  std::uint32_t consumers = 1;
  std::uint64_t depth = 0;
};

struct Event {
  std::string topic;
  Headers properties;
};

/// Its handler is called until the last copy of this is gone.
using Subscription = std::shared_ptr<void>;

namespace abi {

inline std::vector<sluice_str> strs(const std::vector<std::string>& words) {
  std::vector<sluice_str> views;
  views.reserve(words.size());
  for (const std::string& word : words) {
    views.push_back(str(word));
  }
  return views;
}

}  // namespace abi

/// The host, as one version of one plugin sees it. Safe to use from any thread; sluice/abi/host.h has the rules.
class Host {
 public:
  explicit Host(sluice_host* host) : host_(host) {}
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  ~Host() {
    while (!shared_.empty()) {
      // One that was made later may use an earlier one while it ends.
      const auto last = std::move(shared_.back());
      shared_.pop_back();
    }
  }

  sluice_host* handle() const { return host_; }

  /// True once the host stops or this version drains: a long call should then give up.
  bool stopping() const { return host_->api->stopping(host_); }

  void log(LogLevel level, std::string_view text) const {
    host_->api->log(host_, static_cast<sluice_log_level>(level), abi::str(text));
  }

  std::filesystem::path home() const { return site(SLUICE_SITE_HOME); }

  std::string location_id() const { return site(SLUICE_SITE_LOCATION_ID); }

  /// New at each start of the host, and the same for all versions and processes of a plugin until then.
  std::string life() const { return site(SLUICE_SITE_LIFE); }

  /// A parameter of a `component` of the configuration, or empty.
  std::string setting(std::string_view component, std::string_view name) const {
    std::string value;
    abi::call(host_->api->setting, host_, abi::str(component), abi::str(name), abi::into(value));
    return value;
  }

  /// The parameters of each adapter, mapping and component, under topics such as "adapter/Inbox".
  std::vector<Event> sections() const {
    std::vector<Event> all;
    const auto add = [](void* self, sluice_str name, sluice_headers parameters, sluice_error* error) {
      return abi::guard(error, [&] {
        static_cast<std::vector<Event>*>(self)->push_back({std::string(abi::view(name)), Headers(parameters)});
      });
    };
    abi::call(host_->api->sections, host_, sluice_event_handler{&all, add});
    return all;
  }

  bool has_doubts() const { return host_->api->has_doubts(host_); }

  bool inside_roots(const std::filesystem::path& path) const {
    return host_->api->inside_roots(host_, abi::str(path.native()));
  }

  /// Finds a configured queue or topic by its purpose, name or JNDI key.
  std::optional<QueueInfo> find_queue(std::string_view key) const {
    std::string name;
    sluice_queue_info info{};
    info.size = sizeof info;
    abi::call(host_->api->find_queue, host_, abi::str(key), abi::into(name), &info);
    if (name.empty()) {
      return std::nullopt;
    }
    return QueueInfo{std::move(name), QueueMode{info.mode}, info.consumers, info.depth};
  }

  /// Returns when all handlers have run.
  void send(const Event& event) const { deliver(host_->api->send, event); }

  /// Returns at once. Inside a run, use Run::post.
  void post(const Event& event) const { deliver(host_->api->post, event); }

  [[nodiscard]] Subscription subscribe(std::string_view topics, std::function<void(const Event&)> handler,
                                       std::string_view filter = {}) const {
    using Handler = decltype(handler);
    const auto kept = std::make_shared<Handler>(std::move(handler));
    const auto handle = [](void* self, sluice_str topic, sluice_headers properties, sluice_error* error) {
      return abi::guard(error, [&] {
        (*static_cast<Handler*>(self))({std::string(abi::view(topic)), Headers(properties)});
      });
    };
    std::uint64_t id = 0;
    abi::call(host_->api->subscribe, host_, abi::str(topics), abi::str(filter),
              sluice_event_handler{kept.get(), handle}, &id);
    return {kept.get(), [host = host_, id, kept](void*) { host->api->unsubscribe(host, id); }};
  }

  /// Another plugin's table of functions. Its provider cannot be unloaded while this is held.
  template <class Table>
  std::shared_ptr<const Table> service(std::string_view name) const {
    sluice_lease lease{};
    abi::call(host_->api->acquire, host_, abi::str(name), &lease);
    return {static_cast<const Table*>(lease.service),
            [host = host_, lease](const Table*) { host->api->release(host, lease); }};
  }

  /// Runs `work(Run&)` as a unit of work of its own, and returns once that is durable. Defined in sluice/run.hpp.
  template <class Work>
  void transact(Work work);

  /// Runs a command as an operator would, and gives its output.
  std::string command(const std::vector<std::string>& words) const {
    const auto views = abi::strs(words);
    std::string output;
    abi::call(host_->api->command, host_, views.data(), views.size(), abi::into(output));
    return output;
  }

  /// Marks a moment at which `sluice test --crash` kills the host.
  void crash_point(std::string_view name) const {
    if (const void* testing = host_->api->extension(host_, abi::str(SLUICE_TESTING))) {
      static_cast<const sluice_testing_api*>(testing)->crash_point(abi::str(name));
    }
  }

  /// The one T of this plugin version, such as a pool of connections: what would otherwise be a global.
  /// It is made on first use, from the Host if it takes one, and ends before the library is unloaded.
  template <class T>
  T& shared() {
    const std::scoped_lock lock(mutex_);
    for (const Shared& shared : shared_) {
      if (*shared.type == typeid(T)) {
        return *static_cast<T*>(shared.object.get());
      }
    }
    const std::shared_ptr<T> made = make<T>();
    shared_.push_back({&typeid(T), made});
    return *made;
  }

  /// A new T, made from the Host if it takes one.
  template <class T>
  std::unique_ptr<T> make() {
    if constexpr (!std::is_aggregate_v<T> && std::is_constructible_v<T, Host&>) {
      return std::make_unique<T>(*this);
    } else {
      return std::make_unique<T>();
    }
  }

 private:
  struct Shared {
    const std::type_info* type;
    std::shared_ptr<void> object;
  };

  std::string site(sluice_site_fact fact) const {
    std::string value;
    abi::call(host_->api->site, host_, fact, abi::into(value));
    return value;
  }

  void deliver(decltype(sluice_host_api::send) how, const Event& event) const {
    const auto views = event.properties.to_abi();
    abi::call(how, host_, abi::str(event.topic), sluice_headers{views.data(), views.size()});
  }

  sluice_host* host_;
  std::recursive_mutex mutex_;  // Guards shared_. One shared object may ask for another while it is made.
  std::vector<Shared> shared_;
};

}  // namespace sluice
