#include <deque>

#include "sftp_requests.hpp"

namespace sluice::ssh {
namespace {

using transfer::Content;
using transfer::Entry;
using transfer::EntryType;

using File = Owned<sftp_file, sftp_close>;
using Attributes = Owned<sftp_attributes, sftp_attributes_free>;

constexpr std::size_t most_entries = 1'000'000;
constexpr std::size_t most_bytes_asked_ahead = 2U << 20U;
constexpr std::size_t most_writes_under_way = 8;

Entry entry_of(const sftp_attributes_struct& facts) {
  const auto type = facts.type == SSH_FILEXFER_TYPE_DIRECTORY
                        ? EntryType::folder
                        : (facts.type == SSH_FILEXFER_TYPE_REGULAR ? EntryType::file : EntryType::other);
  return transfer::remote_entry(facts.name != nullptr ? facts.name : "", type, facts.size, facts.mtime,
                                std::to_string(facts.mtime));
}

class SftpConnection final : public SshConnection {
 public:
  using SshConnection::SshConnection;
  ~SftpConnection() override { cut(); }

  std::optional<std::vector<Entry>> list(const std::string& folder) override {
    const Owned<sftp_dir, sftp_closedir> opened(sftp_opendir(begin(), folder.c_str()));
    if (!opened) {
      return missing() ? std::nullopt : throw refusal("list", folder);
    }
    std::vector<Entry> entries;
    while (const Attributes facts{sftp_readdir(sftp_.get(), opened.get())}) {
      if (entries.emplace_back(entry_of(*facts)); entries.size() > most_entries) {
        throw error(ErrorKind::failed, "list", folder, "it has over a million entries");
      }
    }
    return sftp_dir_eof(opened.get()) != 0 ? std::move(entries) : throw refusal("list", folder);
  }

  std::optional<Entry> stat(const std::string& path) override {
    if (const Attributes facts{sftp_lstat(begin(), path.c_str())}) {
      return entry_of(*facts);
    }
    return missing() ? std::nullopt : throw refusal("look at", path);
  }

  void read(const std::string& path, std::uint64_t offset, const transfer::Sink& sink) override {
    const File file = open(path, O_RDONLY, "read");
    try {
      for (auto size = piece_size(largest_piece_); size > 0;) {
        size = read_ahead(file.get(), path, offset, static_cast<std::uint32_t>(size), sink);
      }
    } catch (...) {
      cut();  // Replies are still on their way.
      throw;
    }
  }

  void write(const std::string& path, const Content& content) override {
    fill(open(path, O_WRONLY | O_CREAT | O_TRUNC, "write"), path, content);
  }

  void append(const std::string& path, const Content& content) override {
    const auto end = stat(path).value_or(Entry()).size;
    File file = open(path, O_WRONLY | O_CREAT, "append to");
    sftp_seek64(file.get(), end);
    fill(std::move(file), path, content);
  }

  void remove(const std::string& path) override {
    if (sftp_unlink(begin(), path.c_str()) != 0 && !missing()) {
      if (auto refused = refusal("remove", path); stat(path)) {
        throw Error(refused);
      }
    }
  }

  void sync(const transfer::FolderSet& folders) override {
    for (const std::string& folder : folders) {
      // OpenSSH opens a folder as a file. With a server that does not, its own care has to do.
      const File opened(begin() != nullptr && syncs_ ? sftp_open(sftp_.get(), folder.c_str(), O_RDONLY, 0) : nullptr);
      if (opened ? sftp_fsync(opened.get()) != 0 : !session().usable()) {
        throw refusal("sync", folder);
      }
    }
  }

 private:
  /// Every call starts here.
  sftp_session begin() {
    if (!connected() || !sftp_) {
      cut();
      sftp_.reset();
      Session& fresh = reconnect();
      sftp_.reset(sftp_new(fresh.get()));
      if (!sftp_ || sftp_init(sftp_.get()) != SSH_OK) {
        fresh.fail("start SFTP on", "");
      }
      syncs_ = sftp_extension_supported(sftp_.get(), "fsync@openssh.com", "1") != 0;
      openssh_ = ssh_get_openssh_version(fresh.get()) != 0 && syncs_;
      // More than this ends a connection to OpenSSH, and other servers need take no more than 32 KiB.
      largest_piece_ = openssh_ ? 261120 : 32768;
    }
    sftp_->errnum = SSH_FX_OK;
    return sftp_.get();
  }

  bool missing() { return session().usable() && (status() == SSH_FX_NO_SUCH_FILE || status() == SSH_FX_NO_SUCH_PATH); }

  int status() const { return sftp_get_error(sftp_.get()); }

  /// Throws unless the last call failed because the server said no.
  void check_answered(std::string_view verb, const std::string& path) {
    if (!session().usable() || status() == SSH_FX_OK || ssh_channel_is_eof(sftp_->channel) != 0) {
      session().fail(verb, path);
    }
  }

  Error refusal(std::string_view verb, const std::string& path, ErrorKind kind = ErrorKind::failed) {
    check_answered(verb, path);
    return error(kind, verb, path, ssh_get_error(session().get()));
  }

  File open(const std::string& path, int flags, std::string_view verb) {
    File file(sftp_open(begin(), path.c_str(), flags, 0666));
    return file ? std::move(file) : throw refusal(verb, path);
  }

