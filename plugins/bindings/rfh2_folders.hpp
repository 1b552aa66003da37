// The folders of an MQRFH2 as fields. Folder1 is the text of the first, and Folder1Length its size with its padding.
// Each plain property that occurs once is a field too, such as usr.Till.
#pragma once

#include <sluice/payload/fields.hpp>

namespace sluice::bindings {

/// Reads up to the offset `end`. `text` has the folders' CCSID and the header's byte order.
void read_folders(const Bytes& folders, std::uint64_t end, const DataFormat& text, Headers& fields);

bool is_folder_field(std::string_view name);

/// A property is set in its folder, which is made if need be. A folder whose properties are unchanged keeps its text.
std::string write_folders(const Headers& fields, const DataFormat& text);

}  // namespace sluice::bindings
