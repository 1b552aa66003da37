#pragma once

#include <sluice/bytes.hpp>
#include <sluice/command.hpp>
#include <sluice/payload/json.hpp>

namespace batch {

/// A table for an operator.
class Listing {
 public:
  Listing() { json_.begin_list(); }

  /// Begins a row.
  Listing& row() {
    end_row();
    json_.begin_object();
    is_in_row_ = true;
    return *this;
  }

  /// Bytes that are not UTF-8 are shown in hexadecimal.
  Listing& text(std::string_view column, std::string_view value) {
    json_.key(column);
    json_.string(sluice::payload::is_utf8(value) ? std::string(value) : sluice::lower_hex(value));
    return *this;
  }

  Listing& number(std::string_view column, std::uint64_t value) {
    json_.key(column);
    json_.number(std::to_string(value));
    return *this;
  }

  /// The last call.
  void report(sluice::Call& call) {
    end_row();
    json_.end_list();
    call.report(json_.text());
  }

 private:
  void end_row() {
    if (is_in_row_) {
      json_.end_object();
    }
  }

  sluice::payload::JsonWriter json_;
  bool is_in_row_ = false;
};

}  // namespace batch
