// The link to head office: the bridges that carry certain queues, and the adapters that read what those bring.
#pragma once

#include <set>
#include <sluice/host.hpp>

namespace sluice::configuration {

struct Links {
  std::set<std::string> parts{};      ///< Such as "the bridge of CtrlQ" and "the reader of CtrlQ".
  std::set<std::string> addresses{};  ///< At which the site takes its orders.

  /// What the configuration in force provides for these queues.
  static Links configured(const Host& host, const std::vector<std::string>& queues);
  /// What works at this moment.
  static Links working(const Host& host, const std::vector<std::string>& queues);
};

}  // namespace sluice::configuration
