
#include <sluice/endpoint.hpp>
#include <sluice/payload/whole_input.hpp>
#include <sluice/payload/xml_writer.hpp>
#include <sluice/percent.hpp>
#include <sluice/time.hpp>
#include <sluice/tracing.hpp>
#include <sluice/transfer/activities.hpp>
#include <sluice/transfer/held_copies.hpp>
#include <sluice/transfer/obstacles.hpp>

#include "staging_names.hpp"

namespace sluice::transfer {
namespace {

std::string folder_from(Run& run, const Traced<std::string>& path, std::string_view parameter, Transport& transport,
                        const Access& access) {
  if (path.value.empty()) {
    throw invalid("there is no " + std::string(parameter) + ": give it as a header, on the step or in a mapping");
  }
  // Where a sender's path leads cannot be told while a folder on the way is closed. A trace has nothing to wait for,
  // and by asking the step tells the host that it may go on to read a local folder.
  if (!transport.remote() && !is_held_back(run) && path.from_header) {
    need_endpoint(run, "the way to " + path.value);
  }
  return transport.admit(access, path.value, path.from_header);
}

/// A name is any bytes, which XML cannot hold, so all but plain ASCII is written as in a URL.
std::string as_in_a_url(std::string_view name) { return percent_encode(name, "#+/:;=?@"); }

void write_entry(payload::XmlWriter& xml, const Entry& entry) {
  const bool is_file = entry.type != EntryType::folder;
  xml.open(is_file ? "file" : "folder").attribute("name", as_in_a_url(entry.name));
  if (is_file && entry.size != unknown_size) {
    xml.attribute("size", entry.size);
  }
  if (is_file && entry.modified != 0) {
    xml.attribute("modified", format_time(entry.modified / 1'000'000, iso_seconds));
  }
  xml.close();
}

/// Makes the run's body the listing of a folder. `shown` is its path as the flow gives it.
void write_listing(Run& run, Transport& transport, Connection& connection, const std::string& path,
                   std::string_view shown) {
  Body listing = run.body();
  const Watching watching(connection, run);
  const Folder folder = connection.locate(path);
  connection.take_listing_gaps();
  auto entries = connection.list(folder.path);
  if (const auto gaps = connection.take_listing_gaps(); !gaps.empty()) {
    throw failed("cannot list all of " + transport.address(folder.endpoint, folder.path) + ": " + gaps.front());
  }
  if (!entries) {
    transport.check_mounted(run, folder.path);
    throw invalid("there is no folder " + transport.address(folder.endpoint, folder.path));
  }
  std::ranges::sort(*entries, {}, &Entry::name);
  payload::XmlWriter xml(payload::XmlWriter::Layout::indented);
  xml.declaration().open_block("directory").attribute("path", as_in_a_url(shown));
  listing.assign(xml.take());
  for (const Entry& listed : *entries) {
    if (listed.name.starts_with('.') || is_visible_staging_name(listed.name) || listed.type == EntryType::other) {
      continue;
    }
    const bool known = listed.type == EntryType::folder || !listed.version.empty();
    if (auto entry = known ? listed : connection.examine(join(folder.path, listed.name))) {
      entry->name = listed.name;
      write_entry(xml, *entry);
      listing.append(xml.take());
    }
  }
  listing.append(xml.close().take());
}

SourceFile find_requested(Run& run, Transport& transport, Connection& connection, const Destination& source) {
  const Watching watching(connection, run);
  const auto path = join(connection.locate(source.folder).path, source.name);
  const Folder folder = connection.locate(std::string(folder_of(path)));
  const auto file = connection.examine(path);
  if (!file) {
    if (const auto held = held_for_request(run, transport, folder.endpoint, path)) {
      return *held;
    }
    transport.check_mounted(run, folder.path);
  }
  if (!file || file->type != EntryType::file) {
    throw invalid("there is no file " + transport.address(folder.endpoint, path));
  }
  // It may be a log that stays open for ever, so the request fails, and does not hold up those behind it.
  if (connection.writers(path) == Writers::some) {
    throw failed(transport.address(folder.endpoint, path) + " is still open for writing, so it may not be whole");
  }
  return {folder.endpoint, path, file->version, file->size};
}

}  // namespace

void WriteSettings::write(Run& run, Staging& staging, const Access& access) const {
  // A short step takes a message too, and each segment would replace the one before it.
  if (!run.input_queue().empty()) {
    payload::refuse_segment(run);
  }
  Destination destination{access, folder_from(run, destination_path, "DestinationPath", staging.transport(), access)};
  destination.set_mode(run, "DestinationCreationMode", mode);
  destination.permissions = permissions;
  if (!parsed_template.empty()) {
    destination.name_by(run, parsed_template, mode);
  } else {
    destination.name = destination_name.empty() ? run.header("SourceName") : destination_name;
  }
  if (destination.name.empty()) {
    throw invalid("the file has no name: give DestinationName as a header, on the step or in a mapping");
  }
  deliver(run, staging, destination, *this);
}

Origin fetch(Run& run, Transport& transport, const Destination& source, const Retries& retries) {
  transport.check_name(source.name);
  const auto link = transport.connect(source.access);
  Origin origin{std::string(transport.resource_name())};
  origin.name = source.name;
  work_in(run, {transport, source.access.endpoint, source.folder, source.name, Purpose::reading}, *link, [&] {
    with_retries(run, retries, [&] { origin.file = find_requested(run, transport, *link, source); });
    transport.download(run, *link, origin.file, retries);
  });
  release_copy(run, transport, origin.file);
  origin.note_bytes(run, *link);
  origin.aside_time = transport.remote() ? std::chrono::hours(0) : usual_aside_time;
  return origin;
}

void ReadSettings::read_requested(Run& run, Transport& transport, const Access& access) const {
  const auto& path = source_path.value.empty() ? destination_path : source_path;
  const std::string name(run.find_header("SourceName").value_or(run.header("DestinationName")));
  if (name.empty()) {
    throw invalid("the request names no file: give the header SourceName");
  }
  fetch(run, transport, {access, folder_from(run, path, "SourcePath", transport, access), name}, *this).leave_in(run);
  run.set_kind(Kind::file);
  run.set_header("SourceName", name);
  if (!run.find_header("TransportType")) {
    run.set_header("TransportType", transport.type());
  }
}

void BrowseSettings::browse(Run& run, Transport& transport, const Access& access) const {
  const auto path = folder_from(run, destination_path, "DestinationPath", transport, access);
  const auto link = transport.connect(access);
  work_in(run, {transport, access.endpoint, path, "", Purpose::reading}, *link, [&] {
    with_retries(run, *this, [&] { write_listing(run, transport, *link, path, destination_path.value); });
  });
  run.set_kind(Kind::text);
}

}  // namespace sluice::transfer
