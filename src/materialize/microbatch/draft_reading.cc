#include "materialize/microbatch/draft_reading.h"

#include <string>
#include <string_view>
#include <vector>

#include "context/context.h"
#include "materialize/compile.h"

namespace flowstone::microbatch {
namespace {

/// Also finds a name that the template put together from its parts, or got from `adapter.get_relation`.
std::string redirected(std::string_view sql, const Dialect& dialect, const Relation& table, const Relation& draft) {
  const std::vector<SqlToken> tokens = tokenize_sql(sql, dialect.traits().syntax);
  const auto spells = [&](const SqlToken& token, std::string_view name) {
    if (token.kind != SqlToken::Kind::kWord && token.kind != SqlToken::Kind::kQuotedName) return false;
    return dialect.traits().case_sensitive ? token.name() == name : equal_ignoring_case(token.name(), name);
  };
  const auto names_table = [&](std::size_t i) {
    if (i < 2 || !spells(tokens[i], table.identifier) || !tokens[i - 1].is_symbol('.') ||
        !spells(tokens[i - 2], table.schema))
      return false;
    return i < 4 || !tokens[i - 3].is_symbol('.') || spells(tokens[i - 4], table.database);
  };
  std::string out;
  const char* copied = sql.data();
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view text = tokens[i].text;
    const bool is_text = tokens[i].kind == SqlToken::Kind::kString;
    if (!is_text && !names_table(i)) continue;
    out.append(copied, text.data());
    out += is_text ? replace_all(text, draft.identifier, table.identifier) : dialect.quote(draft.identifier);
    copied = text.data() + text.size();
  }
  return out.append(copied, sql.data() + sql.size());
}

}  // namespace

void render_reading_draft(Session& session, Node& batch, const Relation& draft) {
  const Relation table = session.runtime().relation_of(batch);
  Relation stand_in = table;
  stand_in.external = draft.render();
  render_node(session, batch, Value::dict({{"this", relation_value(stand_in)}}));
  batch.compiled.code = redirected(batch.compiled.code, session.dialect(), table, draft);
}

}  // namespace flowstone::microbatch
