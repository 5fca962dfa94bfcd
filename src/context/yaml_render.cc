#include "context/yaml_render.h"

#include "base/secrets.h"
#include "context/base_context.h"
#include "jinja/modules.h"
#include "jinja/ops.h"
#include "jinja/template.h"

namespace flowstone {
namespace {

using jinja::Value;
using jinja::Values;

/// Maps the leaves of a value. Returns absent if nothing changed. If it throws, `path` leads to the leaf that failed.
Value map_value(const Value& value, Values& path, const LeafMapper& mapper) {
  if (!value.is_list() && !value.is_dict()) return mapper(value, path);
  Value copy = Value::absent();
  const auto visit = [&](Value step, const Value& item) {
    path.push_back(std::move(step));
    Value mapped = map_value(item, path, mapper);
    if (!mapped.is_absent() && value.is_list()) {
      if (copy.is_absent()) copy = Value::list(value.as_list());
      copy.as_list()[path.back().as_int()] = std::move(mapped);
    } else if (!mapped.is_absent()) {
      if (copy.is_absent()) copy = jinja::to_dict(value);
      copy.as_dict().set_key(path.back(), std::move(mapped));
    }
    path.pop_back();
  };
  if (value.is_dict()) {
    for (const jinja::Dict::Entry& entry : value.as_dict()) visit(entry.key, entry.value);
  } else {
    for (std::size_t i = 0; i < value.as_list().size(); ++i) visit(i, value.as_list()[i]);
  }
  return copy;
}

Place place_along(YamlNode node, KeyPath path) {
  for (const Value& step : path)
    node = node.value().is_list() ? node.items()[step.as_int()] : node[jinja::to_string(step)];
  return node.place();
}

/// A Jinja error quotes the words at which it stopped, and here those may be a part of a credential.
Value render_leaf(jinja::Vm& vm, std::string_view text, KeyPath path) {
  try {
    return render_setting(vm, text);
  } catch (Error& error) {
    const std::string key = path.empty() ? "" : jinja::to_string(path.back());
    const bool is_credential =
        key == "password" ||
        (BaseContext::of(vm).options().secrets && (names_credential(key) || without_credentials_in_line(text) != text));
    const bool names_variable = contains(error.cause, "Env var required") || contains(error.cause, "Required var") ||
                                contains(error.cause, "Secret env vars");
    if (!is_credential || names_variable || error.kind == ErrorKind::kInterrupted) throw;
    throw parsing_error("The Jinja in `{}` is not valid. The cause is not shown, since it could quote a credential.",
                        key)
        .hint("Check its quotes and brackets. A value that holds `{{`, `{%` or `{#` is best read with env_var().");
  }
}

}  // namespace

YamlNode map_leaves(const YamlNode& node, const LeafMapper& mapper) {
  Values path;
  try {
    Value mapped = map_value(node.value(), path, mapper);
    return mapped.is_absent() ? node : node.with(std::move(mapped));
  } catch (Error& error) {
    if (Place place = place_along(node, path); place.known() && error.calls.empty()) error.place = std::move(place);
    throw;
  }
}

Value render_setting(jinja::Vm& vm, std::string_view text) {
  if (!jinja::has_markup(text)) return text.ends_with('\n') ? Value(text.substr(0, text.size() - 1)) : Value::absent();
  return vm.render_native(jinja::compile(make_source("", std::string(text), 0)));
}

YamlNode render_yaml(jinja::Vm& vm, const YamlNode& node, const std::function<bool(KeyPath)>& keep_raw) {
  return map_leaves(node, [&](const Value& leaf, KeyPath path) {
    const bool may_change =
        leaf.is_string() ? leaf.as_string().ends_with('\n') || jinja::has_markup(leaf.as_string()) : leaf.is_object();
    if (!may_change || (keep_raw && keep_raw(path))) return Value::absent();
    if (leaf.is_string()) return render_leaf(vm, leaf.as_string(), path);
    const std::optional<std::string> date = jinja::iso_format(leaf);
    return date ? Value(*date) : Value::absent();
  });
}

}  // namespace flowstone
