// sluice-child.so: what sluice-child does for a library, for an interpreter that it has become. The interpreter gives
// it a plugin of the C ABI, whose functions lead into its own language.
#include "child/serve.hpp"

/// It never returns. `load` is called once, on a thread of the host's line.
extern "C" __attribute__((visibility("default"))) void sluice_child_serve(sluice_status (*load)(sluice_plugin* entry,
                                                                                                sluice_error* error)) {
  sluice::child::serve([load] {
    sluice_plugin entry{};
    sluice::abi::call(load, &entry);
    return entry;
  });
}
