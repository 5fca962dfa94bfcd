#include "materialize/check/check.h"

#include <algorithm>
#include <functional>
#include <optional>

#include "engine/unique_key.h"
#include "jinja/ops.h"
#include "materialize/advice.h"
#include "materialize/build.h"
#include "materialize/check/deletes.h"
#include "materialize/check/screen.h"
#include "materialize/check/trace.h"
#include "materialize/compile.h"
#include "materialize/dry_render.h"
#include "materialize/microbatch/microbatch.h"
#include "materialize/sql_change.h"
#include "materialize/stand_ins.h"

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

Model describe(const Node& node, const Dialect& dialect) {
  const std::string strategy = dialect.strategy(node.config);
  const Strings by_key = {"default", "append", "delete+insert", "delete_insert", "merge", "legacy"};
  const std::string engine = jinja::to_string(node.config["engine"]);
  Model model{.table = {lower(node.schema), lower(node.alias)},
              .key = names_in(dialect.key(strategy, node.config), "unique_key", dialect),
              .replaces = std::ranges::count(by_key, strategy) == 0,
              .overwrites_partitions = strategy == "insert_overwrite" && node.config["partition_by"].truthy(),
              .sums = contains(engine, "Summing") || contains(engine, "Aggregating")};
  model.deletes_by_key = !model.key.empty() && strategy != "merge";
  if (node.is_microbatch())
    model.batch = Grid::of(unit_in(jinja::to_string(node.config["batch_size"])).value_or(Amount()));
  if (model.key.empty() && contains(engine, "Replacing"))
    model.key = names_in(node.config["order_by"], "order_by", dialect);
  return model;
}

Rehearsal rehearse_query(Session& session, const Node& node, bool incremental) {
  return rehearse(session.dialect().traits().syntax,
                  [&](const auto& prepare) { return dry_render(session, node, incremental, prepare); });
}

/// The model's pre-hooks as for an increment, and the statements that their macros send.
Strings rehearse_hooks(Session& session, const Node& node) {
  const Session::TemplateScope scope(&session);
  Strings statements;
  for (const Value& hook : node.config["pre-hook"].is_list() ? node.config["pre-hook"].as_list() : jinja::Values()) {
    const Rehearsal found = rehearse(session.dialect().traits().syntax, [&](const auto& prepare) {
      DryContext context(session.runtime(), node, true);
      prepare(context);
      try {
        // A hook may give no text at all, which is not a failure.
        return context.render_text(jinja::to_string(hook["sql"]), "a pre-hook") + "\n";
      } catch (const Error& error) {
        if (error.kind == ErrorKind::kInterrupted) throw;
        return std::string();
      }
    });
    add_missing(statements, found.statements);
    statements.push_back(found.sql);
  }
  return statements;
}

/// Judges the queries of one model.
class Examiner {
 public:
  Examiner(Session& session, const Node& node)
      : session_(session),
        dialect_(session.dialect()),
        node_(node),
        model_(describe(node, dialect_)),
        rehearsal_(rehearse_query(session, node, true)) {}

  const Model& model() const { return model_; }
  /// The query for an increment, rendered with no database.
  const std::string& rehearsed() const { return rehearsal_.sql; }
  bool has_stand_ins() const { return rehearsal_.has_stand_ins; }

  /// Judges the first of the two queries that parses. A rendered one does not tell where a time or a watermark in it
  /// came from, and a rehearsed one lacks the columns that macros list from the database.
  Report examine(std::string_view rendered) {
    const bool prefers_rehearsed = has_stand_ins() || rendered.empty();
    Report first = prefers_rehearsed ? judge_rehearsed() : judge_rendered(rendered);
    if (first.obstacle.empty() || rendered.empty()) return first;
    Report second = prefers_rehearsed ? judge_rendered(rendered) : judge_rehearsed();
    return second.obstacle.empty() || prefers_rehearsed ? second : first;
  }

 private:
  Report judge_rehearsed() { return judge(rehearsal_.sql, rehearse_query(session_, whole(), false).sql); }
  Report judge_rendered(std::string_view query) { return judge(query, dry_render(session_, whole(), false)); }

  /// The model without the batch that a copy of it stands for.
  const Node& whole() const { return *session_.runtime().manifest.find(node_.unique_id); }

  Report judge(std::string_view increment, const std::string& full_text) {
    const std::optional<outline::Query> query = parse(dialect_.trim_query(increment));
    if (!query) return {.obstacle = obstacle_};
    const std::optional<outline::Query> full = parse(full_text);
    Model model = model_;
    add_probes(model);
    model.is_date = [&](const std::string& column) { return is_date(column, full_text); };
    Report report{find_drift(*query, full ? &*full : nullptr, model)};
    std::erase_if(report.findings, [&](const Finding& finding) { return is_silenced(node_, finding.rule); });
    return report;
  }