  /// Keeps several requests under way, until one comes back short. Gives the size to go on with, or 0 at the end.
  std::uint32_t read_ahead(sftp_file file, const std::string& path, std::uint64_t& offset, std::uint32_t size,
                           const transfer::Sink& sink) {
    const auto most = account().bytes_per_second != 0 ? 2 : std::min<std::size_t>(most_bytes_asked_ahead / size, 64);
    buffer_.resize(std::max<std::size_t>(buffer_.size(), size));
    std::deque<std::uint32_t> requests;
    std::optional<std::uint32_t> short_size;
    for (std::size_t window = 1; !short_size || !requests.empty(); window = std::min(window + 1, most)) {
      while (!short_size && requests.size() < window) {
        sftp_seek64(file, offset + requests.size() * size);
        const int request = sftp_async_read_begin(file, size);
        requests.push_back(request >= 0 ? static_cast<std::uint32_t>(request) : throw refusal("read", path));
      }
      sftp_seek64(file, offset);  // Having seen the end of the file, libssh would leave further replies unread.
      const int got = sftp_async_read(file, buffer_.data(), size, requests.front());
      requests.pop_front();
      if (got < 0) {
        throw refusal("read", path);
      }
      if (const auto count = static_cast<std::uint32_t>(got); !short_size) {
        sink({buffer_.data(), count});
        offset += count;
        advance(count);
        short_size = count < size ? std::optional(count) : std::nullopt;
      }
    }
    return *short_size == 0 ? 0 : std::min(size, std::max(*short_size, 4096U));
  }

  /// OpenSSH takes requests in their order, so several can be under way and a broken upload still has no holes.
  void fill(File file, const std::string& path, const Content& content) {
    const auto size = std::min<std::uint64_t>(piece_size(largest_piece_), content.size());
    const std::size_t window = openssh_ && account().bytes_per_second == 0 ? most_writes_under_way : 1;
    const auto start = sftp_tell64(file.get());
    const auto handle = wire_text({ssh_string_get_char(file->handle), ssh_string_len(file->handle)});
    buffer_.resize(std::max<std::size_t>(buffer_.size(), size));
    Requests requests(session(), sftp_.get(), "write", path);
    for (std::uint64_t sent = 0, done = 0; done < content.size();) {
      for (; sent < content.size() && requests.open() < window; sent += size) {
        const auto piece = content.read(sent, {buffer_.data(), size});
        requests.send(SSH_FXP_WRITE, handle + wire_offset(start + sent) + wire_number(piece.size()), piece);
      }
      if (!requests.granted()) {
        // A later one may have succeeded, past a hole.
        requests.send(SSH_FXP_FSETSTAT, handle + wire_number(SSH_FILEXFER_ATTR_SIZE) + wire_offset(start + done));
        requests.await_all();
        // The protocol has no word for a full disk, which is what a write to an open file fails from.
        throw error(ErrorKind::unavailable, "write", path, "the server refuses; its disk may be full");
      }
      const auto count = std::min(size, content.size() - done);
      done += count;
      advance(count);
    }
    if ((syncs_ && sftp_fsync(file.get()) != 0) || sftp_close(file.release()) != SSH_OK) {
      throw refusal("write", path, ErrorKind::unavailable);
    }
  }

  void rest() override {
    RemoteConnection::rest();
    buffer_ = std::vector<char>();
  }

  std::string absolute(const std::string& path) override {
    const Owned<char*, ssh_string_free_char> real(sftp_canonicalize_path(begin(), path.c_str()));
    if (real) {
      return real.get();
    }
    auto refused = refusal("find", ' ' + path);
    const std::filesystem::path normal = transfer::normal_path(path);
    if (!normal.has_filename() || normal == ".") {
      throw Error(refused);
    }
    return transfer::join(absolute(normal.has_parent_path() ? normal.parent_path() : "."), normal.filename().native());
  }

  bool is_folder(const std::string& path) override {
    const Attributes facts(sftp_stat(begin(), path.c_str()));
    return accepted(facts != nullptr, path) && facts->type == SSH_FILEXFER_TYPE_DIRECTORY;
  }

  bool try_make_folder(const std::string& path) override {
    return accepted(sftp_mkdir(begin(), path.c_str(), 0777) == 0, path);
  }

  bool try_rename(const std::string& from, const std::string& to, bool replace) override {
    if (sftp_extension_supported(begin(), "posix-rename@openssh.com", "1") != 0 && replace) {
      // This one replaces its target at one stroke.
      Requests requests(session(), sftp_.get(), "rename", from);
      requests.send(SSH_FXP_EXTENDED, wire_text("posix-rename@openssh.com") + wire_text(from) + wire_text(to));
      return requests.granted();
    }
    return accepted(sftp_rename(sftp_.get(), from.c_str(), to.c_str()) == 0, from);
  }

  bool accepted(bool succeeded, const std::string& path) {
    if (!succeeded) {
      check_answered("reach", path);
    }
    return succeeded;
  }

  Owned<sftp_session, sftp_free> sftp_;
  bool syncs_ = false;
  bool openssh_ = false;
  std::size_t largest_piece_ = 0;
  std::vector<char> buffer_;
};

}  // namespace

std::unique_ptr<transfer::RemoteConnection> open_sftp(transfer::Dialing dialing) {
  return std::make_unique<SftpConnection>(std::move(dialing));
}

}  // namespace sluice::ssh
