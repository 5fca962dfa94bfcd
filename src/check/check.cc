#include "check/check.h"

#include <algorithm>
#include <iterator>
#include <optional>

#include "check/deletes.h"
#include "check/describe.h"
#include "check/screen.h"
#include "check/trace.h"
#include "compile/advice.h"
#include "compile/compile.h"
#include "compile/dry_render.h"
#include "compile/stand_ins.h"
#include "engine/inspector.h"
#include "manifest/model_config.h"
#include "sql/simplify.h"

namespace flowstone::check {
namespace {

Rehearsal rehearse_query(Session& session, const Node& node, Mode mode) {
  return rehearse(session.dialect().traits().syntax,
                  [&](const auto& prepare) { return dry_render(session, node, mode, prepare); });
}

/// Judges the queries of one model.
class Examiner {
 public:
  Examiner(Session& session, const Node& node)
      : session_(session),
        dialect_(session.dialect()),
        node_(node),
        model_(describe(session, node)),
        rehearsal_(rehearse_query(session, node, Mode::kIncrement)) {}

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
  Report judge_rehearsed() { return judge(rehearsal_.sql, rehearse_query(session_, whole(), Mode::kFullBuild).sql); }
  Report judge_rendered(std::string_view query) {
    return judge(query, dry_render(session_, whole(), Mode::kFullBuild));
  }

  /// The model without the batch that a copy of it stands for.
  const Node& whole() const { return *session_.runtime().manifest.find(node_.unique_id); }

  Report judge(std::string_view increment, const std::string& full_text) {
    const std::optional<sql::Query> query = parse(dialect_.trim_query(increment));
    if (!query) return {.obstacle = obstacle_};
    const std::optional<sql::Query> full = parse(full_text);
    Model model = model_;
    add_probes(model);
    model.is_date = [&](const std::string& column) { return is_date(column, full_text); };
    Report report;
    try {
      report.findings = find_drift(*query, full ? &*full : nullptr, model);
    } catch (const Error& error) {
      // The binder refuses a query that is beyond its limits.
      if (error.kind != ErrorKind::kCompilation) throw;
      report.obstacle = error.cause;
    }
    std::erase_if(report.findings, [&](const Finding& finding) { return is_silenced(node_, finding.rule); });
    return report;
  }

  std::optional<sql::Query> parse(std::string_view query) {
    try {
      if (query.empty()) throw compilation_error("It cannot be rendered as for an increment, or is empty then.");
      return sql::simplify(dialect_.inspector().parse(session_, query).query);
    } catch (const Error& error) {
      if (error.kind == ErrorKind::kInterrupted) throw;
      obstacle_ = error.cause;
      return std::nullopt;
    }
  }

  std::optional<sql::Query> parse_probe(std::string_view text) {
    std::optional<sql::Query> probe = parse(text);
    const bool has_value =
        probe && probe->columns.size() == 1 && probe->columns[0].kind != sql::Expression::Kind::kStar;
    return has_value ? probe : std::nullopt;
  }

  void add_probes(Model& model) {
    if (model.overwrites_partitions) {
      model.partition =
          parse_probe(fmt::format("select tuple({}) from {}", join(*ModelConfig(node_).partition_by, ", "), kResult));
    }
    if (!model.predicates.empty())
      model.matchable =
          parse_probe(fmt::format("select (({}\n)) from {}", join(model.predicates, "\n) and ("), kResult));
    Strings statements = rehearse_hooks(session_, node_);
    add_missing(statements, rehearsal_.statements);
    const bool is_default_schema = equal_ignoring_case(node_.schema, session_.runtime().engine.schema());
    for (const std::string& statement : statements) {
      for (const std::string& text :
           delete_probes(statement, dialect_.traits().syntax, model.table, is_default_schema)) {
        if (std::optional<sql::Query> probe = parse_probe(text)) model.deletes.push_back(std::move(*probe));
      }
    }
  }

  /// Looks the column up in the tables that the model refers to, and then among those that its query gives.
  std::optional<bool> is_date(const std::string& name, std::string_view query) {
    if (!columns_) {
      columns_.emplace();
      for (const std::string& id : node_.depends_on) {
        const Node* parent = session_.runtime().manifest.find(id);
        if (parent != nullptr && !parent->is_ephemeral())
          add_columns(*columns_, session_.runtime().relation_of(*parent).render());
      }
      add_columns(*columns_, in_brackets(query));
    }
    const auto found =
        std::ranges::find_if(*columns_, [&](const Column& column) { return lower(column.name) == name; });
    if (found == columns_->end()) return std::nullopt;
    const std::string type = lower(found->type);
    return contains(type, "date") && !contains(type, "time");
  }

  /// Adds none for a table that does not exist yet.
  void add_columns(Columns& columns, std::string_view source) {
    try {
      std::ranges::move(session_.describe(source), std::back_inserter(columns));
    } catch (const Error& error) {
      if (error.kind == ErrorKind::kInterrupted) throw;
    }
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

/// The result is "" if the template asks the table itself, and there is none.
std::string render_increment(Session& session, Node node) {
  try {
    render_node(session, node, Mode::kIncrement);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kDatabase || rehearse_query(session, node, Mode::kIncrement).sql.empty()) throw;
    node.compiled.code.clear();
  }
  session.rollback();
  return node.compiled.code;
}

void check_silenced(const Node& node) {
  const Strings rules = {std::string(kWindowOverHistory), std::string(kOrderWithoutLimit),
                         std::string(kDedupeWithoutKey),  std::string(kSelfJoin),
                         std::string(kOverlapWithoutKey), std::string(kPartialOverwrite),
                         std::string(kCouldBeTable),      std::string(kSqlChanged)};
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
         (ModelConfig(node).full_refresh != FullRefresh::kAlways || node.is_microbatch());
}

Report check_model(Session& session, Node& node) {
  check_silenced(node);
  const Node increment = increment_of(session, node);
  return Examiner(session, increment).examine(render_increment(session, increment));
}

void warn_of_drift(Session& session, const Node& node, bool is_increment) {
  const Invocation& invocation = session.runtime().invocation;
  // A statement that fails would end the transaction.
  if (!applies_to(node) || session.in_transaction()) return;
  const bool is_rendered =
      node.compiled.done && is_increment && !invocation.empty && !invocation.args["sample"].truthy();
  const Node increment = increment_of(session, node);
  Examiner examiner(session, increment);
  const std::string_view rendered = is_rendered ? std::string_view(node.compiled.code) : "";
  const std::string_view query = is_rendered && !examiner.has_stand_ins() ? rendered : examiner.rehearsed();
  if (!is_worth_parsing(query, session.dialect().traits().syntax, examiner.model())) return;
  for (const Finding& finding : examiner.examine(rendered).findings) report(session.runtime().events, node, finding);
}

void report(Events& events, const Node& node, const Finding& finding) {
  const std::string text =
      fmt::format("{} in {}\n  {}\n  Fix: {}", finding.rule, node.describe(), finding.why, finding.fix);
  if (finding.is_note()) return events.emit({"IncrementalNote", Level::kInfo, "Note: " + text, &node});
  advise(events, node, "IncrementalDrift", text);
}

}  // namespace flowstone::check
