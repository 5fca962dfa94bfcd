#include "lineage/tracing.h"

#include <algorithm>

#include "compile/compile.h"
#include "compile/dry_render.h"
#include "compile/errors.h"
#include "context/defer.h"
#include "jinja/ops.h"
#include "manifest/model_config.h"
#include "manifest/views.h"
#include "materialize/build.h"
#include "materialize/python_model.h"
#include "materialize/seed/seed.h"
#include "materialize/snapshot/snapshot.h"
#include "sql/sections.h"

namespace flowstone::lineage {
namespace {

using jinja::to_string;

/// Runs `work`, and gives why it failed, or "".
std::string failure_of(const std::function<void()>& work) {
  try {
    work();
    return "";
  } catch (const Error& error) {
    if (error.kind == ErrorKind::kInterrupted) throw;
    return std::string(trim(split(error.cause, '\n').front()));
  }
}

/// Adds the columns of another query that fills the same table, by their names.
void unite(TracedNode& whole, const TracedNode& part) {
  whole.rows.add(part.rows);
  std::map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < whole.columns.size(); ++i) places.emplace(whole.columns[i].name, i);
  for (const TracedColumn& column : part.columns) {
    const auto found = places.find(column.name);
    found != places.end() ? whole.columns[found->second].add(column) : whole.columns.push_back(column);
  }
}

/// That an increment is filtered by its own table, or keeps a column of it, says nothing of where values come from.
void drop_own_origins(TracedNode& traced, const Node& node) {
  std::erase_if(traced.rows.origins, [&](const auto& entry) { return entry.first.node == &node; });
  for (TracedColumn& column : traced.columns) {
    std::erase_if(column.origins, [&](const auto& entry) {
      return entry.first.node == &node && (entry.first.column == column.name || (entry.second & Trace::kReaches) == 0);
    });
  }
}

}  // namespace

Tracing::Tracing(Runtime& runtime) : runtime_(runtime), dialect_(runtime.engine.dialect()), outlook_(runtime) {
  runtime.manifest.index();
  for (const Node& node : runtime.manifest.nodes) {
    if (node.type != ResourceType::kSource && !node.is_refable()) continue;
    std::optional<Relation> own;
    failure_of([&] { own = node.is_ephemeral() ? runtime.cte_of(node) : runtime.relation_of(node); });
    for (const std::optional<Relation>& relation : {own, defer_relation(runtime, node)}) {
      if (!relation) continue;
      Strings path = {relation->database, relation->schema, relation->identifier};
      std::erase(path, "");
      by_relation_.emplace(key_of(relation->external.empty() ? path : Strings{node.unique_id}), &node);
    }
  }
}

std::string Tracing::key_of(const Strings& path) const {
  Strings whole = {runtime_.engine.database(), runtime_.engine.schema(), ""};
  if (path.size() > whole.size()) return "";
  std::ranges::copy(path, whole.end() - std::ssize(path));
  const std::string key = join(whole, "\n");
  return dialect_.traits().case_sensitive ? key : lower(key);
}

/// Several nodes may have one table, as when a source names a seed's.
const Node* Tracing::node_named(const Node& reader, const Strings& path) const {
  const Node* found = nullptr;
  for (auto [at, end] = by_relation_.equal_range(key_of(path)); at != end; ++at) {
    if (std::ranges::count(reader.depends_on, at->second->unique_id) > 0) return at->second;
    if (found == nullptr || at->second == &reader) found = at->second;
  }
  return found;
}

TracedQuery Tracing::described(Session& session, const Node& node, const std::string& why_untraced) {
  TracedQuery traced{{.rows = untraced(why_untraced)}};
  Strings names;
  const auto ask = [&] { names = column_names(session.describe(relation_to_read(session, node))); };
  if (node.is_ephemeral() || !failure_of(ask).empty()) {
    traced.rest = {{untraced(why_untraced)}};
    if (const Value& declared = node.fields["columns"]; declared.is_dict()) {
      for (const auto& entry : declared.as_dict()) names.push_back(to_string(entry.key));
    }
  }
  for (std::string& name : names) traced.columns.push_back({untraced(why_untraced), std::move(name)});
  return traced;
}

