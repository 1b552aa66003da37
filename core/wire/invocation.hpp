// How any C function of the ABI is called across a line: the types of its parameters say what is sent, and what comes
// back.
#pragma once

#include <array>
#include <tuple>

#include "wire/line.hpp"

namespace sluice::wire {

/// In place of an operation's number: the call is for a function that was lent.
constexpr std::uint16_t lent_function = UINT16_MAX;

// A sink would cost a message each way for every piece. So its pieces are gathered, and the last lot goes with the
// reply.
void fields(Writer& out, sluice_sink& sink);
void fields(Reader& in, sluice_sink& sink);

/// What a call has given back besides its result.
struct Returns {
  sluice_error* error = nullptr;
  std::string_view message{};
  std::vector<std::pair<sluice_sink, std::string_view>> last_lots{};

  template <class T>
  void read(Reader& in, T argument) {
    if constexpr (std::is_same_v<T, sluice_error*>) {
      error = argument;
      message = abi::view(in.take<sluice_str>());
    } else if constexpr (std::is_same_v<T, sluice_sink>) {
      last_lots.emplace_back(argument, abi::view(in.take<sluice_str>()));
    } else if constexpr (Out<T>) {
      in(*argument);
    }
  }

  /// Gives the sinks their last pieces, and fills the error in.
  sluice_status conclude(const Line& line, sluice_status status) const;
};

void write_return(Writer& out, sluice_error* error);
void write_return(Writer& out, sluice_sink sink);

template <class T>
void write_return(Writer& out, T argument) {
  if constexpr (Out<T>) {
    out(*argument);
  }
}

template <class... Parameters>
constexpr bool can_fail = std::disjunction_v<std::is_same<Parameters, sluice_error*>...>;

/// `call` has the operation already. A failure of the callee is the status; one of the line is thrown.
template <class Result, class... Parameters>
Result invoke(Writer& call, Parameters... arguments) {
  Line& line = call.line;
  const Line::Scope scope(line);
  call(arguments...);
  Reader reply(line, line.exchange(call));
  std::conditional_t<std::is_void_v<Result>, bool, Result> result{};
  Returns returns;
  try {
    reply(result);
    (returns.read(reply, arguments), ...);
  } catch (...) {
    line.give_up();
  }
  if constexpr (can_fail<Parameters...>) {
    return returns.conclude(line, result);
  } else if constexpr (!std::is_void_v<Result>) {
    return result;
  }
}

/// For a C caller: an exception becomes the status. A function that cannot fail does nothing, and gives zero.
template <class Result, class Function, class... Parameters>
Result guarded(Function function, Parameters... arguments) noexcept {
  try {
    return function();
  } catch (...) {
    if constexpr (can_fail<Parameters...>) {
      return abi::report_current_error(std::get<sluice_error*>(std::tuple(arguments...)));
    } else {
      return Result();
    }
  }
}

/// Reads the arguments, calls `function` with them, and writes the reply.
template <class Result, class... Parameters, class Function>
void answer_with(Reader& in, Writer& out, bool is_posted, Function function) {
  const std::tuple<Parameters...> arguments{in.take<Parameters>()...};
  if constexpr (can_fail<Parameters...>) {
    sluice_error* const error = std::get<sluice_error*>(arguments);
    const auto& earlier = in.line.deferred();
    const sluice_status status =
        earlier ? abi::guard(error, [&] { throw Error(*earlier); }) : std::apply(function, arguments);
    if (status != SLUICE_OK && is_posted) {
      in.line.defer(Error(abi::kind_of_status(status), error->message));
    }
    out(status);
  } else if constexpr (std::is_void_v<Result>) {
    std::apply(function, arguments);
    out(true);
  } else {
    out(std::apply(function, arguments));
  }
  std::apply([&](auto... argument) { (write_return(out, argument), ...); }, arguments);
}

// A struct such as sluice_message_visitor has a `self` and functions that take it. Those stay with the caller, who
// lends them, and the callee gets functions that call back.

template <class Result, class... Parameters>
std::uint32_t lend_function(Line& line, void* self, Result (*function)(void*, Parameters...)) {
  const auto answer = [](const Loan& loan, Reader& in, Writer& out) {
    if (loan.function == nullptr) {
      throw nonsense("a call of a function that is not there");
    }
    const auto lent = reinterpret_cast<decltype(function)>(loan.function);
    answer_with<Result, Parameters...>(in, out, false,
                                       [&](Parameters... arguments) { return lent(loan.object, arguments...); });
  };
  return line.lend({Loan::Sort::function, self, reinterpret_cast<void (*)()>(function), answer});
}

struct BorrowedFunctions {
  Line* line = nullptr;
  std::array<std::uint32_t, 2> loans{};
};

template <std::size_t place, class Result, class... Parameters>
void borrow_function(Reader& in, BorrowedFunctions& borrowed, Result (*&function)(void*, Parameters...)) {
  in(std::get<place>(borrowed.loans));
  function = [](void* self, Parameters... arguments) {
    const auto call_back = [&] {
      const auto& from = *static_cast<BorrowedFunctions*>(self);
      Writer call(*from.line);
      call(lent_function, from.loans[place]);
      return invoke<Result>(call, arguments...);
    };
    return guarded<Result>(call_back, arguments...);
  };
}

template <class... Functions>
void callbacks(Writer& out, void* self, Functions... functions) {
  (out(lend_function(out.line, self, functions)), ...);
}

template <class First, class... Second>
void callbacks(Reader& in, void*& self, First& first, Second&... second) {
  auto& borrowed = in.make<BorrowedFunctions>(BorrowedFunctions{&in.line});
  self = &borrowed;
  borrow_function<0>(in, borrowed, first);
  (borrow_function<1>(in, borrowed, second), ...);
}

}  // namespace sluice::wire
