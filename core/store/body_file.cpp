#include "store/body_file.hpp"

#include "base/unique_id.hpp"

namespace sluice::core {
namespace {

namespace fs = std::filesystem;

struct stat status_of(int descriptor) {
  struct stat status {};
  if (::fstat(descriptor, &status) != 0) {
    throw system_error("examine", "a file");
  }
  return status;
}

/// For the message of an error.
std::string path_of(int descriptor) {
  std::error_code unknown;
  return fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor), unknown);
}

}  // namespace

std::shared_ptr<BodyFile> BodyFile::create(const fs::path& folder) {
  auto file = stored(folder, unique_id());
  file->descriptor_ = open_file(file->path_, O_RDWR | O_CREAT | O_EXCL, 0600);
  file->new_ = true;
  return file;
}

std::shared_ptr<BodyFile> BodyFile::stored(const fs::path& folder, const std::string& name) {
  auto file = std::make_shared<BodyFile>();
  file->name_ = name;
  file->path_ = folder / name;
  return file;
}

std::shared_ptr<BodyFile> BodyFile::borrowed(int descriptor) {
  const struct stat status = status_of(descriptor);
  if (!S_ISREG(status.st_mode)) {
    throw invalid(path_of(descriptor) + " is not a regular file");
  }
  auto file = std::make_shared<BodyFile>();
  file->descriptor_ = Descriptor(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  if (!file->descriptor_) {
    throw system_error("read", path_of(descriptor));
  }
  file->size_ = static_cast<std::uint64_t>(status.st_size);
  file->modified_ = status.st_mtim;
  return file;
}

BodyFile::~BodyFile() {
  if (new_) {
    ::unlink(path_.c_str());
  }
}

void BodyFile::with_descriptor(const std::function<void(int)>& use) const {
  use(descriptor_ ? descriptor_.get() : open_file(path_, O_RDONLY).get());
  if (modified_) {
    const struct stat now = status_of(descriptor_.get());
    if (static_cast<std::uint64_t>(now.st_size) != size_ || now.st_mtim.tv_sec != modified_->tv_sec ||
        now.st_mtim.tv_nsec != modified_->tv_nsec) {
      throw cut_short();
    }
  }
}

Error BodyFile::cut_short() const {
  return modified_ ? unavailable(path_of(descriptor_.get()) + " changed while it was read")
                   : failed(path_.native() + " is damaged: it is shorter than the body that it should hold");
}

void BodyFile::read(std::uint64_t start, std::uint64_t length,
                    const std::function<void(std::string_view)>& sink) const {
  with_descriptor([&](int from) {
    // An upload asks for one piece at a time, so clearing the buffer would cost as much as a copy of the body.
    const auto room = std::min(length, std::uint64_t{256} << 10U);
    const auto buffer = std::make_unique_for_overwrite<char[]>(room);
    for (std::uint64_t done = 0; done < length;) {
      const auto got = ::pread(from, buffer.get(), std::min(room, length - done), static_cast<off_t>(start + done));
      if (got > 0) {
        sink({buffer.get(), static_cast<std::size_t>(got)});
        done += static_cast<std::uint64_t>(got);
      } else if (got == 0) {
        throw cut_short();
      } else if (errno != EINTR) {
        throw system_error("read", path_.native());
      }
    }
  });
}

void BodyFile::copy_to(int descriptor, std::uint64_t start, std::uint64_t length) const {
  constexpr std::uint64_t stride = std::uint64_t{8} << 20U;
  auto at = static_cast<off64_t>(start);
  with_descriptor([&](int from) {
    ssize_t copied = 0;
    while (length > 0 &&
           (copied = ::copy_file_range(from, &at, descriptor, nullptr, std::min(length, stride), 0)) > 0) {
      length -= static_cast<std::uint64_t>(copied);
      if (length > 0) {
        // The disk starts on this part while the next is copied, which leaves the sync little to wait for.
        ::sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
      }
    }
  });
  // The kernel does not copy between all kinds of file. A real fault comes again here, and is then reported.
  if (length > 0) {
    const std::string name = path_of(descriptor);
    read(static_cast<std::uint64_t>(at), length, [&](std::string_view piece) { write_all(descriptor, piece, name); });
  }
}

void BodyFile::append(std::uint64_t length, const std::function<void(int)>& write) {
  try {
    if (::lseek(descriptor_.get(), static_cast<off_t>(size_), SEEK_SET) < 0) {
      throw system_error("write", path_.native());
    }
    write(descriptor_.get());
    size_ += length;
  } catch (...) {
    truncate(size_);
    throw;
  }
}

void BodyFile::truncate(std::uint64_t size) {
  // If this fails, only room is wasted: no body refers to what lies past size_.
  std::ignore = ::ftruncate(descriptor_.get(), static_cast<off_t>(size));
  size_ = size;
}

void BodyFile::sync() const { sync_file(descriptor_.get(), path_.native()); }

bool is_referenced(Database& database, std::string_view name) {
  return database.integer(
             "SELECT EXISTS (SELECT 1 FROM messages WHERE file = ?1 AND file <> '')"
             "    OR EXISTS (SELECT 1 FROM errors WHERE file = ?1 AND file <> '')",
             name) != 0;
}

void sweep_bodies(Store& store) {
  store.read([&](Database& database) {
    for (const auto& entry : fs::directory_iterator(store.folder() / "bodies")) {
      if (!is_referenced(database, entry.path().filename().native())) {
        ::unlink(entry.path().c_str());
      }
    }
  });
}

}  // namespace sluice::core
