#include "verify/verify.h"

#include <algorithm>

#include "compile/compile.h"
#include "compile/errors.h"
#include "jinja/ops.h"
#include "manifest/views.h"
#include "materialize/python_model.h"
#include "materialize/upkeep.h"
#include "verify/table.h"
#include "verify/verified_model.h"
#include "verify/view_target.h"

namespace flowstone::verify {

bool can_drift(const Node& node) {
  return node.type == ResourceType::kModel && (node.is_incremental() || is_view_model(node));
}

Verdict Verifier::verify(Session& session, const Node& node) {
  if (is_python(node)) return unverifiable("it is a Python model");
  if (is_view_model(node) &&
      std::ranges::count(session.runtime().engine.materializations(), node.materialized(), &Materialization::name) == 0)
    return unverifiable("this engine has no materialized views");
  Node copy = copy_of(session, node);
  // The targets below a table are compared before it is written, and that is worth it only if it will be.
  const bool may_have_views = repair_.wanted && has_upkeep(session, copy);
  Verdict verdict = attempt(session, node, !may_have_views);
  if (!may_have_views || !verdict.needs(repair_) || verdict.was_written) return verdict;
  // A view's model names its target only once it is rendered.
  if (is_view_model(node)) on_node(session, copy, [&] { render_node(session, copy, Mode::kFullBuild); });
  with_upkeep(session, copy, /*is_repair=*/true, [&] {
    session.start_node(nullptr);
    verdict = attempt(session, node, true);
  });
  session.start_node(nullptr);
  return verdict;
}

Verdict Verifier::attempt(Session& session, const Node& node, bool may_write) {
  Node whole = copy_of(session, node);
  Verdict verdict;
  const auto work = [&] {
    // Rendering such a model would send its statement, and a repair would commit it.
    if (hook_writes_->writes_while_rendering(session, node)) {
      verdict = unverifiable(
          "its template or `sql_header` writes to the table, so the query alone does not say what belongs there");
      return;
    }
    if (repair_.wanted) open_write(session, whole);
    VerifiedModel verified(session, node, whole, repair_, hook_writes_);
    verified.may_write = may_write;
    try {
      verdict = is_view_model(node) ? of_target(verified) : counted(verify_table(verified));
    } catch (const Error& error) {
      std::string why = repair_.wanted ? "" : verified.comparer->missing_right(error);
      if (why.empty()) throw;
      verdict = unverifiable(std::move(why));
    }
  };
  // Leaving the node rolls back, ends its claims and closes its connection, with every temporary table.
  try {
    on_node(session, whole, work);
  } catch (...) {
    session.start_node(nullptr);
    throw;
  }
  session.start_node(nullptr);
  return verdict;
}

Verdict Verifier::of_target(VerifiedModel& verified) {
  verified.prepare();
  const std::unique_ptr<ViewTarget> table = verified.build.writer().view_target(verified.model, [&](const Node& model) {
    Node copy = copy_of(verified.session, model);
    render_node(verified.session, copy, Mode::kFullBuild);
    return copy;
  });
  const std::string name = table->name();
  std::unique_lock all(mutex_);
  Target& target = targets_[name];
  all.unlock();
  const std::lock_guard lock(target.mutex);
  // A verdict that still needs its repair is from the look that comes before one.
  const bool is_due =
      target.verdict && verified.may_write && target.verdict->needs(repair_) && !target.verdict->was_written;
  if (target.verdict && target.repairs == repairs_ && !is_due) return *target.verdict;
  const int before = repairs_;
  Verdict verdict = counted(verify_target(verified, *table));
  target.repairs = before + (verdict.was_written ? 1 : 0);
  target.verdict = verdict;
  return verdict;
}

Verdict Verifier::counted(Verdict verdict) {
  if (verdict.was_written) ++repairs_;
  return verdict;
}

}  // namespace flowstone::verify
