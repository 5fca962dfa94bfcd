#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/node_build.h"

// The one path by which Flowstone changes a relation: open, stage, audit, publish. The engine owns each step but the
// audit, which shared code does between stage() and publish().
namespace flowstone {

/// Rows to add to a table that exists. It is plain data: making one sends no statement.
struct Write {
  Relation target;
  std::string_view query;
  std::string strategy;  ///< As Dialect::strategy names it.
  std::string window;    ///< The condition for the rows that a microbatch replaces, or "".
};

/// What the audit decided: how the table must change to hold a batch with no value changed.
struct Fit {
  ColumnChanges changes;
  Columns written;  ///< The batch's columns that go into the table, with the types that they have after the changes.
};

/// A write that is ready and that no reader sees, not even as a new column. If it is never published, the end of the
/// node's transaction or claim discards it.
class Staged {
 public:
  virtual ~Staged() = default;

  /// The work table with the query's rows, which the query gave once.
  virtual const Relation& batch() const = 0;
  virtual std::int64_t rows() const = 0;
  /// Takes out of the batch the rows that do not meet the condition.
  virtual void keep_only(std::string_view condition) = 0;

  /// A relation with the table as publish() would leave it, at a cost that does not grow with the table's rows. Nothing
  /// where publish() joins a transaction: the table itself is then the preview, until the commit.
  virtual std::optional<Relation> preview(const Fit& fit) = 0;
  /// Changes the table's columns and rows, and drops the work tables. Returns the number of rows written.
  virtual std::int64_t publish(const Fit& fit) = 0;
  /// Drops the work tables, and leaves the table as it is.
  virtual void discard() = 0;
};

/// A materialization that only one engine has, or that engine's own way of building a shared one.
struct Materialization {
  std::string_view name;
  Response (*build)(NodeBuild&);
};

/// An engine's side of the writes for one node. One thread uses it.
class Writer {
 public:
  virtual ~Writer() = default;

  /// Claims the node's relation, and finishes or clears up what a killed run left. It comes before the node is
  /// rendered, since the query may read that relation. A second call does nothing.
  virtual void open() = 0;

  /// Throws if the engine has no such strategy. It comes before the node's transaction, and before stage().
  virtual void prepare(std::string_view strategy) = 0;
  virtual std::unique_ptr<Staged> stage(const Write& write) = 0;
  /// Stages a whole new relation of the target's type, which `create` makes under the name that it is given.
  virtual std::unique_ptr<Staged> stage_whole(const Relation& target,
                                              const std::function<void(const Relation&)>& create) = 0;
};

}  // namespace flowstone
