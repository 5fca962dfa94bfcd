#pragma once

#include <mutex>
#include <set>

#include "engine/duckdb/library.h"
#include "engine/duckdb/profile.h"
#include "engine/duckdb/python/process.h"
#include "engine/engine.h"
#include "manifest/node.h"

namespace flowstone::duckdb {

/// The request by which a Python process loads the profile's plugins.
jinja::Value plugin_request(const Target& target);
/// The name of the plugin that loads a source, or "".
std::string plugin_of(const Node& source);

/// The `plugins` of a profile, which live in one Python process. That starts when one is first needed. Any thread may
/// call it.
class Plugins {
 public:
  Plugins(const Target& target, Events& events) : target_(target), events_(events), python_(events) {}

  /// Whether the profile names a module of the project's own.
  bool has_own() const;
  /// Adds the options, the statements and the functions that such modules give a database and its connections.
  void configure(Profile& profile);
  /// Adds the function through which SQL calls theirs.
  void register_in(Handle database);

  /// As Engine::load_source().
  bool load(Engine& engine, const Node& source, const Relation& table);
  /// Throws unless this plugin can be told of an external model's files.
  void check_store(const std::string& plugin) const;
  /// `target` is what runner/_flowstone_plugins.py makes a TargetConfig of.
  void store(const std::string& plugin, const jinja::Value& target);

  jinja::Value ask(const jinja::Value& request);

 private:
  /// Throws if the profile has no such plugin.
  std::string module_of(const std::string& plugin) const;

  const Target& target_;
  Events& events_;
  std::mutex asking_;  ///< Guards the next two.
  PythonProcess python_;
  bool is_started_ = false;
  std::mutex loading_;
  std::set<const Node*> loaded_;
};

}  // namespace flowstone::duckdb
