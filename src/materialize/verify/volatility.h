#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "manifest/invocation.h"
#include "materialize/verify/layout.h"

// Finding the columns that change on each evaluation, by evaluating a query as it is and as a later run would.
namespace flowstone::verify {

inline constexpr std::string_view kVolatile = "changes on each evaluation";

/// The query as a run would send it that started so many seconds later, under another id. With 0 it is the same.
using Variant = std::function<std::string(std::int64_t seconds)>;

/// The query with the invocation's id and time replaced where it spells them out, and each reading of the clock in a
/// select list moved on.
std::string in_later_run(std::string_view query, const Invocation& invocation, std::int64_t seconds, SqlSyntax syntax);
/// Whether the text of the query shows that it reads the clock, the invocation or random numbers.
bool looks_volatile(const std::string& query, const Variant& variant, SqlSyntax syntax);
/// The names of the layout's fields that are volatile. Nothing if the number of rows is.
std::optional<Strings> find_volatile(const Layout& layout, const std::string& query, const Variant& variant);

}  // namespace flowstone::verify
