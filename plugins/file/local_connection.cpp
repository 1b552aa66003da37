#include "local_connection.hpp"

#include <dirent.h>
#include <sys/statvfs.h>

#include <csignal>
#include <cstdio>

namespace sluice::file {
namespace {

using transfer::Entry;
using transfer::EntryType;
using transfer::folder_of;
using transfer::Renamed;

// syncfs also waits for the writes of other programs, so it pays only for more files than this.
constexpr std::size_t most_synced_singly = 8;
constexpr std::size_t most_open_folders = 32;

const char* leaf(const std::string& path) { return transfer::name_of(path).data(); }

EntryType type_of(mode_t mode) {
  return S_ISREG(mode) ? EntryType::file : (S_ISDIR(mode) ? EntryType::folder : EntryType::other);
}

std::int64_t nanoseconds(statx_timestamp time) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000U + time.tv_nsec);
}

/// Device numbers change from one boot to the next, and the file system's id does not.
std::string volume_of(std::filesystem::path folder) {
  struct statvfs volume {};
  while (::statvfs(folder.c_str(), &volume) != 0) {
    if ((errno != ENOENT && errno != ENOTDIR) || !folder.has_relative_path()) {
      throw system_error("look at", folder.native());
    }
    folder = folder.parent_path();
  }
  return "volume " + std::to_string(volume.f_fsid);
}

}  // namespace

transfer::Folder LocalConnection::locate(const std::string& path) {
  auto found = located_.find(path);
  if (found == located_.end()) {
    auto real = std::filesystem::weakly_canonical(path);
    if (!real.has_filename()) {
      real = real.parent_path();
    }
    found = located_.emplace(path, transfer::Folder{volume_of(real), real}).first;
  }
  return found->second;
}