Table Tracing::resolve(Session& session, const Node& reader, const Strings& path) {
  Table table{node_named(reader, path), join(path, ".")};
  if (table.node == nullptr) {
    Strings parts;
    for (const std::string& part : path) parts.push_back(dialect_.quote(part));
    table.is_open = !failure_of([&] { table.columns = column_names(session.describe(join(parts, "."))); }).empty();
    return table;
  }
  std::unique_lock lock(mutex_);
  if (!traced_.contains(table.node)) {
    lock.unlock();
    const bool is_origin = table.node->type == ResourceType::kSource || table.node->type == ResourceType::kSeed;
    TracedQuery found = described(session, *table.node, is_origin ? "" : "it is not selected");
    lock.lock();
    traced_.emplace(table.node, std::move(found));
  }
  const TracedQuery& traced = traced_[table.node];
  for (const TracedColumn& column : traced.columns) table.columns.push_back(column.name);
  table.is_open = !traced.rest.empty();
  return table;
}

TracedQuery Tracing::trace_sql(Session& session, const Node& node, const std::string& body, const std::string& bound,
                               Columns& columns) {
  failure_of([&] { columns = session.describe(in_brackets(bound)); });
  // A source that is a file or a query gets a name, by which it is found again.
  std::string text = body;
  for (const std::string& id : node.depends_on) {
    const Node* parent = runtime_.manifest.find(id);
    const std::string external =
        parent != nullptr && parent->type == ResourceType::kSource ? dialect_.external_source(*parent) : "";
    if (!external.empty()) text = replace_all(text, external, dialect_.quote(id));
  }
  const auto prefers_columns = [](const Value& settings) {
    return sql::has_word("1 true", lower(to_string(settings["prefer_column_name_to_alias"])));
  };
  const Traits& traits = dialect_.traits();
  const Rules rules{traits.case_sensitive,
                    traits.aliases_hide_columns && !prefers_columns(node.config["query_settings"]) &&
                        !prefers_columns(runtime_.target.settings["custom_settings"]),
                    [&](const Strings& path) { return resolve(session, node, path); }};
  return trace_query(session.inspector().parse(session, dialect_.trim_query(text)).query, column_names(columns), rules);
}

void Tracing::foresee(Session& session, const Node& node, const Columns& columns, std::string_view query) {
  if (node.is_ephemeral() || columns.empty()) return;
  const Relation relation = runtime_.relation_of(node);
  const std::string type = session.type_of(relation);
  Columns stored;
  if (!type.empty()) failure_of([&] { stored = session.describe(relation); });
  const auto is_same = [](const Column& a, const Column& b) { return a.name == b.name && a.type == b.type; };
  if (std::ranges::equal(stored, columns, is_same)) return;
  outlook_.foresee(relation, columns, query);
  if (type.empty()) session.note(relation, node.materialized() == "view" ? "view" : "table");
  const std::lock_guard lock(mutex_);
  foreseen_.insert(&node);
}

