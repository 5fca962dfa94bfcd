#pragma once

#include <map>
#include <mutex>
#include <string>
#include <unordered_map>

#include "context/outlook.h"
#include "context/session.h"
#include "lineage/tracer.h"

namespace flowstone::lineage {

/// Traces the columns of a project's nodes, and writes nothing. A node need not have been built: its children are then
/// rendered and bound against the columns that it would have.
class Tracing {
 public:
  explicit Tracing(Runtime& runtime);

  /// Call it for each node after those above it, on any thread. Seeds come first, since a source may name a seed's
  /// table. What cannot be traced is marked so; only an interruption is thrown.
  void step(Session& session, const Node& node);
  /// With the nodes that those read. `order` has all the manifest's nodes, each after its parents.
  ColumnLineage finish(const std::vector<const Node*>& order);

 private:
  TracedQuery trace_node(Session& session, const Node& node);
  /// `columns` gets those of the query, if the database can bind it.
  TracedQuery trace_sql(Session& session, const Node& node, const std::string& body, const std::string& bound,
                        Columns& columns);
  /// A node that has no query to trace, with the columns that the database or the project gives it.
  TracedQuery described(Session& session, const Node& node, const std::string& why_untraced);
  void foresee(Session& session, const Node& node, const Columns& columns, std::string_view query);
  Table resolve(Session& session, const Node& reader, const Strings& path);
  const Node* node_named(const Node& reader, const Strings& path) const;
  std::string key_of(const Strings& path) const;

  Runtime& runtime_;
  const Dialect& dialect_;
  Outlook outlook_;
  std::multimap<std::string, const Node*> by_relation_;
  std::mutex mutex_;  ///< Guards all below.
  std::unordered_map<const Node*, TracedQuery> traced_;
  std::set<const Node*> foreseen_;  ///< The nodes whose relations are missing, or have other columns.
};

}  // namespace flowstone::lineage
