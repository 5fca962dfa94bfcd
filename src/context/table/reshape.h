#pragma once

#include "context/table/frame.h"

// The methods of a table that group, join or turn its rows.
namespace flowstone::table {

/// Null if there is none of this name.
jinja::Method find_reshaping(std::string_view name);

const FramePtr& frame_of(const jinja::Value& table);
/// The items of a list, or else the one value.
jinja::Values one_or_several(const jinja::Value& key);
/// What a row gives for a key, which is a column's name or position, several of those, or a function of the row.
jinja::Value row_key(jinja::Vm& vm, const FramePtr& frame, std::size_t position, const jinja::Value& key);
/// The position of the column that a name or a position means. Throws if there is none.
std::size_t column_at(const Frame& frame, const jinja::Value& name);

/// What `group_by` gives: agate's TableSet.
jinja::Value group_by(jinja::Vm& vm, const jinja::Value& self, const jinja::Args& args);
/// The narrowest type that has all the values of a column.
CellType type_of_column(const std::vector<jinja::Values>& rows, std::size_t column);
/// Templates cannot make agate's aggregations and computations, so a list of them can only be empty.
void expect_no_formulas(const jinja::Value& formulas, std::string_view function);

}  // namespace flowstone::table