TracedQuery Tracing::trace_node(Session& session, const Node& node) {
  if (node.type == ResourceType::kSource) return described(session, node, "");
  refuse_unsupported(node);
  if (is_python(node)) return described(session, node, "it is a Python model");
  TracedQuery traced;
  if (node.type == ResourceType::kSeed) {
    const SeedOutlook seed = foresee_seed(session, node);
    foresee(session, node, seed.columns, seed.query);
    for (const Column& column : seed.columns) traced.columns.push_back({{}, column.name});
    return traced;
  }

  const Instant time = runtime_.invocation.started_at;
  Node copy = node.is_microbatch() ? with_batch(session, node, {time, time}) : [&] {
    const Session::TemplateScope scope(&session);
    return node;
  }();
  const bool reads_foreseen = [&] {
    const std::lock_guard lock(mutex_);
    return std::ranges::any_of(node.depends_on,
                               [&](const std::string& id) { return foreseen_.contains(runtime_.manifest.find(id)); });
  }();
  const auto render_as = [&](Mode mode) { copy.compiled = render(session, copy, mode, quiet_names()); };
  if (!copy.compiled.done || node.is_incremental() || reads_foreseen) render_as(Mode::kFullBuild);
  Build build(session, copy);
  std::string bound(build.query());
  failure_of([&] { bound = build.rehearse(); });
  Columns columns;
  if (node.type == ResourceType::kSnapshot && !build.is_custom()) {
    // Its first versions are the query's rows, with the columns that a snapshot adds.
    std::string body = copy.compiled.body;
    failure_of([&] {
      bound = foresee_snapshot(build, false, false).first_versions;
      body = replace_all(bound, build.query(), dialect_.trim_query(body));
    });
    traced = trace_sql(session, node, body, bound, columns);
  } else if (is_view_model(node) && !target_comment(copy.compiled.body)) {
    for (const Section& section : split_sections(copy.compiled.body)) {
      const std::string code = prepend_ctes(section.sql, copy.compiled.ctes, dialect_.traits().syntax);
      unite(traced, trace_sql(session, node, section.sql, std::string(dialect_.trim_query(code)), columns));
    }
  } else {
    traced = trace_sql(session, node, copy.compiled.body, bound, columns);
  }
  foresee(session, node, columns, bound);

  if (node.is_incremental() && !node.is_microbatch()) {
    {
      const std::lock_guard lock(mutex_);
      traced_[&node] = traced;
    }
    const std::string whole = copy.compiled.body;
    const std::string failure = failure_of([&] {
      render_as(Mode::kIncrement);
      Columns ignored;
      if (copy.compiled.body != whole)
        unite(traced, trace_sql(session, node, copy.compiled.body, std::string(build.query()), ignored));
    });
    if (!failure.empty()) traced.rows.add(untraced("under is_incremental(): " + failure));
  }
  drop_own_origins(traced, node);
  return traced;
}

void Tracing::step(Session& session, const Node& node) {
  if (node.type != ResourceType::kSource && !node.is_refable()) return;
  TracedQuery traced;
  session.start_node(&node);
  const std::string failure = failure_of([&] { traced = trace_node(session, node); });
  if (!failure.empty()) traced = described(session, node, failure);
  const std::lock_guard lock(mutex_);
  traced_[&node] = std::move(traced);
}

ColumnLineage Tracing::finish(const std::vector<const Node*>& order) {
  // A node whose columns are not all known has at least those that others read.
  for (std::size_t left = order.size(); left > 0; --left) {
    const Node* node = order[left - 1];
    const auto own = traced_.find(node);
    if (own == traced_.end()) continue;
    const auto list_origins = [&](const Trace& trace) {
      for (const auto& [origin, roles] : trace.origins) {
        const auto parent = origin.node != node ? traced_.find(origin.node) : traced_.end();
        if (parent == traced_.end() || parent->second.rest.empty() || parent->second.find(origin.column) != nullptr)
          continue;
        parent->second.columns.push_back({unlisted(parent->second.rest, origin.column), origin.column});
      }
    };
    list_origins(own->second.rows);
    for (const TracedColumn& column : own->second.columns) list_origins(column);
  }
  ColumnLineage lineage;
  for (auto& [node, traced] : traced_) {
    if (!traced.rest.empty() && node->type != ResourceType::kSource)
      traced.rows.add(untraced("its columns are not all known, since the database cannot bind its query"));
    lineage.emplace(node, std::move(static_cast<TracedNode&>(traced)));
  }
  for (const Node* view : order) {
    const auto target = is_view_model(*view) && lineage.contains(view)
                            ? lineage.find(declared_target(runtime_.manifest, *view))
                            : lineage.end();
    if (target == lineage.end()) continue;
    for (TracedColumn& column : target->second.columns) {
      if (const TracedColumn* given = lineage[view].find(column.name))
        column.origins[{view, given->name}] |= Trace::kReaches;
    }
  }
  return lineage;
}

}  // namespace flowstone::lineage
