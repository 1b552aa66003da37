// libarchive, which reads and writes zip and tar.
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <sluice/late_library.hpp>
#include <string>

namespace archives {

/// Its functions, without "archive_" before their names.
struct Library {
  sluice::LateLibrary file{"libarchive.so.13"};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is the name of a member.
#define SLUICE_ARCHIVE(name) \
  decltype(&::archive_##name) name = file.function<decltype(::archive_##name)>("archive_" #name)
  // NOLINTEND(bugprone-macro-parentheses)
  SLUICE_ARCHIVE(entry_filetype);
  SLUICE_ARCHIVE(entry_free);
  SLUICE_ARCHIVE(entry_hardlink);
  SLUICE_ARCHIVE(entry_is_encrypted);
  SLUICE_ARCHIVE(entry_new);
  SLUICE_ARCHIVE(entry_pathname);
  SLUICE_ARCHIVE(entry_set_mode);
  SLUICE_ARCHIVE(entry_set_mtime);
  SLUICE_ARCHIVE(entry_set_pathname);
  SLUICE_ARCHIVE(entry_set_size);
  SLUICE_ARCHIVE(entry_size);
  SLUICE_ARCHIVE(error_string);
  SLUICE_ARCHIVE(read_data);
  SLUICE_ARCHIVE(read_free);
  SLUICE_ARCHIVE(read_header_position);
  SLUICE_ARCHIVE(read_new);
  SLUICE_ARCHIVE(read_next_header);
  SLUICE_ARCHIVE(read_open1);
  SLUICE_ARCHIVE(read_set_callback_data);
  SLUICE_ARCHIVE(read_set_read_callback);
  SLUICE_ARCHIVE(read_set_seek_callback);
  SLUICE_ARCHIVE(read_support_format_tar);
  SLUICE_ARCHIVE(read_support_format_zip_seekable);
  SLUICE_ARCHIVE(write_close);
  SLUICE_ARCHIVE(write_data);
  SLUICE_ARCHIVE(write_fail);
  SLUICE_ARCHIVE(write_free);
  SLUICE_ARCHIVE(write_header);
  SLUICE_ARCHIVE(write_new);
  SLUICE_ARCHIVE(write_open);
  SLUICE_ARCHIVE(write_set_bytes_per_block);
  SLUICE_ARCHIVE(write_set_format_pax_restricted);
  SLUICE_ARCHIVE(write_set_format_zip);
#undef SLUICE_ARCHIVE
};

/// Loads it at the first call.
const Library& library();

/// What libarchive says of its last failure.
std::string complaint_of(archive* handle);

/// libarchive converts names to and from the thread's locale, and in the host's it loses all that are not ASCII. While
/// this lives, the thread's locale is UTF-8.
class NamesInUtf8 {
 public:
  NamesInUtf8();
  NamesInUtf8(const NamesInUtf8&) = delete;
  NamesInUtf8& operator=(const NamesInUtf8&) = delete;
  ~NamesInUtf8() { ::uselocale(before_); }

 private:
  locale_t before_;
};

}  // namespace archives
