#include "run/step.h"

#include "compile/compile.h"
#include "graph/graph.h"
#include "jinja/modules.h"
#include "manifest/model_config.h"
#include "materialize/build.h"
#include "materialize/clone.h"
#include "materialize/maintained.h"
#include "testing/data_test.h"
#include "testing/failing_rows.h"
#include "testing/freshness.h"
#include "testing/unit_test/unit_test.h"

namespace flowstone {
namespace {

Value response_value(const Response& response) {
  Value value = Value::dict({{"_message", response.message}});
  if (!response.code.empty()) value.as_dict().set("code", response.code);
  if (!response.query_id.empty()) value.as_dict().set("query_id", response.query_id);
  if (response.rows_affected >= 0) value.as_dict().set("rows_affected", response.rows_affected);
  if (!response.rebuild_reason.empty()) value.as_dict().set("rebuild_reason", response.rebuild_reason);
  return value;
}

void judge(NodeResult& result, const TestOutcome& outcome, bool warnings_fail) {
  const ModelConfig::Test config = ModelConfig(*result.node).test;
  const bool is_error = outcome.should_error && config.severity == Severity::kError;
  result.response = response_value(outcome.response);
  if (!is_error && !outcome.should_warn) {
    result.status = NodeStatus::kPass;
    result.failures = 0;
    if (outcome.response.code == kUnchanged) result.message = kUnchanged;
    return;
  }
  result.status = is_error || warnings_fail ? NodeStatus::kFail : NodeStatus::kWarn;
  result.failures = outcome.failures;
  result.message =
      fmt::format("Got {} result{}, configured to {} if {}", outcome.failures, outcome.failures == 1 ? "" : "s",
                  status_name(result.status), is_error ? config.error_if : config.warn_if);
}

void build(Session& session, Node& node, const RunOptions& options, const Audit& audit, NodeResult& result) {
  if (node.type == ResourceType::kExposure || node.type == ResourceType::kSavedQuery) {
    result.status = NodeStatus::kNoOp;
    result.message = "NO-OP";
    result.failures = 0;
  } else if (node.type == ResourceType::kTest) {
    judge(result, run_data_test(session, node), options.warnings_fail);
    result.stored_failures = writes_relation(session.runtime(), node);
    // Inside another node's transaction, an error in reading the rows would undo that node's write.
    if (options.shows_failing_rows && result.status != NodeStatus::kPass && !session.in_transaction())
      result.failing_rows = failing_rows(session, node, result.stored_failures);
  } else if (node.type == ResourceType::kUnitTest) {
    UnitOutcome outcome = run_unit_test(session, node);
    result.status = outcome.difference.empty() ? NodeStatus::kPass : NodeStatus::kFail;
    result.failures = outcome.difference.empty() ? 0 : 1;
    result.message = std::move(outcome.difference);
    result.response = response_value(outcome.response);
  } else if (!node.is_ephemeral()) {
    const Response response = materialize(session, node, audit);
    result.message = response.message;
    result.response = response_value(response);
    result.batches = response.batches;
    result.is_new = response.is_new;
    if (response.error) throw Error(*response.error);
    if (response.batches["failed"].truthy()) result.status = NodeStatus::kPartialSuccess;
    if (options.preview_seeds && node.type == ResourceType::kSeed) {
      result.table = preview(session, node, options.preview_rows);
    }
  }
}

void clone(Session& session, Node& node, NodeResult& result) {
  result.message = clone_node(session, node).message;
  result.response = Value::dict({{"_message", result.message}});
}

void check_source(Session& session, const Node& source, NodeResult& result) {
  const Freshness freshness = measure_freshness(session, source);
  const Value& criteria = source.fields["freshness"];
  result.response = Value::dict({{"_message", freshness.response.message}});
  result.table = Value::dict({{"max_loaded_at", jinja::make_datetime(freshness.max_loaded_at, "UTC")},
                              {"snapshotted_at", jinja::make_datetime(freshness.snapshotted_at, "UTC")},
                              {"age", freshness.age_seconds()}});
  result.status = freshness.exceeds(criteria["error_after"])  ? NodeStatus::kError
                  : freshness.exceeds(criteria["warn_after"]) ? NodeStatus::kWarn
                                                              : NodeStatus::kPass;
}

void record(NodeResult& result, Error error) {
  if (error.subject.empty()) error.subject = result.node->describe();
  result.status = NodeStatus::kError;
  result.message = error.render();
  result.error = std::move(error);
}

}  // namespace

bool attempt(NodeResult& result, std::string_view phase, const std::function<void()>& work) {
  const Instant start = now();
  try {
    work();
  } catch (const Error& error) {
    record(result, error);
  } catch (const std::exception& error) {
    record(result, internal_error("{}", error.what()));
  }
  result.timing.push_back({phase, start, now()});
  return !result.error;
}

NodeResult run_step(Session& session, Node& node, const RunOptions& options, const Audit& audit) {
  NodeResult result{.node = &node};
  const auto compile = [&] {
    if (options.goal == Goal::kClone || !is_executable(node) || node.type == ResourceType::kSeed) return;
    options.goal == Goal::kBuild ? open_and_compile(session, node) : compile_node(session, node);
  };
  const auto execute = [&] {
    if (options.goal == Goal::kBuild) build(session, node, options, audit, result);
    if (options.goal == Goal::kClone) clone(session, node, result);
    if (options.goal == Goal::kFreshness) check_source(session, node, result);
    if (options.goal == Goal::kPreview) result.table = preview(session, node, options.preview_rows);
  };
  if (attempt(result, "compile", compile)) attempt(result, "execute", execute);
  return result;
}

}  // namespace flowstone
