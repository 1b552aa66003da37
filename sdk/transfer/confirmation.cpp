#include <sluice/extensions/planned_steps.h>

#include <sluice/endpoint.hpp>
#include <sluice/extension.hpp>
#include <sluice/record_codec.hpp>
#include <sluice/transfer/confirmation.hpp>

#include "digest.hpp"
#include "task.hpp"

namespace sluice::transfer {
namespace {

// Plugins that were built at different times share these notes, so fields may only be added at their ends.
constexpr std::string_view origin_note = "transfer/origin";

std::string confirmed_note(const Origin& origin) {
  return "transfer/confirmed/" + make_record(origin.file.endpoint, origin.file.path);
}

Folder archive_for(Run& run, Transport& transport, const Origin& origin, const std::string& path) {
  if (path.empty()) {
    throw invalid("ConfirmationMode is ARCHIVE, so set ArchivePath");
  }
  const auto link = transport.connect({origin.file.endpoint});
  const Watching watching(*link, run);
  Folder archive = link->locate(transport.admit({origin.file.endpoint}, path, false));
  archive.path = folder_of(join(archive.path, origin.name));
  if (archive.path == folder_of(origin.file.path)) {
    throw invalid("ArchivePath " + in_quotes(path) + " is the folder that the file came from");
  }
  transport.check_mounted(run, archive.path);
  link->make_folder(archive.path);
  return archive;
}

std::vector<Event> planned_steps(const Run& run) {
  std::vector<Event> steps;
  const auto add = [](void* self, sluice_str activity, sluice_headers parameters, sluice_error* error) {
    return abi::guard(error, [&] {
      static_cast<std::vector<Event>*>(self)->push_back({std::string(abi::view(activity)), Headers(parameters)});
    });
  };
  abi::call(extension<sluice_planned_steps_api>(run.host(), SLUICE_PLANNED_STEPS).each, run.handle(),
            sluice_event_handler{&steps, add});
  return steps;
}

Confirmation confirmation_by(const Headers& step, const Confirmation& usual) {
  const auto word = trim(step.get("ConfirmationMode"));
  const auto archive = step.get("ArchivePath");
  Confirmation chosen{ConfirmationMode::keep, archive.empty() ? usual.archive : std::string(archive)};
  if (word.empty()) {
    chosen.mode = usual.mode;
  } else if (same_name(word, "DELETE")) {
    chosen.mode = ConfirmationMode::remove;
  } else if (same_name(word, "TRUNCATE")) {
    chosen.mode = ConfirmationMode::truncate;
  } else if (same_name(word, "ARCHIVE")) {
    chosen.mode = ConfirmationMode::archive;
  }
  return chosen;
}

}  // namespace

void fields(auto& each, Origin& origin) {
  SourceFile& file = origin.file;
  each(origin.resource, file.endpoint, file.path, file.version, origin.name, origin.marker, origin.marker_version,
       origin.usual.archive, file.size, origin.usual.mode);
  // A plugin that was built with the first SDK leaves no more.
  if (each.more()) {
    each(origin.digest, origin.aside_time);
  }
}

void Origin::note_bytes(const Run& run, Connection& connection) {
  if (!connection.rename_keeps_version(file.path)) {
    digest = digest_of(run.body());
  }
}

void Origin::leave_in(Run& run) const { run.set_note(origin_note, encode_record(*this)); }

std::optional<Origin> Origin::of(const Run& run) { return decode_if_any<Origin>(run.note(origin_note)); }

std::optional<ConfirmationMode> confirmed_as(const Run& run, const Origin& origin) {
  const auto mode = to_number<std::uint8_t>(run.note(confirmed_note(origin)));
  return mode ? std::optional(ConfirmationMode{*mode}) : std::nullopt;
}

void confirm(Run& run, std::optional<ConfirmationMode> mode, const std::string& archive) {
  const auto origin = Origin::of(run);
  if (!origin || confirmed_as(run, *origin)) {
    return;
  }
  const auto chosen = static_cast<std::uint32_t>(mode.value_or(origin->usual.mode));
  const auto service = run.host().service<sluice_confirmation>(confirmation_service(origin->resource));
  abi::call(service->retire, service->self, run.handle(), chosen,
            abi::str(archive.empty() ? origin->usual.archive : archive));
  run.set_note(confirmed_note(*origin), std::to_string(chosen));
}

Confirmation planned_confirmation(const Run& run, const Origin& origin) {
  bool later = false;
  for (const auto& [activity, parameters] : planned_steps(run)) {
    if (same_name(activity, "XPDINTEG_FILE_TRANSFER_CONFIRMATION") || same_name(activity, "SLUICE_CONFIRM")) {
      if (parameters.find("When") != nullptr) {
        break;
      }
      return confirmation_by(parameters, origin.usual);
    }
    // A read that is not the first step may fetch another file, and a confirmation would then be that one's.
    if (std::exchange(later, true) && lower(activity).starts_with("xpdinteg_file_read_")) {
      break;
    }
  }
  return {ConfirmationMode::keep};
}

void retire(Run& run, Transport& transport, const Origin& origin, const Confirmation& confirmation) {
  const SourceFile& file = origin.file;
  if (confirmation.mode == ConfirmationMode::keep) {
    return;
  }
  const auto folder = folder_of(file.path);
  need_endpoint(run, "removals from " + transport.address(file.endpoint, folder));
  Task task{Action::remove, file.path, {}, file.version, origin.marker, origin.marker_version};
  task.size = file.size;
  task.digest = origin.digest;
  task.aside_time = origin.aside_time;
  std::string_view verb = "remove";
  if (confirmation.mode == ConfirmationMode::truncate) {
    task.action = Action::truncate;
    verb = "truncate";
  } else if (confirmation.mode == ConfirmationMode::archive) {
    task.action = Action::archive;
    task.archive = archive_for(run, transport, origin, confirmation.archive);
    verb = "archive";
  }
  task.hidden = join(folder, run.staging_name(transport.resource_name(), file.endpoint, folder));
  try {
    task.stage(run, transport, file.endpoint, verb);
  } catch (const Error& error) {
    // Too many removals wait in this subfolder. The files of the adapter's other folders go on.
    if (error.kind() == ErrorKind::unavailable && origin.name.find('/') != std::string::npos) {
      wait_alone(run);
    }
    throw;
  }
}

std::string confirmation_service(std::string_view resource) {
  return std::string(resource) + SLUICE_CONFIRMATION_SUFFIX;
}

sluice_confirmation confirmation_table(Transport& transport) {
  return {sizeof(sluice_confirmation), &transport,
          [](void* self, sluice_run* handle, std::uint32_t mode, sluice_str archive, sluice_error* error) {
            return abi::guard(error, [&] {
              auto& owner = *static_cast<Transport*>(self);
              Run run(handle, owner.host());
              retire(run, owner, Origin::of(run).value(),
                     {static_cast<ConfirmationMode>(mode), std::string(abi::view(archive))});
            });
          }};
}

}  // namespace sluice::transfer
