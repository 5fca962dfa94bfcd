#include "verify/verify.h"

#include <map>
#include <mutex>

#include "base/interrupt.h"
#include "cli/commands.h"
#include "cli/workspace.h"
#include "manifest/views.h"
#include "materialize/maintained.h"
#include "report/colour.h"
#include "report/json_text.h"
#include "report/live.h"
#include "report/summary.h"
#include "run/sessions.h"
#include "run/step.h"

namespace flowstone {
namespace {

using compare::Status;
using compare::Verdict;

bool passes(const Verdict& verdict) { return verdict.status == Status::kMatch || verdict.status == Status::kRepaired; }

/// The selected models that can drift. A shared target that is named stands for its views.
NodeSet worth_verifying(Workspace& workspace, const NodeSet& selected) {
  const Graph& graph = workspace.graph();
  std::map<const Node*, bool> is_selected;
  for (NodeId id = 0; id < graph.size(); ++id) is_selected[&graph.node(id)] = selected[id];
  NodeSet chosen(graph.size());
  Sessions sessions(*workspace.project().runtime, 1);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph.node(id);
    chosen[id] = selected[id] && has_record(sessions[0], node);
    if (!verify::can_drift(node)) continue;
    const Node* target = is_view_model(node) ? declared_target(workspace.project().manifest, node) : nullptr;
    chosen[id] = selected[id] || (target != nullptr && is_selected[target] && workspace.is_named(*target));
  }
  return chosen;
}

std::string counts_of(const Verdict& verdict) {
  Strings parts;
  for (const auto& [count, kind] : {std::pair(verdict.missing, "missing"), std::pair(verdict.extra, "extra"),
                                    std::pair(verdict.different, "different"), std::pair(verdict.pending, "pending")}) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count, kind));
  }
  return join(parts, ", ");
}

Strings details_of(const Verdict& verdict, const Node& node, compare::Repair repair) {
  Strings lines;
  if (verdict.status == Status::kUnverifiable) lines.push_back(fmt::format("Cannot be verified: {}.", verdict.reason));
  for (const Verdict::Sample& sample : verdict.samples) lines.push_back(fmt::format("{}: {}", sample.kind, sample.key));
  Strings columns;
  for (const Verdict::Tally& tally : verdict.columns)
    columns.push_back(fmt::format("{} ({})", tally.column, count_of(tally.rows, "row")));
  if (!columns.empty()) lines.push_back("Columns that differ: " + join(columns, ", "));
  for (const Verdict::Omission& omission : verdict.left_out)
    lines.push_back(fmt::format("Left out: {}, which {}.", omission.column, omission.why));
  lines.insert(lines.end(), verdict.notes.begin(), verdict.notes.end());
  if (verdict.status != Status::kDrift) return lines;
  if (!verdict.refusal.empty()) {
    lines.push_back(fmt::format("{} {}", repair.wanted ? "Nothing was repaired." : "A repair would change nothing.",
                                verdict.refusal));
    if (repair.wanted && verdict.could_double && !verdict.keeps_extra)
      lines.emplace_back("Only if you know that every extra row is out of date, add --delete-extra.");
  } else if (!repair.wanted && verdict.missing + verdict.different > 0) {
    lines.push_back(
        fmt::format("To write the missing and different rows: flowstone verify --repair --select {}", node.name));
  }
  // Nothing shows who wrote a row, so deleting them is never advised.
  if (!repair.delete_extra && verdict.extra > 0 && verdict.refusal.empty())
    lines.emplace_back("A repair keeps extra rows. They may be history, or the rows of another program.");
  return lines;
}

/// Verifies each node, and prints and keeps its verdict.
class Verification final : public RunProgress {
 public:
  explicit Verification(const Job& job)
      : job_(job), repair_{job.is_on("repair"), job.is_on("delete_extra")}, verifier_(repair_), live_(job.log, false) {}

  NodeResult step(Session& session, const Node& node) {
    NodeResult result{.node = &node};
    Verdict verdict;
    if (!attempt(result, "execute", [&] { verdict = verifier_.verify(session, node); }))
      verdict = {.status = Status::kError, .reason = result.message};
    // A failure would skip the models below, each of which is compared with its own SQL.
    result.status = passes(verdict) || !job_.is_on("fail_fast") ? NodeStatus::kSuccess : NodeStatus::kFail;
    const std::lock_guard lock(mutex_);
    verdicts_[&node] = std::move(verdict);
    return result;
  }

  void started(const Node& node, Ordinal ordinal) override { live_.started(node, ordinal); }

