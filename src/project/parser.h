#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "context/context.h"
#include "project/configs.h"
#include "project/draft.h"

namespace flowstone {

class Worker;

/// What the stages of parsing share. Any thread may use it.
class Parser {
 public:
  Parser(Runtime& runtime, std::deque<Settings> packages);
  ~Parser();

  /// A behaviour flag from the root project's `flags`.
  bool flag(std::string_view name, bool fallback) const;

  /// Calls `body` for each index, on every core.
  void for_each(std::size_t count, const std::function<void(std::size_t index, Worker& worker)>& body);
  /// Calls `body` for each index, on every core, and appends the drafts that it makes in the order of the indexes.
  void collect(Drafts& drafts, std::size_t count, const std::function<void(std::size_t, Worker&, Drafts&)>& body);
  /// The worker for single-threaded work between calls of for_each() and collect().
  Worker& worker() { return *workers_.front(); }

  /// Keeps a warning until flush_warnings(), so that the order of warnings does not depend on timing. `name` is dbt's
  /// name for the event. `--warn-error` never turns a warning with no name into an error.
  void warn(std::string_view name, std::string message, const Place& place);
  void flush_warnings();
  /// Throws, as one error, the warnings that are errors and that a flag has kept for the end of the parse.
  void raise_grouped_warnings();
  /// Suggests a name for a warning, as ::suggest does. A search takes time and a project can have thousands of
  /// warnings, so only the first few get a suggestion.
  std::string suggest_in_warning(std::string_view name, const std::function<Strings()>& candidates);

  Runtime& runtime;
  const std::deque<Settings> packages;
  const ConfigTrees configs;
  std::atomic<bool> met_unknown_test = false;  ///< Whether some generic test has no macro.

 private:
  std::vector<std::unique_ptr<Worker>> workers_;
  std::mutex mutex_;
  std::vector<std::pair<Place, Event>> warnings_;
  std::optional<Error> grouped_;
  std::atomic<int> suggestions_ = 0;
};

/// What one thread keeps from node to node.
class Worker {
 public:
  explicit Worker(Parser& parser) : parser(parser), configs(parser.configs) {}

  /// The context for rendering a package's YAML, with `var`, `env_var`, `target` and similar names.
  BaseContext& yaml_context(const Settings& package);
  /// Makes a new context for rendering a package's YAML, for a caller that must not share yaml_context().
  std::unique_ptr<BaseContext> make_yaml_context(const Settings& package) const;
  /// Whether the name, called in this package, leads to a built-in macro both before and after its dispatch.
  bool is_builtin(std::string_view macro, const Settings& package);
  /// The context in which a package's `generate_*_name` macros are called.
  Context& naming_context(const std::string& package);

  Parser& parser;
  ConfigResolver configs;
  /// The code of generic tests, by file and text.
  std::map<std::pair<std::string, std::string>, SourcePtr> test_code;
  std::unique_ptr<BaseContext> docs_context;
  std::string scratch;
  Value plain_column;  ///< The manifest's dict for a column that has no properties. Columns share its parts.

 private:
  std::map<const Settings*, std::unique_ptr<BaseContext>> yaml_contexts_;
  std::map<std::pair<const Settings*, std::string_view>, bool> builtins_;
  std::map<std::string, std::unique_ptr<Context>> naming_contexts_;
};

}  // namespace flowstone
