// Rows as JSON: a list of records, whose fields are the columns in their order. Bytes are {"base64": "AAEC"}.
#pragma once

#include <optional>
#include <sluice/payload/json.hpp>

#include "row.hpp"

namespace database {

/// A number or a boolean as JSON spells it. Nothing for any other value, and for a number that JSON lacks, such as NaN.
std::optional<std::string> literal_of(const Column& column);

/// Invalid if two columns have one name, since a record would keep only one of them.
void require_distinct_names(Row row);

void write_record(Row row, sluice::payload::JsonHandler& json);

/// Invalid, with `subject`, for a list or a record, unless that stands for bytes.
Value value_of(const sluice::payload::Json& json, std::string_view subject);

/// The JSON text itself, for a column that holds JSON. null is still NULL.
Value json_text_of(const sluice::payload::Json& json);

}  // namespace database
