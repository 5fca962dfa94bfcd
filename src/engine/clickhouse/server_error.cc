#include "engine/clickhouse/server_error.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"

namespace flowstone::clickhouse {
namespace {

constexpr std::size_t kNowhere = std::string::npos;
constexpr std::string_view kCheckLogin = "Check `user` and `password` in the profile.";

constexpr auto kNextSteps = std::to_array<std::pair<int, std::string_view>>({
    {164, "Use a ClickHouse user that is not read-only."},
    {192, kCheckLogin},
    {193, kCheckLogin},
    {194, kCheckLogin},
    {202, "The server is busy. Run again later or with fewer `threads`, or raise `lock_timeout` in the profile."},
    {497, "Have an administrator GRANT that to the profile's `user`, and run again."},
    {516, kCheckLogin},
});

/// Each starts a piece of the statement that the server has cut to a width.
constexpr auto kExcerptMarks = std::to_array<std::string_view>({" here: ", " before: '"});

int number_after(std::string_view text, std::size_t at) {
  int number = 0;
  std::from_chars(text.data() + at, text.data() + text.size(), number);
  return number;
}

void cut_from(std::string& message, std::string_view mark) {
  message.resize(std::min(message.rfind(mark), message.size()));
}

/// Where the final " (SYNTAX_ERROR)" starts, or the end.
std::size_t code_name_start(const std::string& message) {
  const std::size_t start = message.rfind(" (");
  const bool named = start != kNowhere && message.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789",
                                                                    start + 2) == message.size() - 1;
  return named ? start : message.size();
}

/// Takes out the position and the excerpt, since half of a secret cannot be scrubbed. Returns the position, or 0.
int take_position(std::string& message) {
  constexpr std::string_view kMark = "failed at position ";
  const std::size_t mark = message.find(kMark);
  if (mark == kNowhere) return 0;
  const int position = number_after(message, mark + kMark.size());
  const std::size_t expected = message.rfind(". Expected ");
  const std::size_t end = expected != kNowhere && expected > mark ? expected + 2 : code_name_start(message);
  // Some messages give their reason after the excerpt.
  const std::size_t reason = message.rfind(". Unmatched parentheses");
  const bool unmatched = reason != kNowhere && reason > mark;
  message.replace(mark, end - mark, unmatched ? "Unmatched parentheses." : "");
  message = replace_all(message, ":  (", ". (");
  return position;
}

void take_excerpt(std::string& message) {
  for (const std::string_view mark : kExcerptMarks) {
    const std::size_t start = message.find(mark);
    const std::size_t end = code_name_start(message);
    const std::string_view before = std::string_view(message).substr(0, start);
    if (start < end && (contains(before, "Cannot parse") || contains(before, "Expected ")))
      message.replace(start, end - start, ".");
  }
}

}  // namespace

int error_code(std::string_view message) {
  constexpr std::string_view kStart = "Code: ";
  return message.starts_with(kStart) ? number_after(message, kStart.size()) : 0;
}

void explain(Error& error, std::string_view statement, std::string_view sql, int preamble_size) {
  const int code = error_code(error.cause);
  if (code == 0) return;
  std::string message = replace_all(error.cause, "DB::Exception: ", "");
  message.resize(std::min(message.find(", Stack trace ("), message.size()));
  cut_from(message, " (version ");
  message = std::string(trim(message));
  if (const int position = take_position(message) - preamble_size; position > 0) {
    const std::size_t start = statement.data() - sql.data();
    error.place = Source{"", std::string(sql)}.place_at(start + std::min<std::size_t>(position - 1, statement.size()));
  }
  take_excerpt(message);
  error.cause = message;
  for (const auto& [known, step] : kNextSteps) {
    if (known == code) error.next_step = step;
  }
}

}  // namespace flowstone::clickhouse
