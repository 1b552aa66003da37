// A kind of polled call is a class with two static functions. polled_call.h has the rules.
//
//   struct Scales {
//     static void check(sluice::Host&, const sluice::PolledRequest&);
//     static void call(sluice::Run&, const sluice::PolledRequest&, sluice::PolledResults&);
//   };
//
//   SLUICE_PLUGIN(plugin) { sluice::provide_polled_call<Scales>(plugin, "scales"); }
#pragma once

#include <sluice/services/polled_call.h>

#include <sluice/plugin.hpp>

namespace sluice {

struct PolledRequest {
  std::string method;
  std::string address;
  Headers arguments{};
  std::string table{};
  bool outbox = false;

  static PolledRequest from_abi(const sluice_polled_request& raw) {
    return {std::string(abi::view(raw.method)), std::string(abi::view(raw.address)), Headers(raw.arguments),
            std::string(abi::view(raw.table)), raw.outbox};
  }
};

class PolledResults {
 public:
  explicit PolledResults(const sluice_polled_results& raw) : raw_(raw) {}

  void output(std::string_view name, std::string_view value) {
    abi::call(raw_.output, raw_.self, abi::str(name), abi::str(value));
  }

  /// True if the row belongs in the event.
  bool row(const Headers& fields) {
    const auto views = fields.to_abi();
    bool publish = true;
    abi::call(raw_.row, raw_.self, sluice_headers{views.data(), views.size()}, &publish);
    return publish;
  }

 private:
  const sluice_polled_results& raw_;
};

inline std::string polled_call_service(std::string_view kind) {
  return SLUICE_POLLED_CALL_PREFIX + lower(kind) + SLUICE_POLLED_CALL_SUFFIX;
}

template <class T>
void provide_polled_call(Plugin& plugin, std::string_view kind) {
  const auto check = [](void* host, const sluice_polled_request* request, sluice_error* error) {
    return abi::guard(error, [&] { T::check(*static_cast<Host*>(host), PolledRequest::from_abi(*request)); });
  };
  const auto call = [](void* host, sluice_run* handle, const sluice_polled_request* request,
                       const sluice_polled_results* raw, sluice_error* error) {
    return abi::guard(error, [&] {
      Run run(handle, *static_cast<Host*>(host));
      PolledResults results(*raw);
      T::call(run, PolledRequest::from_abi(*request), results);
    });
  };
  plugin.provide(polled_call_service(kind),
                 sluice_polled_call{sizeof(sluice_polled_call), &plugin.host(), check, call});
}

}  // namespace sluice
