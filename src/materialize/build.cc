#include "materialize/build.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "compare/equality.h"
#include "compare/variants.h"
#include "compile/compile.h"
#include "compile/errors.h"
#include "context/column_object.h"
#include "context/draft_reading.h"
#include "context/node_files.h"
#include "engine/cluster.h"
#include "jinja/ops.h"
#include "materialize/python_model.h"
#include "materialize/table_hooks.h"

namespace flowstone {

Build::Build(Session& session, Node& node)
    : NodeBuild(session, node, session.runtime().relation_of(node)),
      session(session),
      context(session, &node, node.package_name) {}

Response Build::run(std::string_view type, const std::function<Response()>& main) {
  // A hook that commits can leave these behind a kill, even with transactions.
  for (const std::string_view suffix : {kDraftSuffix, kBackupSuffix}) session.drop(relation.suffixed(suffix));
  const bool existed = !session.type_of(relation).empty();

  run_hooks("pre-hook", false);
  run_hooks("pre-hook", true);
  if (is_python(node)) {
    // What the hooks did to the table itself must be undone if the model fails.
    const auto names_table = [](const Value& hook) { return contains(jinja::to_string(hook["sql"]), "this"); };
    const bool has_own_edits =
        session.in_transaction() && existed && std::ranges::any_of(hooks("pre-hook"), names_table);
    if (!has_own_edits) session.commit();
    python_rows_ = run_python(*this, has_own_edits);
    rewritten = python_rows_->query;
  }
  session.begin();
  // A hook that commits would publish ahead of the audit.
  std::optional<Session::Uncommitted> uncommitted;
  if (audit) uncommitted.emplace(session);
  Response response = main();
  response.is_new = replaced_ || full_refresh();
  response.query_id = fill_id_.empty() ? session.query_id() : fill_id_;

  // For post-hooks that call load_result('main').
  context.call_macro("store_raw_result", {"main", response.message, response.code.empty() ? Value() : response.code,
                                          response.rows_affected < 0 ? Value() : response.rows_affected});

  const Value built = relation_value(relation.as(type));
  session.note(relation, std::string(type));
  if (replaced_ && type == "table") context.call_macro("create_indexes", {built});
  grant_and_comment(built, !replaced_);
  // As in dbt, the hooks of an incremental model's first run find is_incremental() false, as its query did.
  if (!existed && node.is_incremental()) context.set_mode(Mode::kFirstBuild, node);
  const auto finish_audit = [&] {
    if (audit && session.in_transaction()) {
      if (has_macro("_prepare_audit")) call_macro("_prepare_audit", {});
      std::exchange(audit, {})(relation.as(type));
    }
    uncommitted.reset();
  };
  run_post_hooks(uncommitted ? finish_audit : std::function<void()>());
  finish_audit();
  session.commit();
  run_hooks("post-hook", false);
  session.commit();
  context.set_mode(Mode::kAsDeployed, node);
  return response;
}

void Build::grant_and_comment(const Value& built, bool revokes) {
  context.call_macro("apply_grants", {built, jinja::deep_copy(config().grants), revokes});
  context.call_macro("persist_docs", {built, context.lookup(Value::interned("model"))});
}

jinja::Values Build::hooks(std::string_view config) {
  // From the context, where a project's materialization may have added to them.
  return jinja::to_values(context.builtin(Value::interned(config == "pre-hook" ? "pre_hooks" : "post_hooks")));
}

void Build::run_hooks(std::string_view config, bool in_transaction) {
  jinja::Values all = hooks(config);
  if (config == "pre-hook") all.resize(all.size() - postponed_hooks_.size());
  for (const Value& hook : all) {
    if (hook["transaction"].truthy() != in_transaction) continue;
    if (in_transaction) session.begin();
    send_hook(config, render_hook(config, hook));
  }
}

void Build::run_post_hooks(const std::function<void()>& before_exposure) {
  bool watches = before_exposure && session.in_transaction();
  bool mends_later = false;
  const Session::Screen screen(session, [&](std::string_view sql) {
    const std::size_t at = watches ? find_exposure(sql, dialect.traits().syntax, mends_later) : sql.size();
    if (at >= sql.size()) return sql;
    watches = false;
    session.run(sql.substr(0, at));
    session.outside_templates(before_exposure);
    return sql.substr(at);
  });
  const jinja::Values all = hooks("post-hook");
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!all[i]["transaction"].truthy() || std::ranges::count(hooks_on_draft_, i) > 0) continue;
    session.begin();
    // While a template runs statements of its own, the next ones are not known.
    mends_later = true;
    const std::string sql = render_hook("post-hook", all[i]);
    mends_later = std::ranges::any_of(std::span(all).subspan(i + 1), changes_own_rows);
    send_hook("post-hook", sql);
  }
}

