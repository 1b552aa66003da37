// Records that can be read can be written, and are then read as the same. Any XML is written or refused.
#include "binding_input.hpp"
#include "bindings/components.hpp"

namespace {

using namespace sluice;
using bindings::FixedLength;

/// A host whose home is the folder of the layouts.
Host& layout_host() {
  static const sluice_host_api functions{
      .site = [](sluice_host*, sluice_site_fact, sluice_sink value, sluice_error* error) {
        return abi::guard(error, [&] { abi::write(value, LAYOUTS); });
      }};
  static sluice_host handle{&functions};
  static Host host(&handle);
  return host;
}

template <auto convert>
std::string converted(BindingMessage message, std::string_view input) {
  std::string output;
  convert(layout_host(), message, fuzz::bytes_of(input), [&](std::string_view piece) { output += piece; });
  return output;
}

}  // namespace

FUZZ_TARGET(input) {
  constexpr std::array layouts{"binary.layout", "decimals.layout", "lines.layout"};
  BindingMessage message;
  message.options.set({"Layout", layouts[fuzz::take_choice(input, layouts.size())]});
  message.format = fuzz::take_format(input);
  fuzz::accepts([&] { converted<FixedLength::write>(message, input); });
  if (std::string xml; fuzz::accepts([&] { xml = converted<FixedLength::read>(message, input); })) {
    REQUIRE(converted<FixedLength::read>(message, converted<FixedLength::write>(message, xml)) == xml);
  }
}
