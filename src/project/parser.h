#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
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
  /// The same for work that makes nodes. They are appended in the order of the indexes.
  void collect(Drafts& drafts, std::size_t count, const std::function<void(std::size_t, Worker&, Drafts&)>& body);
  /// For the work between those calls.
  Worker& worker() { return *workers_.front(); }

  /// Keeps a warning until flush_warnings(), so that their order does not depend on timing. `name` is dbt's for the
  /// event; one that has none is never made an error by `--warn-error`.
  void warn(std::string_view name, std::string message, const Place& place);
  void flush_warnings();
  /// As ::suggest, for warnings: a search takes time, and a project can have thousands, so only the first few get one.
  std::string suggest_in_warning(std::string_view name, const std::function<Strings()>& candidates);

  Runtime& runtime;
  const std::deque<Settings> packages;
  const ConfigTrees configs;
  std::atomic<bool> met_unknown_test = false;  ///< One whose macro does not exist.

 private:
  std::vector<std::unique_ptr<Worker>> workers_;
  std::mutex mutex_;
  std::vector<std::pair<Place, Event>> warnings_;
  std::atomic<int> suggestions_ = 0;
};

/// What one thread keeps from node to node.
class Worker {
 public:
  explicit Worker(Parser& parser) : parser(parser), configs(parser.configs) {}

  /// For the YAML of a package: `var`, `env_var`, `target` and the like.
  BaseContext& yaml_context(const Settings& package);
  /// A new context of that kind.
  std::unique_ptr<BaseContext> make_yaml_context(const Settings& package) const;
  /// Whether the name, called in this package, leads to a built-in macro both before and after its dispatch.
  bool is_builtin(std::string_view macro, const Settings& package);
  /// For the `generate_*_name` macros of a package.
  Context& naming_context(const std::string& package);

  Parser& parser;
  ConfigResolver configs;
  /// The code of generic tests, by file and text.
  std::map<std::pair<std::string, std::string>, SourcePtr> test_code;
  std::unique_ptr<BaseContext> docs_context;
  std::string scratch;
  Value plain_column;  ///< The manifest's dict for a column of which nothing is said, whose parts columns share.

 private:
  std::map<const Settings*, std::unique_ptr<BaseContext>> yaml_contexts_;
  std::map<std::pair<const Settings*, std::string_view>, bool> builtins_;
  std::map<std::string, std::unique_ptr<Context>> naming_contexts_;
};

}  // namespace flowstone
