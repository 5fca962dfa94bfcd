#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "context/event_time.h"
#include "materialize/build.h"

namespace flowstone {

/// Renders and runs each batch that is due. A batch that fails is in the response, and is not thrown.
Response build_microbatch(Build& build);

/// The batches that a full refresh would run now.
std::vector<Window> all_batches(const Build& build);
/// The batches that this command would run, on a table that it `continues` or on a new one. It writes nothing.
std::vector<Window> planned_batches(Build& build, bool continues);
/// The batches that a run without flags would run now, on a table that exists. It writes nothing.
std::vector<Window> due_batches(Build& build);

/// The condition that `time` lies in one of these windows. It is never NULL.
std::string within_any(const Dialect& dialect, std::string_view time, const std::vector<Window>& windows);

struct WindowRows {
  std::int64_t written = 0;
  std::int64_t outside = 0;  ///< Rows of the query that do not meet the condition, and were left out.
  bool left_alone = false;   ///< Whether nothing was written, since the window would have shrunk.
};

/// Replaces the rows of the build's table that meet the condition with those of its query that do. Unless
/// `may_shrink`, it leaves them alone if the query gives fewer. `series` is null, or has that table as its own.
WindowRows replace_window(Build& build, const std::string& condition, bool may_shrink, Series* series);

}  // namespace flowstone
