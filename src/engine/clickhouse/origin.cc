#include "engine/clickhouse/origin.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "sql/tokens.h"

namespace flowstone::clickhouse {
namespace {

using Tokens = std::vector<SqlToken>;

/// Work tables that stand in for a view's source or target are not among these, as the view's query runs on them.
constexpr auto kOurPrefixes = std::to_array<std::string_view>(
    {"_flowstone_batch", "_flowstone_copy", "_flowstone_keys", "_flowstone_slot", "_flowstone_stage",
     "_flowstone_claims", "_flowstone_ledger", "_flowstone_cluster_ledger", "_flowstone_views", "_flowstone_journal",
     "_flowstone_swap", "_flowstone_maintained", "_flowstone_seed", "_flowstone_typed_seed"});

struct Name {
  std::string schema;
  std::string table;
};

Name name_at(const Tokens& tokens, std::size_t at) {
  const bool qualified = at + 2 < tokens.size() && tokens[at + 1].is_symbol('.');
  return qualified ? Name{tokens[at].name(), tokens[at + 2].name()} : Name{"", tokens[at].name()};
}

bool is_work_table(const Name& name) {
  const auto starts_it = [&](std::string_view prefix) { return name.table.starts_with(prefix); };
  return std::ranges::any_of(kOurPrefixes, starts_it) || name.table.ends_with("__dbt_tmp") ||
         name.table.ends_with("__dbt_new_data") || name.table.ends_with("__dbt_backup");
}

bool is_ours_to_read(const Name& name, const Authorship& authorship) {
  // The query that clusterAllReplicas() runs is judged by its own `from`.
  return name.schema == "system" || name.table == "clusterAllReplicas" || is_work_table(name) ||
         (name.schema == authorship.schema && name.table == authorship.table);
}

}  // namespace

bool asks_about_catalog(const Statement& statement) {
  if (statement.kind != Statement::Kind::kRead || !contains(statement.sql, "from system.")) return false;
  const Tokens tokens = tokenize_sql(statement.sql, SqlSyntax::kBackslashes);
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    if ((!tokens[at].is_word("from") && !tokens[at].is_word("join")) || tokens[at + 1].is_symbol('(')) continue;
    const Name name = name_at(tokens, at + 1);
    if (name.schema != "system" || !contains("|tables|columns|databases|", "|" + name.table + "|")) return false;
  }
  return true;
}

bool runs_only_our_sql(const Statement& statement, const Authorship& authorship) {
  const std::string_view query = trim(without_terminator(authorship.query, SqlSyntax::kBackslashes));
  if (!query.empty() && contains(statement.sql, query)) return false;
  // A question about another node's query, such as that of a view over this table, has it on lines of its own.
  if (!statement.writes() && contains(statement.sql, "(\n")) return false;
  // Whoever asks for a setting wants the user's value.
  if (contains(statement.sql, "getSetting")) return false;
  const Tokens tokens = tokenize_sql(statement.sql, SqlSyntax::kBackslashes);
  const auto is_select = [](const SqlToken& token) { return token.is_word("select"); };
  if (!tokens.empty() && is_select(tokens.front()) && std::ranges::count_if(tokens, is_select) == 1) return true;
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    const SqlToken& token = tokens[at];
    if (token.depth == 0 && (token.is_word("view") || token.is_word("query") || token.is_word("dictionary")) &&
        statement.kind == Statement::Kind::kOtherWrite)
      return false;
    if (tokens[at + 1].kind == SqlToken::Kind::kSymbol) continue;
    if (token.is_word("into") && !is_work_table(name_at(tokens, at + 1))) return false;
    if ((token.is_word("from") || token.is_word("join")) && !is_ours_to_read(name_at(tokens, at + 1), authorship))
      return false;
  }
  return true;
}

}  // namespace flowstone::clickhouse
