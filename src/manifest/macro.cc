#include "manifest/macro.h"

#include "jinja/json.h"
#include "jinja/template.h"

namespace flowstone {

using jinja::Value;

namespace {

/// The block, with the white space that a `-` in its outer tags removes, which dbt counts as part of it.
std::string_view written_text(const Macro& macro) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::string_view text = macro.source->text;
  const std::string_view block = text.substr(macro.begin, macro.end - macro.begin);
  std::size_t begin = block.starts_with("{%-") ? text.substr(0, macro.begin).find_last_not_of(kSpace) + 1 : macro.begin;
  if (begin == 0 || text.substr(0, begin).ends_with("-%}")) begin = macro.begin;
  const std::size_t next = text.find_first_not_of(kSpace, macro.end);
  return text.substr(begin, (block.ends_with("-%}") && next != std::string_view::npos ? next : macro.end) - begin);
}

}  // namespace

const Value& Macro::callable() const {
  // Not std::call_once, which hangs under some C libraries and sanitizers once its function has thrown.
  if (!is_compiled.load(std::memory_order_acquire)) {
    const std::lock_guard lock(compiling);
    if (compiled.is_none()) compiled = jinja::compile_macro(source, begin, end, name, Value::interned(unique_id()));
    is_compiled.store(true, std::memory_order_release);
  }
  return compiled;
}

Value macro_value(const Macro& macro) {
  static const Value defaults = jinja::from_json(R"({
    "depends_on": {"macros": []}, "description": "", "meta": {}, "docs": {"show": true, "node_color": null},
    "config": {"meta": {}, "docs": {"show": true, "node_color": null}}, "patch_path": null, "arguments": [],
    "created_at": 0.0, "supported_languages": null})");
  Value value = Value::dict({
      {"name", macro.name},
      {"resource_type", "macro"},
      {"package_name", macro.package_name},
      {"path", macro.original_file_path},
      {"original_file_path", macro.original_file_path},
      {"unique_id", macro.unique_id()},
      {"macro_sql", written_text(macro)},
  });
  value.as_dict().update(defaults.as_dict());
  if (macro.fields.is_dict()) value.as_dict().update(macro.fields.as_dict());
  return value;
}

}  // namespace flowstone
