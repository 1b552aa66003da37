// The data of the engine's intents, in format 1.
#pragma once

#include <sluice/record.hpp>
#include <sluice/transfer/transport.hpp>

namespace sluice::transfer {

/// These numbers are stored.
enum class Action : std::uint8_t {
  overwrite = 0,
  append = 1,
  create = 2,
  remove = 3,
  truncate = 4,
  archive = 5,
  purge = 6,    ///< Removes what an intent left under its staging name.
  discard = 7,  ///< Removes a staging file that no intent came to own, unless the server refuses.
};

/// Begins the names of an intent's further hidden files, after its staging name. The sweep spares them with it.
constexpr char companion_mark = '~';

struct Task {
  Action action = Action::overwrite;
  std::string path{};
  std::string hidden{};  ///< The staging name's path, in the same folder.
  std::string version{};
  std::string marker{};
  std::string marker_version{};
  Folder archive{};

  bool writes() const { return action <= Action::create; }
  bool retires() const { return action >= Action::remove && action <= Action::archive; }

  std::string companion(std::string_view purpose) const { return (hidden + companion_mark).append(purpose); }

  void purge(Connection& files) const {
    files.remove(hidden);
    if (!marker.empty()) {
      files.remove(companion("marker"));
    }
  }

  std::string record() const {
    return make_record(static_cast<int>(action), path, name_of(hidden), version, marker, marker_version,
                       archive.endpoint, archive.path);
  }

  static Task from(std::string_view record) {
    RecordReader fields(record);
    Task task{Action{fields.number<std::uint8_t>()}, std::string(fields.text())};
    task.hidden = join(folder_of(task.path), fields.text());
    for (std::string* field :
         {&task.version, &task.marker, &task.marker_version, &task.archive.endpoint, &task.archive.path}) {
      *field = fields.text();
    }
    return task;
  }

  /// Makes it an intent of the run. `verb` begins what operators see.
  void stage(Run& run, const Transport& transport, std::string_view endpoint, std::string_view verb) const {
    const auto target = transport.address(endpoint, path);
    const auto summary = std::string(verb) + ' ' + target;
    run.add_intent(transport.resource_name(), {endpoint, target, name_of(hidden), summary, record()});
    run.trace(summary);
  }
};

}  // namespace sluice::transfer
