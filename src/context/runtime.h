#pragma once

#include <atomic>
#include <mutex>
#include <span>
#include <string>

#include "base/shared_state.h"
#include "context/macros.h"
#include "engine/catalog.h"
#include "engine/engine.h"
#include "jinja/object.h"
#include "manifest/invocation.h"
#include "manifest/manifest.h"

namespace flowstone {

class Outlook;

/// What all renders of one invocation share. Make it once the manifest has its packages and macros; nodes may follow.
class Runtime {
 public:
  /// `target_path` is where artifacts go: relative to the project, or absolute.
  Runtime(const Invocation& invocation, const Target& target, Engine& engine, Manifest& manifest, Events& events,
          std::string target_path);

  /// The node's table or view, quoted as the project (or the source) says.
  Relation relation_of(const Node& node) const;
  /// The CTE that stands for an ephemeral model.
  Relation cte_of(const Node& node) const;
  /// A relation with the project's quoting.
  Relation make_relation(std::string database, std::string schema, std::string identifier) const;
  /// The value of `graph` during a run. Call it only from a template, which holds `template_lock`.
  const Value& graph();
  /// Lets `graph`, if it is in use, show the node's compiled code. The caller holds `template_lock`.
  void show_compiled(const Node& node);

  const Invocation& invocation;
  const Target& target;
  Engine& engine;
  Manifest& manifest;
  Events& events;
  const std::string target_path;
  const MacroIndex macros;
  Catalog catalog;
  Outlook* outlook = nullptr;  ///< Set while one lives.
  Strings selected_resources;  ///< Set before the run starts.
  /// The methods of `adapter` that materialize/ supplies, since they check or write tables. Set before the run starts.
  std::span<const jinja::NamedMethod> write_methods;

  /// For `--timings`: how many statements the sessions have sent, and how long they waited for them.
  std::atomic<std::size_t> statements = 0;
  std::atomic<Instant> statement_time = 0;

  /// Packages write to `graph` and keep in it whatever they like, so during a run one template runs at a time.
  /// The lock is released while a statement runs. Parsing shares nothing that changes, and does not take it.
  std::mutex template_lock;

  /// What the workers of this run share for one feature, such as the ledger rows that they have read.
  SharedState shared;

 private:
  Value graph_;
};

/// The value of `target`: a new dict.
Value target_value(const Target& target, const Engine& engine);

}  // namespace flowstone
