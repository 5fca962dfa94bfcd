#include "manifest/macro.h"

#include "jinja/json.h"
#include "jinja/template.h"

namespace flowstone {

using jinja::Value;

const Value& Macro::callable() const {
  // Not std::call_once, which hangs under some C libraries and sanitizers once its function has thrown.
  if (!is_compiled.load(std::memory_order_acquire)) {
    const std::lock_guard lock(compiling);
    if (compiled.is_none()) compiled = jinja::compile_macro(source, begin, end, name);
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
      {"macro_sql", std::string_view(macro.source->text).substr(macro.begin, macro.end - macro.begin)},
  });
  value.as_dict().update(defaults.as_dict());
  if (macro.fields.is_dict()) value.as_dict().update(macro.fields.as_dict());
  return value;
}

}  // namespace flowstone
