// All system calls are allowed but those that reach other processes, or get round Landlock. One that is denied fails
// with EPERM, so the plugin reports it as it would any other failure.
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <memory>

#include "child/confinement.hpp"

namespace sluice::child {
namespace {

using Test = scmp_arg_cmp;

Test compare(unsigned argument, scmp_compare how, scmp_datum_t value) { return {argument, how, value, 0}; }

Test has_bits(unsigned argument, scmp_datum_t mask, scmp_datum_t value) {
  return {argument, SCMP_CMP_MASKED_EQ, mask, value};
}

class Filter {
 public:
  Filter() : rules_(seccomp_init(SCMP_ACT_ALLOW), seccomp_release) {
    if (!rules_) {
      throw system_error("make", "its seccomp filter", ENOMEM);
    }
  }

  /// Denies the call if all the tests hold. One that this architecture lacks is passed over.
  void deny(const char* call, std::initializer_list<Test> tests = {}, unsigned code = EPERM) {
    const int number = seccomp_syscall_resolve_name(call);
    const auto count = static_cast<unsigned>(tests.size());
    if (const int result = number == __NR_SCMP_ERROR ? 0
                                                     : seccomp_rule_add_array(rules_.get(), SCMP_ACT_ERRNO(code),
                                                                              number, count, tests.begin());
        result != 0) {
      throw system_error("deny", call, -result);
    }
  }

  /// Denies the call unless the argument is one of these, which are in ascending order.
  void deny_unless(const char* call, unsigned argument, std::initializer_list<scmp_datum_t> allowed) {
    const scmp_datum_t highest = *std::prev(allowed.end());
    for (scmp_datum_t value = 0; value < highest; ++value) {
      if (std::ranges::count(allowed, value) == 0) {
        deny(call, {compare(argument, SCMP_CMP_EQ, value)});
      }
    }
    deny(call, {compare(argument, SCMP_CMP_GT, highest)});
  }

  bool enforce() { return seccomp_load(rules_.get()) == 0; }

 private:
  std::unique_ptr<void, void (*)(void*)> rules_;
};

constexpr scmp_datum_t socket_type_mask = 0xf;

void guard_network(Filter& filter, const wire::Confinement& confinement) {
  // A pair of datagram sockets can send to any local address.
  filter.deny_unless("socketpair", 0, {AF_UNIX});
  filter.deny("socketpair", {has_bits(1, socket_type_mask, SOCK_DGRAM)});
  filter.deny("socketpair", {has_bits(1, socket_type_mask, SOCK_RAW)});
  if (confinement.connects.empty()) {
    filter.deny("connect");
  }
  if (confinement.listens.empty()) {
    filter.deny("listen");
  }
  if (confinement.connects.empty() && confinement.listens.empty()) {
    return filter.deny("socket");
  }
  // The resolver asks through netlink which addresses the machine has. Landlock knows the ports of TCP alone, so other
  // streams are denied, and so is the way to connect by sending.
  filter.deny_unless("socket", 0, {AF_INET, AF_INET6, AF_NETLINK});
  filter.deny_unless("socket", 2, {0, IPPROTO_TCP, IPPROTO_UDP});
  filter.deny("socket", {has_bits(1, socket_type_mask, SOCK_SEQPACKET)});
  filter.deny("socket", {has_bits(1, socket_type_mask, SOCK_DCCP)});
  filter.deny("sendto", {has_bits(3, MSG_FASTOPEN, MSG_FASTOPEN)});
  filter.deny("sendmsg", {has_bits(2, MSG_FASTOPEN, MSG_FASTOPEN)});
  filter.deny("sendmmsg", {has_bits(3, MSG_FASTOPEN, MSG_FASTOPEN)});
  if (confinement.connects.empty()) {
    filter.deny("socket", {has_bits(1, socket_type_mask, SOCK_DGRAM)});
  }
}

void guard_processes(Filter& filter, bool starts_programs) {
  const auto self = static_cast<scmp_datum_t>(::getpid());
  for (const char* call :
       {"ptrace", "process_vm_readv", "process_vm_writev", "process_madvise", "pidfd_getfd", "kcmp"}) {
    filter.deny(call);
  }
  filter.deny("prlimit64", {compare(0, SCMP_CMP_NE, 0), compare(2, SCMP_CMP_NE, 0)});
  filter.deny("setpriority", {compare(0, SCMP_CMP_NE, 0)});
  filter.deny("setpriority", {compare(1, SCMP_CMP_NE, 0)});
  // It is by this that the process ends with the host.
  filter.deny("prctl", {has_bits(0, UINT32_MAX, PR_SET_PDEATHSIG)});
  // The flags of clone3 lie in memory, where a filter cannot look. libc then falls back on clone.
  filter.deny("clone3", {}, ENOSYS);
  filter.deny("clone", {has_bits(0, CLONE_NEWUSER, CLONE_NEWUSER)});
  if (starts_programs) {
    return;
  }
  filter.deny("clone", {has_bits(0, CLONE_THREAD, 0)});
  for (const char* call : {"fork", "vfork", "tkill", "pidfd_send_signal"}) {
    filter.deny(call);
  }
  for (const char* call : {"kill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"}) {
    filter.deny(call, {compare(0, SCMP_CMP_NE, self)});
  }
}

/// Before Linux 6.2, Landlock lets a process empty a file that it may not write.
void guard_truncation(Filter& filter) {
  filter.deny("truncate");
  filter.deny("open", {has_bits(1, O_ACCMODE | O_TRUNC, O_RDONLY | O_TRUNC)});
  filter.deny("openat", {has_bits(2, O_ACCMODE | O_TRUNC, O_RDONLY | O_TRUNC)});
  filter.deny("open", {has_bits(1, O_ACCMODE, O_ACCMODE)});
  filter.deny("openat", {has_bits(2, O_ACCMODE, O_ACCMODE)});
  filter.deny("openat2", {}, ENOSYS);
}

}  // namespace

void filter_system_calls(const wire::Confinement& confinement, Gaps& gaps) {
  Filter filter;
  for (const char* call : {"io_uring_setup", "bpf",     "perf_event_open", "userfaultfd", "unshare",
                           "setns",          "add_key", "keyctl",          "request_key", "open_by_handle_at",
                           "shmget",         "shmat",   "shmctl",          "msgget",      "msgsnd",
                           "msgrcv",         "msgctl",  "semget",          "semop",       "semtimedop",
                           "semctl",         "mq_open"}) {
    filter.deny(call);
  }
  guard_network(filter, confinement);
  guard_processes(filter, confinement.starts_programs);
  if (!landlock_guards_truncation()) {
    guard_truncation(filter);
  }
  if (!filter.enforce()) {
    gaps.emplace_back(
        "it can use the network, start programs and give the host commands, because this kernel has no seccomp");
  }
}

}  // namespace sluice::child
