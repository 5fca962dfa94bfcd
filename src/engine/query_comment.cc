#include "engine/query_comment.h"

#include "base/error.h"
#include "base/text.h"

namespace flowstone {

QueryComment::QueryComment(std::string_view text, bool append) : append_(append) {
  if (contains(text, "*/")) {
    throw runtime_error("query comment contains illegal value \"*/\": {}", trim(text))
        .hint("Take it out of `query-comment`, or out of what that prints.");
  }
  // Comments nest in both engines, so one opened inside would swallow the statement.
  const std::string safe = replace_all(replace_all(trim(text), "/*", "/ *"), std::string_view("\0", 1), " ");
  if (!safe.empty()) comment_ = fmt::format("/* {} */", safe);
}

std::string QueryComment::add_to(std::string_view sql, bool behind) const {
  if (!behind || comment_.empty()) return front(behind).append(sql);
  sql = sql.substr(0, sql.find_last_not_of(" \t\r\n") + 1);
  const std::string_view end = sql.ends_with(';') ? ";" : "";
  return fmt::format("{}\n{}{}", sql.substr(0, sql.size() - end.size()), comment_, end);
}

}  // namespace flowstone