LocalConnection::OpenFolder LocalConnection::open_folder(std::string_view path) {
  if (const auto found = folders_.find(path); found != folders_.end()) {
    return found->second;
  }
  // A folder on the way needs only to be searchable, not readable.
  Descriptor reached(::open("/", O_PATH | O_CLOEXEC));
  auto names = split(path, "/");
  names.emplace_back(".");
  for (const std::string& name : names) {
    const int access = &name == &names.back() ? O_RDONLY : O_PATH;
    Descriptor next(::openat(reached.get(), name.c_str(), access | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!next && errno == ENOENT) {
      return nullptr;
    }
    if (!next && (errno == ENOTDIR || errno == ELOOP)) {
      throw invalid("cannot use " + std::string(path) + ": " + in_quotes(name) + " is a file or a symbolic link");
    }
    if (!next) {
      throw system_error("open", path);
    }
    reached = std::move(next);
  }
  if (folders_.size() >= most_open_folders) {
    folders_.clear();
  }
  return folders_.emplace(path, std::make_shared<Descriptor>(std::move(reached))).first->second;
}

void LocalConnection::make_folder(const std::string& path) {
  if (open_folder(path)) {
    return;
  }
  // Outside the roots a missing folder may be a volume that is not mounted, so only subfolders are made there.
  const bool below_located = std::ranges::any_of(located_, [&](const auto& pair) {
    return path.starts_with(pair.second.path + '/') && open_folder(pair.second.path);
  });
  if (!below_located && !host_.inside_roots(path)) {
    throw unavailable("there is no folder " + path + ", and it lies outside the roots: create it or mount its volume");
  }
  make_with_parents(path);
}

void LocalConnection::make_with_parents(const std::string& path) {
  const std::string parent(folder_of(path));
  if (!open_folder(parent)) {
    make_with_parents(parent);
  }
  const auto folder = open_folder(parent);
  if (!folder || (::mkdirat(folder->get(), leaf(path), 0777) != 0 && errno != EEXIST)) {
    throw system_error("create", path);
  }
  sync_file(folder->get(), parent);
}

std::optional<std::vector<Entry>> LocalConnection::list(const std::string& folder) {
  const auto opened = open_folder(folder);
  if (!opened) {
    return std::nullopt;
  }
  const Descriptor cursor(::openat(opened->get(), ".", O_RDONLY | O_CLOEXEC));
  std::vector<Entry> entries;
  std::vector<char> buffer(32U << 10U);
  while (const auto filled = ::getdents64(cursor.get(), buffer.data(), buffer.size())) {
    if (filled < 0) {
      throw system_error("list", folder);
    }
    for (std::size_t place = 0; place < static_cast<std::size_t>(filled);) {
      const auto& item = *reinterpret_cast<const dirent64*>(&buffer[place]);
      place += item.d_reclen;
      const char* name = static_cast<const char*>(item.d_name);
      const auto found = item.d_type == DT_UNKNOWN ? describe(cursor.get(), name, folder) : std::nullopt;
      entries.push_back({name, found ? found->type : type_of(DTTOIF(item.d_type))});
    }
  }
  return entries;
}

std::optional<Entry> LocalConnection::describe(int descriptor, const char* name, std::string_view path) {
  struct statx found {};
  if (::statx(descriptor, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &found) != 0) {
    if (errno == ENOENT) {
      return std::nullopt;
    }
    throw system_error("look at", path);
  }
  // Inode, size and time can all repeat when a name is dropped again. The birth time tells the two apart.
  const auto born = (found.stx_mask & STATX_BTIME) != 0 ? nanoseconds(found.stx_btime) : 0;
  Entry entry{{}, type_of(found.stx_mode), found.stx_size, nanoseconds(found.stx_mtime)};
  entry.version.reserve(72);
  entry.version.append(std::to_string(found.stx_ino)).append(" ").append(std::to_string(born));
  entry.version.append(" ").append(std::to_string(entry.size)).append(" ").append(std::to_string(entry.modified));
  return entry;
}

std::optional<Entry> LocalConnection::stat(const std::string& path) {
  const auto folder = open_folder(folder_of(path));
  return folder ? describe(folder->get(), leaf(path), path) : std::nullopt;
}

/// O_NONBLOCK keeps a pipe that has taken the file's name from holding the thread.
Descriptor LocalConnection::open(const std::string& path, int flags) {
  const auto folder = open_folder(folder_of(path));
  Descriptor file(folder ? ::openat(folder->get(), leaf(path), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666) : -1);
  if (!file) {
    throw system_error("open", path, folder ? errno : ENOENT);
  }
  return file;
}

Descriptor LocalConnection::open_local(const std::string& path) { return open(path, O_RDONLY); }

void LocalConnection::read(const std::string& path, std::uint64_t offset, const transfer::Sink& sink) {
  const auto file = open_local(path);
  ::lseek(file.get(), static_cast<off_t>(offset), SEEK_SET);
  read_all(file.get(), path, sink);
}

void LocalConnection::write(const std::string& path, const transfer::Content& content) {
  fill(path, open(path, O_WRONLY | O_CREAT | O_TRUNC), content);
}

void LocalConnection::append(const std::string& path, const transfer::Content& content) {
  fill(path, open(path, O_WRONLY | O_CREAT | O_APPEND), content);
}

bool LocalConnection::rewrite(const std::string& path, std::uint64_t offset, const transfer::Content& content) {
  auto file = open(path, O_WRONLY);
  ::lseek(file.get(), static_cast<off_t>(offset), SEEK_SET);
  fill(path, std::move(file), content);
  return true;
}

void LocalConnection::fill(const std::string& path, Descriptor file, const transfer::Content& content) {
  if (auto folder = open_folder(folder_of(path)); folder && folder != last_written_) {
    struct stat facts {};
    if (::fstat(folder->get(), &facts) != 0) {
      throw system_error("look at", path);
    }
    volumes_.try_emplace(facts.st_dev, folder);
    last_written_ = std::move(folder);
  }
  content.copy_to(file.get(), path);
  if (!written_many_ && written_.size() < most_synced_singly) {
    written_.emplace_back(path, std::move(file));
  } else {
    written_many_ = true;
    written_.clear();
  }
}

Renamed LocalConnection::rename(const std::string& from, const std::string& to, bool replace) {
  const auto source = open_folder(folder_of(from));
  const auto target = open_folder(folder_of(to));
  if (!source || !target) {
    return source ? Renamed::refused : Renamed::no_source;
  }
  if (::renameat2(source->get(), leaf(from), target->get(), leaf(to), replace ? 0 : RENAME_NOREPLACE) == 0) {
    return Renamed::yes;
  }
  switch (errno) {
    case ENOENT:
      return Renamed::no_source;
    case EEXIST:
    case EISDIR:
      return Renamed::target_exists;
    case EXDEV:
      return Renamed::refused;
    case EINVAL:
      if (!replace) {  // NFS knows no RENAME_NOREPLACE.
        return stat(from) && stat(to) ? Renamed::target_exists : rename(from, to, true);
      }
      [[fallthrough]];
    default:
      throw system_error("rename", from);
  }
}

void LocalConnection::remove(const std::string& path) {
  const auto folder = open_folder(folder_of(path));
  if (folder && ::unlinkat(folder->get(), leaf(path), 0) != 0 && errno != ENOENT) {
    throw system_error("remove", path);
  }
}

void LocalConnection::sync(const transfer::FolderSet& folders) {
  const auto written = std::exchange(written_, {});
  if (std::exchange(written_many_, false)) {
    for (const auto& [device, folder] : volumes_) {
      if (::syncfs(folder->get()) != 0) {
        throw system_error("sync", "the volume of " + (folders.empty() ? "a file" : *folders.begin()));
      }
    }
  }
  for (const auto& [path, file] : written) {
    if (::fdatasync(file.get()) != 0) {
      throw system_error("sync", path);
    }
  }
  for (const std::string& path : folders) {
    if (const auto folder = open_folder(path)) {
      sync_file(folder->get(), path);
    }
  }
}

/// The kernel refuses a read lease on a file that is open for writing. It grants leases only to the file's owner and to
/// holders of CAP_LEASE; for others the answer is "not known".
bool LocalConnection::being_written(const std::string& path) {
  const auto folder = open_folder(folder_of(path));
  const Descriptor file(folder ? ::openat(folder->get(), leaf(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
                               : -1);
  // A writer that arrives during the lease raises a signal. SIGURG is ignored, where the usual SIGIO would end the
  // host.
  return file && ::fcntl(file.get(), F_SETSIG, SIGURG) == 0 && ::fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0 &&
         errno == EAGAIN;
}

}  // namespace sluice::file
