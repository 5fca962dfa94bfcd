#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "context/context.h"

// A dry render in which the clock and the results of the template's own statements are values that stand in for them.
// The text is then the same on every run, and tells where each such value went and what was added to it.
namespace flowstone {

/// The function that a rehearsed query puts around a value which the template fetched, before any hook ran.
inline constexpr std::string_view kFetched = "_flowstone_fetched";

struct Rehearsal {
  /// With the SQL that each stand-in stands for, such as `(now() - interval 60 second)`. "" if it fails to render.
  std::string sql;
  Strings statements;          ///< The statements that the template would have sent.
  bool has_stand_ins = false;  ///< Whether `sql` had any.
};

/// Gives the text, or "", from contexts without a session. It passes each of them to `prepare` first.
using PreparedRender = std::function<std::string(const std::function<void(Context&)>& prepare)>;

/// Calls `render` until the template can work with the stand-ins, last of all with `execute` false.
Rehearsal rehearse(SqlSyntax syntax, const PreparedRender& render);

}  // namespace flowstone
