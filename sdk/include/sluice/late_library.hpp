#pragma once

#include <dlfcn.h>

#include <sluice/error.hpp>
#include <string>

namespace sluice {

/// A large library that few sites need. It is loaded at its first use, so that it costs an idle host nothing, and then
/// stays, as all libraries that a plugin brings do. Link with CMAKE_DL_LIBS.
class LateLibrary {
 public:
  explicit LateLibrary(const std::string& name) : handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_NODELETE)) {
    if (handle_ == nullptr) {
      throw unavailable(name + " cannot be loaded: " + dlerror());
    }
  }

  template <class Function>
  Function* function(const char* name) const {
    void* found = dlsym(handle_, name);
    if (found == nullptr) {
      throw unavailable(std::string("a library lacks the function ") + name);
    }
    return reinterpret_cast<Function*>(found);
  }

 private:
  void* handle_;
};

}  // namespace sluice
