#include <sluice/transfer/pickup.hpp>

namespace sluice::transfer {
namespace {

/// A marker vouches for a kept file, so it is a new marker that has it sent again.
const std::string& kept_version(const Origin& origin) {
  return origin.marker.empty() ? origin.file.version : origin.marker_version;
}

}  // namespace

void Pickup::digest() {
  if (!names.empty() && names != ".*") {
    names_.emplace("meta-data", names, Pattern::Extent::whole_name);
  }
  const NamePart sorted("Sort", {sort_pattern, sort_position, sort_length});
  order_ = SortOrder(sort_by.value_or(SortBy::name), sorted, sort_descending);
  if (sorted.given() && order_.needs_times()) {
    throw invalid("SortBy is MODIFIED, so no part of the name counts: leave out the other Sort parameters");
  }
  number_ = NamePart("Sequence", {sequence_pattern, sequence_position, sequence_length});
  if (number_.given()) {
    sequence_.emplace("", number_, NameSequence::Range{sequence_first, sequence_last});
  } else if (sequence_first != 1 || sequence_last) {
    throw invalid("say where the sequence's number is, with SequencePattern or SequencePosition");
  }
  if (sequence_ && (sort_by || sorted.given() || sort_descending)) {
    throw invalid("a sequence fixes the order of files: give either the Sequence or the Sort parameters");
  }
  if (ready == Ready::marker && (marker_suffix.empty() || marker_suffix.find('/') != std::string::npos)) {
    throw invalid("MarkerSuffix must be the end of a file's name, such as \".done\"");
  }
  if (confirmation == ConfirmationMode::archive && archive.empty()) {
    throw invalid("ConfirmationMode is ARCHIVE, so set ArchivePath");
  }
  const auto normal = [](const std::string& path) { return (std::filesystem::path(path) / "").lexically_normal(); };
  if (!archive.empty() && normal(archive) == normal(folder)) {
    throw invalid("ArchivePath must not be SourcePath");
  }
}

void Pickup::begin(Source source, Transport& transport, Access access) {
  source_ = source;
  transport_ = &transport;
  access_ = std::move(access);
  if (sequence_) {
    sequence_.emplace(source.name(), number_, NameSequence::Range{sequence_first, sequence_last});
  }
}

// The listing is left to `next`, where a run tells a slow call when to give up.
void Pickup::poll(bool /*due*/) {
  pass_.reset();
  pass_wanted_ = true;
}

bool Pickup::next(Run& run) {
  offered_ = {};
  spooled_.reset();
  if (!pass_wanted_) {
    return false;
  }
  const auto link = pass_ ? pass_->link : transport_->connect(access_);
  const Watching watching(*link, run);
  if (!pass_) {
    begin_pass(run, link);
  }
  if (!pass_->arranged) {
    if (kept_->forget_absent(run, pass_->files)) {
      return true;
    }
    arrange();
  }
  if (sequence_ ? next_in_sequence(run) : next_in_order(run)) {
    return true;
  }
  pass_.reset();
  pass_wanted_ = false;
  return false;
}

void Pickup::begin_pass(Run& run, const Link& link) {
  if (!kept_) {
    kept_.emplace(run, source_->name());
  }
  Pass pass{link, link->locate(transport_->admit(access_, folder, false))};
  pass.files = list(*link, pass.folder.path);
  std::ranges::sort(pass.files, {}, &Entry::name);
  settling_.forget_absent(pass.files);
  pass_ = std::move(pass);
}

std::vector<Entry> Pickup::list(Connection& connection, const std::string& path) {
  const auto archived = subfolders && !archive.empty()
                            ? connection.locate(transport_->admit(access_, archive, false)).path
                            : std::string();
  std::vector<Entry> files;
  for (std::vector<std::string> waiting{""}; !waiting.empty();) {
    const auto prefix = std::move(waiting.back());
    waiting.pop_back();
    const auto here = prefix.empty() ? path : join(path, prefix.substr(0, prefix.size() - 1));
    if (here == archived && !prefix.empty()) {
      continue;
    }
    watch(connection, here, prefix.empty());
    auto entries = connection.list(here);
    if (!entries && prefix.empty()) {
      throw unavailable("there is no folder " + transport_->address(access_.endpoint, path));
    }
    auto found = std::move(entries).value_or(std::vector<Entry>());
    // A server can list any bytes as a name.
    std::erase_if(found, [](const Entry& entry) {
      return entry.name.empty() || entry.name.front() == '.' || entry.name.find('/') != std::string::npos;
    });
    for (Entry& entry : found) {
      entry.name.insert(0, prefix);
      if (entry.type == EntryType::folder && subfolders) {
        waiting.push_back(entry.name + '/');
      }
    }
    std::erase_if(found, [](const Entry& entry) { return entry.type != EntryType::file; });
    // The larger listing is added to, and not copied.
    if (found.size() > files.size()) {
      found.swap(files);
    }
    std::ranges::move(found, std::back_inserter(files));
  }
  return files;
}

/// Leaves the files that are wanted, in the order in which they are to go.
void Pickup::arrange() {
  Pass& pass = *pass_;
  std::set<std::string> marked;
  for (const Entry& file : pass.files) {
    if (ready == Ready::marker && file.name.ends_with(marker_suffix)) {
      marked.insert(file.name.substr(0, file.name.size() - marker_suffix.size()));
    }
  }
  std::erase_if(pass.files, [&](const Entry& file) {
    return (names_ && !names_->find(std::string(name_of(file.name)))) ||
           (ready == Ready::marker && (file.name.ends_with(marker_suffix) || !marked.contains(file.name)));
  });
  for (std::size_t place = 0; place < pass.files.size(); ++place) {
    Entry& file = pass.files[place];
    if (order_.needs_times() && file.version.empty()) {
      file.modified = pass.link->stat(join(pass.folder.path, file.name)).value_or(Entry()).modified;
    }
    if (const auto number = sequence_ ? sequence_->number_of(std::string(name_of(file.name))) : std::nullopt) {
      pass.numbered.emplace(*number, place);
    }
  }
  order_.sort(pass.files);
  pass.arranged = true;
}

bool Pickup::next_in_order(Run& run) {
  while (pass_->place < pass_->files.size()) {
    if (const auto found = consider(run, pass_->files[pass_->place++]); found.origin) {
      offer(run, *found.origin);
      return true;
    }
  }
  return false;
}

bool Pickup::next_in_sequence(Run& run) {
  Pass& pass = *pass_;
  if (pass.numbered.empty()) {
    return false;
  }
  const auto number = sequence_->next(run);
  bool coming = pass.offered.contains(number);
  for (auto [same, end] = pass.numbered.equal_range(number); same != end && !coming;) {
    const auto found = consider(run, pass.files[same->second]);
    same = pass.numbered.erase(same);
    if (found.origin) {
      pass.offered.insert(number);
      offer(run, *found.origin);
      return true;
    }
    coming = found.coming;
  }
  // The others settle meanwhile. One that is ready, with no sign of the next number, shows a gap.
  for (const auto& [other, place] : std::exchange(pass.numbered, {})) {
    const Entry& file = pass.files[place];
    if (coming) {
      look_ahead(file);
    } else if (consider(run, file).origin) {
      throw sequence_->gap(number, file.name);
    }
  }
  return false;
}

/// The file as it is now or, if `listed` tells, as it was when it was listed.
std::optional<Origin> Pickup::look(const Entry& listed) {
  Connection& connection = *pass_->link;
  Origin origin{std::string(transport_->resource_name()),
                {pass_->folder.endpoint, join(pass_->folder.path, listed.name)}};
  origin.name = listed.name;
  origin.usual = {confirmation, archive};
  if (listed.name.find('/') != std::string::npos) {
    origin.file.endpoint = connection.locate(std::string(folder_of(origin.file.path))).endpoint;
  }
  if (ready == Ready::marker) {
    origin.marker = origin.file.path + marker_suffix;
    origin.marker_version = connection.stat(origin.marker).value_or(Entry()).version;
  }
  auto file = listed.version.empty() ? connection.stat(origin.file.path) : listed;
  if (!file || file->type != EntryType::file || origin.marker.empty() != origin.marker_version.empty()) {
    return std::nullopt;
  }
  origin.file.version = std::move(file->version);
  origin.file.size = file->size;
  return origin;
}

/// Tells what can be told without a claim: `origin` is set unless the file is known to be old or unfinished.
Pickup::Finding Pickup::look_ahead(const Entry& listed) {
  auto origin = look(listed);
  if (!origin || kept_->known(listed.name, kept_version(*origin), origin->file.size == 0)) {
    return {};
  }
  // One that may be kept is looked up first: nobody should wait for an old file to settle.
  const bool waits = !kept_->unread(listed.name) && !has_settled(*origin);
  return waits ? Finding{.coming = true} : Finding{std::move(origin)};
}

/// A file that cannot even be looked at is that file's failure, and does not hold up the others.
Pickup::Finding Pickup::consider(Run& run, const Entry& listed) {
  try {
    return claim_if_ready(run, listed);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable) {
      if (!run.claim(address_of(listed))) {
        return {.coming = true};
      }
      run.identify(listed.name);
    }
    throw;
  }
}

