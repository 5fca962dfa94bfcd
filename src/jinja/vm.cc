#include "jinja/vm.h"

#include "jinja/runtime/machine.h"

namespace flowstone::jinja {

Vm::Vm(Globals& globals, VmOptions options) : globals_(globals), machine_(std::make_unique<Machine>(*this, options)) {}

Vm::~Vm() = default;

std::string Vm::render(const Template& code) { return machine_->render(code); }

Value Vm::render_native(const Template& code) { return machine_->render_native(code); }

Value Vm::call(const Value& callable, const Args& args) { return machine_->call(callable, args); }

Place Vm::current_place() const { return machine_->current_place(); }

std::vector<std::string> Vm::macro_stack() const { return machine_->macro_stack(); }

}  // namespace flowstone::jinja
