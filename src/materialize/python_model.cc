#include "materialize/python_model.h"

#include "base/files.h"
#include "compile/compile.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

/// The query for what a call of `ref` or `source` names. It is rendered, so that a project's own `ref`, deferral and
/// ephemeral models work as in SQL. As in dbt, `--empty` and `--sample` do not filter it.
std::string query_for(Build& build, const std::string& call) {
  Node reader = [&] {
    const Session::TemplateScope scope(&build.session);
    return build.node;
  }();
  reader.source = make_source(
      build.node.source->path,
      "{% set input = " + call + " %}select * from {{ input.render() if input.render is defined else input }}", 0);
  return render(build.session, reader, Mode::kAsDeployed).code;
}

Value inputs_of(Build& build) {
  Value inputs = Value::list();
  const auto add = [&](const char* function, const Value& names, const Value& version) {
    Strings arguments;
    for (const Value& name : names.as_list()) arguments.push_back(jinja::repr(name));
    if (!version.is_nothing()) arguments.push_back("v=" + jinja::repr(version));
    inputs.as_list().push_back(
        Value::dict({{"function", function},
                     {"names", names},
                     {"version", version.is_nothing() ? Value() : version},
                     {"query", query_for(build, fmt::format("{}({})", function, join(arguments, ", ")))}}));
  };
  const Value node = [&] {
    const Session::TemplateScope scope(&build.session);
    return node_value(build.node);
  }();
  for (const Value& ref : node["refs"].as_list())
    add("ref", ref["package"].truthy() ? Value::list({ref["package"], ref["name"]}) : Value::list({ref["name"]}),
        ref["version"]);
  for (const Value& source : node["sources"].as_list()) add("source", source, {});
  return inputs;
}

}  // namespace

bool is_python(const Node& node) { return jinja::equal(node.fields["language"], "python"); }

void check_python(const Runtime& runtime, const Node& node) {
  const auto refuse = [&](const std::string& what) {
    return runtime_error("{} not supported.", what)
        .hint(fmt::format("Leave it out with --exclude {}, or write it in SQL.", node.name));
  };
  if (!runtime.engine.runs_python()) throw refuse(fmt::format("On {}, Python models are", runtime.target.type));
  if (node.is_microbatch()) throw refuse("A Python model with the strategy 'microbatch' is");
  if (find_custom(runtime, node) != nullptr) throw refuse("A Python model with a project's own materialization is");
  if (!sql::has_word("table incremental external", node.materialized())) {
    throw compilation_error("A Python model cannot be materialized as '{}'.", node.materialized())
        .hint("Make it a table, incremental or external.");
  }
}

std::unique_ptr<PythonRows> run_python(Build& build, bool has_own_edits) {
  const Node& node = build.node;
  const Relation& table = build.relation;
  const Value job = Value::dict({
      {"name", node.name},
      {"code", node.source->text},
      {"path", node.source->path},
      {"file", join_path(build.manifest().find_package(node.package_name)->root, node.original_file_path)},
      {"first_line", node.source->first_line},
      {"config", node.config},
      {"this", Value::dict({{"database", table.database},
                            {"schema", table.schema},
                            {"identifier", table.identifier},
                            {"text", table.render()}})},
      {"is_incremental", build.call_macro("is_incremental", {}).truthy()},
      {"inputs", inputs_of(build)},
  });
  if (has_own_edits) job.as_dict().set("query", "select * from " + table.render());
  return build.engine().run_python(build.session, job);
}

}  // namespace flowstone