std::string Build::rehearse() {
  run_hooks("pre-hook", false);
  run_hooks("pre-hook", true);
  if (!config().sql_header.empty()) {
    send_hook("sql_header", macro_sql("_sql_header", {}));
    context.set("_header_has_run", true);
  }
  const bool has_settings = config().query_settings.truthy() && has_macro("_with_settings");
  return has_settings ? macro_sql("_with_settings", {query(), config().query_settings}) : std::string(query());
}

bool Build::postpone_pre_hooks() {
  if (is_python(node)) return false;
  const jinja::Values all = hooks("pre-hook");
  postponed_hooks_.assign(std::find_if_not(all.rbegin(), all.rend(), changes_own_rows).base(), all.end());
  return !postponed_hooks_.empty();
}

void Build::run_postponed_hooks(Series* series) {
  Strings statements;
  for (const Value& hook : postponed_hooks_) {
    std::string& sql = statements.emplace_back(render_hook("pre-hook", hook));
    // Repeated on the table after the tests, it must match the same rows as on the draft.
    if (series != nullptr) sql = compare::with_clock_stopped(session, sql);
    send_hook("pre-hook", sql, series != nullptr ? &series->table : nullptr);
  }
  if (series == nullptr) return;
  series->repeat_edits = [this, statements] {
    for (const std::string& sql : statements) send_hook("pre-hook", sql);
  };
}

std::string Build::render_hook(std::string_view config, const Value& hook) {
  const Reaching as_written(session, {});
  return context.render_text(jinja::to_string(hook["sql"]), fmt::format("a {} of {}", config, node.place.path));
}

void Build::send_hook(std::string_view config, std::string_view sql, const Relation* preview) {
  const Reaching as_written(session, {});
  if (dialect.trim_query(sql).empty()) return;
  try {
    // The engine is to take it for the project's SQL, which runs under the user's own settings.
    const Session::TemplateScope scope(&session);
    session.run(preview != nullptr ? reading_draft(session.runtime(), node, *preview, sql) : std::string(sql));
  } catch (Error& error) {
    error.cause = fmt::format("In a {}: {}", config, error.cause);
    throw;
  }
}

void Build::replace(std::string_view type, const std::function<void(const Relation&)>& create) {
  replaced_ = true;
  publish(*writer().stage_whole(relation.as(type), create));
}

std::int64_t Build::publish(Staged& staged) {
  run_audit(staged, {});
  if (before_publish) before_publish(staged.batch);
  return staged.publish({});
}

Writer& Build::writer() {
  if (!writer_) writer_ = session.runtime().engine.writer(*this);
  return *writer_;
}

void Build::run_audit(Staged& staged, const Fit& fit) {
  const std::optional<Relation> preview = audit ? staged.preview(fit) : std::nullopt;
  if (!preview) return;
  try {
    const jinja::Values all = hooks("post-hook");
    const std::vector<std::size_t> early = preview->is_view() ? std::vector<std::size_t>() : hooks_on_own_rows(all);
    for (const std::size_t i : early) send_hook("post-hook", render_hook("post-hook", all[i]), &*preview);
    if (preview->render() == staged.batch.render()) hooks_on_draft_ = early;
    std::exchange(audit, {})(*preview);
  } catch (const Error& error) {
    // After an interruption, the end of its claim drops a table's draft. A view has no claim.
    if (error.kind != ErrorKind::kInterrupted) {
      staged.discard();
    } else if (preview->is_view()) {
      const Shield shield(session);
      staged.discard();
    }
    throw;
  }
}

