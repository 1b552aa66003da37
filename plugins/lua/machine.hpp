// A Lua state with the library, which runs one chunk after another and keeps nothing of any.
//
// Each run gets a new table of globals. The library's own tables stay out of reach: a run that names `string` gets an
// empty table of its own that looks its fields up in the real one.
#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "chunk.hpp"
#include "runtime/state.hpp"

namespace sluice::lua {

struct Job {
  const Chunk& chunk;
  Run& run;
  Limits limits{};
  bool may_set_headers = false;
  /// Is called with the chunk's result on top of the stack, under the same limits.
  std::function<void(lua_State*)> take_result;
};

class Machine {
 public:
  explicit Machine(Host& host);

  /// Throws LineError.
  void check_syntax(std::string_view code);
  bool has_global(const std::string& name);
  bool has_function(const std::string& global, const std::string& name);

  /// Throws LineError.
  void run(const Job& job);

  /// It keeps the code of each chunk that it has run, also of flows that are gone. Once that is much, it is dropped.
  bool is_worn() const;

 private:
  void forget_run();

  State state_;
  std::size_t bytes_kept_ = 0;  ///< After the last full collection.
  std::unique_ptr<lua_State, void (*)(lua_State*)> lua_;
};

/// The machines that are not running. Get it from Host::shared; any thread may use it.
class Machines {
 public:
  struct GiveBack {
    Machines* machines;
    void operator()(Machine* machine) const;
  };

  explicit Machines(Host& host);

  std::unique_ptr<Machine, GiveBack> borrow();

 private:
  Host& host_;
  std::mutex mutex_;  // Guards idle_.
  std::vector<std::unique_ptr<Machine>> idle_;
};

}  // namespace sluice::lua
