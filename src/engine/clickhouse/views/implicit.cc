// A model that makes its own target, and a view for each of its sections.
#include <algorithm>

#include "engine/clickhouse/views/columns.h"
#include "engine/clickhouse/views/deploy.h"
#include "manifest/invocation.h"
#include "manifest/model_config.h"

namespace flowstone::clickhouse::views {
namespace {

class Implicit {
 public:
  Implicit(Server& server, const Deployment& deployment, const Model& model)
      : server_(server),
        node_(server.build.node),
        deployment_(deployment),
        model_(model),
        table_(deployment.find(model.target)),
        own_(implicit_views(deployment, model.target, model.names(), project_names(server))),
        change_{.target = model.target, .settings = server.build.config().query_settings} {}

  void run() {
    check_names();
    const bool has_table = table_ != nullptr && table_->is_table();
    if (server_.build.invocation().empty) {
      // The query reads nothing under --empty, and a view must not be left so.
      if (!has_table) replace_target();
      return;
    }
    const bool unused = has_table && deployment_.writers(model_.target).empty() && server_.is_empty(model_.target);
    !has_table || unused || server_.full_refresh() ? rebuild() : change_in_place();
  }

 private:
  void check_names() const {
    for (const View& view : model_.views) {
      const Node* other = server_.node_at(view.name);
      const Table* found = deployment_.find(view.name);
      if (other == nullptr && (found == nullptr || found->view.target == model_.target)) continue;
      throw compilation_error("This model needs the name {} for its view, but {} has it.", view.name.display(),
                              other != nullptr ? other->describe() : "something else in the database")
          .hint("Rename one of them, or name the view with markers such as --events:begin and --events:end.");
    }
  }

  void replace_target() {
    change_.rebuilds = true;
    if (table_ != nullptr && table_->is_view()) change_.retired.push_back(retire(deployment_, *table_));
    apply(server_, deployment_, change_, [&](const Relation& table) {
      server_.db.run(
          server_.build.macro_sql("create_empty_table", {server_.build.value_of(table), server_.build.query()}));
      if (change_.feeds.size() > 1) check_sections({table.schema, table.identifier});
    });
  }

  void check_sections(const TableName& table) {
    for (const View& view : model_.views)
      check_columns(server_, view, table, "Give the columns the same names in every section.");
  }

  void rebuild() {
    for (const Table* view : own_) change_.retired.push_back(retire(deployment_, *view));
    for (const View& view : model_.views) {
      Feed& feed =
          change_.feeds.emplace_back(make_feed(server_, node_, view, catches_up(node_) || !view.refresh.empty()));
      feed.succeeds = find_forerunner(feed);
    }
    add_contributors(server_, deployment_, change_);
    claim_names();
    replace_target();
    server_.note_rebuilt(model_.target);
    disown_removed();
  }

  void change_in_place() {
    for (const Table* view : own_) {
      if (!is_wanted(view->name)) change_.retired.push_back(retire(deployment_, *view));
    }
    for (const View& view : model_.views) {
      if (const Table* deployed = deployment_.find(view.name)) {
        check_update(server_, *deployed, view, node_.name);
        continue;
      }
      Feed& feed = change_.feeds.emplace_back(make_feed(server_, node_, view, false));
      feed.succeeds = find_forerunner(feed);
      if (!feed.succeeds && catches_up(node_) && view.refresh.empty()) {
        server_.build.warn(
            fmt::format("The view {} is new, but {} is not, so it gets no history. Run with --full-refresh for that.",
                        view.name.display(), model_.target.display()));
      }
    }
    check_sharing(deployment_, model_.target, model_.views, change_.retired);
    for (const Table* view : possible_sections(deployment_, model_.target, model_.names(), project_names(server_))) {
      if (std::ranges::count(change_.retired, view->name, &Retired::name) > 0) continue;
      server_.build.warn(
          fmt::format("The view {} writes to {}, but is no section of the model. If it once was, drop it.",
                      view->name.display(), model_.target.display()));
    }
    conform_table(server_, "on_schema_change", [&] { change_views(); });
  }

  void change_views() {
    if (*server_.build.config().on_schema_change != OnSchemaChange::kIgnore && model_.views.size() > 1)
      check_sections(model_.target);
    if (!change_.feeds.empty() || !change_.retired.empty()) {
      claim_names();
      apply(server_, deployment_, change_);
      disown_removed();
    }
    for (const View& view : model_.views) {
      if (const Table* deployed = deployment_.find(view.name)) update(server_, *deployed, view);
    }
  }

  /// Whether a view that is being retired reads the feed's source. One that dbt made for a section since renamed is
  /// known by its query.
  bool find_forerunner(const Feed& feed) {
    const auto same_source = [&](const TableName& source) { return std::ranges::count(feed.sources, source) > 0; };
    if (std::ranges::any_of(change_.retired, same_source, &Retired::source)) return true;
    if (deployment_.find(feed.view.name) != nullptr) return false;
    const Table* rival = nullptr;
    for (const Table* view : possible_sections(deployment_, model_.target, model_.names(), project_names(server_))) {
      if (does_the_same(server_, *view, feed.view)) {
        change_.retired.push_back(retire(deployment_, *view));
        return true;
      }
      if (same_source(deployment_.source_of(view->name))) rival = view;
    }
    if (rival == nullptr) return false;
    throw runtime_error(
        "The new view {} and the deployed {} would both feed {} from the same table, and there is no record of whose "
        "the second is.",
        feed.view.name.display(), rival->name.display(), model_.target.display())
        .hint(
            "If it is a section's old name, run once under that name, and then rename it. If it is not of this model, "
            "run once without the new section.");
  }

  bool is_wanted(const TableName& name) const { return std::ranges::count(model_.views, name, &View::name) > 0; }

  /// Before the views are made, so that a run which is cut off leaves none without an owner.
  void claim_names() {
    TableNames names = model_.names();
    for (const Table* view : own_) names.push_back(view->name);
    std::vector<Record> records;
    for (const TableName& name : names) {
      const Record* known = deployment_.record(name, model_.target);
      if (known == nullptr || !known->implicit) records.push_back({name, model_.target, true, "", "unchecked"});
    }
    write_records(server_.db, deployment_, records);
  }

  void disown_removed() {
    std::vector<Record> records;
    for (const Table* view : own_) {
      if (!is_wanted(view->name)) records.push_back({view->name, model_.target});
    }
    write_records(server_.db, deployment_, records);
  }

  Server& server_;
  const Node& node_;
  const Deployment& deployment_;
  const Model& model_;
  const Table* table_;
  const std::vector<const Table*> own_;
  Change change_;
};

}  // namespace

void deploy_implicit(Server& server, const Deployment& deployment, const Model& model) {
  Implicit(server, deployment, model).run();
}

}  // namespace flowstone::clickhouse::views
