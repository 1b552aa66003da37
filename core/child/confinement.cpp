#include "child/confinement.hpp"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

namespace sluice::child {
namespace {

/// If the host runs as root, its plugin must still be able to use other users' files in the folders that it is granted.
void keep_only_capabilities_for_files() {
  constexpr std::uint32_t kept = CAP_TO_MASK(CAP_CHOWN) | CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_FOWNER) |
                                 CAP_TO_MASK(CAP_FSETID) | CAP_TO_MASK(CAP_LEASE) | CAP_TO_MASK(CAP_NET_BIND_SERVICE);
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3]{};
  if (::syscall(SYS_capget, &header, sets) != 0) {
    throw system_error("read", "its capabilities");
  }
  sets[0] = {sets[0].effective & kept, sets[0].permitted & kept, sets[0].inheritable & kept};
  sets[1] = {};
  if (::syscall(SYS_capset, &header, sets) != 0) {
    throw system_error("give up", "its capabilities");
  }
}

}  // namespace

Gaps confine(const wire::Confinement& confinement) {
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) {
    throw system_error("give up", "its privileges");
  }
  keep_only_capabilities_for_files();
  Gaps gaps;
  apply_landlock(confinement, gaps);
  filter_system_calls(confinement, gaps);
  return gaps;
}

}  // namespace sluice::child
