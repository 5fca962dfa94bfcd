#include "engine/duckdb/external.h"

#include <algorithm>

#include "base/error.h"
#include "engine/duckdb/dialect.h"
#include "engine/duckdb/python/plugins.h"
#include "jinja/builtins.h"
#include "jinja/ops.h"
#include "jinja/vm.h"

namespace flowstone::duckdb {
namespace {

class NoGlobals final : public jinja::Globals {
  Value lookup(const Value& /*name*/) override { return Value::absent(); }
};

/// Python's `string.Template`: `$name`, `${name}` and `$$`.
std::string substitute(std::string_view text, const Value& names) {
  std::string out;
  for (std::size_t at = 0; (at = text.find('$')) != std::string_view::npos;) {
    out += text.substr(0, at);
    text.remove_prefix(at + 1);
    if (text.starts_with('$')) {
      out += '$';
      text.remove_prefix(1);
      continue;
    }
    const std::size_t braces = text.starts_with('{') ? 1 : 0;
    const auto* end = std::find_if_not(text.begin() + braces, text.end(),
                                       [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
    const std::string_view name(text.begin() + braces, end);
    if (names[name].is_absent()) throw compilation_error("There is no value for '${}'.", name);
    out += jinja::to_string(names[name]);
    text.remove_prefix(std::min(text.size(), name.size() + 2 * braces));
  }
  return out.append(text);
}

std::string fill(const Value& pattern, const std::string& formatter, const Value& names) {
  const std::string_view text = jinja::expect_string(pattern, "external_location");
  if (formatter == "oldstyle") return jinja::to_string(jinja::percent_format(text, names));
  if (formatter == "template") return substitute(text, names);
  if (formatter != "newstyle")
    throw compilation_error("`formatter` must be 'newstyle', 'oldstyle' or 'template', but is '{}'.", formatter);
  NoGlobals globals;
  jinja::Vm vm(globals);
  return jinja::to_string(vm.call(jinja::get_attribute(pattern, "format_map"), {names}));
}

}  // namespace

std::string external_location(const Node& source) {
  const std::initializer_list<Value> layers = {source.fields["source_meta"], source.fields["meta"],
                                               source.config["meta"], source.config};
  if (std::ranges::none_of(layers, [](const Value& layer) { return layer["external_location"].truthy(); })) return "";
  // The location is then the plugin's to read, and queries read the table that it fills.
  if (!plugin_of(source).empty()) return "";

  const Value names = Value::dict(
      {{"name", source.name}, {"identifier", source.alias}, {"schema", source.schema}, {"database", source.database}});
  for (const Value& layer : layers) {
    if (layer.is_dict()) names.as_dict().update(layer.as_dict());
  }
  try {
    const std::string location =
        fill(names["external_location"],
             names["formatter"].truthy() ? jinja::to_string(names["formatter"]) : "newstyle", names);
    return contains(location, "(") || location.starts_with('\'') ? location : literal(location);
  } catch (Error& error) {
    error.cause =
        fmt::format("Cannot fill in the `external_location` of the source table '{}': {}", source.name, error.cause);
    throw std::move(error).at(source.place);
  }
}

}  // namespace flowstone::duckdb