std::string Pickup::address_of(const Entry& listed) const {
  return transport_->address(pass_->folder.endpoint, join(pass_->folder.path, listed.name));
}

Pickup::Finding Pickup::claim_if_ready(Run& run, const Entry& listed) {
  if (settles() || kept_->may_hold(listed.name)) {
    if (auto found = look_ahead(listed); !found.origin) {
      return found;
    }
  }
  if (!run.claim(address_of(listed))) {
    return {.coming = true};
  }
  auto origin = look({listed.name});
  if (!origin || kept_->holds(run, listed.name, kept_version(*origin), origin->file.size == 0)) {
    return {};
  }
  if (!has_settled(*origin) || (ready == Ready::settled && pass_->link->being_written(origin->file.path))) {
    return {.coming = true};
  }
  return {std::move(origin)};
}

bool Pickup::has_settled(const Origin& origin) {
  if (!settles()) {
    return true;
  }
  // A server tells time in seconds. Once one has passed, a change of the same size shows as a new version.
  auto needed = std::min(settle_time, std::chrono::milliseconds(1100));
  if (ready == Ready::settled) {
    needed = origin.file.size == 0 ? std::max(settle_time, empty_settle_time) : settle_time;
  }
  const auto remaining = settling_.remaining(origin.name, origin.file.version, needed);
  if (remaining.count() > 0) {
    source_->expect_input(remaining);
  }
  return remaining.count() == 0;
}

