#include <algorithm>

#include "base/interrupt.h"
#include "cli/answer.h"
#include "cli/commands.h"
#include "cli/workspace.h"
#include "context/results.h"
#include "context/table.h"
#include "jinja/json.h"
#include "report/lineage.h"
#include "run/ticker.h"

namespace flowstone {
namespace {

constexpr int kWatchMilliseconds = 20;

/// Selecting a model brings its tests along, whose rows nobody asked to see. So the nodes that are named come first,
/// then all but tests, and only then the whole selection.
NodeSet worth_showing(const Workspace& workspace, const NodeSet& selected) {
  NodeSet named = selected;
  NodeSet untested = selected;
  for (NodeId id = 0; id < selected.size(); ++id) {
    if (!selected[id]) continue;
    named[id] = workspace.is_named(workspace.graph().node(id));
    untested[id] = !is_test(workspace.graph().node(id));
  }
  if (std::ranges::count(named, true) > 0) return named;
  return std::ranges::count(untested, true) > 0 ? untested : selected;
}

void print_rows(const Job& job, const Node& node, const TableData& table) {
  const bool as_json = job.text("output") == "json";
  const std::string text = as_json ? format_table_json(table) : format_table(table, {.max_rows = std::nullopt});
  const std::string heading = node.type == ResourceType::kSqlOperation
                                  ? "Previewing inline node:"
                                  : fmt::format("Previewing node '{}':", display_name(node));
  print_answer(job, node, {"ShowNode", heading, text, "show", as_json ? jinja::from_json(text) : Value(), "preview"});
}

/// Lets the database stop early, if the text is one query. Other statements cannot stand in a subquery.
std::string with_limit(std::string_view sql, std::int64_t limit) {
  const std::string first = lower(sql.substr(0, sql.find_first_of(" \t\n")));
  if (limit < 0 || contains(sql, ";") || (first != "select" && first != "from")) return std::string(sql);
  return fmt::format("select * from (\n{}\n) as direct_query limit {}", sql, limit);
}

/// Needs only the profile, so it works in a project that does not parse.
Exit show_directly(const Job& job) {
  const Target target = read_target(job.invocation, read_project_settings(job.invocation, job.log), job.log);
  const std::unique_ptr<Engine> engine = make_engine(target, job.log);
  const std::unique_ptr<Connection> connection = engine->connect();
  const Ticker watcher(kWatchMilliseconds, [&] {
    if (interrupted()) connection->interrupt();
  });
  const std::int64_t limit = job.invocation.args["limit"].as_int();
  const std::string sql = with_limit(trim(engine->dialect().trim_query(job.text("inline_direct"))), limit);
  job.log.emit({"SQLQuery", Level::kDebug, "On show: " + sql});
  QueryResult result = connection->execute(sql, Fetch::kRows);
  if (limit >= 0) result.rows.resize(std::min<std::size_t>(result.rows.size(), limit));
  const Value table = result_table(std::move(result), job.log);
  print_rows(job, {.type = ResourceType::kSqlOperation, .unique_id = "direct-query", .name = "direct-query"},
             *table_data(table));
  return Exit::kSuccess;
}

}  // namespace

Exit show_command(const Job& job) {
  if (job.is_on("inline_direct")) return show_directly(job);
  if (!job.is_on("select") && !job.is_on("selector") && !job.is_on("inline")) {
    throw runtime_error("Either --select or --inline must be passed to show.");
  }
  return with_workspace(job, [&](Workspace& workspace) {
    using enum ResourceType;
    const NodeSet selected = worth_showing(workspace, workspace.select({kModel, kTest, kSnapshot, kAnalysis, kSeed}));
    RunOptions options = workspace.options(Goal::kPreview);
    options.preview_rows = job.invocation.args["limit"].as_int();
    for (const NodeResult& result : workspace.inspect(selected, options)) {
      print_rows(job, *result.node, *table_data(result.table));
    }
    return Exit::kSuccess;
  });
}

}  // namespace flowstone
