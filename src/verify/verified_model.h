#pragma once

#include <memory>
#include <string>

#include "compare/nondeterminism.h"
#include "engine/comparer.h"
#include "materialize/build.h"
#include "verify/hook_writes.h"

namespace flowstone::verify {

using compare::Diff;
using compare::Field;
using compare::Layout;
using compare::Nondeterminism;
using compare::Repair;
using compare::Status;
using compare::unverifiable;
using compare::Verdict;

/// A model that is being verified, on a connection that is set up for its query.
struct VerifiedModel {
  /// `whole` is a copy of the model, which prepare() renders for a full build.
  VerifiedModel(Session& session, const Node& model, Node& whole, Repair repair,
                std::shared_ptr<HookWrites> hook_writes = std::make_shared<HookWrites>());

  /// Renders `query`, and runs what it may need: its `sql_header`, and the pre-hooks that only `set`.
  void prepare();
  /// The query of a copy of some model. `names` is a dict of what the context gets besides.
  std::string render(Node copy, Mode mode, const Value& names = {}) const;
  /// The query for a full refresh, as a run would send it that started so many seconds later.
  std::string later(std::int64_t seconds) const;

  Session& session;
  const Dialect& dialect;
  const Node& model;
  Build build;
  const std::unique_ptr<Comparer> comparer;
  const Repair repair;
  const std::shared_ptr<HookWrites> hook_writes;
  std::string query;       ///< For a full refresh.
  std::string maintained;  ///< For a table model, what after_next_run() gave.
  bool may_write = true;   ///< If not, a table that needs a repair is left as it is.

 private:
  std::string over_all_batches(const Value& names) const;
};

/// Copies a node while no other worker is rendering it.
Node copy_of(Session& session, const Node& model);
/// Why the columns of a query and a table cannot be compared; "" if they have the same names.
std::string schema_obstacle(const Dialect& dialect, const Columns& query, const Columns& table);

}  // namespace flowstone::verify
