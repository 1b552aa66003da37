// An operator names a plugin in Python by its folder, and the host takes one file. So the folder is packed here, in the
// operator's own process, and the command reads the archive under the folder's name.
#pragma once

#include <map>
#include <sluice/posix.hpp>

#include "control/console.hpp"

namespace sluice::core {

/// By the names under which they were given.
using PackedProjects = std::map<std::string, Descriptor>;

/// Passes over those that are no projects.
PackedProjects pack_projects(const std::vector<std::string>& paths);

class ConsoleWithProjects final : public Console {
 public:
  ConsoleWithProjects(Console& console, const PackedProjects& projects) : console_(console), projects_(projects) {}

  void print(std::string_view bytes) override { console_.print(bytes); }
  void complain(std::string_view bytes) override { console_.complain(bytes); }
  void read(const std::string& path, const Sink& sink) override;
  void flush() override { console_.flush(); }
  bool attended() override { return console_.attended(); }

 private:
  Console& console_;
  const PackedProjects& projects_;
};

}  // namespace sluice::core
