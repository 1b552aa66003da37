#include "app/roots_terminal.hpp"

#include <sys/socket.h>
#include <sys/wait.h>

#include <climits>
#include <cstring>

namespace sluice::core {
namespace {

/// What the child answers to a path: 0 and an open file, or the number of an error.
struct ChildsAnswer {
  ChildsAnswer() = default;
  ChildsAnswer(const ChildsAnswer&) = delete;
  ChildsAnswer& operator=(const ChildsAnswer&) = delete;

  int code = 0;
  iovec data{&code, sizeof code};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))]{};
  msghdr message{nullptr, 0, &data, 1, control, sizeof control, 0};
};

[[noreturn]] void open_files_for(int parent) {
  while (true) {
    // A path that is too long is cut, and still too long.
    char path[PATH_MAX + 1]{};
    if (::recv(parent, path, PATH_MAX, 0) <= 0) {
      ::_exit(0);
    }
    const Descriptor file(::open(path, O_RDONLY));
    ChildsAnswer answer;
    if (const int number = file.get(); file) {
      cmsghdr* const header = CMSG_FIRSTHDR(&answer.message);
      header->cmsg_len = CMSG_LEN(sizeof number);
      header->cmsg_level = SOL_SOCKET;
      header->cmsg_type = SCM_RIGHTS;
      std::memcpy(answer.control + CMSG_LEN(0), &number, sizeof number);
    } else {
      answer.code = errno;
      answer.message.msg_controllen = 0;
    }
    ::sendmsg(parent, &answer.message, 0);
  }
}

}  // namespace

RootsTerminal::RootsTerminal(Console& terminal) : terminal_(terminal) {
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
    throw system_error("start", "a child process");
  }
  socket_ = Descriptor(ends[0]);
  const Descriptor childs_end(ends[1]);
  child_ = ::fork();
  if (child_ < 0) {
    throw system_error("start", "a child process");
  }
  if (child_ == 0) {
    socket_ = {};
    open_files_for(childs_end.get());
  }
}

RootsTerminal::~RootsTerminal() {
  socket_ = {};
  ::waitpid(child_, nullptr, 0);
}

void RootsTerminal::read(const std::string& path, const Sink& sink) {
  if (path == "-") {
    return terminal_.read(path, sink);
  }
  ChildsAnswer answer;
  if (::send(socket_.get(), path.c_str(), path.size() + 1, 0) < 0 ||
      ::recvmsg(socket_.get(), &answer.message, MSG_CMSG_CLOEXEC) < 0) {
    throw system_error("open", path);
  }
  if (answer.code != 0 || answer.message.msg_controllen == 0) {
    throw system_error("open", path, answer.code != 0 ? answer.code : EMFILE);
  }
  int number = -1;
  std::memcpy(&number, answer.control + CMSG_LEN(0), sizeof number);
  read_all(Descriptor(number).get(), path, sink);
}

}  // namespace sluice::core
