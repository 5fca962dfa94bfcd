#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/source.h"
#include "base/text.h"
#include "jinja/template.h"
#include "jinja/value.h"

namespace flowstone {

using jinja::Value;

enum class ResourceType : std::uint8_t {
  kModel,
  kSeed,
  kSnapshot,
  kTest,
  kAnalysis,
  kOperation,     ///< An `on-run-start` or `on-run-end` hook.
  kSqlOperation,  ///< The query of `--inline`.
  kSource,
  kExposure,
  kUnitTest,
  kMetric,
  kSemanticModel,
  kSavedQuery,
  kFunction,
};

inline constexpr std::size_t kResourceTypeCount = static_cast<std::size_t>(ResourceType::kFunction) + 1;

/// "model", "unit_test" and so on.
std::string_view resource_type_name(ResourceType type);
/// The key of manifest.json and of `graph` that holds the type: "nodes", "sources" and so on.
std::string_view manifest_section(ResourceType type);

/// What rendering a node for a run gave.
struct Compiled {
  bool done = false;
  std::string body;        ///< The node's code as it was rendered.
  std::string code;        ///< `body` with the ephemeral parents put in front as CTEs.
  std::string ctes;        ///< The CTEs of the ephemeral parents, with commas between; "" if there are none.
  Strings ephemeral;       ///< The unique ids of the ephemeral parents at any depth, each after its own parents.
  Strings macros;          ///< The unique ids of the macros that the code called, some perhaps only under `execute`.
  std::string path;        ///< The node's file under target/compiled, relative to the project; "" if none was written.
  std::string build_path;  ///< The node's file under target/run, relative to the project; "" if none was written.
};

/// Anything in the DAG. The members are what Flowstone's own code needs often; the rest is in `fields`.
struct Node {
  ResourceType type = ResourceType::kModel;
  std::string unique_id;
  std::string name;
  std::string package_name;
  std::string path;                ///< Relative to the resource folder.
  std::string original_file_path;  ///< Relative to the package.
  Strings fqn;
  Strings tags;

  std::string database;  ///< "" on an engine whose relations have no database part.
  std::string schema;
  std::string alias;  ///< For a source, this is its identifier.

  /// A dict with every default filled in, as in manifest.json. Hooks are under `pre-hook` and `post-hook`, each a
  /// list of `{sql, transaction, index}`. Nodes share it and its parts, as they do those of `fields`: change a copy.
  Value config = Value::dict();
  /// A dict of the other keys that manifest.json has for this node, where they differ from their defaults:
  /// `description`, `columns`, `version`, `latest_version`, `source_name`, `quoting`, `test_metadata`, `language`...
  Value fields = Value::dict();

  SourcePtr source;          ///< The node's raw code; null for a node that has no code.
  bool is_template = false;  ///< Whether `source` is Jinja.
  Place place;               ///< Where the node is declared.

  Strings depends_on;  ///< The unique ids of the nodes that this one depends on.
  Strings depends_on_macros;

  Compiled compiled;

  /// Compiles the node's template. It does so on each call, which takes less time than keeping the programs of all
  /// nodes in memory would.
  jinja::Template code() const { return jinja::compile(source); }
  bool enabled() const;
  /// The `materialized` config, or "".
  std::string_view materialized() const;
  bool is_ephemeral() const { return materialized() == "ephemeral"; }
  /// Whether the model is `incremental` or `distributed_incremental`.
  bool is_incremental() const;
  bool is_microbatch() const;
  /// Whether `ref()` can name it: a model, a seed or a snapshot.
  bool is_refable() const {
    return type == ResourceType::kModel || type == ResourceType::kSeed || type == ResourceType::kSnapshot;
  }
  bool is_generic_test() const { return fields["test_metadata"].is_dict(); }
  /// The node as the subject of an error: "model orders (models/orders.sql)".
  std::string describe() const;
};

/// The node as manifest.json, `model` and `graph` have it. Nothing in the result is shared with the node.
Value node_value(const Node& node);
/// The node as manifest.json has it, for code that only reads it. It is several times faster than node_value(), because
/// its lists and dicts are shared with other nodes.
Value shared_node_value(const Node& node);

}  // namespace flowstone
