#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "jinja/value.h"
#include "sql/tokens.h"

// Which hooks run before a node's tests, and which must wait for them.
namespace flowstone {

/// Whether the hook does nothing but change the rows of the model's own table, as `optimize table {{ this }} final`
/// does. It can then be run on a preview. This is read from its template, since rendering one may run statements.
bool changes_own_rows(const jinja::Value& hook);

/// The positions of such post-hooks, whose work the tests must see. The list ends at the first other hook but for a
/// `grant`, since a later one may need what that hook makes.
std::vector<std::size_t> hooks_on_own_rows(const jinja::Values& hooks);

/// Where the first statement of a post-hook starts that would show the open transaction's rows to others, or
/// npos. That is an export to a file, or a `commit`. A `commit` does not count if rows are still to be mended after it,
/// in this hook or, as `mends_later` says, in another.
std::size_t find_exposure(std::string_view sql, SqlSyntax syntax, bool mends_later);

}  // namespace flowstone
