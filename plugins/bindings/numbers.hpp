// Binary integers, and packed and zoned decimals, to and from decimal text. None passes through a float.
#pragma once

#include "layout.hpp"

namespace sluice::bindings {

/// What the format of a message says about decimals.
struct DecimalStyle {
  explicit DecimalStyle(const DataFormat& format);

  bool ebcdic;
  bool packed_reversed;
};

std::string read_number(payload::FieldReader& reader, const LayoutField& field, const DecimalStyle& style);
void write_number(payload::FieldWriter& writer, const LayoutField& field, const DecimalStyle& style,
                  std::string_view text);

}  // namespace sluice::bindings
