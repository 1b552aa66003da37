// The service that the plugin `tickets` offers. A plugin that uses it needs this header, and nothing to link.
#pragma once

#include <sluice/abi/base.h>

#define EXAMPLE_CHECK_DIGIT "example.check-digit/1"

typedef struct example_check_digit {
  uint32_t size;
  /// Luhn's check digit for a number. Any thread.
  char (*of)(uint64_t number);
} example_check_digit;
