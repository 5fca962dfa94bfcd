#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/writer.h"
#include "manifest/model_config.h"
#include "materialize/materialize.h"

namespace flowstone {

/// One node being materialized, and the steps that the built-in materializations share.
class Build final : public NodeBuild {
 public:
  Build(Session& session, Node& node);

  const Invocation& invocation() const override { return session.runtime().invocation; }
  const Manifest& manifest() const override { return session.runtime().manifest; }
  Events& events() const override { return session.runtime().events; }
  SharedState& shared() const override { return session.runtime().shared; }
  Engine& engine() const override { return session.runtime().engine; }
  const Target& target() const override { return session.runtime().target; }
  const Strings& selection() const override { return session.runtime().selected_resources; }
  std::string_view query() const override;
  bool full_refresh() override;
  bool is_custom() const override;
  Node rendered(const Node& other) override;
  Relation relation_named(std::string schema, std::string identifier) const override;
  bool full_refresh_of(const Node& model) override;

  bool has_macro(std::string_view name) override;
  Value call_macro(std::string_view name, std::initializer_list<Value> arguments) override;
  Value value_of(const Relation& table) const override;
  Value value_of(const Columns& columns) const override;
  const Relation* relation_in(const Value& value) const override;

  Response run(std::string_view type, const std::function<Response()>& main) override;
  void replace(std::string_view type, const std::function<void(const Relation&)>& create) override;
  void run_audit(Staged& staged, const Fit& fit) override;
  std::int64_t create_table(const Relation& table, std::string_view sql, bool temporary = false) override;
  void create_view(const Relation& view, std::string_view sql) override;
  Response build_as(std::string_view materialization) override;
  Likeness compare_rows(const Relation& table, const Strings& queries, const Strings& ignored) override;

  void unrecorded(const std::function<void()>& work) override;
  void reconnect() override;

  /// For a command that has an Outlook: runs the pre-hooks and the header, of which only what sets up the connection is
  /// sent. Gives the query under the node's `query_settings`.
  std::string rehearse();
  /// Has run() leave out the last pre-hooks, as far as each only changes the table's rows. False if there is none.
  bool postpone_pre_hooks();
  /// Runs those. With a series they act on its table, and reach the node's own only when the series is published.
  void run_postponed_hooks(Series* series);

  /// Gives the relation the node's grants and comments. `revokes` takes away the grants that the node does not list.
  void grant_and_comment(const Value& built, bool revokes);

  /// Takes a whole relation or a patch through the audit, and publishes it. Gives what Staged::publish() does.
  std::int64_t publish(Staged& staged);

  Writer& writer();
  /// Opens the writer, if the node writes a relation.
  void open();

  Session& session;
  Context context;
  /// What a project's materialization put in the place of the compiled query before it called a built-in one, or "".
  std::string rewritten;
  Audit audit;  ///< Empty if there is none, or it has been called.
  /// If set, publish() gives it the staged relation, after the audit.
  std::function<void(const Relation&)> before_publish;

 private:
  jinja::Values hooks(std::string_view config);
  void run_hooks(std::string_view config, bool in_transaction);
  /// Runs the post-hooks of the transaction. It calls `before_exposure` ahead of a statement that would show its rows.
  void run_post_hooks(const std::function<void()>& before_exposure);
  std::string render_hook(std::string_view config, const Value& hook);
  /// With a preview, the hook acts on that wherever it names the node's relation.
  void send_hook(std::string_view config, std::string_view sql, const Relation* preview = nullptr);

  std::unique_ptr<Writer> writer_;
  std::unique_ptr<PythonRows> python_rows_;
  std::vector<std::size_t> hooks_on_draft_;  ///< The post-hooks that ran on a draft, and must not run again.
  jinja::Values postponed_hooks_;
  bool replaced_ = false;
  std::string fill_id_;  ///< The query id of the statement that filled a new table.
};

/// Runs the built-in materialization of this name, or the one for the node's type.
Response build_builtin(Build& build, std::string_view name);
/// The names of the materializations that Flowstone has for models on this engine.
Strings builtin_materializations(const Engine& engine);
/// Gives the SQL for the one row that says how the data test went. It first stores the failures, if they are to be.
std::string prepare_builtin_test(Build& build);
/// Gives the table with that row.
Value run_builtin_test(Build& build);

Response build_view(Build& build);
Response build_table(Build& build);
Response build_incremental(Build& build);
Response build_seed(Build& build);

/// Runs a project's own `{% materialization %}`, and gives what it stored as `main`.
Value run_custom(Build& build, const Macro& macro);
/// The project's own materialization for this node, or null if the built-in one applies.
const Macro* find_custom(const Runtime& runtime, const Node& node);
/// Throws for a kind of node that Flowstone cannot build.
void refuse_unsupported(const Node& node);
Response to_response(const Value& response);

bool writes_relation(const Runtime& runtime, const Node& node);

/// Runs `work` as on_node does, then writes the statements that were sent under target/run, also if it failed.
void on_build(Session& session, Node& node, const std::function<void(Build&)>& work);

}  // namespace flowstone
