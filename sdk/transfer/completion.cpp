// Carries out intents. Each step can be cut short by a crash or a lost reply, so each begins by finding out, from the
// files alone, how far an earlier attempt got.
#include <sluice/transfer/resource.hpp>

#include "task.hpp"

namespace sluice::transfer {
namespace {

/// A file's bytes where they can be read at will: the file itself if it is local, and else a nameless copy.
class Readable {
 public:
  Readable(Host& host, Connection& connection, const std::string& path, std::uint64_t offset = 0)
      : file_(connection.open_local(path)), offset_(file_ ? offset : 0) {
    if (!file_) {
      file_ = open_spool(host);
      connection.read(path, offset, [&](std::string_view piece) { write_all(file_.get(), piece, "a spool file"); });
    }
  }

  Content content() const {
    return Content(file_.get(), static_cast<std::uint64_t>(::lseek(file_.get(), 0, SEEK_END))).after(offset_);
  }

 private:
  Descriptor file_;
  std::uint64_t offset_;
};

enum class Likeness : std::uint8_t { same, but_for_zeros, different };

/// Compares as many bytes as both have. A power cut can leave a file its new length, with zeros for what was not
/// synced.
Likeness likeness(const Content& found, const Content& wanted) {
  Likeness result = Likeness::same;
  std::vector<char> left(64U << 10U);
  std::vector<char> right(left.size());
  const auto common = std::min(found.size(), wanted.size());
  for (std::uint64_t done = 0; done < common; done += left.size()) {
    const auto is = found.read(done, left).substr(0, common - done);
    const auto should_be = wanted.read(done, right).substr(0, common - done);
    if (is == should_be) {
      continue;
    }
    if (!std::ranges::equal(is, should_be, [](char one, char other) { return one == other || one == '\0'; })) {
      return Likeness::different;
    }
    result = Likeness::but_for_zeros;
  }
  return result;
}

class Completion {
 public:
  Completion(Transport& transport, std::string_view endpoint)
      : transport_(transport), endpoint_(endpoint), link_(transport.connect({endpoint_})), files_(*link_) {}

  void carry_out(const Task& task) {
    if (task.action == Action::discard) {
      return discard(task);
    }
    enter({endpoint_, std::string(folder_of(task.path))});
    switch (task.action) {
      case Action::overwrite:
      case Action::create:
        return place(task);
      case Action::append:
        return append(task);
      case Action::purge:
        return task.purge(files_);
      default:
        return retire(task);
    }
  }

  /// Whether this attempt or an earlier one changed them, the folders may not be durable yet.
  void finish() { files_.sync(entered_); }

 private:
  std::string address(std::string_view path) const { return transport_.address(endpoint_, path); }

  /// A missing staging file tells something only on the volume where it was staged.
  void enter(const Folder& folder) {
    if (!entered_.contains(folder.path)) {
      if (files_.locate(folder.path).endpoint != folder.endpoint) {
        throw unavailable("the volume that held " + address(folder.path) + " is not mounted there");
      }
      entered_.insert(folder.path);
    }
  }

  void sync_beside(std::string_view path) { files_.sync({std::string(folder_of(path))}); }

  Error cannot_rename(const std::string& from, const std::string& to) const {
    return failed("cannot rename " + address(from) + " to " + in_quotes(name_of(to)));
  }

  /// An account that may not look into the folder has left nothing there, and would have this pending for ever.
  void discard(const Task& task) try { files_.remove(task.hidden); } catch (const Error& error) {
    if (error.kind() == ErrorKind::unavailable) {
      throw;
    }
    transport_.host().log(LogLevel::warning, error.what());
  }

