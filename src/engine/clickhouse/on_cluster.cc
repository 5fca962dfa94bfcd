#include "engine/clickhouse/on_cluster.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "jinja/ops.h"
#include "sql/tokens.h"

namespace flowstone::clickhouse {
namespace {

using Tokens = std::vector<SqlToken>;

Tokens outer_tokens(std::string_view sql) {
  Tokens tokens = tokenize_sql(sql, SqlSyntax::kBackslashes);
  std::erase_if(tokens, [](const SqlToken& token) { return token.depth > 0; });
  return tokens;
}

/// Whether the token is one of `words`, in which each word has a `|` on both sides.
bool is_among(const SqlToken& token, std::string_view words) { return contains(words, "|" + lower(token.text) + "|"); }

bool has_clause(const Tokens& tokens) {
  for (std::size_t i = 1; i + 2 < tokens.size() && !is_among(tokens[i], "|select|where|"); ++i) {
    if (tokens[i].is_word("on") && tokens[i + 1].is_word("cluster") && !tokens[i + 2].is_symbol('.')) return true;
  }
  return false;
}

/// Whether a `create` also fills its table. With `ON CLUSTER`, every host would run its query.
bool fills_table(const Tokens& tokens) {
  for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
    if (tokens[i].is_word("as") && is_among(tokens[i + 1], "|(|select|with|")) return !tokens[i - 1].is_word("empty");
  }
  return false;
}

/// The token behind which the clause goes; null if the statement gets none.
const SqlToken* anchor(const Tokens& tokens) {
  const SqlToken& verb = tokens.front();
  if (is_among(verb, "|grant|revoke|")) return &verb;
  if (is_among(verb, "|rename|exchange|")) return &tokens.back();
  if (!is_among(verb, "|create|drop|alter|truncate|delete|")) return nullptr;
  std::size_t at = 1;
  bool is_table = false;
  for (; at + 1 < tokens.size() && !tokens[at + 1].is_symbol('.'); ++at) {
    if (!is_among(tokens[at], "|or|replace|materialized|table|view|dictionary|from|if|not|exists|")) return nullptr;
    is_table = is_table || tokens[at].is_word("table");
  }
  if (at + 2 >= tokens.size() || (verb.is_word("create") && is_table && fills_table(tokens))) return nullptr;
  const SqlToken& name = tokens[at + 2];
  return name.name().starts_with("_flowstone_batch_") && !verb.is_word("drop") ? nullptr : &name;
}

bool is_ddl(std::string_view sql) {
  // An insert may be long, and its first word is enough.
  const Tokens start = tokenize_sql(sql.substr(0, sql.find_first_of("(\n")), SqlSyntax::kBackslashes);
  return start.empty() || !is_among(start.front(), "|insert|select|with|");
}

}  // namespace

std::string with_cluster_clause(std::string_view sql, std::string_view clause) {
  std::string text(sql);
  const Tokens tokens = is_ddl(sql) ? outer_tokens(sql) : Tokens{};
  const SqlToken* last = tokens.empty() || has_clause(tokens) ? nullptr : anchor(tokens);
  if (last != nullptr) text.insert(last->text.data() + last->text.size() - sql.data(), clause);
  return text;
}

bool has_cluster_clause(std::string_view sql) { return is_ddl(sql) && has_clause(outer_tokens(sql)); }

void check_hosts(const QueryResult& statuses) {
  const Strings expected = {"host", "port", "status", "error"};
  if (statuses.names.size() < expected.size() || !std::equal(expected.begin(), expected.end(), statuses.names.begin()))
    return;
  Strings faults;
  for (const jinja::Values& row : statuses.rows) {
    const std::string host = jinja::to_string(row[0]) + ":" + jinja::to_string(row[1]);
    if (row[2].is_none()) {
      faults.push_back(fmt::format("The host {} did not finish the statement in time, and will run it later.", host));
    } else if (row[2].truthy()) {
      faults.push_back(fmt::format("The statement failed on the host {}: {}", host, jinja::to_string(row[3])));
    }
  }
  if (faults.empty()) return;
  throw Error(ErrorKind::kDatabase, join(faults, "\n")).hint("Run again when every host of the cluster is in order.");
}

}  // namespace flowstone::clickhouse
