#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/edits.h"
#include "engine/intent.h"
#include "engine/node_build.h"
#include "engine/view_target.h"
#include "manifest/model_config.h"

// The one path by which Flowstone changes a relation: open, stage, audit, publish. The engine owns each step but the
// audit, which shared code does between stage() and publish().
namespace flowstone {

/// The work tables that a node can have at one time.
enum class Work : std::uint8_t { kChanges, kKeys };

/// Makes a relation under the name that it is given.
using Create = std::function<void(const Relation&)>;

/// What the audit decided: how the table must change to hold a batch with no value changed.
struct Fit {
  ColumnChanges changes;
  Columns written;    ///< The batch's columns that go into the table, with the types that they have after the changes.
  Columns converted;  ///< The table's columns that have another type in the batch, with the table's types.
};

/// Rows to add to a table that exists. It is plain data: making one sends no statement.
struct Write {
  Relation target;
  std::string_view query;
  Strategy strategy;   ///< As Dialect::strategy chose it.
  std::string window;  ///< The condition for the rows that a microbatch replaces, or "".
};

/// A write that is ready and that no reader sees, not even as a new column. If it is never published, the end of the
/// node's transaction or claim discards it.
class Staged {
 public:
  virtual ~Staged() = default;

  /// A relation with the table as publish() would leave it, at a cost that does not grow with the table's rows. Nothing
  /// where publish() joins a transaction: the table itself is then the preview, until the commit.
  virtual std::optional<Relation> preview(const Fit& fit) = 0;
  /// Changes the table's columns and rows, and drops the work tables. Returns the number of rows written.
  virtual std::int64_t publish(const Fit& fit) = 0;
  /// Drops the work tables, and leaves the table as it is.
  virtual void discard() = 0;

  Relation batch;         ///< The work table with the query's rows, which the query gave once.
  std::int64_t rows = 0;  ///< How many rows that has. An audit that takes rows out of it corrects this.
};

/// Several microbatches of one table that go live together. Each is staged for `table`, gathered, and published there.
/// The preview and the publishing of the series take an empty Fit.
class Series : public Staged {
 public:
  /// Takes note of a microbatch that is about to be published to `table`.
  virtual void gather(const Staged& increment, const Fit& fit) = 0;

  Relation table;      ///< It starts with the target's rows, and no reader sees it.
  std::string window;  ///< The condition for all gathered microbatches' rows. The caller sets it before publish().
  /// Does to the target what the caller did to `table` itself. publish() calls it first, unless `table` takes the
  /// target's place.
  std::function<void()> repeat_edits = [] {};
};

/// A materialization that only one engine has, or that engine's own way of building a shared one.
struct Materialization {
  std::string_view name;
  Response (*build)(NodeBuild&);
  /// Set if a node may be skipped when nothing has changed. It gives what decides the node's output, beside its query
  /// and its configs, or throws a Doubt.
  std::string (*settings)(NodeBuild&) = nullptr;
  /// False if it makes something other than a relation with its query's columns. `plan` then binds nothing of it.
  bool holds_query = true;
};

/// Keeps right the tables that the engine itself fills from a node's table, while that table is written.
class Upkeep {
 public:
  virtual ~Upkeep() = default;

  /// It comes before the node's hooks. A repair changes the table's rows in place, whatever the node's strategy.
  virtual void before(bool is_repair) = 0;
  /// It comes after the write, and after a failure too.
  virtual void after() = 0;
};

/// An engine's side of the writes for one node. One thread uses it.
class Writer {
 public:
  virtual ~Writer() = default;

  /// Claims the node's relation, and finishes or clears up what a killed run left. It comes before the node is
  /// rendered, since the query may read that relation. A second call does nothing.
  virtual void open() = 0;
  /// Finishes the batch that open() left alone because it expected a full refresh, for a run that adds rows after all.
  virtual void finish_earlier_batch() {}
  /// Lets a node go on writing after one of its writes has failed. True if that took a new connection.
  virtual bool reopen() { return false; }

  /// Throws if the engine has no such strategy for increments. It comes before the node's transaction, and before
  /// stage().
  virtual void prepare(Strategy strategy) = 0;
  virtual std::unique_ptr<Staged> stage(const Write& write) = 0;
  /// Null where the target itself takes one increment after another, because writes join the node's transaction or
  /// because the table can have no draft.
  virtual std::unique_ptr<Series> stage_series(const Write& /*write*/) { return nullptr; }
  /// Stages a whole new relation of the target's type. `create` makes it under the name that it is given, and must
  /// outlive the result. Its preview and its publishing take an empty Fit.
  virtual std::unique_ptr<Staged> stage_whole(const Relation& target, const Create& create) = 0;
  /// Stages changes to single rows. What their queries read must last until they are published.
  virtual std::unique_ptr<Staged> stage_edits(Edits edits) = 0;
  /// Stages the node's table with the query's rows in the place of those that meet the condition. The query has the
  /// table's columns, and does not read it. Its preview and its publishing take an empty Fit.
  virtual std::unique_ptr<Staged> stage_patch(const std::string& condition, const std::string& query) = 0;
  /// Makes one of the node's work tables for such queries to read, with this query's rows. The caller drops it. After a
  /// failure, the end of the node's transaction or claim does.
  virtual Relation work_table(Work work, std::string_view query) = 0;

  // The rest is for an engine that writes to tables by itself, as materialized views do.

  /// The main part of the materialization "table", "view" or "clone". `plain` makes the node's relation anew. The
  /// engine may work around it, or build the relation in its own way, which has no audit.
  virtual Response rebuild(std::string_view /*materialization*/, const std::function<Response()>& plain) {
    return plain();
  }
  /// Whether the engine writes to the node's table, so that its query alone does not say what belongs there.
  virtual bool is_filled_by_engine() { return false; }
  /// Null if nothing needs it. It sends no statement, and this writer must outlive the result.
  virtual std::unique_ptr<Upkeep> upkeep() { return nullptr; }
  /// For `plan`: what a build would do to a rendered node that the engine builds in its own way, or fills; nothing for
  /// any other. `given` are the columns of its query. Like the next, it throws what would stop the build.
  virtual std::optional<Intent> intent(const Columns& /*given*/) { return std::nullopt; }
  /// For `plan`: what the engine would do besides, while the node's relation is written in the shared way.
  virtual Strings steps_around(const Intent& /*intent*/) { return {}; }
  /// The target of a rendered `materialized_view` model. `model` is the manifest's node, of which the build has a copy.
  virtual std::unique_ptr<ViewTarget> view_target(const Node& /*model*/, const ViewTarget::Render& /*render*/) {
    return nullptr;
  }
};

}  // namespace flowstone
