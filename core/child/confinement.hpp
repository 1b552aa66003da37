// Has the kernel hold this process to its rights, before any code of the plugin is loaded. It cannot be undone, and
// passes to every thread and program that the process starts.
//
// Landlock guards files, TCP ports and other processes. seccomp shuts off what Landlock does not see, such as local
// sockets, among which is the host's own. A kernel may lack either, or have an old Landlock: the process then runs with
// what there is, and operators are told what is missing.
#pragma once

#include <string>
#include <vector>

#include "wire/setup.hpp"

namespace sluice::child {

/// Each is a sentence for operators, which says what the kernel cannot enforce.
using Gaps = std::vector<std::string>;

/// While the process has only one thread.
Gaps confine(const wire::Confinement& confinement);

// Its two parts.

void apply_landlock(const wire::Confinement& confinement, Gaps& gaps);
bool landlock_guards_truncation();
void filter_system_calls(const wire::Confinement& confinement, Gaps& gaps);

}  // namespace sluice::child
