// Reads [{"template": ..., "context": {...}}, ...] and writes [{"output": ...} or {"error": ...}, ...], both as JSON.
// A case may also set "lenient", or "native", whose output is the repr of the value.

#include <iostream>
#include <iterator>

#include "base/error.h"
#include "base/threads.h"
#include "jinja/json.h"
#include "jinja/modules.h"
#include "jinja/ops.h"
#include "jinja/vm.h"

namespace flowstone::jinja {
namespace {

class Context final : public Globals {
 public:
  explicit Context(Value names) : names_(std::move(names)) {
    for (const std::string_view name : {"datetime", "pytz", "re", "itertools"}) {
      modules_.as_dict().set(name, find_module(name));
    }
  }

  Value lookup(const Value& name) override {
    const Value& found = names_[name.as_string()];
    return found.is_absent() && name.as_string() == "modules" ? modules_ : found;
  }

 private:
  Value names_;
  Value modules_ = Value::dict();
};

Value render_case(const Value& request) {
  try {
    Context context(request["context"]);
    Vm vm(context, {.lenient_undefined = request["lenient"].truthy()});
    const Template code = compile(make_source("template", to_string(request["template"])));
    return Value::dict({{"output", request["native"].truthy() ? repr(vm.render_native(code)) : vm.render(code)}});
  } catch (const Error& error) {
    if (error.kind == ErrorKind::kInternal) throw;
    return Value::dict({{"error", error.render()}});
  }
}

void render_all() {
  const std::string input(std::istreambuf_iterator<char>(std::cin), {});
  std::string_view separator;
  std::cout << '[';
  for (const Value& request : to_values(from_json(input))) {
    // Flushed one by one, so that after a crash the reader can tell which case caused it.
    std::cout << std::exchange(separator, ",") << to_json(render_case(request)) << std::endl;
  }
  std::cout << ']';
}

}  // namespace
}  // namespace flowstone::jinja

int main() {
  std::ios::sync_with_stdio(false);
  const flowstone::Thread thread(flowstone::jinja::render_all);
}
