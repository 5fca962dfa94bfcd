#include "run/auditor.h"

#include <algorithm>
#include <string>
#include <utility>

#include "jinja/ops.h"
#include "manifest/model_config.h"
#include "materialize/build.h"
#include "materialize/maintained.h"
#include "run/holding.h"
#include "run/step.h"
#include "testing/failing_rows.h"
#include "testing/preview.h"

namespace flowstone {
namespace {

bool has_rows_to_show(const NodeResult& result) {
  return result.status == NodeStatus::kFail || result.status == NodeStatus::kWarn;
}

bool stores_view(const Node& test) { return ModelConfig(test).test.store_as.is("view"); }

/// Whether it is a view that this run is still to build.
bool is_to_come(const Runtime& runtime, const Node* between) {
  return !between->is_ephemeral() && std::ranges::binary_search(runtime.selected_resources, between->unique_id);
}

bool runs_ahead_of_view(const Runtime& runtime, const Auditor::Test& test) {
  return std::ranges::any_of(test.between, [&](const Node* node) { return is_to_come(runtime, node); });
}

}  // namespace

Auditor::Auditor(Session& session, Node& node, const RunOptions& options, Announce announce)
    : session_(session), node_(node), options_(options), announce_(std::move(announce)) {}

std::vector<NodeResult> Auditor::run(const std::vector<Test>& tests) {
  std::vector<NodeResult> results = {
      run_step(session_, node_, options_, [&](const Relation& relation) { audit(relation, tests); })};
  NodeResult& result = results.front();
  const bool published = !result.failed();
  if (is_held_ && !result.cancelled()) {
    result.status = NodeStatus::kError;
    result.held_back = true;
    result.error = held_back();
    result.message = trim(fmt::format("{}\n  {}", result.error->cause, result.error->next_step));
    result.response = Value::dict();
    result.batches = {};
  } else if (!was_called_ && published && result.message != kUnchanged) {
    const bool is_custom = find_custom(session_.runtime(), node_) != nullptr;
    report_unheld(session_.runtime().events, node_,
                  is_custom ? fmt::format("the project's materialization '{}' calls no built-in one to stage its write",
                                          node_.materialized())
                            : "it is written in place, as the target of a materialized view is");
  }
  for (Trial& trial : trials_) {
    finish(trial, published);
    results.push_back(std::move(trial.result));
  }
  return results;
}

void Auditor::audit(const Relation& relation, const std::vector<Test>& tests) {
  was_called_ = true;
  in_transaction_ = session_.in_transaction();
  Preview preview(session_, node_, relation);
  for (const Test& test : tests) {
    if (is_broken_) break;
    if (is_ready(test) && bind(preview, test)) try_test(preview, test);
  }
  is_held_ = is_broken_ || !failures_.empty();
  if (!is_held_) return;
  // Reading rows can end the transaction where counting them did not, so it waits until every test has run.
  for (Trial& trial : trials_) {
    if (in_transaction_ && !is_broken_) carry_failures(trial);
  }
  for (Trial& trial : trials_) {
    if (!in_transaction_ || !options_.shows_failing_rows || !has_rows_to_show(trial.result)) continue;
    if (!bind(preview, *trial.test)) continue;
    session_.start_node(&trial.bound);
    trial.result.failing_rows = failing_rows(session_, trial.bound, writes_relation(session_.runtime(), trial.bound));
  }
  throw held_back();
}

/// A test waits for its own turn if a relation that it reads is missing. It also does if it reads a view that is still
/// to be built, and either no reader has that view yet or this node is held back anyway.
bool Auditor::is_ready(const Test& test) {
  const Runtime& runtime = session_.runtime();
  const auto is_missing = [&](const Node* node) { return session_.type_of(runtime.relation_of(*node)).empty(); };
  const auto comes_later = [&](const Node* node) {
    return is_to_come(runtime, node) && (own_test_failed_ || is_missing(node));
  };
  return std::ranges::none_of(test.failed, is_missing) && std::ranges::none_of(test.between, comes_later);
}

bool Auditor::bind(Preview& preview, const Test& test) {
  try {
    preview.read_through(test.between);
    return true;
  } catch (const Error& error) {
    if (error.kind == ErrorKind::kInterrupted) throw;
    check_transaction();
    if (is_broken_) failures_.push_back(test.node->name);
    session_.runtime().events.emit(
        {"CannotTestBeforePublish", Level::kWarn,
         fmt::format("The test {} cannot run before {} is published, since a view between them fails: {}",
                     test.node->name, node_.name, error.cause),
         &node_});
    return false;
  }
}

void Auditor::try_test(Preview& preview, const Test& test) {
  Node& node = *test.node;
  Trial& trial = trials_.emplace_back(Trial{.test = &test});
  const bool stores = writes_relation(session_.runtime(), node);
  {
    const Session::TemplateScope scope(&session_);
    trial.bound = node;
    trial.bound.config = jinja::to_dict(node.config);
    // A view would point at the preview. A transaction can write to only one database.
    if (stores_view(node)) trial.bound.config.as_dict().set("store_failures_as", "table");
    if (in_transaction_ && node.database != node_.database) trial.bound.config.as_dict().set("store_failures", false);
  }
  trial.result = announce_(node, [&] {
    NodeResult result = run_step(session_, trial.bound, options_);
    result.node = &node;
    result.stored_failures = stores && !result.error;
    return result;
  });
  {
    const Session::TemplateScope scope(&session_);
    node.compiled = trial.bound.compiled;
  }
  preview.restore_names(node);
  if (trial.result.cancelled()) throw Error(*trial.result.error);
  if (trial.result.failed()) failures_.push_back(node.name);
  if (trial.result.failed() && !runs_ahead_of_view(session_.runtime(), test)) own_test_failed_ = true;
  if (trial.result.error) check_transaction();
  // A later test may end the transaction. What is stored in another database never was in it.
  const bool is_elsewhere = stores && !writes_relation(session_.runtime(), trial.bound);
  if (in_transaction_ && (trial.result.failed() || is_elsewhere)) carry_failures(trial);
}

void Auditor::carry_failures(Trial& trial) {
  if (!trial.result.stored_failures || trial.carried) return;
  const Runtime& runtime = session_.runtime();
  try {
    session_.start_node(&trial.bound);
    trial.carried.emplace(session_, writes_relation(runtime, trial.bound)
                                        ? runtime.relation_of(trial.bound).render()
                                        : fmt::format("(\n{}\n)", failures_query(session_, trial.bound)));
  } catch (const Error& error) {
    if (error.kind == ErrorKind::kInterrupted) throw;
    trial.result.stored_failures = false;
    check_transaction();
    if (is_broken_ && !trial.result.failed()) failures_.push_back(trial.bound.name);
  }
}

/// After some errors a transaction refuses every statement, and its `commit` would roll back without a word.
void Auditor::check_transaction() {
  try {
    if (in_transaction_ && !is_broken_) session_.lookup("select 1");
  } catch (const Error& error) {
    if (error.kind == ErrorKind::kInterrupted) throw;
    is_broken_ = true;
  }
}

Error Auditor::held_back() const {
  Strings notes;
  if (node_.materialized() == "view")
    notes.emplace_back("If the view was there before, it still shows what its old query finds in its tables.");
  if (is_broken_) notes.emplace_back("An error ended its transaction, so any tests after that one are skipped.");
  if (!in_transaction_ && !ModelConfig(node_).pre_hooks.empty()) {
    notes.emplace_back("What its pre-hooks did stays, unless they ran on the draft of an increment.");
  }
  if (!in_transaction_ && !ModelConfig(node_).post_hooks.empty()) {
    notes.emplace_back(
        "Its post-hooks have not run, but for any first ones that optimize, update or delete from {{ this }}. If a "
        "test needs another of them, move that work into the query.");
  }
  Error error = runtime_error("Held back by {}: {}. Nothing was published, and the next build loads the same rows.",
                              count_of(failures_.size(), "failing test"), join(failures_, ", "))
                    .hint(join(notes, " "));
  error.subject = node_.describe();
  return error;
}

/// What is left to do for a test once the node's transaction has ended. None of it changes the test's status.
void Auditor::finish(Trial& trial, bool published) {
  Node& test = *trial.test->node;
  NodeResult& result = trial.result;
  result.held_back = is_held_;
  const bool is_there = !in_transaction_ || (published && writes_relation(session_.runtime(), trial.bound));
  // A view that is yet to be built would not give the rows that its draft gave.
  const bool reads_published = published && !runs_ahead_of_view(session_.runtime(), *trial.test);
  const bool shows = in_transaction_ && published && options_.shows_failing_rows && has_rows_to_show(result);
  if (!result.stored_failures && !shows) return;
  try {
    session_.start_node(&test);
    if (result.stored_failures && reads_published && stores_view(test)) {
      store_failures(session_, test, "view", failures_query(session_, test));
    } else if (result.stored_failures && !is_there) {
      result.stored_failures = trial.carried.has_value();
      if (trial.carried) trial.carried->store(session_, test);
    } else if (const std::string header = ModelConfig(test).sql_header; !result.stored_failures && !header.empty()) {
      session_.run(header);
    }
    if (shows) result.failing_rows = failing_rows(session_, test, result.stored_failures);
  } catch (const Error& error) {
    if (!std::exchange(result.stored_failures, false)) return;
    session_.runtime().events.emit(
        {"Note", Level::kWarn, fmt::format("The failures of {} were not stored: {}", test.name, error.cause), &test});
  }
}

}  // namespace flowstone
