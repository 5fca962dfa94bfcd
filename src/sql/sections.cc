#include "sql/sections.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "sql/tokens.h"

namespace flowstone {
namespace {

struct Comment {
  std::string_view text;  ///< Trimmed, without the dashes.
  std::size_t begin;
  std::size_t end;
};

/// Only space and comments lie between tokens, so dashes inside a string are never taken for one.
std::vector<Comment> line_comments(std::string_view sql) {
  std::vector<Comment> comments;
  const auto scan = [&](std::size_t at, std::size_t stop) {
    const std::string_view gap = sql.substr(0, stop);
    while (at < stop) {
      const std::size_t dashes = gap.find("--", at);
      if (dashes == std::string_view::npos) return;
      const std::size_t block = gap.substr(0, dashes).find("/*", at);
      at = std::min(block == std::string_view::npos ? gap.find('\n', dashes) : gap.find("*/", block), stop);
      if (block == std::string_view::npos)
        comments.push_back({trim(gap.substr(dashes + 2, at - dashes - 2)), dashes, at});
    }
  };
  std::size_t at = 0;
  for (const SqlToken& token : tokenize_sql(sql, SqlSyntax::kBackslashes)) {
    const auto start = static_cast<std::size_t>(token.text.data() - sql.data());
    scan(at, start);
    at = start + token.text.size();
  }
  scan(at, sql.size());
  return comments;
}

/// The name in a comment that starts with `name:begin`, or whatever the edge is; else "".
std::string_view marker(std::string_view comment, std::string_view edge) {
  const std::string_view word = comment.substr(0, comment.find_first_of(" \t"));
  return word.ends_with(edge) ? word.substr(0, word.size() - edge.size()) : "";
}

}  // namespace

std::optional<std::string> target_comment(std::string_view sql) {
  constexpr std::string_view kLabel = "materialization_target_table:";
  for (const Comment& comment : line_comments(sql)) {
    if (comment.text.starts_with(kLabel)) return std::string(trim(comment.text.substr(kLabel.size())));
  }
  return std::nullopt;
}

std::vector<Section> split_sections(std::string_view sql) {
  const auto unpaired = [](std::string_view name, std::string_view has, std::string_view lacks) {
    return compilation_error("The marker --{0}:{1} has no --{0}:{2} to match it.", name, has, lacks)
        .hint("Put each section between its own two markers, one section after another.");
  };
  std::vector<Section> sections;
  std::string_view open;
  std::size_t start = 0;
  for (const Comment& comment : line_comments(sql)) {
    if (const std::string_view name = marker(comment.text, ":begin"); !name.empty()) {
      if (!open.empty()) throw unpaired(open, "begin", "end");
      if (std::ranges::count(sections, name, &Section::name) > 0)
        throw compilation_error("Two sections are named '{}'.", name).hint("Give each a name of its own.");
      open = name;
      start = comment.end;
    } else if (const std::string_view closed = marker(comment.text, ":end"); !closed.empty()) {
      if (closed != open) throw unpaired(closed, "end", "begin");
      sections.push_back({std::string(std::exchange(open, "")), std::string(sql.substr(start, comment.begin - start))});
    }
  }
  if (!open.empty()) throw unpaired(open, "begin", "end");
  if (sections.empty()) sections.push_back({"mv", std::string(sql)});
  return sections;
}

}  // namespace flowstone
