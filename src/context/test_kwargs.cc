#include "context/test_kwargs.h"

#include "context/yaml_render.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

constexpr std::string_view kTestPrefix = "test_";

std::string namespace_of(const Node& node) {
  const Value& space = node.fields["test_metadata"]["namespace"];
  return space.is_string() ? std::string(space.as_string()) : "";
}

Value render_arguments(jinja::Vm& vm, const Value& arguments) {
  const auto render = [&vm](const Value& leaf, KeyPath path) {
    if (!leaf.is_string() || (path.size() == 1 && jinja::equal(path[0], "column_name"))) return Value::absent();
    const std::string_view text = leaf.as_string();
    return is_bare_call(text) ? render_setting(vm, fmt::format("{{{{ {} }}}}", text)) : render_setting(vm, text);
  };
  // The arguments are copied, since the test's macro may change them.
  return map_leaves(YamlNode().with(jinja::deep_copy(arguments)), render).value();
}

}  // namespace

bool is_bare_call(std::string_view argument) {
  const std::string_view text = trim(argument);
  const std::size_t open = text.find('(');
  if (open == std::string_view::npos || !text.ends_with(')') || open + 2 >= text.size()) return false;
  const std::string_view name = trim(text.substr(0, open));
  return (name == "ref" || name == "source" || name == "var" || name == "env_var" || name == "doc") &&
         !contains(text.substr(open), "\n");
}

const Macro* find_test_macro(const MacroIndex& macros, std::string_view space, std::string_view name,
                             std::string_view from_package) {
  const std::string macro = std::string(kTestPrefix).append(name);
  return space.empty() ? macros.find(macro, from_package) : macros.in_package(space, macro);
}

Error unknown_test_error(const Runtime& runtime, const Node& node) {
  const std::string space = namespace_of(node);
  const std::string name = jinja::to_string(node.fields["test_metadata"]["name"]);
  const std::string written = space.empty() ? name : space + "." + name;
  Strings known;
  std::string advice;
  for (const Macro& macro : runtime.manifest.macros) {
    if (!macro.name.starts_with(kTestPrefix)) continue;
    const bool bare = space.empty() && runtime.macros.find(macro.name, node.package_name) == &macro;
    const std::string own_name = macro.name.substr(kTestPrefix.size());
    known.push_back(bare ? own_name : macro.package_name + "." + own_name);
    if (own_name == name) advice = fmt::format("Did you mean '{}'?", known.back());
  }
  if (advice.empty()) advice = suggest(written, known);
  if (advice.empty()) advice = "Define it with {% test %} in tests/generic/ or macros/, or install its package.";
  return compilation_error("There is no generic test named '{}': 'test_{}' is undefined.", written, name)
      .at(node.place)
      .hint(advice);
}

void add_test_kwargs(Context& context, const Node& node) {
  const Value& metadata = node.fields["test_metadata"];
  if (!metadata.is_dict()) return;
  if (context.session() != nullptr && find_test_macro(context.runtime().macros, namespace_of(node),
                                                      metadata["name"].as_string(), node.package_name) == nullptr) {
    throw unknown_test_error(context.runtime(), node);
  }
  // The render goes through call(), which holds the template lock.
  const Value render = jinja::make_function(
      "test arguments", [&](jinja::Vm& vm, const jinja::Args&) { return render_arguments(vm, metadata["kwargs"]); });
  try {
    context.set("_dbt_generic_test_kwargs", context.call(render, {}));
  } catch (Error& error) {
    throw std::move(error).at(node.place);
  }
}

}  // namespace flowstone
