#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/comparer.h"

namespace flowstone {

/// The table that a materialized view writes to, as `verify` needs it of an engine that has such views. `verify`
/// compares the rows. The engine knows which views write there, when a difference proves nothing, and how to refill.
class ViewTarget {
 public:
  /// Gives a copy of the model that is compiled as for a full refresh.
  using Render = std::function<Node(const Node& model)>;

  /// One of the project's views that write to the table.
  struct View {
    const Node* model = nullptr;
    std::string query;  ///< The model's, which need not be the one that is deployed.
  };

  struct State {
    Relation table;
    const Node* owner = nullptr;  ///< The model that makes the table, if the project has one.
    std::vector<View> views;
    Strings queries;            ///< All whose rows belong in the table: the owner's own, and those of the views.
    bool is_refreshed = false;  ///< Whether a view replaces every row on a schedule.
    std::string obstacle;       ///< Why the table cannot be compared at all; "" if it can.
    std::string host;           ///< The host that has this copy, if the table has several.
  };

  virtual ~ViewTarget() = default;

  /// It is the same for all the views that share the table.
  virtual std::string name() const = 0;
  /// Runs `work` once for each copy of the table that has views of its own. If it `repairs`, other runs are kept from
  /// changing those views meanwhile.
  virtual void on_each_copy(bool repairs, const std::function<void()>& work) = 0;
  /// Looks at the table and its views as they are now. The functions below speak of what the last call found.
  virtual State read() = 0;

  /// Why the table may differ from the queries with nothing wrong; "" if it may not.
  virtual std::string excuse(const Store& store) const = 0;
  /// Waits for the running inserts that may be on their way to the table.
  virtual void await_inserts() = 0;
  /// Why refill() must not be called, and what to do instead; "" if it may be.
  virtual std::string refusal() const = 0;
  /// Replaces the table's rows with those of the queries, exactly, while inserts go on. `kept` is a query for other
  /// rows that are to stay, or "".
  virtual void refill(const std::string& kept) = 0;
};

}  // namespace flowstone
