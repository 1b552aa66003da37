#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <sluice/body_reader.hpp>
#include <string>

#include "compression.hpp"
#include "library.hpp"

namespace archives {

struct Entry {
  enum class Type : std::uint8_t { file, folder, other };

  std::string name;  ///< In UTF-8. It may lead anywhere.
  Type type = Type::file;
  std::uint64_t size = 0;  ///< As the archive says, or 0 if it does not.
};

/// The entries of a zip or a tar, in the order in which they lie there. Whatever libarchive objects to is invalid.
class MemberReader {
 public:
  /// Of a tar.
  explicit MemberReader(Source tar);

  /// Of a zip that ends at `end`. `before_read` is called with each place that is read.
  MemberReader(const sluice::Body& zip, std::uint64_t end, std::function<void(std::uint64_t)> before_read);

  MemberReader(const MemberReader&) = delete;
  MemberReader& operator=(const MemberReader&) = delete;

  /// None after the last.
  std::optional<Entry> next();

  /// The next piece of the entry. The empty one at its end says that the checksum is right.
  std::string_view read();

 private:
  void open();
  std::string_view pull();
  void require_end_of_tar();

  /// Throws what a callback has thrown, or else libarchive's complaint.
  [[noreturn]] void fail() const;

  const Library& library_ = library();
  Source source_;
  std::optional<sluice::BodyReader> zip_;
  std::uint64_t zip_end_ = 0;
  std::uint64_t pulled_ = 0;
  std::uint64_t end_of_data_ = 0;  ///< Only zeros have been pulled after this place.
  std::exception_ptr thrown_;
  std::string buffer_ = std::string(std::size_t{128} << 10U, '\0');
  std::unique_ptr<archive, decltype(Library::read_free)> handle_{library_.read_new(), library_.read_free};
};

}  // namespace archives
