// Work for a later run. sluice/extensions/later.h has the rules.
//
//   void run(sluice::Run& run) const {  // Of an activity that `holds_steps_for_later`.
//     sluice::hand_over(run, sluice::address_of_steps(run), {.body = run.body(), .headers = run.headers()});
//   }
#pragma once

#include <sluice/extensions/later.h>

#include <sluice/steps.hpp>

namespace sluice {

inline const sluice_later_api& later_api(const Run& run) {
  return extension<sluice_later_api>(run.host(), SLUICE_LATER);
}

/// Of the steps inside the element of the step that is running.
inline std::string address_of_steps(Run& run) {
  std::string address;
  abi::call(later_api(run).address_of_steps, run.handle(), abi::into(address));
  return address;
}

/// Calls `visit(std::string_view address, const Item& input)`. The body lasts for that call.
template <class Visit>
void visit_original_input(Run& run, Visit visit) {
  const auto show = [](void* self, sluice_str address, const sluice_item* input, sluice_error* error) {
    return abi::guard(error, [&] {
      (*static_cast<Visit*>(self))(abi::view(address),
                                   Item{Body(const_cast<sluice_body*>(input->body)), Kind{input->kind},
                                        Headers(input->headers), std::string(abi::view(input->label))});
    });
  };
  abi::call(later_api(run).visit_input, run.handle(), sluice_input_visitor{&visit, show});
}

/// Where an address leads now. The flow is empty if that is nowhere.
struct Location {
  std::string flow{};
  std::string step{};

  bool is(const Location& other) const { return same_name(flow, other.flow) && same_name(step, other.step); }
  void fields(auto& each) { each(flow, step); }
};

inline Location locate(const Run& run, std::string_view address) {
  Location found;
  abi::call(later_api(run).locate, run.handle(), abi::str(address), abi::into(found.flow), abi::into(found.step));
  return found;
}

inline void hand_over(Run& run, std::string_view address, const Item& item, std::uint32_t flags = 0) {
  const auto headers = item.headers.to_abi();
  sluice_item raw{};
  raw.size = sizeof raw;
  raw.kind = static_cast<sluice_kind>(item.kind);
  raw.headers = {headers.data(), headers.size()};
  raw.body = item.body.handle();
  abi::call(later_api(run).hand_over, run.handle(), abi::str(address), &raw, flags);
}

inline bool is_resent(const Run& run) { return !run.note(SLUICE_RESENT_NOTE).empty(); }

}  // namespace sluice
