#pragma once

#include <sluice/abi/body.h>
#include <sluice/abi/run.h>

#include <limits>
#include <memory>
#include <sluice/error.hpp>

namespace sluice {

/// Refers to bytes of any size that the host keeps. Copies refer to the same body.
class Body {
 public:
  static constexpr std::uint64_t all = std::numeric_limits<std::uint64_t>::max();

  explicit Body(sluice_body* body) : body_(body) {}

  /// A new, empty body, which is freed with its last copy and must not outlive the call that was given the run.
  explicit Body(sluice_run* run)
      : body_(run->api->new_body(run)), owner_(body_, [run](sluice_body* body) { run->api->free_body(run, body); }) {}

  std::uint64_t size() const { return body_->api->length(body_); }

  /// Hands `function` the bytes as string views of bounded size.
  template <class Function>
  void read(Function function, std::uint64_t offset = 0, std::uint64_t length = all) const {
    abi::call(body_->api->read, body_, offset, length, abi::sink(function));
  }

  /// The whole body, which is invalid if it is longer than `limit`.
  std::string text(std::uint64_t limit) const {
    if (size() > limit) {
      throw invalid("the body has " + std::to_string(size()) + " bytes, and the limit is " + std::to_string(limit));
    }
    std::string whole;
    abi::call(body_->api->read, body_, std::uint64_t{0}, all, abi::into(whole));
    return whole;
  }

  void copy_to(int descriptor) const { abi::call(body_->api->copy_to, body_, descriptor); }

  void clear() { body_->api->clear(body_); }

  void append(std::string_view bytes) { abi::call(body_->api->append, body_, abi::str(bytes)); }

  void append(const Body& other, std::uint64_t offset = 0, std::uint64_t length = all) {
    abi::call(body_->api->append_body, body_, other.body_, offset, length);
  }

  void append_file(int descriptor) { abi::call(body_->api->append_file, body_, descriptor); }

  void assign(std::string_view bytes) {
    clear();
    append(bytes);
  }

  void assign(const Body& other) {
    if (other.body_ != body_) {
      clear();
      append(other);
    }
  }

  sluice_body* handle() const { return body_; }

 private:
  sluice_body* body_;
  std::shared_ptr<sluice_body> owner_;
};

}  // namespace sluice
