#include "engine/duckdb/python/plugins.h"

#include <algorithm>

#include "base/hash.h"
#include "engine/duckdb/dialect.h"
#include "engine/duckdb/python/model.h"
#include "engine/inspector.h"
#include "engine/settings.h"
#include "jinja/json.h"
#include "jinja/ops.h"

namespace flowstone::duckdb {
namespace {

using jinja::Value;

constexpr std::string_view kExcel = "excel";
constexpr std::string_view kCall = "_flowstone_call";

/// dbt-duckdb has these besides its plugin for Excel.
bool is_unsupported(std::string_view module) {
  return sql::has_word("delta glue gsheet iceberg motherduck postgres sqlalchemy", module);
}

std::string name_of(const Value& entry) { return text_or(entry["alias"], split(text_of(entry["module"]), '.').back()); }

Value settings_of(const Node& source) {
  Value all = Value::dict();
  for (const Value& layer :
       {source.fields["source_meta"], source.fields["meta"], source.config["meta"], source.config}) {
    if (layer.is_dict()) all.as_dict().update(layer.as_dict());
  }
  return all;
}

/// Its arguments are the function's name and a JSON list of texts, and it gives a JSON text.
void call_function(Handle context, Handle arguments, Handle output) {
  try {
    const auto column = [&](Index index) {
      return static_cast<const char*>(api().vector_get_data(api().data_chunk_get_vector(arguments, index)));
    };
    const Index count = api().data_chunk_get_size(arguments);
    if (count == 0) return;
    const Value rows = Value::list();
    for (Index row = 0; row < count; ++row) rows.as_list().emplace_back(string_at(column(1), row));
    const Value answer = static_cast<Plugins*>(api().scalar_function_get_extra_info(context))
                             ->ask(Value::dict({{"op", "call"}, {"name", string_at(column(0), 0)}, {"rows", rows}}));
    for (Index row = 0; row < count; ++row) {
      const std::string_view text = answer["values"].as_list().at(row).as_string();
      api().vector_assign_string_element_len(output, row, text.data(), text.size());
    }
  } catch (const std::exception& error) {
    api().scalar_function_set_error(context, error.what());
  }
}

/// Values travel as text, which DuckDB casts back to the same value.
std::string macro_for(const Value& function) {
  Strings parameters;
  Strings texts;
  for (const Value& type : function["parameters"].as_list()) {
    parameters.push_back(fmt::format("_{}", parameters.size() + 1));
    texts.push_back(fmt::format("cast(cast({} as {}) as varchar)", parameters.back(), type.as_string()));
  }
  return fmt::format(
      "create or replace temporary macro {}({}) as cast({}({}, cast(to_json([{}]) as varchar)) ->> '$' as {})",
      quote(function["name"].as_string()), join(parameters, ", "), kCall, literal(function["name"].as_string()),
      join(texts, ", "), function["returns"].as_string());
}

}  // namespace

Value plugin_request(const Target& target) {
  const Value plugins = Value::list();
  for (const Value& entry : list_at(target.settings, "plugins")) {
    if (is_unsupported(text_of(entry["module"]))) continue;
    const Value config = Value::dict();
    for (const Value& layer : {target.settings["settings"], entry["config"]}) {
      if (layer.is_dict()) config.as_dict().update(layer.as_dict());
    }
    plugins.as_list().push_back(
        Value::dict({{"module", text_of(entry["module"])}, {"name", name_of(entry)}, {"config", config}}));
  }
  return Value::dict({{"op", "plugins"},
                      {"plugins", plugins},
                      {"module_paths", Value::list(list_at(target.settings, "module_paths"))},
                      {"credentials", plugins.truthy() ? target.settings : Value::dict()}});
}

std::string plugin_of(const Node& source) {
  for (const Value& layer :
       {source.config, source.config["meta"], source.fields["meta"], source.fields["source_meta"]}) {
    if (layer["plugin"].truthy()) return jinja::to_string(layer["plugin"]);
  }
  return "";
}

bool Plugins::has_own() const {
  return std::ranges::any_of(list_at(target_.settings, "plugins"), [](const Value& entry) {
    return text_of(entry["module"]) != kExcel && !is_unsupported(text_of(entry["module"]));
  });
}

Value Plugins::ask(const Value& request) {
  const std::lock_guard lock(asking_);
  if (!is_started_) python_.ask(plugin_request(target_));
  is_started_ = true;
  return python_.ask(request);
}

void Plugins::configure(Profile& profile) {
  for (const Value& entry : list_at(target_.settings, "plugins")) {
    if (const std::string module = text_of(entry["module"]); is_unsupported(module)) {
      events_.emit({"AdapterEventInfo", Level::kInfo,
                    fmt::format("The plugin '{}' is not supported, so the nodes that need it will fail.", module)});
    }
  }
  if (!has_own()) return;
  const Value setup = ask(Value::dict({{"op", "setup"}}));
  for (const auto& [name, value] : entries_at(setup, "options")) profile.options.emplace_back(name, text_of(value));
  for (const Value& function : setup["functions"].as_list()) {
    profile.connection_setup.push_back({"a plugin's function", macro_for(function)});
    profile.database_setup.push_back(profile.connection_setup.back());
  }
  for (const Value& sql : setup["database"].as_list())
    profile.database_setup.push_back({"a plugin's statement", text_of(sql), "", true});
  for (const Value& sql : setup["connection"].as_list())
    profile.connection_setup.push_back({"a plugin's statement", text_of(sql)});
  for (const Value& method : setup["refused"].as_list()) {
    events_.warn({"AdapterEventWarning", Level::kWarn,
                  fmt::format("A plugin uses `{}`, which has effect only in Python models.", text_of(method))});
  }
}

void Plugins::register_in(Handle database) {
  if (!has_own()) return;
  const Owned<&Api::destroy_scalar_function> function(api().create_scalar_function());
  const Owned<&Api::destroy_logical_type> text(api().create_logical_type(TypeId::kVarchar));
  api().scalar_function_set_name(function.get(), std::string(kCall).c_str());
  api().scalar_function_set_varargs(function.get(), text.get());
  api().scalar_function_set_return_type(function.get(), text.get());
  api().scalar_function_set_volatile(function.get());
  api().scalar_function_set_extra_info(function.get(), this, nullptr);
  api().scalar_function_set_function(function.get(), call_function);
  register_function(database, function.get());
}

std::string Plugins::module_of(const std::string& plugin) const {
  Strings names;
  for (const Value& entry : list_at(target_.settings, "plugins")) {
    if (names.emplace_back(name_of(entry)) == plugin) return text_of(entry["module"]);
  }
  if (is_unsupported(plugin)) return plugin;
  const std::string near = suggest(plugin, names);
  throw compilation_error("The profile has no plugin '{}'.", plugin)
      .hint(near.empty() ? "Add it under `plugins`." : near);
}

bool Plugins::load(Engine& engine, const Node& source, const Relation& table) {
  const std::string plugin = plugin_of(source);
  if (plugin.empty()) return false;
  if (const std::string module = module_of(plugin); is_unsupported(module)) {
    throw compilation_error("The {} is loaded by the dbt-duckdb plugin '{}', which is not supported.",
                            source.describe(), module)
        .hint("Remove `plugin`. Then load the table in another way, or read its file with `external_location`.");
  }
  const std::lock_guard lock(loading_);
  if (loaded_.contains(&source)) return false;
  const Value settings = settings_of(source);
  const std::string mode = text_or(settings["save_mode"], "overwrite");
  const std::unique_ptr<Connection> db = engine.connect();
  if (mode != "overwrite" && engine.dialect().inspector().exists(*db, table)) {
    if (mode != "ignore") throw compilation_error("Source {} already exists!", table.display());
    loaded_.insert(&source);
    return false;
  }
  const Value described =
      Value::dict({{"name", source.name},
                   {"identifier", source.alias},
                   {"schema", source.schema},
                   {"database", source.database},
                   {"meta", settings},
                   {"tags", Value::list_of(source.tags)},
                   {"columns", source.fields["columns"].is_dict() ? source.fields["columns"] : Value::dict()}});
  const Value answer = ask(Value::dict({{"op", "load"}, {"plugin", plugin}, {"source", described}}));
  const std::unique_ptr<PythonRows> rows = attach_result(engine.connect(), text_of(answer["result"]));
  db->run(fmt::format("create schema if not exists {}.{}", quote(table.database), quote(table.schema)));
  db->run(fmt::format("create or replace table {} as {}", table.render(), rows->query));
  loaded_.insert(&source);
  return true;
}

void Plugins::check_store(const std::string& plugin) const {
  if (const std::string module = module_of(plugin); module == kExcel || is_unsupported(module)) {
    throw runtime_error("Storing a model with the dbt-duckdb plugin '{}' is not supported.", module)
        .hint("Remove the config `plugin`, or build this model with dbt.");
  }
}

void Plugins::store(const std::string& plugin, const Value& target) {
  ask(Value::dict({{"op", "store"}, {"plugin", plugin}, {"target", target}}));
}

}  // namespace flowstone::duckdb
