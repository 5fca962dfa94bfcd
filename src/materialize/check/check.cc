#include "materialize/check/check.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "engine/unique_key.h"
#include "jinja/ops.h"
#include "materialize/advice.h"
#include "materialize/build.h"
#include "materialize/compile.h"
#include "materialize/dry_render.h"
#include "materialize/microbatch/microbatch.h"
#include "materialize/sql_change.h"

namespace flowstone::check {
namespace {

/// The columns that a config such as `unique_key` names, alone or in expressions.
Strings names_in(const Value& config, std::string_view name, const Dialect& dialect) {
  Strings names;
  for (const std::string& text : text_list(config, name)) {
    const std::vector<SqlToken> tokens = tokenize_sql(text, dialect.traits().syntax);
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const bool is_name = tokens[i].kind == SqlToken::Kind::kQuotedName || is_plain_name(tokens[i].text);
      const bool is_type = i > 0 && (tokens[i - 1].is_symbol(':') || tokens[i - 1].is_word("as"));
      const bool is_function = i + 1 < tokens.size() && tokens[i + 1].is_symbol('(');
      if (is_name && !is_type && !is_function && !tokens[i].is_word("as")) names.push_back(lower(tokens[i].name()));
    }
  }
  return names;
}

bool has_clearing_hook(const Node& node) {
  const std::string hooks = lower(jinja::to_string(node.config["pre-hook"]));
  return contains(hooks, "delete") || contains(hooks, "truncate") || contains(hooks, "drop partition");
}

Model describe(const Node& node, const Dialect& dialect) {
  const std::string strategy = dialect.strategy(node.config);
  const Strings by_key = {"default", "append", "delete+insert", "delete_insert", "merge", "legacy"};
  const std::string engine = jinja::to_string(node.config["engine"]);
  Model model{.table = {lower(node.schema), lower(node.alias)},
              .key = names_in(dialect.key(strategy, node.config), "unique_key", dialect),
              .replaces = std::ranges::count(by_key, strategy) == 0 || has_clearing_hook(node),
              .sums = contains(engine, "Summing") || contains(engine, "Aggregating"),
              .batch = node.is_microbatch() ? period_in(jinja::to_string(node.config["batch_size"])) : Period::kNone};
  if (model.key.empty() && contains(engine, "Replacing"))
    model.key = names_in(node.config["order_by"], "order_by", dialect);
  return model;
}

/// False only for a query that can have none of the shapes: it has none of their keywords, and reads nothing twice.
bool is_worth_parsing(std::string_view query, SqlSyntax syntax) {
  const std::vector<SqlToken> tokens = tokenize_sql(query, syntax);
  std::set<std::string> read;
  std::map<int, bool> in_from;  // By the depth of brackets.
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    const SqlToken& token = tokens[i];
    if (token.is_word("over") || token.is_word("distinct") || token.is_word("by")) return true;
    if (token.is_word("select") || token.is_word("from") || token.is_word("where"))
      in_from[token.depth] = token.is_word("from");
    if (token.is_symbol('(')) in_from[token.depth + 1] = false;
    if (!token.is_word("from") && !token.is_word("join") && !(token.is_symbol(',') && in_from[token.depth])) continue;
    std::size_t last = i + 1;
    while (last + 2 < tokens.size() && tokens[last + 1].is_symbol('.')) last += 2;
    if (!tokens[last].is_symbol('(') && !read.insert(lower(tokens[last].name())).second) return true;
  }
  return false;
}