  void finished(const NodeResult& result, Ordinal ordinal) override {
    live_.finished(result, ordinal);
    const Node& node = *result.node;
    const Verdict verdict = verdict_of(node);
    const std::string counts = counts_of(verdict);
    const Colour colour = passes(verdict)                           ? Colour::kGreen
                          : verdict.status == Status::kUnverifiable ? Colour::kYellow
                                                                    : Colour::kRed;
    const Level level = passes(verdict) ? Level::kInfo : Level::kError;
    job_.log.emit({"VerifyResult", level,
                   fmt::format("{} of {} {} {}.{}{}{} [{:.2f}s]", ordinal.index, ordinal.total,
                               paint(upper(compare::status_name(verdict.status)), colour), node.schema, node.alias,
                               counts.empty() ? "" : ": ", counts, result.seconds()),
                   &node, compare::verdict_value(verdict)});
    for (const std::string& line :
         verdict.status == Status::kError ? split(verdict.reason, '\n') : details_of(verdict, node, repair_))
      job_.log.emit({"VerifyDetail", level, "  " + line, &node});
  }

  /// Prints the totals and writes verify.json. True if every node passed.
  bool conclude(const Workspace& workspace, const std::vector<const Node*>& nodes, double seconds) {
    std::map<Status, int> totals;
    const Value results = Value::list();
    std::vector<std::pair<const Node*, Value>> reached;
    for (const Node* node : nodes) {
      const Verdict verdict = verdict_of(*node);
      ++totals[verdict.status];
      const Value row = Value::dict({{"unique_id", node->unique_id}});
      row.as_dict().update(compare::verdict_value(verdict).as_dict());
      results.as_list().push_back(row);
      if (verdicts_.contains(node) && !interrupted()) reached.emplace_back(node, row);
    }
    std::string line = "Done.";
    for (const Status status :
         {Status::kMatch, Status::kDrift, Status::kRepaired, Status::kUnverifiable, Status::kError})
      line += fmt::format(" {}={}", upper(compare::status_name(status)), totals[status]);
    job_.say("Formatting", "");
    job_.say("StatsLine", fmt::format("{} TOTAL={}", line, nodes.size()));
    if (job_.is_on("write_json")) {
      const Value metadata =
          Value::dict({{"invocation_id", job_.invocation.id}, {"generated_at", iso_timestamp(now())}});
      workspace.write_artifact(
          "verify.json",
          scrubbed(Value::dict({{"metadata", metadata}, {"results", results}, {"elapsed_time", seconds}})));
      workspace.last_runs().record_verdicts(reached);
    }
    return totals[Status::kMatch] + totals[Status::kRepaired] == std::ssize(nodes);
  }

 private:
  Verdict verdict_of(const Node& node) {
    const std::lock_guard lock(mutex_);
    const auto found = verdicts_.find(&node);
    return found != verdicts_.end() ? found->second : compare::unverifiable("the command was stopped before its turn");
  }

  const Job& job_;
  const compare::Repair repair_;
  verify::Verifier verifier_;
  LiveRun live_;
  std::mutex mutex_;
  std::map<const Node*, Verdict> verdicts_;
};

}  // namespace

Exit verify_command(const Job& job) {
  if (job.is_on("delete_extra") && !job.is_on("repair"))
    throw runtime_error("--delete-extra is a part of a repair.").hint("Give --repair too.");
  return with_workspace(job, [&](Workspace& workspace) {
    const NodeSet selected = worth_verifying(workspace, workspace.select({ResourceType::kModel}));
    std::vector<const Node*> nodes;
    for (const NodeId id : workspace.graph().sorted(selected)) nodes.push_back(&workspace.graph().node(id));
    Verification verification(job);
    RunOptions options = workspace.options(Goal::kCompile);
    options.fail_fast = job.is_on("fail_fast");
    options.step = [&](Session& session, Node& node) { return verification.step(session, node); };
    RunOutcome outcome;
    if (nodes.empty()) {
      job.log.warn({"NothingToDo", Level::kWarn,
                    "Nothing to do. No incremental model, maintained table or materialized view is selected."});
    } else {
      report_concurrency(job.log, options.threads, workspace.project().target.name, nodes.size());
      outcome = run_nodes(*workspace.project().runtime, workspace.graph(), selected, options, verification);
    }
    const bool passed = verification.conclude(workspace, nodes, outcome.seconds);
    if (outcome.fatal) throw Error(*outcome.fatal);
    return passed ? Exit::kSuccess : Exit::kFailure;
  });
}

}  // namespace flowstone
