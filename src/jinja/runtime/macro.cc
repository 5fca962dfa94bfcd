#include "jinja/runtime/macro.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "jinja/ops.h"
#include "jinja/runtime/machine.h"

namespace flowstone::jinja {

std::string Macro::repr() const {
  return fmt::format("<Macro {}>", routine.name.is_string() ? jinja::repr(routine.name) : "anonymous");
}

Value Macro::attribute(std::string_view name) const {
  if (name == "name") return routine.name;
  if (name == "arguments") return Value::tuple({parameters().begin(), parameters().end()});
  if (name == "catch_kwargs") return routine.takes_kwargs;
  if (name == "catch_varargs") return routine.takes_varargs;
  if (name == "caller") return routine.takes_caller;
  return Value::absent();
}

Value Macro::call(Vm& vm, const Args& args) { return vm.machine_->call(*this, args); }

void Macro::bind(const Args& args, Value* slots) const {
  const std::size_t count = routine.parameter_count;
  const std::size_t given = std::min(args.positional.size(), count);
  std::copy_n(args.positional.begin(), given, slots);

  Value* special = slots + count;
  Value* const caller = routine.takes_caller ? special++ : nullptr;
  Dict* const kwargs = routine.takes_kwargs ? &(*special++ = Value::dict()).as_dict() : nullptr;
  if (routine.takes_varargs) {
    *special = Value::tuple({args.positional.begin() + static_cast<std::ptrdiff_t>(given), args.positional.end()});
  } else if (args.positional.size() > count) {
    throw compilation_error("macro '{}' takes not more than {} argument(s)", name(), count);
  }

  for (const Keyword& keyword : args.keywords) {
    std::size_t slot = given;
    while (slot < count && routine.slot_names[slot].as_string() != keyword.name.as_string()) ++slot;
    if (slot < count) {
      slots[slot] = keyword.value;
    } else if (caller != nullptr && keyword.name.as_string() == "caller") {
      if (!keyword.value.is_none()) *caller = keyword.value;
    } else if (kwargs != nullptr) {
      kwargs->set_key(keyword.name, keyword.value);
    } else {
      refuse_keyword(keyword.name);
    }
  }
}

void Macro::refuse_keyword(const Value& keyword) const {
  Strings names;
  for (const Value& parameter : parameters()) names.push_back(to_string(parameter));
  if (std::ranges::count(names, keyword.as_string()) > 0) {
    throw compilation_error("macro '{}' got multiple values for argument '{}'", name(), keyword.as_string());
  }
  throw compilation_error("macro '{}' takes no keyword argument '{}'", name(), keyword.as_string())
      .hint(keyword.as_string() == "caller" ? "A macro in a call block must use caller()."
                                            : suggest(keyword.as_string(), names));
}

}  // namespace flowstone::jinja