Report judge(Session& session, const Node& node, const Model& model, std::string_view increment) {
  const Dialect& dialect = session.dialect();
  Report report;
  const auto parse = [&](std::string_view query) -> std::optional<outline::Query> {
    try {
      if (query.empty()) throw compilation_error("It cannot be rendered as for an increment, or is empty then.");
      return dialect.outline_of(session, query);
    } catch (const Error& error) {
      if (error.kind == ErrorKind::kInterrupted) throw;
      report.obstacle = error.cause;
      return std::nullopt;
    }
  };
  const std::optional<outline::Query> query = parse(dialect.trim_query(increment));
  if (!query) return report;
  const std::optional<outline::Query> full = parse(dry_render(session, node, false));
  report = {find_drift(*query, full ? &*full : nullptr, model)};
  std::erase_if(report.findings, [&](const Finding& finding) { return is_silenced(node, finding.rule); });
  return report;
}

/// A microbatch model is judged by its latest batch.
Node increment_of(Session& session, const Node& node) {
  if (!node.is_microbatch()) {
    const Session::TemplateScope scope(&session);
    return node;
  }
  const Instant start = truncate(session.runtime().invocation.started_at, batch_grain(node));
  return with_batch(session, node, {start, shift(start, batch_grain(node), 1)});
}

/// The template is told that there is a table. If it asks the table itself, and there is none, it is rendered dry.
std::string render_increment(Session& session, Node node) {
  const Relation relation = session.runtime().relation_of(node);
  const std::string type = session.type_of(relation);
  session.note(relation, "table");
  std::string query;
  std::optional<Error> failure;
  try {
    render_node(session, node);
    query = node.compiled.code;
  } catch (const Error& error) {
    failure = error;
  }
  session.rollback();
  session.note(relation, type);
  if (failure && failure->kind == ErrorKind::kDatabase) query = dry_render(session, node, true);
  if (failure && query.empty()) throw std::move(*failure);
  return query;
}

void check_silenced(const Node& node) {
  const Strings rules = {std::string(kWindowOverHistory), std::string(kOrderWithoutLimit),
                         std::string(kDedupeWithoutKey), std::string(kSelfJoin), std::string(kSqlChanged)};
  for (const std::string& name : silenced_rules(node)) {
    if (std::ranges::count(rules, name) > 0) continue;
    throw compilation_error("`flowstone_ignore` names '{}', which is no rule. The rules are {}.", name,
                            join(rules, ", "))
        .hint(suggest(name, rules));
  }
}

}  // namespace

bool applies_to(const Node& node) {
  return node.type == ResourceType::kModel && node.is_incremental() && node.is_template &&
         (!node.config["full_refresh"].truthy() || node.is_microbatch());
}

Report check_model(Session& session, Node& node) {
  check_silenced(node);
  const Model model = describe(node, session.dialect());
  const std::string query = render_increment(session, increment_of(session, node));
  Report report = judge(session, node, model, query);
  if (report.obstacle.empty()) return report;
  // Macros that list the columns of a table give no SQL while that does not exist.
  const Report dry = judge(session, node, model, dry_render(session, increment_of(session, node), true));
  return dry.obstacle.empty() ? dry : report;
}

void warn_of_drift(Build& build) {
  const Node& node = build.node;
  Session& session = build.session;
  const Invocation& invocation = build.context.invocation();
  // A statement that fails would end the transaction.
  if (!applies_to(node) || session.in_transaction()) return;
  const bool is_rendered = node.compiled.done && session.type_of(build.relation) == "table" && !build.full_refresh() &&
                           !invocation.empty && !invocation.args["sample"].truthy();
  const std::string query = is_rendered ? node.compiled.code : dry_render(session, increment_of(session, node), true);
  if (!is_worth_parsing(query, build.dialect.traits().syntax)) return;
  for (const Finding& finding : judge(session, node, describe(node, build.dialect), query).findings)
    report(build.context.events(), node, finding);
}

void report(Events& events, const Node& node, const Finding& finding) {
  const std::string text =
      fmt::format("{} in {}\n  {}\n  Fix: {}", finding.rule, node.describe(), finding.why, finding.fix);
  if (finding.is_note()) return events.emit({"IncrementalNote", Level::kInfo, "Note: " + text, &node});
  advise(events, node, "IncrementalDrift", text);
}

}  // namespace flowstone::check
