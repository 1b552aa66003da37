#include "member_reader.hpp"

#include <cstdio>
#include <sluice/text.hpp>
#include <utility>

#include "names.hpp"

namespace archives {

using sluice::invalid;

MemberReader::MemberReader(Source tar) : source_(std::move(tar)) { open(); }

MemberReader::MemberReader(const sluice::Body& zip, std::uint64_t end, std::function<void(std::uint64_t)> before_read)
    : zip_(std::in_place, zip, std::uint64_t{64} << 10U), zip_end_(end) {
  source_ = [this, before_read = std::move(before_read)] {
    before_read(zip_->offset());
    const std::uint64_t left = zip_end_ - std::min(zip_->offset(), zip_end_);
    return zip_->next().substr(0, left);
  };
  open();
}

void MemberReader::open() {
  if (!handle_) {
    throw sluice::unavailable("there is no memory for an archive");
  }
  library_.read_set_callback_data(handle_.get(), this);
  library_.read_set_read_callback(handle_.get(), [](archive*, void* data, const void** bytes) -> la_ssize_t {
    auto& self = *static_cast<MemberReader*>(data);
    try {
      const std::string_view piece = self.pull();
      *bytes = piece.data();
      return static_cast<la_ssize_t>(piece.size());
    } catch (...) {
      self.thrown_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  });
  if (zip_) {
    library_.read_set_seek_callback(
        handle_.get(), [](archive*, void* data, la_int64_t offset, int whence) -> la_int64_t {
          auto& self = *static_cast<MemberReader*>(data);
          const std::uint64_t base = whence == SEEK_SET ? 0 : whence == SEEK_END ? self.zip_end_ : self.zip_->offset();
          const std::uint64_t place = std::min(base, self.zip_end_) + static_cast<std::uint64_t>(offset);
          if (place > self.zip_end_) {
            return ARCHIVE_FATAL;
          }
          self.zip_->seek(place);
          return static_cast<la_int64_t>(place);
        });
    library_.read_support_format_zip_seekable(handle_.get());
  } else {
    library_.read_support_format_tar(handle_.get());
  }
  if (library_.read_open1(handle_.get()) != ARCHIVE_OK || thrown_) {
    fail();
  }
}

std::string_view MemberReader::pull() {
  const std::string_view piece = source_();
  if (const auto last = piece.find_last_not_of('\0'); last != std::string_view::npos) {
    end_of_data_ = pulled_ + last + 1;
  }
  pulled_ += piece.size();
  return piece;
}

std::optional<Entry> MemberReader::next() {
  const NamesInUtf8 locale;
  archive_entry* raw = nullptr;
  const int status = library_.read_next_header(handle_.get(), &raw);
  if (thrown_ || (status != ARCHIVE_OK && status != ARCHIVE_EOF)) {
    fail();
  }
  if (status == ARCHIVE_EOF) {
    if (!zip_) {
      require_end_of_tar();
    }
    return std::nullopt;
  }
  const char* name = library_.entry_pathname(raw);
  Entry entry{.name = decoded_name(name != nullptr ? name : "", zip_ ? "CP437" : "ISO-8859-1"),
              .size = static_cast<std::uint64_t>(library_.entry_size(raw))};
  if (library_.entry_is_encrypted(raw) != 0) {
    throw invalid("the zip is protected by a password, which Unpack cannot take; have it sent with OpenPGP instead");
  }
  if (library_.entry_filetype(raw) == AE_IFDIR) {
    entry.type = Entry::Type::folder;
  } else if (library_.entry_filetype(raw) != AE_IFREG || library_.entry_hardlink(raw) != nullptr) {
    entry.type = Entry::Type::other;
  }
  return entry;
}

std::string_view MemberReader::read() {
  const la_ssize_t got = library_.read_data(handle_.get(), buffer_.data(), buffer_.size());
  if (got < 0 || thrown_) {
    fail();
  }
  return {buffer_.data(), static_cast<std::size_t>(got)};
}

/// A tar ends with a block of zeros. libarchive does not insist on that, and so takes a tar that is cut between two
/// members for a whole one. Nor does it read on, to the checksum of a compressed tar.
void MemberReader::require_end_of_tar() {
  constexpr std::uint64_t block = 512;
  const auto end_of_members = static_cast<std::uint64_t>(library_.read_header_position(handle_.get()));
  while (end_of_data_ <= end_of_members && !pull().empty()) {
  }
  if (end_of_data_ > end_of_members) {
    throw invalid("the tar is damaged, or has other data after its end");
  }
  if (pulled_ < end_of_members + block) {
    throw invalid("the tar is cut short: the mark of its end is missing");
  }
}

void MemberReader::fail() const {
  if (thrown_) {
    std::rethrow_exception(thrown_);
  }
  throw invalid(std::string(zip_ ? "the zip" : "the tar") + " cannot be read: " + complaint_of(handle_.get()));
}

}  // namespace archives
