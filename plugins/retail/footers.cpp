// A footer lets a till controller tell that a file is whole before it applies it.
#include <Poco/Checksum.h>
#include <fmt/format.h>

#include <sluice/plugin.hpp>
#include <sluice/rights.hpp>
#include <sluice/settings.hpp>

namespace sluice::retail {
namespace {

/// What a footer says of the bytes before it.
class Tally {
 public:
  void add(std::string_view bytes) {
    checksum_.update(bytes.data(), static_cast<unsigned>(bytes.size()));
    for (const char byte : bytes) {
      if (byte == '\n') {
        ++lines_;
        line_end_ = last_ == '\r' ? "\r\n" : "\n";
      }
      last_ = byte;
    }
  }

  bool inside_line() const { return last_ != '\n'; }
  std::string_view line_end() const { return line_end_; }
  std::uint64_t lines() const { return lines_; }
  std::uint32_t crc32() const { return checksum_.checksum(); }

 private:
  Poco::Checksum checksum_{Poco::Checksum::TYPE_CRC32};
  std::uint64_t lines_ = 0;
  std::string_view line_end_ = "\n";
  char last_ = '\n';
};

void append_footer(Body body, std::string_view label) {
  Tally tally;
  body.read([&](std::string_view piece) { tally.add(piece); });
  if (tally.inside_line()) {
    body.append(tally.line_end());
    tally.add(tally.line_end());
  }
  body.append(fmt::format("#{};records={};bytes={};crc32={:08x}{}", label, tally.lines(), body.size(), tally.crc32(),
                          tally.line_end()));
}

template <class T>
void describe_footer(Spec<T>& spec) {
  spec.takes(Kind::file).gives(Kind::file);
  spec.details(fmt::format(
      "The footer is one last line, `#{};records=N;bytes=N;crc32=XXXXXXXX`, with the number of lines and of bytes "
      "before it and their CRC-32. It ends as the file's last line does. An unfinished last line is ended first.",
      T::label));
}

struct PriceUpdateFooter {
  static constexpr std::string_view label = "PRICE_UPDATE";

  static void describe(Spec<PriceUpdateFooter>& spec) {
    describe_footer(spec.name("XPDINTEG_PRICE_UPDATE_FOOTER_ACTIVITY")
                        .short_name("PriceUpdateFooter")
                        .summary("Adds the footer of a price update."));
  }

  static void run(Run& run) { append_footer(run.body(), label); }
};

struct MappingDataFooter {
  static constexpr std::string_view label = "MAPPING_DATA";

  static void describe(Spec<MappingDataFooter>& spec) {
    describe_footer(spec.name("XPDINTEG_MAPPING_DATA_FOOTER_ACTIVITY")
                        .short_name("MappingDataFooter")
                        .summary("Adds the footer of mapping data."));
  }

  static void run(Run& run) { append_footer(run.body(), label); }
};

}  // namespace
}  // namespace sluice::retail

SLUICE_PLUGIN(plugin) {
  sluice::need_no_rights(plugin);
  sluice::declare_no_settings(plugin);
  plugin.add<sluice::retail::PriceUpdateFooter>();
  plugin.add<sluice::retail::MappingDataFooter>();
}
