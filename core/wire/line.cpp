#include "wire/line.hpp"

#include <poll.h>
#include <sys/socket.h>

#include "wire/calls.hpp"
#include "wire/sockets.hpp"

namespace sluice::wire {
namespace {

constexpr std::size_t most_unsent = std::size_t{256} << 10U;
// Each level takes some of a thread's stack, and flows nest far less deeply than this.
constexpr int deepest = 200;

}  // namespace

Error too_large() { return invalid("a single call of an isolated plugin can pass at most 64 MiB"); }

std::string Line::exchange(const Writer& call) {
  require_unbroken();
  if (call.bytes.size() > largest_message) {
    throw too_large();
  }
  try {
    queue(Kind::call, call.bytes);
    flush(call.descriptor);
    while (true) {
      std::string bytes;
      const Kind kind = receive(bytes);
      if (kind == Kind::reply) {
        return bytes;
      }
      answer(kind, std::move(bytes));
      on_wait(true);
    }
  } catch (...) {
    give_up();
  }
}

void Line::post(const Writer& call) {
  require_unbroken();
  if (call.bytes.size() > largest_message) {
    throw too_large();
  }
  try {
    queue(Kind::posted, call.bytes);
    if (unsent_.size() >= most_unsent) {
      flush();
    }
  } catch (...) {
    give_up();
  }
}

void Line::serve() {
  while (true) {
    // An idle line must not wake its thread, so this wait has no time limit.
    for (pollfd input{socket(), POLLIN, 0}; unread_.empty() && ::poll(&input, 1, -1) < 0;) {
    }
    std::string bytes;
    try {
      if (receive(bytes) != Kind::call) {
        throw nonsense("a message out of turn");
      }
    } catch (const Closed&) {
      return;
    } catch (...) {
      give_up();
    }
    try {
      answer(Kind::call, std::move(bytes));
    } catch (...) {
      give_up();
    }
  }
}

void Line::give_up() {
  if (!broken_) {
    try {
      throw;
    } catch (const Closed&) {
      broken_ = on_break(nullptr);
    } catch (...) {
      const Error cause = current_error();
      broken_ = on_break(&cause);
    }
  }
  throw Error(*broken_);
}

void Line::hang_up() const { ::shutdown(socket(), SHUT_RDWR); }

void Line::require_unbroken() const {
  if (broken_) {
    throw Error(*broken_);
  }
}

std::uint32_t Line::lend(const Loan& loan) {
  loans_.push_back(loan);
  return static_cast<std::uint32_t>(loans_.size() - 1);
}

Loan Line::loan(std::uint32_t number, Loan::Sort sort) const {
  if (number >= loans_.size() || loans_[number].sort != sort) {
    throw nonsense("a handle that was for an earlier call");
  }
  return loans_[number];
}

void Line::queue(Kind kind, std::string_view bytes) {
  const auto size = static_cast<std::uint32_t>(bytes.size());
  unsent_.append(reinterpret_cast<const char*>(&size), sizeof size).append(1, static_cast<char>(kind)).append(bytes);
}

void Line::flush(int descriptor) {
  for (std::string_view rest = unsent_; !rest.empty();) {
    if (const ssize_t sent = send_some(socket(), rest, descriptor); sent >= 0) {
      rest.remove_prefix(static_cast<std::size_t>(sent));
      descriptor = -1;
    } else if (errno == EAGAIN || errno == EINTR) {
      on_wait(false);
    } else if (errno == EPIPE || errno == ECONNRESET) {
      throw Closed();
    } else {
      throw system_error("write to", "a plugin's line");
    }
  }
  unsent_.clear();
  if (unsent_.capacity() > 4 * most_unsent) {
    unsent_.shrink_to_fit();
  }
}

void Line::fill(std::span<char> wanted) {
  while (true) {
    const std::size_t copied = unread_.copy(wanted.data(), wanted.size());
    unread_.remove_prefix(copied);
    wanted = wanted.subspan(copied);
    if (wanted.empty()) {
      return;
    }
    const bool is_direct = wanted.size() >= sizeof buffer_;
    const ssize_t got = receive_some(socket(), is_direct ? wanted : std::span(buffer_), arrived_);
    if (got > 0 && is_direct) {
      wanted = wanted.subspan(static_cast<std::size_t>(got));
    } else if (got > 0) {
      unread_ = {buffer_, static_cast<std::size_t>(got)};
    } else if (got == 0 || errno == ECONNRESET) {
      throw Closed();
    } else if (errno == EAGAIN || errno == EINTR) {
      on_wait(false);
    } else {
      throw system_error("read from", "a plugin's line");
    }
  }
}

Line::Kind Line::receive(std::string& bytes) {
  std::uint32_t size = 0;
  char head[sizeof size + 1];
  fill(head);
  std::memcpy(&size, head, sizeof size);
  const auto kind = static_cast<Kind>(head[sizeof size]);
  if (size > largest_message || kind > Kind::reply) {
    throw nonsense("bytes that are no message");
  }
  bytes.resize(size);
  fill(bytes);
  return kind;
}

void Line::answer(Kind kind, std::string bytes) {
  if (++depth_ > deepest) {
    throw nonsense("calls that nest without end");
  }
  on_call();
  Writer reply(*this);
  {
    Reader in(*this, std::move(bytes));
    answer_call(in, reply, kind == Kind::posted);
  }
  --depth_;
  require_unbroken();
  if (kind == Kind::call) {
    queue(Kind::reply, reply.bytes);
    flush();
  }
}

}  // namespace sluice::wire
