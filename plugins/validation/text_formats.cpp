#include "text_formats.hpp"

#include <arpa/inet.h>
#include <libxml/uri.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <sluice/error.hpp>
#include <sluice/text.hpp>

#include "pattern.hpp"

namespace sluice::validation {
namespace {

/// The patterns of this file never go back far, so they need no limit.
bool matches(const Pattern& pattern, std::string_view text) {
  std::uint64_t effort = UINT64_MAX;
  return pattern.is_found_in(text, effort);
}

int number_at(std::string_view text, std::size_t start, std::size_t length) {
  return to_number<int>(text.substr(start, length)).value();
}

bool is_date(std::string_view text) {
  static const Pattern shape(R"(^\d{4}-\d\d-\d\d$)");
  return matches(shape, text) &&
         (std::chrono::year(number_at(text, 0, 4)) / number_at(text, 5, 2) / number_at(text, 8, 2)).ok();
}

bool is_time(std::string_view text) {
  static const Pattern shape(R"(^([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d++)?([Zz]|[+-]([01]\d|2[0-3]):[0-5]\d)$)");
  if (!matches(shape, text)) {
    return false;
  }
  // A leap second can only end a day of UTC.
  constexpr int day = 24 * 60;
  int minute = number_at(text, 0, 2) * 60 + number_at(text, 3, 2);
  if (const auto sign = text.find_first_of("+-"); sign != std::string_view::npos) {
    const int offset = number_at(text, sign + 1, 2) * 60 + number_at(text, sign + 4, 2);
    minute += text[sign] == '+' ? day - offset : offset;
  }
  return number_at(text, 6, 2) != 60 || minute % day == day - 1;
}

bool is_date_time(std::string_view text) {
  return text.size() > 11 && lower(text[10]) == 't' && is_date(text.substr(0, 10)) && is_time(text.substr(11));
}

bool is_duration(std::string_view text) {
  static const Pattern shape(R"(^P(\d++W|(?!$)(\d++Y)?(\d++M)?(\d++D)?(T(?!$)(\d++H)?(\d++M)?(\d++S)?)?)$)");
  return matches(shape, text);
}

bool is_hostname(std::string_view text) {
  static const Pattern shape(R"(^((?!-)[A-Za-z0-9-]{1,63}+(?<!-))(\.(?1))*+$)");
  return text.size() <= 253 && matches(shape, text);
}

template <int family>
bool is_address(std::string_view text) {
  in6_addr address{};
  return text.find('\0') == std::string_view::npos && ::inet_pton(family, std::string(text).c_str(), &address) == 1;
}

bool is_email(std::string_view text) {
  static const Pattern local(R"(^(([\w!#$%&'*+/=?^`{|}~-]++)(\.(?2))*+|"([ !#-\[\]-~]|\\[ -~])*+")$)");
  const auto at = text.rfind('@');
  if (at > 64 || !matches(local, text.substr(0, at))) {
    return false;
  }
  const std::string_view domain = text.substr(at + 1);
  if (!domain.starts_with('[') || !domain.ends_with(']')) {
    return is_hostname(domain);
  }
  const std::string_view address = domain.substr(1, domain.size() - 2);
  return address.starts_with("IPv6:") ? is_address<AF_INET6>(address.substr(5)) : is_address<AF_INET>(address);
}

template <bool needs_scheme>
bool is_uri(std::string_view text) {
  const std::unique_ptr<xmlURI, void (*)(xmlURI*)> uri(xmlParseURI(std::string(text).c_str()), xmlFreeURI);
  return text.find('\0') == std::string_view::npos && uri && (!needs_scheme || uri->scheme != nullptr);
}

bool is_uuid(std::string_view text) {
  static const Pattern shape("^[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}$");
  return matches(shape, text);
}

bool is_json_pointer(std::string_view text) {
  static const Pattern stray_tilde("~(?![01])");
  return (text.empty() || text.starts_with('/')) && !matches(stray_tilde, text);
}

constexpr std::array formats{
    TextFormat{"date", "a date such as 2026-12-31", is_date},
    TextFormat{"time", "a time with its zone, such as 23:59:00Z", is_time},
    TextFormat{"date-time", "a date and a time with its zone, such as 2026-12-31T23:59:00Z", is_date_time},
    TextFormat{"duration", "a duration such as P1DT2H", is_duration},
    TextFormat{"email", "a mail address", is_email},
    TextFormat{"hostname", "a host name", is_hostname},
    TextFormat{"ipv4", "an IPv4 address", is_address<AF_INET>},
    TextFormat{"ipv6", "an IPv6 address", is_address<AF_INET6>},
    TextFormat{"uri", "a URI with a scheme", is_uri<true>},
    TextFormat{"uri-reference", "a URI", is_uri<false>},
    TextFormat{"uuid", "a UUID", is_uuid},
    TextFormat{"json-pointer", "a JSON pointer", is_json_pointer},
};

}  // namespace

const TextFormat* find_text_format(std::string_view name) {
  const auto* found = std::ranges::find(formats, name, &TextFormat::name);
  return found != formats.end() ? found : nullptr;
}

}  // namespace sluice::validation
