// What the targets share. A finding is a crash, an error that is not of the kind invalid, or a broken REQUIRE.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <sluice/error.hpp>

#define REQUIRE(condition) \
  ((condition) ? void() : (std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), std::abort()))

/// Begins the function that is given each input.
#define FUZZ_TARGET(input)                                                            \
  static void try_input(std::string_view);                                            \
  extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) { \
    try_input({reinterpret_cast<const char*>(data), size});                           \
    return 0;                                                                         \
  }                                                                                   \
  static void try_input(std::string_view(input))

namespace fuzz {

/// False if `parse` refuses its input as invalid.
template <class Parse>
bool accepts(Parse parse) {
  try {
    parse();
    return true;
  } catch (const sluice::Error& error) {
    REQUIRE(error.kind() == sluice::ErrorKind::invalid);
    return false;
  }
}

/// Takes the first byte of the input, as a number below `count`.
inline std::size_t take_choice(std::string_view& input, std::size_t count) {
  const std::size_t byte = input.empty() ? 0 : static_cast<unsigned char>(input.front());
  input.remove_prefix(input.empty() ? 0 : 1);
  return byte % count;
}

}  // namespace fuzz
