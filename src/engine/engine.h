#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/connection.h"
#include "engine/dialect.h"
#include "manifest/events.h"
#include "manifest/target.h"

namespace flowstone {

class NodeBuild;
class Watcher;
class Writer;
struct Materialization;

/// The sole right, among the runs that share a server, to write one relation. It ends when this is destroyed.
class Claim {
 public:
  virtual ~Claim() = default;

  /// Throws if it lapsed and another run took over. Call it before each write.
  virtual void check() = 0;
  /// Says that the work failed, so that one of its statements may still be running.
  virtual void note_failure() = 0;
};

/// What a Python model returned. The query can be run while this lives.
class PythonRows {
 public:
  virtual ~PythonRows() = default;

  std::string query;
};

/// A database, as a profile's target names it. Nothing is opened before the first connect().
class Engine {
 public:
  virtual ~Engine() = default;

  virtual const Dialect& dialect() const = 0;
  /// Where relations go unless a model says otherwise.
  virtual const std::string& database() const = 0;
  virtual const std::string& schema() const = 0;
  /// A new dict of the settings that templates see in `target`, and `debug` shows. It holds no password.
  virtual jinja::Value public_settings() const = 0;

  /// Null for one server, and for servers that share all their tables.
  virtual const Cluster* cluster() const { return nullptr; }

  /// Where the profile names no cluster: the servers that replicate this schema by themselves. Null if there are none.
  /// Call it after connect().
  virtual const Cluster* replicas_of(const std::string& /*schema*/) { return nullptr; }

  /// Says that connect() will be called, so that a library can be loaded meanwhile. It opens no database.
  virtual void expect_use() {}

  /// Has a database that would be opened for writing opened for reading, and none made. Call it before connect().
  virtual void forbid_writes() {}
  /// Says that the command is not expected to write, so that other readers may share the database until it does. Call
  /// it before connect().
  virtual void expect_only_reads() {}
  /// Whether reopen() would let the work succeed that failed with this error.
  virtual bool wants_reopening(const Error& /*error*/) const { return false; }
  /// Opens the database for writing, or in a newer format. No statement or transaction may be under way.
  virtual void reopen(const Error& /*error*/) {}

  /// Fills a source's table, once in a run, if its configs ask for that. True if it has just done so. Throws if they
  /// ask for what cannot be done.
  virtual bool load_source(const Node& /*source*/, const Relation& /*table*/) { return false; }
  virtual bool runs_python() const { return false; }
  /// Runs a Python model on the committed state of the database. No other node may run meanwhile. `job` is what
  /// runner/_flowstone_model.py describes, with the `query` for the model's own rows if those are not committed.
  virtual std::unique_ptr<PythonRows> run_python(Executor& /*db*/, const jinja::Value& /*job*/) { return nullptr; }

  /// The writer for one node. The build must outlive it.
  virtual std::unique_ptr<Writer> writer(NodeBuild& build) = 0;
  /// It lives as long as the engine.
  virtual Watcher& watcher() = 0;
  /// The materializations that this engine builds in its own way. They come before the shared ones of the same name.
  virtual std::vector<Materialization> materializations() const = 0;

  /// Waits for other runs, and ends the statements that a dead one left running. Null if no other run can reach the
  /// database. `holder` is the tag of the connection that will write.
  virtual std::unique_ptr<Claim> claim(const Relation& /*relation*/, const std::string& /*holder*/) { return nullptr; }
  /// After a failed write, and under its claim: drops the work tables that no later run needs.
  virtual void clear_up(const Relation& /*relation*/, const Reach& /*reach*/) {}

  /// Any thread may call it. Connections must be destroyed before the engine.
  virtual std::unique_ptr<Connection> connect() = 0;
};

/// Checks the target's keys, and refuses an engine or a key that is not supported.
std::unique_ptr<Engine> make_engine(const Target& target, Events& events);

}  // namespace flowstone
