#include "work/rehearsal.hpp"

namespace sluice::core {
namespace {

bool is_held_back(sluice_run* handle) {
  Rehearsal* rehearsal = static_cast<Run*>(handle)->rehearsal;
  return rehearsal != nullptr && rehearsal->is_held_back();
}

sluice_status would(sluice_run* handle, sluice_str what, const sluice_body* content, sluice_error* error) {
  return abi::guard(error, [&] {
    if (Run& run = *static_cast<Run*>(handle); run.rehearsal != nullptr) {
      run.rehearsal->would(run, abi::view(what), static_cast<const Body*>(content));
    }
  });
}

}  // namespace

const sluice_tracing_api tracing_api{sizeof(sluice_tracing_api), is_held_back, would};

}  // namespace sluice::core
