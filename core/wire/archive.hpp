// Turns the arguments of a call into bytes and back. Both ends are the same build on the same machine, so numbers
// travel as they lie in memory. The host reads what a plugin's process has written, so a Reader trusts nothing.
#pragma once

#include <sluice/abi.h>

#include <memory>
#include <sluice/posix.hpp>
#include <span>
#include <vector>

#include "base/sized.hpp"

namespace sluice::wire {

class Line;

/// The other end has sent what no build of Sluice sends.
inline Error nonsense(std::string_view what) { return failed("sent " + std::string(what)); }

/// As an argument: the line on which the call came. It takes no bytes.
struct Here {
  Line* line = nullptr;
};

/// As an argument: an open file. The receiver's number for it lasts for the call.
struct Passed {
  int descriptor = -1;
};

/// A pointer that may be null. No other may.
template <class Pointer>
struct Maybe {
  Pointer pointer = nullptr;

  void fields(auto& each) { each.nullable(pointer); }
};

template <class T>
concept Handle = std::is_same_v<T, sluice_host> || std::is_same_v<T, sluice_run> || std::is_same_v<T, sluice_body> ||
                 std::is_same_v<T, sluice_source> || std::is_same_v<T, sluice_call>;

/// A pointer through which the callee gives a result.
template <class T>
concept Out = std::is_pointer_v<T> && !std::is_const_v<std::remove_pointer_t<T>> &&
              !std::is_void_v<std::remove_pointer_t<T>> && !Handle<std::remove_pointer_t<T>>;

/// Each type has one list of its fields for both directions: a member `fields(each)`, or `fields(each, value)`.
template <class Archive, class T>
void visit_fields(Archive& each, T& value) {
  if constexpr (requires { value.fields(each); }) {
    value.fields(each);
  } else {
    fields(each, value);
  }
}

class Writer {
 public:
  explicit Writer(Line& its_line) : line(its_line) {}

  template <class... T>
  void operator()(const T&... values) {
    (put(values), ...);
  }

  template <class T>
  void nullable(T* pointer) {
    put(pointer != nullptr);
    if (pointer != nullptr) {
      put(pointer);
    }
  }

  template <class T>
  void list(const T* items, std::size_t count) {
    put(static_cast<std::uint32_t>(count));
    for (const T& item : std::span(items, count)) {
      put(item);
    }
  }

  /// For a function that has been written already, and may be absent.
  template <class Function>
  void optional(Function function) {
    put(function != nullptr);
  }

  Line& line;
  std::string bytes;
  int descriptor = -1;

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, void*>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (Out<T>) {
      // A callee may leave a flag as it is, so that has a value on its way in too.
      if constexpr (std::is_same_v<T, bool*>) {
        put(*value);
      }
    } else if constexpr (std::is_pointer_v<T>) {
      if constexpr (Handle<std::remove_const_t<std::remove_pointer_t<T>>>) {
        put_handle(value);
      } else if constexpr (requires { value->size; }) {
        put(core::copy_sized(value));
      } else {
        put(*value);
      }
    } else {
      visit_fields(*this, const_cast<T&>(value));
    }
  }

  void put(sluice_str text);
  void put(const std::string& text) { put(abi::str(text)); }
  void put(Here /*unsent*/) {}
  void put(Passed file) { descriptor = file.descriptor; }

  template <class T>
  void put(const std::vector<T>& items) {
    list(items.data(), items.size());
  }

  void put_handle(const sluice_host* /*the_only_one*/) {}
  void put_handle(const sluice_run* run);
  void put_handle(const sluice_body* body);
  void put_handle(sluice_body* body);
  void put_handle(const sluice_source* source);
  void put_handle(const sluice_call* call);
};

/// What it gives points into it, and lasts as long as it does.
class Reader {
 public:
  Reader(Line& its_line, std::string bytes) : line(its_line), bytes_(std::move(bytes)), rest_(bytes_) {}
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  template <class... T>
  void operator()(T&... values) {
    (get(values), ...);
  }

  template <class T>
  T take() {
    T value{};
    get(value);
    return value;
  }

  template <class T>
  void nullable(T*& pointer) {
    pointer = take<bool>() ? take<T*>() : nullptr;
  }

  template <class T>
  void list(const T*& items, std::size_t& count) {
    auto& all = make<std::vector<T>>();
    get(all);
    items = all.data();
    count = all.size();
  }

  template <class Function>
  void optional(Function& function) {
    if (!take<bool>()) {
      function = nullptr;
    }
  }

  /// An object that lasts as long as this.
  template <class T, class... Arguments>
  T& make(Arguments&&... arguments) {
    return *static_cast<T*>(kept_.emplace_back(std::make_shared<T>(std::forward<Arguments>(arguments)...)).get());
  }

  void keep(std::shared_ptr<void> object) { kept_.push_back(std::move(object)); }

  Line& line;

 private:
  template <class T>
  void get(T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, void*>) {
      std::memcpy(&value, next(sizeof value).data(), sizeof value);
    } else if constexpr (std::is_pointer_v<T>) {
      using Pointee = std::remove_const_t<std::remove_pointer_t<T>>;
      if constexpr (Handle<Pointee>) {
        get_handle(value);
      } else {
        value = &get_pointee<Pointee>(!Out<T> || std::is_same_v<T, bool*>);
      }
    } else {
      visit_fields(*this, value);
    }
  }

  template <class T>
  T& get_pointee(bool is_sent) {
    T& made = make<T>();
    if constexpr (requires { requires std::is_same_v<decltype(T::size), std::uint32_t>; }) {
      made.size = sizeof made;
    }
    if (is_sent) {
      get(made);
    }
    return made;
  }

  void get(bool& flag) { flag = next(1).front() != 0; }
  void get(sluice_str& text) { text = abi::str(next(take<std::uint32_t>())); }
  void get(std::string& text) { text = abi::view(take<sluice_str>()); }
  void get(Here& here) { here.line = &line; }
  void get(Passed& file);

  void get(sluice_error*& error) {
    error_.message[0] = '\0';
    error = &error_;
  }

  template <class T>
  void get(std::vector<T>& items) {
    items.clear();
    for (auto left = take<std::uint32_t>(); left > 0; --left) {
      items.push_back(take<T>());
    }
  }

  void get_handle(sluice_host*& host);
  void get_handle(sluice_run*& run);
  void get_handle(const sluice_run*& run) { run = take<sluice_run*>(); }
  void get_handle(sluice_body*& body);
  void get_handle(const sluice_body*& body);
  void get_handle(sluice_source*& source);
  void get_handle(const sluice_source*& source) { source = take<sluice_source*>(); }
  void get_handle(sluice_call*& call);
  void get_handle(const sluice_call*& call) { call = take<sluice_call*>(); }

  std::string_view next(std::size_t size);

  const std::string bytes_;
  std::string_view rest_;
  std::vector<std::shared_ptr<void>> kept_;
  sluice_error error_;
};

}  // namespace sluice::wire
