#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "engine/dialect.h"
#include "engine/inspector.h"

namespace flowstone {

/// One worker's connection, together with what the run knows of the database's relations. An engine's own code reaches
/// the database through this while it builds a node. Session implements it.
class Database : public Executor {
 public:
  virtual const Dialect& dialect() const = 0;
  const Inspector& inspector() const { return dialect().inspector(); }
  /// The columns of a relation's name, or of a query in brackets.
  Columns describe(std::string_view source) { return inspector().describe(*this, source); }
  Columns describe(const Relation& relation) { return describe(relation.render()); }
  /// Opens it if need be.
  virtual Connection& connection() = 0;

  /// Runs a statement that holds a secret. The log and the transcript get `shown` in its place.
  virtual void run_secret(std::string_view sql, std::string_view shown) = 0;

  /// Each does nothing if there is nothing to do, as on an engine without transactions.
  virtual void begin() = 0;
  virtual void commit() = 0;
  virtual void rollback() noexcept = 0;
  virtual bool in_transaction() const = 0;

  /// The type of the table or view of this name, or "" if there is none.
  virtual std::string type_of(const Relation& relation) = 0;
  /// Tells the run's catalog that the relation now has this type, or none. A rollback takes that back.
  virtual void note(const Relation& relation, std::string type) = 0;
  /// Drops the table or view of this name, if there is one.
  virtual void drop(const Relation& relation) = 0;
  virtual void rename(const Relation& from, const Relation& to) = 0;

  /// Waits until no other run is writing the relation, and keeps them out until release(). False if it is held already.
  virtual bool claim(const Relation& relation) = 0;
  /// Ends all claims. After a failure, it first drops their work tables, as far as the database can be reached.
  virtual void release(bool failed) noexcept = 0;
};

}  // namespace flowstone
