#include "engine/clickhouse/views/losses.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/stored_table.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/equality.h"
#include "engine/clickhouse/views/hosts.h"
#include "engine/column_changes.h"
#include "engine/inspector.h"

namespace flowstone::clickhouse::views {
namespace {

/// Aggregates that can only fall when source rows are deleted. `merged` says that the target has one row where the
/// views' queries, run over all their sources, have one.
Strings measures(const Dialect& dialect, const Columns& columns, bool merged) {
  Strings found;
  if (merged) found.emplace_back("count()");
  for (const Column& column : columns) {
    const std::string name = quote(column.name);
    const TypeFamily family = dialect.family(column.type);
    const auto is_state_of = [&](std::string_view function) {
      return column.type.starts_with(fmt::format("AggregateFunction({}", function));
    };
    if (family == TypeFamily::kDate || family == TypeFamily::kTimestamp) {
      found.push_back(fmt::format("-minOrNull(toFloat64(toDateTime({})))", name));
    } else if (merged && (family == TypeFamily::kInteger || family == TypeFamily::kFloat ||
                          family == TypeFamily::kDecimal || column.type.starts_with("SimpleAggregateFunction(sum,"))) {
      found.push_back(fmt::format("sum(toFloat64({}))", name));
    } else if (merged && (is_state_of("count") || is_state_of("sum,") || is_state_of("uniq"))) {
      found.push_back(fmt::format("sum(toFloat64(finalizeAggregation({})))", name));
    }
  }
  return found;
}

/// Whether the deployed queries, run over their sources now, can be shown to give all that the target holds.
bool sources_cover(Server& server, const Deployment& deployment, const Table& target) {
  Columns columns = server.db.describe(target.name.sql());
  Strings queries;
  bool groups = false;
  for (const Table* view : deployment.writers(target.name)) {
    const Table* source = deployment.find(deployment.source_of(view->name));
    if (source != nullptr && !source->keeps_history()) continue;
    columns = shared_with(std::move(columns), server.describe(view->query), server.dialect);
    groups |= has_words(view->query, {"group", "by"}, std::numeric_limits<int>::max());
    queries.push_back(view->query);
  }
  const bool merges = merges_rows(target.engine);
  Strings wanted = measures(server.dialect, columns, merges || !groups);
  if (wanted.empty() || columns.empty() || queries.empty()) return false;
  for (std::string& measure : wanted) measure = fmt::format("ifNull(toFloat64({}), -1e300)", measure);
  for (std::string& query : queries) query = fmt::format("select {} from (\n{}\n)", column_list(columns), query);

  // The target first: rows that arrive between the two reads then count for the sources.
  const std::string select = "select " + join(wanted, ", ");
  const jinja::Values held =
      server.db.lookup(fmt::format("{} from {}{}", select, target.name.sql(), merges ? " final" : "")).at(0);
  for (const Table* view : deployment.writers(target.name)) server.sync(deployment.source_of(view->name));
  const jinja::Values given = server.db.lookup(fmt::format("{} from ({})", select, join(queries, " union all "))).at(0);
  constexpr double kRounding = 1e-11;
  for (std::size_t i = 0; i < held.size(); ++i) {
    if (held[i].as_float() - given[i].as_float() > kRounding * std::abs(held[i].as_float())) return false;
  }
  return true;
}

/// Whether the query reads what the target holds by way of a plain view, or of a table that the target feeds.
bool reads_indirectly(const Deployment& deployment, const View& view, const TableName& target, int depth = 0) {
  constexpr int kDeepest = 20;
  return depth < kDeepest && std::ranges::any_of(deployment.tables, [&](const auto& entry) {
           const Table& table = entry.second;
           if (table.name == target || !names_table(view.query, table.name, view.name.database)) return false;
           if (table.is_table()) return deployment.upstream({table.name}).contains(target);
           return table.view.target == target || names_table(table.query, target, table.name.database) ||
                  reads_indirectly(deployment, {table.name, table.query}, target, depth + 1);
         });
}

}  // namespace

void check_history(Server& server, const Deployment& deployment, Change& change) {
  const Table* target = deployment.find(change.target);
  const bool replaces_rows = change.rebuilds && target != nullptr && !deployment.writers(change.target).empty();
  const auto refuse = [&](std::string_view why) {
    if (server.is_empty(change.target)) return;
    throw runtime_error("A full refresh would lose history of {}: {}. Nothing was changed.", change.target.display(),
                        why)
        .hint(
            "Run without --full-refresh to keep the rows, or set accept_history_loss=true on the model to give them "
            "up.");
  };
  bool covered = false;
  for (Feed& feed : change.feeds) {
    if (replaces_rows && feed.history && !feed.accepts_loss && feed.view.refresh.empty()) {
      const std::string name = feed.view.name.display();
      if (reads_indirectly(deployment, feed.view, change.target))
        refuse(fmt::format("the view {} reads it by way of another table or view, and would see its old rows", name));
      const Table* deployed = deployment.find(feed.view.name);
      if (deployed != nullptr && names_table(deployed->query, change.target, feed.view.name.database) &&
          names_table(feed.view.query, change.target, feed.view.name.database) &&
          !holds_on_each_share(server, change.target, feed.sources, [&] {
            return compare_rows(server, change.target, deployed_queries(deployment, change.target)) !=
                   Likeness::kDifferent;
          })) {
        refuse(fmt::format(
            "the view {} reads it, and gave other rows insert by insert than it gives for the whole history at once",
            name));
      }
    }
    for (const TableName& name : feed.history ? feed.sources : TableNames{}) {
      const Table source = server.table(name).value_or(Table{});
      const bool at_risk = replaces_rows && !feed.accepts_loss;
      if (!source.keeps_history()) {
        if (at_risk)
          refuse(fmt::format("its source {} is a {} table, which keeps no rows", name.display(), source.engine));
        feed.history = false;
      } else if (at_risk && !covered && has_words(source.definition, {"ttl"}, 0)) {
        covered =
            holds_on_each_share(server, change.target, {}, [&] { return sources_cover(server, deployment, *target); });
        if (!covered)
          refuse(fmt::format("its source {} has a TTL, and no longer accounts for all that the target holds",
                             name.display()));
      }
    }
  }
}

std::vector<const Table*> outdated_readers(Server& server, const Deployment& deployment, const Change& change,
                                           std::string_view draft) {
  const Table* target = deployment.find(change.target);
  std::vector<const Table*> outdated;
  for (const TableName& name : change.rebuilds&& target != nullptr ? target->readers : TableNames{}) {
    const Table* reader = deployment.find(name);
    if (reader == nullptr) continue;
    try {
      server.describe(with_table(reader->query, change.target, draft, name.database));
    } catch (const Error& error) {
      if (!is_refusal(error)) throw;
      const Node* rebuilder = server.node_at(reader->view.target);
      const Node* own = server.node_at(name);
      if (rebuilder == nullptr || !server.is_fully_refreshed(*rebuilder) ||
          (own != nullptr && !server.is_selected(*own))) {
        throw runtime_error(
            "The view {} could not read the new {}, so every insert would fail. Nothing was changed.\n{}",
            name.display(), change.target.display(), error.cause)
            .hint("Change that view first, or select it and its target in the same full refresh.");
      }
      outdated.push_back(reader);
    }
  }
  return outdated;
}

}  // namespace flowstone::clickhouse::views
