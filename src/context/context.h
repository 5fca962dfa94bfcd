#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "context/base_context.h"
#include "context/refs.h"
#include "context/relation_object.h"
#include "context/runtime.h"

namespace flowstone {

class Session;

/// The kind of run that a template is rendered for. Only that render sees it: the catalog, the node and the command's
/// flags stay as they are.
///
/// It decides whether the adapter finds the model's table, and whether `flags` and the `full_refresh` config ask for a
/// full refresh. `is_incremental()` and `should_full_refresh()` follow from those, as do a project's own versions.
enum class Mode : std::uint8_t {
  kAsDeployed,  ///< By what the database holds and what the command asks for.
  kFirstBuild,  ///< There is no table, and a full refresh is asked for only if the user asked.
  kFullBuild,   ///< There is no table, and a full refresh is asked for.
  kIncrement,   ///< There is a table, and no full refresh is asked for.
};

/// All that dbt shows to a model, test, hook or macro. Cheap to make: each name is built when it is first used.
class Context : public BaseContext {
 public:
  /// For parsing: `execute` is false, undefined values are lenient, and `adapter` reaches no database. The parser
  /// set()s its own `ref`, `source` and `config`. `node` may be null, as for the `generate_*_name` macros.
  Context(Runtime& runtime, const Node* node, std::string_view package);
  /// For a run.
  Context(Session& session, const Node* node, std::string_view package);
  ~Context() override;

  // Use these and not vm(): during a run they hold Runtime::template_lock.
  std::string render(const jinja::Template& code);
  /// Renders text that a template or a config gave, such as a hook. `origin` is shown with errors.
  std::string render_text(std::string_view text, std::string_view origin);
  Value call(const Value& callable, const jinja::Args& args);
  /// Calls what this bare name means here: a project's macro, or else the built-in one.
  Value call_macro(std::string_view name, std::initializer_list<Value> positional);

  Value lookup(const Value& name) override;
  void note_call(const Value& id) override;
  Value finish_var(const Value& value) override;
  const Node* node() const override { return node_; }
  static Context& of(jinja::Vm& vm) { return static_cast<Context&>(vm.globals()); }
  Runtime& runtime() const { return runtime_; }
  const std::string& package() const { return package_; }
  /// Null while parsing.
  Session* session() const { return session_; }

  /// `model` is the one whose table the mode speaks of: this context's node, or a child of that ephemeral node. A mode
  /// that decides the full refresh must be set before a template first reads `flags` or `model`.
  void set_mode(Mode mode, const Node& model);
  Mode mode() const { return mode_; }
  /// The relation's type as templates see it, or "" if they find no such relation.
  std::string type_of(const Relation& relation) const;
  /// One of the node's configs as templates see it; absent if it is not set.
  Value config(std::string_view key) const;

  /// The unique ids of the macros that the node's own code called, in order.
  const Strings& macros_used() const { return macros_used_; }
  /// The ephemeral models that `ref()` has given, in order.
  std::vector<const Node*>& ephemeral_refs() { return ephemeral_refs_; }
  /// What `store_result` keeps and `load_result` reads.
  jinja::Dict& results() { return results_; }
  /// Makes the name mean this value, whatever it meant: `context.update()`.
  void assign(const Value& name, Value value) { names_.set_key(name, std::move(value)); }
  /// For objects that need the context but are given no VM. It holds null once the context is gone.
  const std::shared_ptr<Context*>& handle();

 protected:
  Value make_builtin(std::string_view name) override;

 private:
  Context(Runtime& runtime, Session* session, const Node* node, std::string_view package);

  Runtime& runtime_;
  Session* session_;
  const Node* node_;
  std::string package_;
  Mode mode_ = Mode::kAsDeployed;
  const Node* model_ = nullptr;  ///< The one that the mode speaks of.
  jinja::Dict names_;
  jinja::Dict results_;
  Strings macros_used_;
  std::vector<const Node*> ephemeral_refs_;
  std::shared_ptr<Context*> handle_;
};

}  // namespace flowstone
