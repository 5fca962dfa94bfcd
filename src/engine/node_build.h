#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "engine/database.h"
#include "manifest/node.h"

namespace flowstone {

class Engine;
class Events;
struct Invocation;
enum class Likeness : std::uint8_t;
class Manifest;
struct ModelConfig;
class SharedState;
struct Target;
class Staged;
struct Fit;

/// What the database said of a node's main statement: `adapter_response` in run_results.json.
struct Response {
  std::string message;              ///< For the log line: "INSERT 3", "OK".
  std::string code;                 ///< "" if there is none.
  std::int64_t rows_affected = -1;  ///< Negative if unknown.
  std::string query_id;             ///< The server's, or "".
  Value batches;                    ///< The `batch_results` of a microbatch model.
  std::optional<Error> error;       ///< Set if no batch of a microbatch model succeeded, or the run was interrupted.
  std::string rebuild_reason;       ///< Why a relation that could have been skipped or patched was built anew, or "".
  bool is_new = false;              ///< Whether a new relation took the place of what was there.
};

/// What an engine may ask of the project while it writes for one node. Through it, an engine reaches the macros that
/// projects override without knowing of templates. materialize/build.h implements it.
class NodeBuild {
 public:
  NodeBuild(Database& db, Node& node, Relation relation)
      : db(db), node(node), dialect(db.dialect()), relation(std::move(relation)) {}
  NodeBuild(const NodeBuild&) = delete;
  NodeBuild& operator=(const NodeBuild&) = delete;
  virtual ~NodeBuild() = default;

  virtual const Invocation& invocation() const = 0;
  virtual const Manifest& manifest() const = 0;
  virtual Events& events() const = 0;
  virtual Engine& engine() const = 0;
  virtual const Target& target() const = 0;
  /// The unique ids of the nodes that this run has selected.
  virtual const Strings& selection() const = 0;
  /// What the workers of this run share.
  virtual SharedState& shared() const = 0;
  /// The node's configs, typed at the first call.
  const ModelConfig& config() const;

  /// The compiled query, fit to stand inside a statement.
  virtual std::string_view query() const = 0;
  virtual bool full_refresh() = 0;
  /// Whether a materialization of the project's own builds the node.
  virtual bool is_custom() const = 0;
  /// A copy of another node, compiled ahead of its own turn.
  virtual Node rendered(const Node& other) = 0;
  /// A relation with the project's quoting.
  virtual Relation relation_named(std::string schema, std::string identifier) const = 0;
  /// What full_refresh() gives in the build of another model.
  virtual bool full_refresh_of(const Node& model) = 0;

  virtual bool has_macro(std::string_view name) = 0;
  virtual Value call_macro(std::string_view name, std::initializer_list<Value> arguments) = 0;
  /// The text that a macro gives.
  std::string macro_sql(std::string_view name, std::initializer_list<Value> arguments);
  // What templates see for a relation and for columns, to pass to a macro.
  virtual Value value_of(const Relation& relation) const = 0;
  virtual Value value_of(const Columns& columns) const = 0;
  /// The relation that a macro returned; null if the value is something else.
  virtual const Relation* relation_in(const Value& value) const = 0;

  /// The life cycle of every built-in materialization. `main` makes or changes the relation. It runs in one transaction
  /// with the hooks that ask for one, and with the indexes, grants and comments.
  virtual Response run(std::string_view type, const std::function<Response()>& main) = 0;
  /// Has `create` make a relation of this type under a name that is free, audits it, and publishes it in the place of
  /// what is there. Until then, and for good if anything fails, readers have the old one.
  virtual void replace(std::string_view type, const std::function<void(const Relation&)>& create) = 0;
  /// Has the audit look at the preview, if there is an audit, and discards the write if that throws. Where the engine
  /// gives no preview, run() calls the audit just before the commit.
  virtual void run_audit(Staged& staged, const Fit& fit) = 0;
  /// Runs the `create_table_as` macro, which projects may override, and returns how many rows it wrote.
  virtual std::int64_t create_table(const Relation& table, std::string_view sql, bool temporary = false) = 0;
  /// Runs the `get_create_view_as_sql` macro, which projects may override.
  virtual void create_view(const Relation& view, std::string_view sql) = 0;

  /// Builds the node by another built-in materialization.
  virtual Response build_as(std::string_view materialization) = 0;
  /// How the table compares with what it would hold if it had been given the rows of these queries, but for the
  /// `ignored` columns. It writes only temporary tables.
  virtual Likeness compare_rows(const Relation& table, const Strings& queries, const Strings& ignored) = 0;

  /// The statements that `work` sends are left out of target/run, and do not give the node its query id.
  virtual void unrecorded(const std::function<void()>& work) = 0;
  /// Goes on with a new connection, which has no claims, and nothing that the node's hooks and header have set.
  virtual void reconnect() = 0;

  void warn(std::string message) const;
  void inform(std::string message) const;

  Database& db;
  Node& node;
  const Dialect& dialect;
  const Relation relation;  ///< The node's table or view.

 private:
  mutable std::shared_ptr<const ModelConfig> config_;
};

}  // namespace flowstone
