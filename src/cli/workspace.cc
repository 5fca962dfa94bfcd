#include "cli/workspace.h"

#include <algorithm>
#include <unordered_set>

#include "base/files.h"
#include "base/interrupt.h"
#include "base/threads.h"
#include "cli/saved_state.h"
#include "context/defer.h"
#include "context/event_time.h"
#include "context/table.h"
#include "graph/select.h"
#include "jinja/json.h"
#include "materialize/write_methods.h"
#include "report/json_text.h"
#include "report/progress.h"
#include "report/run_results.h"
#include "report/summary.h"
#include "run/holding.h"

namespace flowstone {
namespace {

std::string artifact_path(const Project& project, std::string_view name) {
  return join_path(join_path(project.runtime->invocation.project_dir, project.runtime->target_path), name);
}

void show_seeds(const Job& job, std::span<const NodeResult> results) {
  for (const NodeResult& result : results) {
    const TableData* table = table_data(result.table);
    if (table == nullptr) continue;
    job.say("Formatting", "");
    job.say("SeedHeader", fmt::format("First rows of table: {}.{}", result.node->schema, result.node->alias));
    job.log.emit({"PrintEvent", Level::kInfo, std::string(trim(format_table(*table, {.max_columns = std::nullopt})))});
  }
}

/// Closing a database can take a while, as can writing the manifest, so the two overlap.
void close_project(const Job& job, Project& project, ManifestWriter& manifest) {
  project.timings.start("write manifest, close database");
  const Thread closer([&project] { project.engine.reset(); });
  if (!job.is_on("write_json")) return;
  manifest.finish();
  report_artifact(job.log, "WritableManifest", artifact_path(project, "manifest.json"));
}

void report_timings(const Job& job, Project& project) {
  const Runtime& runtime = *project.runtime;
  job.log.print(project.timings.table());
  job.log.print(fmt::format("The database took {:.1f} ms over {}, summed over all threads.",
                            static_cast<double>(runtime.statement_time) / 1000,
                            count_of(runtime.statements, "statement")));
}

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

bool mentions(std::string_view word, std::string_view name) {
  for (std::size_t at = word.find(name); at < word.size(); at = word.find(name, at + 1)) {
    const std::size_t end = at + name.size();
    if ((at == 0 || !is_name_character(word[at - 1])) && (end == word.size() || !is_name_character(word[end]))) {
      return true;
    }
  }
  return false;
}

NodeSet nodes_named(const Graph& graph, const Strings& ids, const std::vector<ResourceType>& types) {
  const std::unordered_set<std::string_view> wanted(ids.begin(), ids.end());
  NodeSet set(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph.node(id);
    set[id] = wanted.contains(node.unique_id) && node.enabled() && std::ranges::count(types, node.type) > 0;
  }
  return set;
}

}  // namespace

Workspace::Workspace(const Job& job, Project& project, ManifestWriter& manifest)
    : job_(job), project_(project), manifest_(manifest), graph_(project.manifest) {
  // A malformed window stops the command, and not each model in turn.
  sample_window(job.invocation);
  requested_window(job.invocation);
  if (job.is_on("state")) state_ = std::make_unique<SavedState>(job, *project.runtime, "state");
  // Orchestrators set the variable for all their commands.
  if (job.is_on("defer") && job.invocation.renders_queries()) defer();
}

Workspace::~Workspace() {
  if (!deferred_) return;
  for (const Node& node : project_.manifest.nodes) node.fields.as_dict().erase(kDeferRelation);
}

void Workspace::write_ahead(const NodeSet& running) const {
  // Deferral puts into the nodes what manifest.json must not have.
  if (job_.is_on("write_json") && !deferred_) manifest_.work_ahead(running);
}

void Workspace::defer() {
  if (std::exchange(deferred_, true)) return;
  if (job_.is_on("defer_state")) {
    return add_defer_relations(project_.manifest, SavedState(job_, *project_.runtime, "defer_state").manifest());
  }
  if (!state_) throw runtime_error("--state or --defer-state are required for deferral, but neither was provided.");
  add_defer_relations(project_.manifest, state_->manifest());
}

NodeSet Workspace::select(std::vector<ResourceType> types, bool keep_blank) const {
  report_contents(job_.log, project_.manifest);
  if (job_.is_on("inline")) {
    NodeSet query(graph_.size());
    for (NodeId id = 0; id < graph_.size(); ++id) query[id] = graph_.node(id).type == ResourceType::kSqlOperation;
    return query;
  }
  if (job_.invocation.args["retry_nodes"].is_list()) {
    return with_tests_to_repeat(*project_.runtime, graph_, nodes_named(graph_, job_.words("retry_nodes"), types),
                                nodes_named(graph_, job_.words("retry_passed_tests"), types));
  }
  const SelectionRequest request{
      .select = job_.words(job_.is_on("models") ? "models" : "select"),
      .exclude = job_.words("exclude"),
      .selector = job_.text("selector"),
      .indirect = parse_indirect(job_.text("indirect_selection")),
      .types = std::move(types),
      .keep_blank = keep_blank,
      .state = state_.get(),
      .by_column = [this](const Criterion& criterion) { return select_by_column(criterion); }};
  if (!request.selector.empty() && (!request.select.empty() || !request.exclude.empty())) {
    job_.log.warn({"SelectExcludeIgnoredWithSelectorWarning", Level::kWarn,
                   "--select and --exclude are ignored when --selector is given."});
  }
  return select_nodes(graph_, request, job_.log);
}

RunOptions Workspace::options(Goal goal) const {
  const int threads = job_.invocation.threads > 0 ? job_.invocation.threads : project_.target.threads;
  const Value& hooks_gate = job_.invocation.args["skip_nodes_if_on_run_start_fails"];
  const bool is_unordered = goal == Goal::kClone || goal == Goal::kFreshness;
  return {.goal = goal,
          .threads = std::max(threads, 1),
          .wait_for = is_unordered ? WaitFor::kNothing : WaitFor::kParents,
          .runs_hooks = goal == Goal::kBuild,
          .fail_fast = goal == Goal::kCompile || goal == Goal::kPreview || job_.is_on("fail_fast"),
          .warnings_fail = job_.log.warnings().judge("LogTestResult") == WarningPolicy::Verdict::kError,
          .start_hooks_gate = hooks_gate.is_absent() || hooks_gate.truthy(),
          .shows_failing_rows = job_.log.can_confide(),
          .preview_seeds = job_.is_on("show")};
}

RunOutcome Workspace::execute(const NodeSet& selected, const RunOptions& options) const {
  const std::size_t count = std::ranges::count(selected, true);
  if (count == 0) {
    job_.log.warn(
        {"NothingToDo", Level::kWarn, "Nothing to do. No enabled node that this command handles is selected."});
    return {};
  }
  project_.timings.start("run nodes");
  report_concurrency(job_.log, options.threads, project_.target.name, count);
  ProgressLines progress(job_.log, project_.manifest, project_.engine->database(),
                         job_.invocation.args["printer_width"].as_int(),
                         options.goal == Goal::kBuild || options.goal == Goal::kFreshness);
  write_ahead(selected);
  return run_nodes(*project_.runtime, graph_, selected, options, progress);
}

Exit Workspace::build(const NodeSet& selected, const RunOptions& options) const {
  const RunOutcome outcome = execute(selected, options);
  show_seeds(job_, outcome.results);
  if (!outcome.results.empty()) report_summary(job_.log, outcome.results, outcome.seconds, interrupted());
  write_results(outcome.results, outcome.seconds);
  if (job_.is_on("write_json")) last_runs().record(outcome.results);
  if (outcome.fatal) throw Error(*outcome.fatal);
  return outcome.succeeded() ? Exit::kSuccess : Exit::kFailure;
}

std::vector<NodeResult> Workspace::inspect(const NodeSet& selected, const RunOptions& options) const {
  RunOutcome outcome = execute(selected, options);
  write_results(outcome.results, outcome.seconds);
  if (outcome.fatal) throw Error(*outcome.fatal);
  for (const NodeResult& result : outcome.results) {
    if (result.error) throw Error(*result.error);
  }
  return std::move(outcome.results);
}

bool Workspace::is_named(const Node& node) const {
  return node.type == ResourceType::kSqlOperation ||
         std::ranges::any_of(job_.words("select"), [&](const std::string& word) { return mentions(word, node.name); });
}

void Workspace::write_results(std::span<const NodeResult> results, double seconds) const {
  if (!job_.is_on("write_json")) return;
  project_.timings.start("write results");
  write_run_results(artifact_path(project_, "run_results.json"), results, seconds, job_.invocation);
  report_artifact(job_.log, "RunExecutionResult", artifact_path(project_, "run_results.json"));
}

void Workspace::write_artifact(std::string_view name, const Value& value) const {
  replace_file(artifact_path(project_, name), jinja::to_json(value, kArtifactStyle));
}

LastRuns Workspace::last_runs() const {
  return {project_.manifest, artifact_path(project_, "last_runs.jsonl"), project_.target.name,
          job_.invocation.started_at};
}

Exit with_workspace(const Job& job, const std::function<Exit(Workspace&)>& body) {
  // Never freed: the process is about to end, and a large manifest is slow to take apart.
  Project& project = *load_project(job.invocation, job.log).release();
  project.runtime->write_methods = write_methods();
  ManifestWriter manifest(artifact_path(project, "manifest.json"), project.manifest, job.invocation,
                          project.target.type, project.runtime->make_relation("", "", "").quote);
  Exit exit = Exit::kFatal;
  try {
    if (job.is_on("inline")) add_inline_query(project, job.text("inline"));
    if (job.is_on("sql")) add_inline_query(project, job.text("sql"));
    project.timings.start("make graph and select");
    Workspace workspace(job, project, manifest);
    exit = body(workspace);
  } catch (...) {
    close_project(job, project, manifest);
    throw;
  }
  close_project(job, project, manifest);
  if (job.is_on("timings")) report_timings(job, project);
  return exit;
}

std::vector<ResourceType> chosen_types(const Job& job, const std::vector<ResourceType>& usual,
                                       const std::vector<ResourceType>& extra) {
  const Strings wanted = job.is_on("resource_types") ? job.words("resource_types") : Strings{"default"};
  const Strings unwanted = job.words("exclude_resource_types");
  std::vector<ResourceType> types;
  for (const std::vector<ResourceType>* group : {&usual, &extra}) {
    for (const ResourceType type : *group) {
      const auto names_it = [&](const std::string& word) {
        return word == resource_type_name(type) || word == "all" || (word == "default" && group == &usual);
      };
      if (std::ranges::any_of(wanted, names_it) && std::ranges::none_of(unwanted, names_it)) types.push_back(type);
    }
  }
  return types;
}

std::vector<ResourceType> built_types(const Job& job) {
  using enum ResourceType;
  return chosen_types(job, {kModel, kSeed, kSnapshot, kTest, kUnitTest, kExposure, kSavedQuery, kFunction});
}

}  // namespace flowstone
