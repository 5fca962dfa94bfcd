#include "compile/dry_render.h"

#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "context/record.h"
#include "context/relation_object.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

Value ignore(jinja::Vm& /*vm*/, const Value& /*self*/, const jinja::Args& /*args*/) { return ""; }

/// The adapter of an increment, which finds the model's own table. Templates ask that in place of `is_incremental()`.
class AdapterWithTable final : public jinja::Object {
 public:
  AdapterWithTable(Value adapter, Relation table) : adapter_(std::move(adapter)), table_(std::move(table)) {}

  std::string_view type_name() const override { return "adapter"; }

  Value attribute(std::string_view name) const override {
    const auto names_it = [table = table_](const Value& schema, const Value& identifier) {
      return equal_ignoring_case(jinja::to_string(schema), table.schema) &&
             equal_ignoring_case(jinja::to_string(identifier), table.identifier);
    };
    if (name == "get_relation") {
      return jinja::make_function(name, [names_it, table = table_](jinja::Vm& vm, const jinja::Args& args) -> Value {
        const auto given = args.bind("get_relation", {"database", "schema", "identifier"});
        return names_it(given[1], given[2]) ? found_relation_value(table, Context::of(vm)) : Value();
      });
    }
    if (name != "already_exists") return jinja::get_attribute(adapter_, name);
    return jinja::make_function(name, [names_it](jinja::Vm& /*vm*/, const jinja::Args& args) -> Value {
      const auto given = args.bind("already_exists", {"schema", "name"});
      return names_it(given[0], given[1]);
    });
  }

 private:
  Value adapter_;
  Relation table_;
};

class DryRender {
 public:
  DryRender(Runtime& runtime, const std::function<void(Context&)>& prepare) : runtime_(runtime), prepare_(prepare) {}

  std::string query(const Node& node, bool incremental) {
    const std::string sql = body(node, incremental);
    return ctes_.empty() ? sql : prepend_ctes(sql, join(ctes_, ", "), runtime_.engine.dialect().traits().syntax);
  }

 private:
  std::string body(const Node& node, bool incremental) {
    DryContext context(runtime_, node, incremental);
    if (prepare_) prepare_(context);
    const std::string sql = context.render(node.code());
    for (const Node* parent : context.ephemeral_refs()) {
      if (!seen_.insert(parent).second) continue;
      const std::string inner = body(*parent, false);
      ctes_.push_back(fmt::format("{} as (\n{}\n)", runtime_.cte_of(*parent).render(), inner));
    }
    return std::string(runtime_.engine.dialect().trim_query(sql));
  }

  Runtime& runtime_;
  const std::function<void(Context&)>& prepare_;
  std::unordered_set<const Node*> seen_;
  Strings ctes_;
};

}  // namespace

DryContext::DryContext(Runtime& runtime, const Node& node, bool incremental)
    : Context(runtime, &node, node.package_name) {
  const Value quiet = make_callable("log", ignore);
  set("log", quiet);
  set("print", quiet);
  set("exceptions", Value::dict({{"warn", quiet}}));
  assign(Value::interned("is_incremental"),
         jinja::make_function("is_incremental",
                              [incremental](jinja::Vm&, const jinja::Args&) -> Value { return incremental; }));
  if (incremental)
    set("adapter",
        Value::make<AdapterWithTable>(Context::make_builtin("adapter"), runtime.relation_of(node).as("table")));
}

std::string dry_render(Session& session, const Node& node, bool incremental,
                       const std::function<void(Context&)>& prepare) {
  const Session::TemplateScope scope(&session);
  try {
    return DryRender(session.runtime(), prepare).query(node, incremental);
  } catch (const Error& error) {
    if (error.kind == ErrorKind::kInterrupted) throw;
    return "";
  }
}

}  // namespace flowstone
