#pragma once

#include <map>
#include <sluice/host.hpp>
#include <sluice/transfer/connection.hpp>

namespace sluice::file {

/// The local file system, for the length of one pass, batch or set of intents. A folder's endpoint is its volume.
///
/// Only `locate` follows symbolic links. Every other call refuses them, so a name cannot lead out of a located folder.
class LocalConnection final : public transfer::Connection {
 public:
  explicit LocalConnection(Host& host) : host_(host) {}

  transfer::Folder locate(const std::string& path) override;
  void make_folder(const std::string& path) override;
  std::optional<std::vector<transfer::Entry>> list(const std::string& folder) override;
  std::optional<transfer::Entry> stat(const std::string& path) override;
  void read(const std::string& path, std::uint64_t offset, const transfer::Sink& sink) override;
  void write(const std::string& path, const transfer::Content& content) override;
  void append(const std::string& path, const transfer::Content& content) override;
  transfer::Renamed rename(const std::string& from, const std::string& to, bool replace) override;
  void remove(const std::string& path) override;
  void sync(const transfer::FolderSet& folders) override;
  bool rewrite(const std::string& path, std::uint64_t offset, const transfer::Content& content) override;
  bool being_written(const std::string& path) override;
  Descriptor open_local(const std::string& path) override;

  /// Nothing if there is no such file. With an empty name, it describes the descriptor itself.
  static std::optional<transfer::Entry> describe(int descriptor, const char* name, std::string_view path);

 private:
  using OpenFolder = std::shared_ptr<const Descriptor>;

  /// Null if there is no such folder.
  OpenFolder open_folder(std::string_view path);
  Descriptor open(const std::string& path, int flags);
  void make_with_parents(const std::string& path);
  void fill(const std::string& path, Descriptor file, const transfer::Content& content);

  Host& host_;
  std::map<std::string, transfer::Folder, std::less<>> located_;
  std::map<std::string, OpenFolder, std::less<>> folders_;

  // What the next `sync` must cover. The first few files are synced one by one, and more than that by their volumes.
  // A volume's descriptor predates those writes, because syncfs reports only the errors since it was opened.
  std::vector<std::pair<std::string, Descriptor>> written_;
  std::map<dev_t, OpenFolder> volumes_;
  OpenFolder last_written_;
  bool written_many_ = false;
};

}  // namespace sluice::file