void Pickup::offer(Run& run, const Origin& origin) {
  const auto name = shown_name(origin.name);
  run.identify(name, origin.file.version);
  run.set_header("SourceName", name);
  run.set_header("TransportType", transport_->type());
  origin.leave_in(run);
  if (cancellation == Cancellation::halt) {
    run.on_failure(ErrorKind::invalid, FailureAction::halt);
    run.on_failure(ErrorKind::failed, FailureAction::halt);
  }
  offered_ = origin;
  if (spool) {
    transport_->download(run, *pass_->link, origin.file, {});
    auto copy = open_spool(run.host());
    run.body().copy_to(copy.get());
    spooled_ = std::move(copy);
    run.body().clear();
  }
  run.raise();
}

void Pickup::read(Run& run) {
  if (offered_.name.empty()) {
    throw failed("the file could not be looked at");
  }
  if (spooled_) {
    run.body().clear();
    run.body().append_file(spooled_->get());
  } else {
    transport_->download(run, *pass_->link, offered_.file, {});
  }
}

void Pickup::settle(Run& run, bool set_aside) {
  if (offered_.name.empty()) {
    return;
  }
  const Origin& origin = offered_;
  auto mode = confirmed_as(run, origin).value_or(ConfirmationMode::keep);
  if (set_aside) {
    mode = confirmation;
    retire(run, *transport_, origin, origin.usual);
  }
  kept_->keep(run, origin.name,
              mode == ConfirmationMode::keep       ? std::string_view(kept_version(origin))
              : mode == ConfirmationMode::truncate ? KeptFiles::emptied
                                                   : std::string_view());
  if (sequence_) {
    sequence_->pass(run, sequence_->number_of(std::string(name_of(origin.name))).value());
  }
}

}  // namespace sluice::transfer