  std::optional<outline::Query> parse(std::string_view query) {
    try {
      if (query.empty()) throw compilation_error("It cannot be rendered as for an increment, or is empty then.");
      return dialect_.outline_of(session_, query);
    } catch (const Error& error) {
      if (error.kind == ErrorKind::kInterrupted) throw;
      obstacle_ = error.cause;
      return std::nullopt;
    }
  }

  std::optional<outline::Query> parse_probe(std::string_view sql) {
    std::optional<outline::Query> probe = parse(sql);
    const bool has_value =
        probe && probe->columns.size() == 1 && probe->columns[0].kind != outline::Expression::Kind::kStar;
    return has_value ? probe : std::nullopt;
  }

  void add_probes(Model& model) {
    if (model.overwrites_partitions) {
      model.partition = parse_probe(fmt::format(
          "select tuple({}) from {}", join(text_list(node_.config["partition_by"], "partition_by"), ", "), kResult));
    }
    Strings statements = rehearse_hooks(session_, node_);
    add_missing(statements, rehearsal_.statements);
    const bool is_default_schema = equal_ignoring_case(node_.schema, session_.runtime().engine.schema());
    for (const std::string& sql : statements) {
      for (const std::string& text : delete_probes(sql, dialect_.traits().syntax, model.table, is_default_schema)) {
        if (std::optional<outline::Query> probe = parse_probe(text)) model.deletes.push_back(std::move(*probe));
      }
    }
  }

  /// By the type that the query gives a column of this name. Failing that, only the name of a time says that it is
  /// none.
  bool is_date(const std::string& name, std::string_view query) {
    if (!columns_) {
      try {
        columns_ = dialect_.describe(session_, fmt::format("(\n{}\n)", query));
      } catch (const Error& error) {
        if (error.kind == ErrorKind::kInterrupted) throw;
        columns_.emplace();
      }
    }
    const auto found =
        std::ranges::find_if(*columns_, [&](const Column& column) { return lower(column.name) == name; });
    if (found != columns_->end()) return !contains(lower(found->type), "time");
    return name != "ts" && !name.ends_with("_ts") && !name.ends_with("_at") && !contains(name, "time");
  }

  Session& session_;
  const Dialect& dialect_;
  const Node& node_;
  Model model_;
  Rehearsal rehearsal_;
  std::string obstacle_;            ///< Why the last query did not parse.
  std::optional<Columns> columns_;  ///< Asked for once, when a rule first needs them.
};

/// A microbatch model is judged by its latest batch.
Node increment_of(Session& session, const Node& node) {
  if (!node.is_microbatch()) {
    const Session::TemplateScope scope(&session);
    return node;
  }
  const Instant start = truncate(session.runtime().invocation.started_at, batch_grain(node));
  return with_batch(session, node, {start, shift(start, batch_grain(node), 1)});
}

/// The template is told that there is a table. The result is "" if it asks the table itself, and there is none.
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
  if (failure && (failure->kind != ErrorKind::kDatabase || rehearse_query(session, node, true).sql.empty()))
    throw std::move(*failure);
  return query;
}

void check_silenced(const Node& node) {
  const Strings rules = {std::string(kWindowOverHistory), std::string(kOrderWithoutLimit),
                         std::string(kDedupeWithoutKey),  std::string(kSelfJoin),
                         std::string(kOverlapWithoutKey), std::string(kPartialOverwrite),
                         std::string(kSqlChanged)};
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
  const Node increment = increment_of(session, node);
  return Examiner(session, increment).examine(render_increment(session, increment));
}

void warn_of_drift(Build& build) {
  const Node& node = build.node;
  Session& session = build.session;
  const Invocation& invocation = build.context.invocation();
  // A statement that fails would end the transaction.
  if (!applies_to(node) || session.in_transaction()) return;
  const bool is_rendered = node.compiled.done && session.type_of(build.relation) == "table" && !build.full_refresh() &&
                           !invocation.empty && !invocation.args["sample"].truthy();
  const Node increment = increment_of(session, node);
  Examiner examiner(session, increment);
  const std::string_view rendered = is_rendered ? std::string_view(node.compiled.code) : "";
  const std::string_view query = is_rendered && !examiner.has_stand_ins() ? rendered : examiner.rehearsed();
  if (!is_worth_parsing(query, build.dialect.traits().syntax, examiner.model())) return;
  for (const Finding& finding : examiner.examine(rendered).findings) report(build.context.events(), node, finding);
}

void report(Events& events, const Node& node, const Finding& finding) {
  const std::string text =
      fmt::format("{} in {}\n  {}\n  Fix: {}", finding.rule, node.describe(), finding.why, finding.fix);
  if (finding.is_note()) return events.emit({"IncrementalNote", Level::kInfo, "Note: " + text, &node});
  advise(events, node, "IncrementalDrift", text);
}

}  // namespace flowstone::check