  void place(const Task& task) {
    const bool untouched = transport_.take_untouched(endpoint_, task.hidden);
    const Renamed outcome = files_.rename(task.hidden, task.path, task.action == Action::overwrite);
    if (outcome == Renamed::no_source && !transport_.remote() &&
        (untouched || !files_.stat(join(folder_of(task.path), ".")))) {
      throw invalid(address(task.hidden) + " is gone: was its folder moved? That file is the one to be delivered");
    }
    if (outcome == Renamed::no_source && untouched) {
      throw invalid("the server no longer shows " + address(task.hidden) + ": it must keep hidden files until renamed");
    }
    if (outcome == Renamed::refused) {
      throw cannot_rename(task.hidden, task.path);
    }
    if (outcome == Renamed::target_exists && task.action == Action::create) {
      throw invalid(address(task.path) + " has appeared meanwhile, and DestinationCreationMode is CREATE");
    }
    if (outcome == Renamed::target_exists) {
      displace(task);
    }
    if (outcome == Renamed::target_exists || (transport_.remote() && !untouched)) {
      files_.remove(task.companion("old"));
    }
  }

  /// For a server that does not rename over a file. The old one steps aside, and stays until the new one has its name.
  void displace(const Task& task) {
    if (const auto found = files_.stat(task.path); found && found->type == EntryType::folder) {
      throw invalid(address(task.path) + " is a folder");
    }
    const auto old = task.companion("old");
    files_.remove(old);
    files_.rename(task.path, old, false);
    if (files_.rename(task.hidden, task.path, true) != Renamed::yes) {
      files_.rename(old, task.path, false);
      throw cannot_rename(task.hidden, task.path);
    }
  }

  /// The target's length is noted beside the staging file before the first byte is added. It cannot be known sooner:
  /// readers take the target away, and other programs add to it.
  void append(const Task& task) {
    transport_.take_untouched(endpoint_, task.hidden);
    const auto note = task.companion("at");
    if (files_.stat(task.hidden)) {
      const Readable staged(transport_.host(), files_, task.hidden);
      const auto target = files_.stat(task.path);
      const std::uint64_t end = target ? target->size : 0;
      const auto done = target ? already_appended(task, end, staged.content()) : std::nullopt;
      if (!done) {
        write_number(note, end);
      }
      files_.append(task.path, staged.content().after(done.value_or(0)));
      sync_beside(task.path);
      files_.remove(task.hidden);
      // Were the note to go first, a power cut could bring the staging file back without it.
      sync_beside(task.path);
    }
    files_.remove(note);
  }

  std::optional<std::uint64_t> already_appended(const Task& task, std::uint64_t end, const Content& content) {
    const auto start = read_number(task.companion("at"));
    if (!start || *start >= end) {
      return std::nullopt;
    }
    const Likeness found = likeness(Readable(transport_.host(), files_, task.path, *start).content(), content);
    if (found != Likeness::different && files_.rewrite(task.path, *start, content)) {
      return content.size();
    }
    return found == Likeness::same ? std::optional(end - *start) : std::nullopt;
  }

  void write_number(const std::string& path, std::uint64_t number) {
    const auto line = std::to_string(number) + '\n';
    files_.write(path, Content(line));
    sync_beside(path);
  }

  std::optional<std::uint64_t> read_number(const std::string& path) {
    std::string line;
    if (files_.stat(path)) {
      files_.read(path, 0, [&](std::string_view piece) { line += piece.substr(0, 32); });
    }
    return line.ends_with('\n') ? to_number<std::uint64_t>(trim(line)) : std::nullopt;
  }

  /// A failure here is never `invalid`: with its intent parked, the file would be sent again.
  void retire(const Task& task) try {
    if (!task.marker.empty() &&
        take_aside(task, task.marker, task.companion("marker"), task.marker_version) == Taken::stuck) {
      files_.remove_version(task.marker, task.marker_version);
    }
    const Taken taken = take_aside(task, task.path, task.hidden, task.version);
    if (task.action == Action::archive) {
      archive(task, taken);
    } else if (task.action == Action::truncate) {
      truncate(task, taken);
    } else if (taken == Taken::stuck) {
      files_.remove_version(task.path, task.version);
    }
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::invalid ? failed(error.what()) : error;
  }

