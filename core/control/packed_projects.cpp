#include "control/packed_projects.hpp"

#include "isolation/python_project.hpp"

namespace sluice::core {

PackedProjects pack_projects(const std::vector<std::string>& paths) {
  PackedProjects projects;
  for (const std::string& path : paths) {
    if (is_python_project(path)) {
      projects[path] = pack_python_project(path);
    }
  }
  return projects;
}

void ConsoleWithProjects::read(const std::string& path, const Sink& sink) {
  const auto project = projects_.find(path);
  if (project == projects_.end()) {
    return console_.read(path, sink);
  }
  ::lseek(project->second.get(), 0, SEEK_SET);
  read_all(project->second.get(), path, sink);
}

}  // namespace sluice::core
