#include <array>
#include <exception>
#include <memory>
#include <sluice/file_name.hpp>
#include <sluice/payload/whole_input.hpp>
#include <sluice/steps.hpp>
#include <sluice/time.hpp>

#include "components.hpp"
#include "content.hpp"
#include "library.hpp"
#include "names.hpp"

namespace archives {
namespace {

using sluice::payload::Feed;
using sluice::payload::Sink;

/// Writes a zip or a tar with one member.
class MemberWriter {
 public:
  MemberWriter(Container container, Sink sink) : sink_(std::move(sink)) {
    if (!handle_) {
      throw sluice::unavailable("there is no memory for an archive");
    }
    check(container == Container::zip ? library_.write_set_format_zip(handle_.get())
                                      : library_.write_set_format_pax_restricted(handle_.get()));
    // Otherwise the end is filled with zeros to a multiple of 10 KiB, as for a tape.
    check(library_.write_set_bytes_per_block(handle_.get(), 0));
    check(library_.write_open(handle_.get(), this, nullptr, take, nullptr));
  }

  MemberWriter(const MemberWriter&) = delete;
  MemberWriter& operator=(const MemberWriter&) = delete;

  void write(const std::string& name, std::uint64_t size, const Feed& content) {
    begin(name, size);
    content([&](std::string_view piece) { check(library_.write_data(handle_.get(), piece.data(), piece.size())); });
    check(library_.write_close(handle_.get()));
  }

 private:
  /// Freeing an open tar would fill the rest of its member with zeros.
  static void abandon(archive* handle) {
    library().write_fail(handle);
    library().write_free(handle);
  }

  static la_ssize_t take(archive* /*handle*/, void* data, const void* bytes, std::size_t size) {
    auto& self = *static_cast<MemberWriter*>(data);
    try {
      self.sink_({static_cast<const char*>(bytes), size});
      return static_cast<la_ssize_t>(size);
    } catch (...) {
      self.thrown_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  void begin(const std::string& name, std::uint64_t size) {
    const NamesInUtf8 locale;
    const std::unique_ptr<archive_entry, decltype(Library::entry_free)> entry(library_.entry_new(),
                                                                              library_.entry_free);
    if (!entry) {
      throw sluice::unavailable("there is no memory for an archive");
    }
    library_.entry_set_pathname(entry.get(), name.c_str());
    library_.entry_set_mode(entry.get(), AE_IFREG | 0644);
    library_.entry_set_size(entry.get(), static_cast<la_int64_t>(size));
    library_.entry_set_mtime(entry.get(), sluice::wall_time() / 1000, 0);
    check(library_.write_header(handle_.get(), entry.get()));
  }

  void check(la_ssize_t status) const {
    if (thrown_) {
      std::rethrow_exception(thrown_);
    }
    if (status < 0) {
      throw sluice::failed("the archive cannot be written: " + complaint_of(handle_.get()));
    }
  }

  const Library& library_ = library();
  Sink sink_;
  std::exception_ptr thrown_;
  std::unique_ptr<archive, decltype(&abandon)> handle_{library_.write_new(), abandon};
};

struct Shape {
  std::string_view suffix;
  Packing packing;
};

/// In the order of the choices of Format.
constexpr std::array<Shape, 6> shapes{{{".gz", {Compression::gzip, Container::none}},
                                       {".zst", {Compression::zstd, Container::none}},
                                       {".zip", {Compression::none, Container::zip}},
                                       {".tar", {Compression::none, Container::tar}},
                                       {".tar.gz", {Compression::gzip, Container::tar}},
                                       {".tar.zst", {Compression::zstd, Container::tar}}}};

struct Pack {
  enum class Format : std::uint8_t { gzip, zstd, zip, tar, tar_gzip, tar_zstd };

  Format format = Format::gzip;
  sluice::LateText member;

  static void describe(sluice::Spec<Pack>& spec) {
    spec.name("SLUICE_PACK").short_name("Pack").summary("Compresses the body, or makes it an archive with one member.");
    spec.details("The file's name gets the format's suffix, and the header ContentType is set.");
    spec.takes(sluice::Kind::event | sluice::payload::data_kinds).gives(sluice::Kind::file).reads("DestinationName");
    spec.param("Format", &Pack::format)
        .choices({"gzip", "zstd", "zip", "tar", "tar.gz", "tar.zst"})
        .help("What the body becomes.");
    spec.param("Member", &Pack::member).help("The name of the file in a zip or tar. Without it, the file's own.");
  }

  const Shape& shape() const { return shapes[static_cast<std::size_t>(format)]; }

  void configure() const {
    if (!member.written.empty() && shape().packing.container == Container::none) {
      throw sluice::invalid("Member is for a zip or tar: a gzip or zstd file is named after its content");
    }
  }

  void run(sluice::Run& run) const {
    sluice::payload::load_whole_input(run);
    const Packing packing = shape().packing;
    const sluice::Body content = run.body();
    Feed feed = [&](const Sink& sink) {
      std::uint64_t done = 0;
      content.read([&](std::string_view piece) {
        run.progress(done += piece.size(), content.size());
        sink(piece);
      });
    };
    const std::string name = packing.container == Container::none ? "" : member_name(run);
    if (packing.container != Container::none) {
      feed = [&, bytes = feed](const Sink& sink) {
        MemberWriter(packing.container, sink).write(name, content.size(), bytes);
      };
    }
    sluice::Body packed = run.new_body();
    compress(packing.compression, feed, [&](std::string_view piece) { packed.append(piece); });
    run.body().assign(packed);
    if (sluice::file_name(run).empty() && !name.empty()) {
      run.set_header(sluice::source_name_header, name.substr(folder_of(name).size()));
    }
    sluice::label_wrapped_file(run, shape().suffix, packing.media_type());
  }

 private:
  std::string member_name(sluice::Run& run) const {
    std::string name = sluice::text_of(member, run);
    if (member.written.empty()) {
      // The receiver should get the name that it would have got without the packing.
      const std::string destination = sluice::destination_file_name(run);
      name = destination.empty() || has_suffix(destination) ? sluice::file_name(run) : destination;
      name.erase(0, folder_of(name).size());
    }
    name = safe_path(decoded_name(name, "ISO-8859-1"));
    if (name.empty()) {
      throw sluice::invalid("the file has no name to have in the archive: give Member");
    }
    return name;
  }

  bool has_suffix(const std::string& name) const { return sluice::lower(name).ends_with(shape().suffix); }
};

}  // namespace

void add_pack(sluice::Plugin& plugin) { plugin.add<Pack>(); }

}  // namespace archives
