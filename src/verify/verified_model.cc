#include "verify/verified_model.h"

#include <algorithm>

#include "compare/variants.h"
#include "compile/compile.h"
#include "context/node_files.h"
#include "engine/column_changes.h"
#include "jinja/modules.h"
#include "materialize/maintained.h"
#include "materialize/microbatch/microbatch.h"

namespace flowstone::verify {
namespace {

/// A model that reads `model.batch` is rendered once for each batch, and all those queries go into one statement.
constexpr std::size_t kMostBatches = 400;

bool only_sets(std::string_view sql, SqlSyntax syntax) {
  const std::vector<std::string_view> statements = split_statements(sql, syntax);
  return !statements.empty() && std::ranges::all_of(statements, [&](std::string_view statement) {
    return tokenize_sql(statement, syntax).front().is_word("set");
  });
}

}  // namespace

Node copy_of(Session& session, const Node& model) {
  const Session::TemplateScope scope(&session);
  return model;
}

VerifiedModel::VerifiedModel(Session& session, const Node& model, Node& whole, Repair repair,
                             std::shared_ptr<HookWrites> hook_writes)
    : session(session),
      dialect(session.dialect()),
      model(model),
      build(session, whole),
      comparer(make_comparer(session.runtime().target, dialect)),
      repair(repair),
      hook_writes(std::move(hook_writes)) {}

void VerifiedModel::prepare() {
  if (model.materialized() == "table") {
    render_node(session, build.node);
    maintained = after_next_run(build);
  }
  comparer->prepare(session, model, !repair.wanted);
  session.begin();
  if (model.is_microbatch()) {
    query = over_all_batches({});
  } else {
    render_node(session, build.node, Mode::kFullBuild);
    query = build.query();
  }
  const SqlSyntax syntax = dialect.traits().syntax;
  Context context(session, &build.node, model.package_name);
  context.set_mode(Mode::kFullBuild, model);
  for (const std::string& text : build.config().pre_hooks) {
    // Rendering a hook can write too, so its text decides first.
    if (!only_sets(text, syntax)) continue;
    const std::string sql = context.render_text(text, fmt::format("a pre-hook of {}", model.place.path));
    if (only_sets(sql, syntax)) session.run(sql);
  }
  if (const std::string header = build.macro_sql("_sql_header", {}); !trim(header).empty()) session.run(header);
}

std::string VerifiedModel::render(Node copy, Mode mode, const Value& names) const {
  render_node(session, copy, mode, names);
  // Errors point into the file of the query that is compared.
  if (copy.unique_id == model.unique_id && build.node.compiled.done)
    write_node_file(session.runtime(), build.node, "compiled", build.node.compiled.code);
  return std::string(dialect.trim_query(copy.compiled.code));
}

std::string VerifiedModel::later(std::int64_t seconds) const {
  if (seconds == 0) return query;
  const Invocation& invocation = session.runtime().invocation;
  const Value names = Value::dict();
  names.as_dict().set("invocation_id", "00000000-0000-4000-8000-000000000000");
  names.as_dict().set("run_started_at", jinja::make_datetime(invocation.started_at + (seconds * 1'000'000), "UTC"));
  return compare::in_later_run(
      model.is_microbatch() ? over_all_batches(names) : render(build.node, Mode::kFullBuild, names), invocation,
      seconds, dialect.traits().syntax);
}

/// The query over all event time as one batch, which exposes a model whose rows depend on where the batches are cut. A
/// model that reads `model.batch` depends on that by design, and is rendered for each batch.
std::string VerifiedModel::over_all_batches(const Value& names) const {
  std::vector<Window> batches = all_batches(build);
  if (batches.empty()) {
    const Instant begin = read_instant(build.config().microbatch.begin).value_or(0);
    batches.push_back({begin, begin + 1});
  }
  if (!contains(model.source->text, "model.batch")) batches = {{batches.front().start, batches.back().end}};
  if (batches.size() > kMostBatches) {
    throw runtime_error("The model reads `model.batch`, and has {} batches. At most {} can be verified.",
                        batches.size(), kMostBatches)
        .hint("Leave it out with --exclude, or let the `event_time` of its inputs filter them.");
  }
  Strings parts;
  for (const Window& batch : batches) {
    parts.push_back(fmt::format("select * from {} where {}",
                                in_brackets(render(with_batch(session, build.node, batch), Mode::kFullBuild, names)),
                                dialect.within(event_time_sql(model, dialect), batch.start, batch.end)));
  }
  return join(parts, "\nunion all\n");
}

std::string schema_obstacle(const Dialect& dialect, const Columns& query, const Columns& table) {
  const ColumnChanges changes = plan_columns(OnSchemaChange::kSyncAllColumns, table, query, dialect);
  Strings parts;
  if (!changes.add.empty()) parts.push_back("the table lacks " + join(column_names(changes.add), ", "));
  if (!changes.drop.empty()) parts.push_back("the model no longer has " + join(column_names(changes.drop), ", "));
  return parts.empty() ? "" : "its columns have changed: " + join(parts, ", and ");
}

}  // namespace flowstone::verify
