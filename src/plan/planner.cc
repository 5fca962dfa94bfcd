#include "plan/planner.h"

#include <algorithm>

#include "compile/compile.h"
#include "compile/errors.h"
#include "context/adapter.h"
#include "jinja/ops.h"
#include "maintain/records.h"
#include "manifest/views.h"
#include "materialize/materialize.h"

namespace flowstone::plan {

Planner::Planner(Runtime& runtime, std::vector<bool> selected, bool diffs)
    : runtime_(runtime),
      outlook_(runtime),
      selected_(std::move(selected)),
      diffs_(diffs),
      comparer_(make_comparer(runtime.target, runtime.engine.dialect())),
      forecasts_(selected_.size()),
      effects_(selected_.size()) {
  runtime.manifest.index();
}

void Planner::start(Session& session, std::span<Node* const> hooks) {
  for (Node* hook : hooks) {
    run_operation_hook(session, *hook, Value::dict());
    add_missing(hook_names_, names_made_by(session.withheld(), session.dialect().traits().syntax));
  }
  session.start_node(nullptr);
  tables_ = comparer_->table_columns(session);
  Strings names;
  for (const Node& node : runtime_.manifest.nodes) {
    if (node.materialized() == "view") names.push_back(node.alias);
    const Node* target = is_view_model(node) ? declared_target(runtime_.manifest, node) : nullptr;
    if (target != nullptr && selected_[position_of(node)]) fed_.insert(target);
  }
  for (StoredView& view : names.empty() ? std::vector<StoredView>() : comparer_->views(session, names))
    views_.emplace(lower(view.path.back()), std::move(view));
}

const StoredView* Planner::stored_view(const Node& node) const {
  const Dialect& dialect = runtime_.engine.dialect();
  for (auto [at, end] = views_.equal_range(lower(node.alias)); at != end; ++at) {
    const Strings& path = at->second.path;
    if (dialect.same_name(path.back(), node.alias) && dialect.same_name(path[path.size() - 2], node.schema) &&
        (path.size() == 2 || dialect.same_name(path[0], node.database)))
      return &at->second;
  }
  return nullptr;
}

const Columns* Planner::stored_table(const Node& node) const {
  const auto found = node.is_refable() ? tables_.find(runtime_.relation_of(node).render()) : tables_.end();
  return found != tables_.end() ? &found->second : nullptr;
}

std::string Planner::shape_of(const Node& test) const {
  const Value& metadata = test.fields["test_metadata"];
  const std::string name = jinja::to_string(metadata["name"]);
  const Node* subject = runtime_.manifest.find(jinja::to_string(test.fields["attached_node"]));
  if ((name != "unique" && name != "not_null") || subject == nullptr || !selected_[position_of(*subject)] ||
      metadata["namespace"].truthy() || metadata["kwargs"].as_dict().size() != 2 || test.config["where"].truthy() ||
      has_override(runtime_, "test_" + name, test.package_name) ||
      has_override(runtime_, "get_where_subquery", test.package_name))
    return "";
  const Columns& next = forecasts_[position_of(*subject)].columns;
  const Columns* columns =
      next.empty() && forecasts_[position_of(*subject)].action == Action::kUnchanged ? stored_table(*subject) : &next;
  const std::string column = jinja::to_string(metadata["kwargs"]["column_name"]);
  const Column* found = columns != nullptr ? runtime_.engine.dialect().find_column(*columns, column) : nullptr;
  return found != nullptr ? concat({name, " ", column, " ", found->type}) : "";
}

Effect Planner::above(const Node& node) {
  Effect effect;
  for (const std::string& id : node.depends_on) {
    const Node* parent = runtime_.manifest.find(id);
    if (parent == nullptr || !parent->is_refable()) continue;
    // A view depends on the table that it writes to, and does not read it.
    if (is_view_model(node) && declared_target(runtime_.manifest, node) == parent) continue;
    effect.add(effect_of(*parent));
    // The graph does not put a view's target after the view.
    if (fed_.contains(parent)) effect.add({.changed = parent, .unevaluated = diffs_ ? parent : nullptr});
  }
  return effect;
}

Effect Planner::effect_of(const Node& node) {
  std::optional<Effect>& known = effects_[position_of(node)];
  if (known) return *known;
  const bool is_view = node.materialized() == "view";
  const Effect effect = is_view || node.is_ephemeral() || is_view_model(node) ? above(node) : Effect();
  // A view that the build leaves alone reads the new tables with its old query.
  const StoredView* view = is_view ? stored_view(node) : nullptr;
  if (view != nullptr && outlook_.is_read_by(view->query))
    outlook_.foresee(runtime_.relation_of(node), {}, view->query);
  return known.emplace(effect);
}

void Planner::step(Session& session, Node& node) {
  if (node.is_ephemeral()) return compile_node(session, node);
  if (!node.is_refable() && node.type != ResourceType::kTest && node.type != ResourceType::kFunction) return;
  const std::string shape = node.type == ResourceType::kTest ? shape_of(node) : "";
  const std::size_t position = position_of(node);
  std::unique_lock lock(mutex_);
  if (bound_.contains(shape)) return;
  const Setting setting{
      above(node), stored_view(node), stored_table(node), hook_names_, diffs_ ? comparer_.get() : nullptr, position};
  lock.unlock();
  if (diffs_ && !std::exchange(session.keeps_connection, true)) {
    // The records are judged by the settings of a build, and not by those of a comparison.
    maintain::doubt_in([&] { runtime_.engine.watcher().surroundings(session); });
    comparer_->prepare(session, Node(), /*read_only=*/true);
  }
  Effect effect;
  on_node(session, node, [&] { effect = plan_node(session, node, setting, forecasts_[position]); });
  lock.lock();
  effects_[position] = effect;
  // A test that was excused has a note.
  if (!shape.empty() && forecasts_[position].notes.empty()) bound_.insert(shape);
}

bool Planner::reaches(const Node& exposure) {
  const std::lock_guard lock(mutex_);
  return above(exposure).changed != nullptr;
}

}  // namespace flowstone::plan
