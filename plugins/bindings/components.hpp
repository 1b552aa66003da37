#pragma once

#include <sluice/services/binding.hpp>

namespace sluice::bindings {

void add_decode_command(Plugin& plugin);
void add_mq_headers(Plugin& plugin);

/// The body binding behind each name that ends in ".layout". It is given that name as the option Layout.
struct FixedLength {
  static constexpr std::string_view suffix = ".layout";

  /// Throws if the layout cannot be used.
  static void check(Host& host, std::string_view layout);
  static void read(Host& host, BindingMessage& message, const Bytes& body, const payload::Sink& xml);
  static void write(Host& host, BindingMessage& message, const Bytes& xml, const payload::Sink& body);
};

}  // namespace sluice::bindings
