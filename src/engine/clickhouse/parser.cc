#include "engine/clickhouse/parser.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/formatted_query.h"
#include "engine/clickhouse/json_query.h"
#include "engine/clickhouse/server_codes.h"

namespace flowstone::clickhouse {
namespace {

/// The `revision()` of version 26.11.
constexpr int kFirstRevisionWithJson = 54516;
constexpr int kBadArguments = 36;
constexpr int kUnknownFunction = 46;

/// The text that a statement selects. If a literal in it is no UTF-8, the connection gives the whole text in hex.
/// `as_sql` then writes each byte beyond ASCII as an escape.
std::string select_text(Executor& db, std::string_view statement, bool as_sql = false) {
  std::string text(db.lookup(statement).at(0).at(0).as_string());
  if (text.find_first_not_of("0123456789abcdef") != std::string::npos) return text;
  std::string bytes;
  for (std::size_t at = 0; at + 1 < text.size(); at += 2) {
    unsigned byte = 0;
    std::from_chars(&text[at], &text[at + 2], byte, 16);
    bytes.append(as_sql && byte >= 0x80 ? concat({"\\x", text.substr(at, 2)})
                                        : std::string(1, static_cast<char>(byte)));
  }
  return bytes;
}

/// The server writes a whole float as an integer. It then reads `-0` back as 0, and refuses one beyond 64 bits.
std::string with_float_points(std::string_view json) {
  constexpr std::string_view kFloat = R"("field_type":"Float64","value":)";
  std::string out;
  for (std::size_t at = json.find(kFloat); at != std::string_view::npos; at = json.find(kFloat)) {
    const std::size_t end = std::min(json.find_first_not_of("-0123456789", at + kFloat.size()), json.size());
    out.append(json.substr(0, end));
    json.remove_prefix(end);
    if (json.starts_with('}')) out.append(".0");
  }
  return out.append(json);
}

}  // namespace

std::string Parser::server_form(Executor& db, std::string_view query) {
  try {
    if (form_ == Form::kJson)
      return select_text(db, fmt::format("select parseQueryToJSON({}) as parsed", literal(query)));
    if (form_ == Form::kUnknown) {
      // A server ignores an unknown function in the branch that a constant rules out, so no statement is spent on
      // asking for its version.
      std::string text = select_text(
          db, fmt::format(
                  "with {} as q select if(revision() >= {}, parseQueryToJSON(q), formatQuerySingleLine(q)) as parsed",
                  literal(query), kFirstRevisionWithJson));
      form_ = text.starts_with('{') ? Form::kJson : Form::kFormatted;
      return text;
    }
  } catch (const Error& error) {
    // The old analyzer does not ignore that branch. A node that has no JSON form is a bad argument.
    if (has_code(error, kUnknownFunction)) {
      form_ = Form::kFormatted;
    } else if (!has_code(error, kBadArguments)) {
      throw;
    }
  }
  return select_text(db, fmt::format("select formatQuerySingleLine({}) as parsed", literal(query)));
}

sql::Tree Parser::parse(Executor& db, std::string_view query) {
  std::string text = server_form(db, query);
  const Aggregates none;
  const bool is_json = text.starts_with('{');
  const Aggregates& known = contains(text, is_json ? "\"group_by_all\":true" : "GROUP BY ALL") ? aggregates(db) : none;
  if (!is_json)
    return {.query = read_formatted(text, known), .loss = "the server has no `parseQueryToJSON` that can parse it"};
  sql::Query root = read_json(text, known);
  return {.query = std::move(root), .serialized = std::move(text)};
}

const Aggregates& Parser::aggregates(Executor& db) {
  const std::lock_guard lock(mutex_);
  if (aggregates_.empty()) {
    for (const auto& row : db.lookup("select lower(name) from system.functions where is_aggregate"))
      aggregates_.emplace(row[0].as_string());
  }
  return aggregates_;
}

std::string print_query(Executor& db, std::string_view serialized) {
  return select_text(
      db, fmt::format("select formatQueryFromJSON({}) as printed", literal(with_float_points(serialized))), true);
}

}  // namespace flowstone::clickhouse
