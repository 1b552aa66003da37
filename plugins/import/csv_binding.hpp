#pragma once

#include <sluice/services/binding.hpp>

namespace sluice::importing {

/// The body binding between CSV and <records>. It also writes the <resultset> of a query.
struct CsvBinding {
  static constexpr std::string_view name = "csv";

  static void read(Host& host, BindingMessage& message, const Bytes& body, const payload::Sink& xml);
  static void write(Host& host, BindingMessage& message, const Bytes& xml, const payload::Sink& body);
};

}  // namespace sluice::importing