std::int64_t Build::create_table(const Relation& table, std::string_view sql, bool temporary) {
  if (!temporary && is_sharded(session, relation)) return session.reach().cluster->fill_shards(*this, table, sql);
  const std::int64_t rows =
      session.execute(macro_sql("create_table_as", {temporary, relation_value(table), sql}), Fetch::kNothing)
          .rows_affected;
  fill_id_ = session.query_id();
  return rows >= 0 ? rows : count_rows(session, table.render());
}

void Build::create_view(const Relation& view, std::string_view sql) {
  session.run(macro_sql("get_create_view_as_sql", {relation_value(view), sql}));
}

std::string_view Build::query() const {
  const std::string_view sql = dialect.trim_query(rewritten.empty() ? node.compiled.code : rewritten);
  if (sql.empty())
    throw compilation_error("The query is empty once it is rendered.").hint("Write a `select`, or disable the node.");
  return sql;
}

bool Build::full_refresh() { return context.call_macro("should_full_refresh", {}).truthy(); }

bool Build::is_custom() const { return find_custom(session.runtime(), node) != nullptr; }

Node Build::rendered(const Node& other) {
  const Session::TemplateScope scope(&session);
  Node copy = other;
  render_node(session, copy);
  return copy;
}

Relation Build::relation_named(std::string schema, std::string identifier) const {
  return session.runtime().make_relation("", std::move(schema), std::move(identifier));
}

Response Build::build_as(std::string_view materialization) { return build_builtin(*this, materialization); }

Likeness Build::compare_rows(const Relation& table, const Strings& queries, const Strings& ignored) {
  return compare::compare_rows(session, table, queries, ignored);
}

void Build::unrecorded(const std::function<void()>& work) {
  const Session::Bookkeeping bookkeeping(session);
  work();
}

void Build::reconnect() {
  session.start_node(nullptr);
  session.start_node(&node);
}

bool Build::full_refresh_of(const Node& model) {
  return Context(session, &model, model.package_name).call_macro("should_full_refresh", {}).truthy();
}

bool Build::has_macro(std::string_view name) { return !context.lookup(Value::interned(name)).is_absent(); }

Value Build::call_macro(std::string_view name, std::initializer_list<Value> arguments) {
  return context.call_macro(name, arguments);
}

Value Build::value_of(const Relation& table) const { return relation_value(table); }
Value Build::value_of(const Columns& columns) const { return columns_value(columns, dialect); }
const Relation* Build::relation_in(const Value& value) const { return as_relation(value); }

void Build::open() {
  if (!writes_relation(session.runtime(), node)) return;
  writer().open();
}

void open_write(Session& session, Node& node) { Build(session, node).open(); }

bool writes_relation(const Runtime& runtime, const Node& node) {
  if (node.type != ResourceType::kTest) return node.is_refable() && !node.is_ephemeral();
  return ModelConfig(node).test.store_failures.value_or(runtime.invocation.store_failures);
}

void on_build(Session& session, Node& node, const std::function<void(Build&)>& work) {
  const auto write_transcript = [&] {
    if (session.transcript().empty()) return;
    std::string path = write_node_file(session.runtime(), node, "run", session.transcript());
    const Session::TemplateScope scope(&session);
    node.compiled.build_path = std::move(path);
  };
  on_node(session, node, [&] {
    try {
      Build build(session, node);
      build.open();
      work(build);
    } catch (const Error&) {
      write_transcript();
      throw;
    }
    write_transcript();
  });
  session.release(false);
}

}  // namespace flowstone