  enum class Taken : std::uint8_t { yes, gone, stuck };

  /// Gives that version of a file a hidden name, where nobody can replace it between a check and its removal.
  Taken take_aside(const Task& task, const std::string& path, const std::string& hidden, const std::string& version) {
    if (!files_.stat(hidden)) {
      if (const auto visible = files_.stat(path); !visible || visible->version != version) {
        return Taken::gone;
      }
      check_closed(path);
      if (const Renamed outcome = files_.rename(path, hidden, true); outcome != Renamed::yes) {
        return outcome == Renamed::no_source ? Taken::gone : Taken::stuck;
      }
    }
    // In this order: a writer that closes between the two has changed the version by then.
    const bool open = files_.being_written(hidden);
    const auto found = files_.stat(hidden);
    if (!found || (!open && found->version == version)) {
      return found ? Taken::yes : Taken::gone;
    }
    reveal(hidden, path, task);
    check_closed(path);
    return Taken::gone;
  }

  void check_closed(const std::string& path) {
    if (files_.being_written(path)) {
      throw unavailable(address(path) + " is open for writing");
    }
  }

  /// Renames a file to `path` or, if that is taken, to a name like it: a-1.csv to a-9.csv, and then one with the
  /// intent's unique name, since counting on would cost a call for each older copy.
  void reveal(const std::string& from, const std::string& path, const Task& task) {
    const std::filesystem::path name(name_of(path));
    const auto stem = join(folder_of(path), name.stem().native().substr(0, 160) + '-');
    const auto extension = name.extension().native().substr(0, 16);
    Renamed outcome = files_.rename(from, path, false);
    for (unsigned number = 1; outcome == Renamed::target_exists && number <= 10; ++number) {
      const auto mark = number < 10 ? std::to_string(number) : std::string(name_of(task.hidden).substr(1));
      outcome = files_.rename(from, std::string(stem).append(mark).append(extension), false);
    }
    if (outcome == Renamed::target_exists || outcome == Renamed::refused) {
      throw cannot_rename(from, path);
    }
  }

  /// The file itself is emptied and given its name back, so it keeps its owner and mode.
  void truncate(const Task& task, Taken taken) {
    if (taken == Taken::yes) {
      files_.write(task.hidden, Content());
      files_.rename(task.hidden, task.path, false);
    } else if (taken == Taken::stuck) {
      files_.write(task.path, Content());
    }
  }

  /// The file reaches the archive under its hidden name, and gets a visible one only when the source is gone.
  void archive(const Task& task, Taken taken) {
    enter(task.archive);
    const auto arrived = join(task.archive.path, name_of(task.hidden));
    if (taken == Taken::yes) {
      files_.make_folder(task.archive.path);
      if (files_.rename(task.hidden, arrived, true) != Renamed::yes) {
        files_.write(arrived, Readable(transport_.host(), files_, task.hidden).content());
        sync_beside(arrived);
        files_.remove(task.hidden);
        sync_beside(task.hidden);
      }
    }
    reveal(taken == Taken::stuck ? task.path : arrived, join(task.archive.path, name_of(task.path)), task);
  }

  Transport& transport_;
  std::string endpoint_;
  Link link_;
  Connection& files_;
  FolderSet entered_;
};

}  // namespace

void complete(Transport& transport, Intents& intents) {
  if (intents.begin() == intents.end()) {
    return;
  }
  Completion completion(transport, intents.begin()->endpoint);
  // A server that is down is not waited for once more for each intent.
  std::exception_ptr outage;
  intents.each([&](const Intent& intent) {
    if (outage) {
      std::rethrow_exception(outage);
    }
    try {
      completion.carry_out(Task::from(intent.data));
    } catch (const Error& error) {
      outage = transport.remote() && error.kind() == ErrorKind::unavailable ? std::current_exception() : nullptr;
      throw;
    }
  });
  if (outage) {
    std::rethrow_exception(outage);
  }
  completion.finish();
}

}  // namespace sluice::transfer
