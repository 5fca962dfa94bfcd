#include "context/query_comment.h"

#include "base/version.h"
#include "context/context.h"
#include "jinja/json.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

constexpr std::string_view kKey = "query-comment";
constexpr std::string_view kNoNode = "master";

/// One template serves every kind of node, so what a node lacks reads as empty text.
class CommentedNode final : public jinja::Object {
 public:
  explicit CommentedNode(const Node& node) : fields_(node_value(node)) {}

  std::string_view type_name() const override { return "node"; }
  Value attribute(std::string_view name) const override { return fields_[name].is_absent() ? "" : fields_[name]; }

 private:
  Value fields_;
};

/// Absent for the default comment.
const Value& template_of(const Runtime& runtime) {
  const Value& setting = runtime.manifest.root().settings[kKey];
  return setting.is_dict() && setting.truthy() ? setting["comment"] : setting;
}

std::string default_text(const Target& target, const Node* node) {
  const Value fields = Value::dict({{"app", "dbt"},
                                    {"dbt_version", kDbtVersion},
                                    {"profile_name", target.profile_name},
                                    {"target_name", target.name}});
  fields.as_dict().set(node != nullptr ? "node_id" : "connection_name",
                       node != nullptr ? Value(node->unique_id) : Value(kNoNode));
  // The project did not ask for the default comment, so a name that contains `*/` must not make it fail.
  return replace_all(jinja::to_json(fields), "*", "\\u002a");
}

std::string render(Runtime& runtime, std::string_view code, const Node* node) {
  const SourcePtr source =
      make_source("dbt_project.yml",
                  fmt::format("{{% macro query_comment(connection_name, node) %}}{}\n{{% endmacro %}}", code), 0);
  const Value macro = jinja::compile_macro(source, 0, source->text.size(), "query_comment");
  Context context(runtime, nullptr, runtime.manifest.root().name);
  if (node == nullptr) return jinja::to_string(context.vm().call(macro, {kNoNode, Value()}));
  return jinja::to_string(context.vm().call(macro, {node->unique_id, Value::make<CommentedNode>(*node)}));
}

}  // namespace

bool has_query_template(const Runtime& runtime) { return template_of(runtime).truthy(); }

QueryComment query_comment(Runtime& runtime, const Node* node) {
  const Value& code = template_of(runtime);
  const bool append = runtime.manifest.root().settings[kKey]["append"].truthy();
  if (code.is_absent()) return {default_text(runtime.target, node), append};
  if (!code.truthy()) return {};
  return {render(runtime, jinja::to_string(code), node), append};
}

}  // namespace flowstone
