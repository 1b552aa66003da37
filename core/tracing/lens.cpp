#include "tracing/lens.hpp"

#include "registry/secrets.hpp"

namespace sluice::core {
namespace {

/// A secret that the cut divides would not be known for one. So this much more is read, and masked before the cut.
constexpr std::size_t margin = std::size_t{16} << 10U;

bool continues_a_letter(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; }

}  // namespace

std::string Lens::text(std::string_view text) const { return of_flows_.mask(of_host_.mask(std::string(text))); }

Headers Lens::headers(const Headers& headers) const {
  Headers shown;
  for (const Header& header : without_secrets(headers)) {
    const std::string value = text(header.value);
    shown.set({text(header.name), value, value == header.value ? header.type : HeaderType::string});
  }
  return shown;
}

BodyExcerpt Lens::body(const Body& body) const { return excerpt(start_of(body).start, body.size()); }

FrameShot Lens::develop(const FrameShot& shot) const {
  return {shot.kind, headers(shot.headers), excerpt(shot.body.start, shot.body.size)};
}

BodyExcerpt Lens::start_of(const Body& body) const {
  std::string start;
  body.read([&](std::string_view piece) { start += piece; }, 0,
            std::min<std::uint64_t>(body.size(), most_bytes_ + margin));
  return {body.size(), std::move(start)};
}

BodyExcerpt Lens::excerpt(std::string_view start, std::uint64_t size) const {
  std::string shown = text(start.substr(0, most_bytes_ + margin));
  const bool is_cut = shown.size() > most_bytes_ || size > most_bytes_ + margin;
  std::size_t end = std::min(shown.size(), most_bytes_);
  // Half a letter would make a text pass for binary.
  for (int back = 0; back < 3 && end > 0 && end < shown.size() && continues_a_letter(shown[end]); ++back) {
    --end;
  }
  shown.resize(end);
  return {size, std::move(shown), is_cut};
}

}  // namespace sluice::core
