// The words that people use in the names of columns, and in place of values.
#pragma once

#include <string_view>

namespace sluice::csv {

/// What people write where they have no value, such as "n/a". It is never the name of a column.
bool is_stand_in(std::string_view cell);

/// A word such as "free" or "pending". It can stand in a column of numbers, and can also be the name of one.
bool can_replace_number(std::string_view cell);

/// A word such as "Name" or "SKU", which often names a column and is hardly ever a value.
bool is_sure_name(std::string_view cell);

/// True if the cell has only words that often name a column, as "City", "Order ID" and "StoreName" do. One such cell
/// may still be a value.
bool is_common_name(std::string_view cell);

/// A common name such as "Manager" or "Active", which is just as often a value.
bool is_often_a_value(std::string_view cell);

}  // namespace sluice::csv
