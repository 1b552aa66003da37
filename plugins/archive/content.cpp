#include "content.hpp"

#include <array>
#include <memory>
#include <sluice/body_reader.hpp>
#include <unordered_set>
#include <utility>

#include "member_reader.hpp"
#include "names.hpp"
#include "zip_directory.hpp"

namespace archives {
namespace {

using sluice::Body;
using sluice::in_quotes;
using sluice::invalid;

constexpr std::size_t tar_block = 512;

/// A little input can give much output, and much input none, so progress is reported for both.
Source uncompressed(sluice::Run& run, const Body& body, Compression compression,
                    const std::function<void(std::uint64_t)>& reach) {
  const auto reader = std::make_shared<sluice::BodyReader>(body);
  const auto reporting = [&run, reader](Source source) -> Source {
    return [&run, reader, source = std::move(source)] {
      run.progress(reader->offset(), reader->size());
      return source();
    };
  };
  return reporting(decompressed(compression, reporting([reader, reach] {
                                  const std::string_view piece = reader->next();
                                  reach(reader->offset());
                                  return piece;
                                })));
}

void refuse_other_archives(std::string_view head) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> marks{
      {{"7z\xbc\xaf\x27\x1c", "7z"}, {"\xfd\x37zXZ", "xz"}, {"Rar!\x1a\x07", "RAR"}}};
  std::string_view found = head.starts_with("BZh") && head.find("1AY&SY") == 4 ? "bzip2" : "";
  for (const auto& [mark, name] : marks) {
    found = head.starts_with(mark) ? name : found;
  }
  if (!found.empty()) {
    throw invalid("the body is packed with " + std::string(found) + "; Unpack opens gzip, zstd, zip and tar");
  }
}

/// A text can have "ustar" at that place too, but no zero byte after it.
bool has_mark_of_tar(std::string_view head) {
  using namespace std::string_view_literals;
  const std::string_view mark = head.substr(std::min<std::size_t>(head.size(), 257));
  return mark.starts_with("ustar\0"sv) || mark.starts_with("ustar  \0"sv);
}

struct Tally {
  std::uint64_t entries = 0;
  std::uint64_t passed_over = 0;
};

Tally walk_members(MemberReader& reader, const Walk& walk, const std::function<void(std::uint64_t)>& after_piece) {
  const Source content = [&] {
    const std::string_view piece = reader.read();
    after_piece(piece.size());
    return piece;
  };
  Tally tally;
  // Hashes, since the names themselves could fill the memory.
  std::unordered_set<std::size_t> seen;
  while (const auto entry = reader.next()) {
    if (++tally.entries > walk.max_members) {
      throw too_many_members(walk.max_members);
    }
    walk.expect(entry->size);
    const bool is_folder = entry->type == Entry::Type::folder;
    const std::string path = is_folder ? "" : safe_path(entry->name);
    if (is_folder || is_clutter(path) || !fits(walk.patterns, path)) {
      tally.passed_over += is_folder ? 0 : 1;
      for (auto piece = content(); !piece.empty(); piece = content()) {
        walk.count(piece.size());
      }
      continue;
    }
    if (entry->type != Entry::Type::file) {
      throw invalid("the member " + in_quotes(path) + " is a link or a device, and no file; Members can leave it out");
    }
    if (path.empty()) {
      throw invalid("a member has no name");
    }
    if (!seen.insert(std::hash<std::string>()(path)).second) {
      throw invalid("the archive has two members called " + in_quotes(path));
    }
    walk.visit(path, content);
  }
  return tally;
}

std::uint64_t walk_zip(sluice::Run& run, const Body& body, const Walk& walk) {
  const ZipDirectory directory = read_zip_directory(body, walk.max_members);
  if (directory.entries == 0) {
    return 0;
  }
  walk.expect(directory.content_size);
  std::uint64_t place = 0;
  MemberReader reader(body, directory.end, [&](std::uint64_t offset) {
    place = offset;
    walk.reach(offset);
    run.progress(place, body.size());
  });
  const Tally tally = walk_members(reader, walk, [&](std::uint64_t) { run.progress(place, body.size()); });
  if (tally.entries != directory.entries) {
    throw invalid("the zip is damaged: some of its members share their data");
  }
  return tally.passed_over;
}

std::uint64_t walk_tar(const Source& tar, const Walk& walk) {
  // Headers and the zeros at the end can expand without bounds too. What is beyond their fair share counts as content.
  constexpr std::int64_t share_of_piece = 4 * tar_block;
  std::int64_t credit = std::int64_t{1} << 20U;
  MemberReader reader([&] {
    const std::string_view piece = tar();
    credit -= std::ssize(piece);
    if (credit < 0) {
      walk.count(static_cast<std::uint64_t>(-std::exchange(credit, 0)));
    }
    return piece;
  });
  const auto after_piece = [&](std::uint64_t size) {
    credit += size > 0 ? static_cast<std::int64_t>(size) : share_of_piece;
  };
  return walk_members(reader, walk, after_piece).passed_over;
}

}  // namespace

std::string_view Packing::media_type() const {
  if (compression != Compression::none) {
    return compression == Compression::gzip ? "application/gzip" : "application/zstd";
  }
  return container == Container::zip ? "application/zip" : "application/x-tar";
}

Packing packing_of(sluice::Run& run, const Body& body, const std::string& name) {
  std::string head = sluice::bytes_at(body, 0, tar_block);
  Packing packing{.compression = compression_of(head)};
  if (packing.compression != Compression::none) {
    const Source content = uncompressed(run, body, packing.compression, [](std::uint64_t) {});
    head.clear();
    for (auto piece = content(); !piece.empty() && head.append(piece).size() < tar_block; piece = content()) {
    }
  } else if (head.starts_with("PK\3\4") || head.starts_with("PK\5\6") || head.starts_with("PK\7\10")) {
    return {.container = Container::zip};
  } else {
    refuse_other_archives(head);
  }
  if (has_mark_of_tar(head) || is_name_of_tar(name)) {
    packing.container = Container::tar;
  }
  return packing;
}

std::uint64_t walk_through(sluice::Run& run, const Body& body, Packing packing, const Walk& walk) {
  if (packing.container == Container::zip) {
    return walk_zip(run, body, walk);
  }
  const Source content = uncompressed(run, body, packing.compression, walk.reach);
  if (packing.container == Container::tar) {
    return walk_tar(content, walk);
  }
  walk.visit("", content);
  return 0;
}

}  // namespace archives
