// A model that is one view, and writes to a table that it does not make.
#include <algorithm>

#include "engine/clickhouse/views/columns.h"
#include "engine/clickhouse/views/deploy.h"
#include "manifest/invocation.h"
#include "manifest/model_config.h"

namespace flowstone::clickhouse::views {
namespace {

class Explicit {
 public:
  Explicit(Server& server, const Deployment& deployment, const Model& model)
      : server_(server),
        node_(server.build.node),
        deployment_(deployment),
        view_(model.views.front()),
        target_(deployment.find(model.target)),
        deployed_(deployment.find(view_.name)),
        target_node_(server.node_at(model.target)),
        change_{.target = model.target,
                .rebuilds = trigger_of(view_) == Trigger::kReplacingRefresh,
                .settings = server.build.config().query_settings} {}

  void run() {
    if (target_ == nullptr || !target_->is_table()) {
      throw runtime_error("The target table {} {}.", change_.target.display(),
                          target_ == nullptr ? "was not found" : "is a " + target_->engine)
          .hint("Make it a `table` model, and select it too.");
    }
    const bool is_placeholder = deployed_ == nullptr || deployed_->engine == "View";
    if (server_.build.invocation().empty) {
      // The query reads nothing under --empty. A plain view gives its columns to what comes after, and fires for
      // nothing.
      if (is_placeholder) server_.build.create_view(server_.build.relation.as("view"), view_.query);
      return;
    }
    if (!server_.build.config().on_schema_change.is(OnSchemaChange::kIgnore) &&
        (target_node_ == nullptr || !ModelConfig(*target_node_).view.on_schema_change.is(OnSchemaChange::kIgnore))) {
      check_columns(
          server_, view_, change_.target,
          "Add the column to the target's model and set mv_on_schema_change='append_new_columns' there, or set "
          "on_schema_change='ignore' here to leave it out.");
    }
    if (deployed_ != nullptr && deployed_->view.target == change_.target) return keep_target();
    if (!is_placeholder && !server_.build.full_refresh()) {
      throw compilation_error(
          "The view {} cannot be given another target in place. Current target is \"{}\", but model references \"{}\".",
          view_.name.display(), (deployed_->is_view() ? deployed_->view.target : view_.name).display(),
          change_.target.display())
          .hint(fmt::format("Run: flowstone run --full-refresh --select {}", node_.name));
    }
    create();
  }

 private:
  /// What a full refresh of this view must select, if it is not to be refused.
  std::string selection() const {
    const bool alone = change_.rebuilds || !catches_up(node_) || target_node_ == nullptr;
    return alone ? node_.name : target_node_->name + " " + node_.name;
  }

  Error would_double() const {
    return runtime_error(
               "{} already holds the history of {}, and a full refresh of the view alone would double it. Nothing was "
               "changed.",
               change_.target.display(), view_.name.display())
        .hint(target_node_ == nullptr ? "Set catchup=False to keep the target's rows."
                                      : fmt::format("Select the target too (flowstone run --full-refresh --select {}), "
                                                    "or set catchup=False to keep its rows.",
                                                    selection()));
  }

  void keep_target() {
    if (server_.build.full_refresh() && !server_.was_rebuilt(change_.target)) {
      if (catches_up(node_) && !change_.rebuilds) throw would_double();
      if (change_.rebuilds || trigger_of(view_) != trigger_of(view_of(*deployed_))) {
        change_.retired.push_back(retire(deployment_, *deployed_));
        return open(!view_.refresh.empty(), true);
      }
    }
    check_update(server_, *deployed_, view_, selection());
    check_sharing(deployment_, change_.target, {view_}, {});
    update(server_, *deployed_, view_);
  }

  void create() {
    if (deployed_ != nullptr) {
      for (const Table* view : implicit_views(deployment_, view_.name, {}, project_names(server_)))
        change_.retired.push_back(retire(deployment_, *view));
      change_.retired.push_back(retire(deployment_, *deployed_));
    } else if (const Table* forerunner = find_forerunner()) {
      server_.build.inform(
          fmt::format("The view {} takes over from {}.", view_.name.display(), forerunner->name.display()));
      change_.rebuilds = false;
      change_.retired.push_back(retire(deployment_, *forerunner));
      open(false, true);
      return disown(server_, deployment_, change_.target, change_.retired);
    }
    const bool moves = deployed_ != nullptr && deployed_->engine != "View";
    bool history = catches_up(node_) || !view_.refresh.empty();
    if (history && !change_.rebuilds && has_filled_target()) {
      if (server_.build.full_refresh() && catches_up(node_)) throw would_double();
      server_.build.warn(fmt::format(
          "The view {} was missing. It is made again with no backfill, so {} lacks the rows that arrived meanwhile.",
          view_.name.display(), change_.target.display()));
      history = false;
    }
    open(history, moves);
  }

  bool has_filled_target() const {
    const Record* record = deployment_.record(view_.name, change_.target);
    return record != nullptr && has_uuid(record->filled, target_->uuid) && !server_.was_rebuilt(change_.target) &&
           !server_.is_empty(change_.target);
  }

  /// A view whose work this model goes on with under a new name; null if there is none.
  const Table* find_forerunner() const {
    const IsModel is_model = project_names(server_);
    if (const Table* view = migrated_view(deployment_, change_.target, view_.name, is_model)) return view;
    const std::vector<const Table*> managed = managed_views(server_, deployment_, change_.target);
    const std::vector<const Table*> implicit = implicit_views(deployment_, change_.target, {}, is_model);
    const std::vector<const Table*> unrecorded = possible_sections(deployment_, change_.target, {}, is_model);
    const bool has_own_views = target_node_ != nullptr && target_node_->materialized() == "materialized_view";
    const Table* rival = nullptr;
    for (const Table* view : deployment_.writers(change_.target)) {
      // What dbt would have named the view of the target's earlier model is taken over only if it has the same query.
      const bool was_implicit =
          std::ranges::count(implicit, view) > 0 ||
          (std::ranges::count(unrecorded, view) > 0 && view->name.table == change_.target.table + "_mv");
      const bool was_ours = was_implicit ? !has_own_views : deployment_.record(view->name, change_.target) != nullptr;
      if (!was_ours || std::ranges::count(managed, view) > 0) continue;
      if (does_the_same(server_, *view, view_)) return view;
      if (was_implicit && std::ranges::count(server_.sources(view_.query), deployment_.source_of(view->name)) > 0)
        rival = view;
    }
    if (rival == nullptr) return nullptr;
    throw runtime_error(
        "{} is still fed from the same table by {}, the view of its earlier model, so this view would double its rows.",
        change_.target.display(), rival->name.display())
        .hint(fmt::format(
            "Name this model {} to take over from that view. Or drop that view, and run the target and its views with "
            "--full-refresh.",
            rival->name.table));
  }

  void open(bool history, bool succeeds) {
    check_sharing(deployment_, change_.target, {view_}, change_.retired);
    change_.feeds.push_back(make_feed(server_, node_, view_, history));
    change_.feeds.back().succeeds = succeeds;
    apply(server_, deployment_, change_);
  }

  Server& server_;
  const Node& node_;
  const Deployment& deployment_;
  const View& view_;
  const Table* target_;
  const Table* deployed_;
  const Node* target_node_;
  Change change_;
};

}  // namespace

void deploy_explicit(Server& server, const Deployment& deployment, const Model& model) {
  Explicit(server, deployment, model).run();
}

}  // namespace flowstone::clickhouse::views
