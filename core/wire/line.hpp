// A line joins one thread of the host to one thread of a plugin's process. The two act as a single thread would: while
// one waits for the reply to a call, it serves the calls that the other makes meanwhile, to any depth.
//
//   host:   run(step) ............................................. reply
//   child:             get_state(key) ..... reply   append(bytes)   done
//
// A call whose answer nobody needs, such as `append`, is *posted*: it travels with the next message. So a step that
// only changes headers and a small body costs one message each way.
#pragma once

#include <optional>

#include "wire/archive.hpp"

namespace sluice::wire {

Error too_large();

/// Something that this end has handed over for the length of one call.
struct Loan {
  enum class Sort : std::uint8_t { function, run, body, writable_body, call };

  Sort sort = Sort::function;
  void* object = nullptr;  ///< For a function, its `self`.
  void (*function)() = nullptr;
  void (*answer)(const Loan&, Reader&, Writer&) = nullptr;
};

/// For one thread at a time. A call that throws has either sent nothing, or has broken the line for good.
class Line {
 public:
  static constexpr std::size_t largest_message = std::size_t{64} << 20U;

  /// The loans that are made while it lives end with it, and so does the failure of a posted call.
  class Scope {
   public:
    explicit Scope(Line& line) : line_(line), loans_(line.loans_.size()), outer_(std::exchange(line.deferred_, {})) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    ~Scope() {
      line_.loans_.resize(loans_);
      line_.deferred_ = std::move(outer_);
    }

   private:
    Line& line_;
    const std::size_t loans_;
    std::optional<Error> outer_;
  };

  explicit Line(Descriptor socket) : socket_(std::move(socket)) {}
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;
  virtual ~Line() = default;

  /// Sends a call, serves the other end's, and gives the reply.
  std::string exchange(const Writer& call);
  /// Only while this end serves a call.
  void post(const Writer& call);
  /// Serves calls until the other end closes the line.
  void serve();
  /// Breaks the line because of the exception that is being handled, and throws why.
  [[noreturn]] void give_up();
  /// Any thread. Whoever waits on the line finds it closed.
  void hang_up() const;

  /// The first failure of a call that the other end has posted. Since it was not told, the call that it is serving
  /// fails, and so does all that it asks for until then.
  const std::optional<Error>& deferred() const { return deferred_; }
  void defer(const Error& failure) { deferred_ = deferred_.value_or(failure); }

  std::uint32_t lend(const Loan& loan);
  Loan loan(std::uint32_t number, Loan::Sort sort) const;
  /// The one that came with the message. Not open if the process could not take it.
  Descriptor take_descriptor() { return std::move(arrived_); }

  // The host's objects. It lends them, and the child makes proxies for them.

  virtual sluice_host* host() = 0;
  virtual void write_run(Writer& out, const sluice_run& run) = 0;
  virtual sluice_run& read_run(Reader& in) = 0;
  virtual void write_body(Writer& out, const sluice_body& body, bool writable) = 0;
  virtual sluice_body& read_body(Reader& in, bool writable) = 0;
  virtual void write_source(Writer& out, const sluice_source& source) = 0;
  virtual sluice_source& read_source(Reader& in) = 0;
  virtual void write_call(Writer& out, const sluice_call& call) = 0;
  virtual sluice_call& read_call(Reader& in) = 0;

  /// The table of functions that a call is for, or null if this end does not serve it. `sort` is a `table_sort`, and
  /// `number` tells several of that sort apart. It must last as long as `in`.
  virtual const void* find_table(Reader& in, std::uint16_t sort, std::uint32_t number) = 0;

 protected:
  /// All further calls fail with this, and send nothing.
  void abandon(Error why) { broken_ = std::move(why); }
  int socket() const { return socket_.get(); }
  std::span<const Loan> loans() const { return loans_; }

  /// A call of the other end is about to be served.
  virtual void on_call() {}
  /// Is called after each message while a reply is awaited, and whenever the socket's time limit has passed.
  virtual void on_wait(bool /*has_heard*/) {}
  /// Gives what the calls on this line now fail with. `cause` is null if the other end has closed it.
  virtual Error on_break(const Error* cause) = 0;

 private:
  enum class Kind : std::uint8_t { call, posted, reply };
  struct Closed {};

  void queue(Kind kind, std::string_view bytes);
  void flush(int descriptor = -1);
  void fill(std::span<char> wanted);
  Kind receive(std::string& bytes);
  void answer(Kind kind, std::string bytes);
  void require_unbroken() const;

  Descriptor socket_;
  std::string unsent_;
  char buffer_[8192];
  std::string_view unread_;  // In buffer_.
  Descriptor arrived_;
  std::vector<Loan> loans_;
  std::optional<Error> deferred_;
  std::optional<Error> broken_;
  int depth_ = 0;
};

}  // namespace sluice::wire
