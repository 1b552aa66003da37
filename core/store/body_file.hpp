#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <sluice/posix.hpp>

#include "store/store.hpp"

namespace sluice::core {

/// A file that holds bytes of bodies: one in var/bodies, or a source file that is read where it lies.
/// What it holds never changes, though a new one grows.
class BodyFile {
 public:
  /// A new file in the folder of bodies. It is removed with this object unless it is kept.
  static std::shared_ptr<BodyFile> create(const std::filesystem::path& folder);
  /// One that a stored message refers to. It is opened for each read, so thousands cost no descriptors.
  static std::shared_ptr<BodyFile> stored(const std::filesystem::path& folder, const std::string& name);
  /// Somebody else's file. A read fails if the file has changed since this call.
  static std::shared_ptr<BodyFile> borrowed(int descriptor);

  BodyFile() = default;
  BodyFile(const BodyFile&) = delete;
  BodyFile& operator=(const BodyFile&) = delete;
  ~BodyFile();

  /// Its name in the folder of bodies; empty for a borrowed one.
  const std::string& name() const { return name_; }
  bool is_new() const { return new_; }
  /// Of a new or a borrowed one.
  std::uint64_t size() const { return size_; }

  void read(std::uint64_t start, std::uint64_t length, const std::function<void(std::string_view)>& sink) const;
  void copy_to(int descriptor, std::uint64_t start, std::uint64_t length) const;

  // For a new one.

  /// `write(descriptor)` adds `length` bytes. If it fails, the file is as it was.
  void append(std::uint64_t length, const std::function<void(int)>& write);
  /// Gives back the room of what is no longer wanted.
  void truncate(std::uint64_t size);
  void sync() const;
  void keep() { new_ = false; }

 private:
  void with_descriptor(const std::function<void(int)>& use) const;
  Error cut_short() const;

  std::filesystem::path path_ = "the source file";
  std::string name_;
  Descriptor descriptor_;
  std::uint64_t size_ = 0;
  bool new_ = false;
  std::optional<timespec> modified_;  // Of a borrowed one.
};

/// True if a queued or parked message refers to this file.
bool is_referenced(Database& database, std::string_view name);

/// Removes the files that a crash left without a message.
void sweep_bodies(Store& store);

}  // namespace sluice::core
