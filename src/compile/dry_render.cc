#include "compile/dry_render.h"

#include "base/error.h"
#include "compile/ephemeral.h"
#include "context/record.h"

namespace flowstone {
namespace {

Value ignore(jinja::Vm& /*vm*/, const Value& /*self*/, const jinja::Args& /*args*/) { return ""; }

/// The macro of this name, like the versions that projects copy from dbt, says false whenever `execute` is false. So a
/// dry render cannot ask it, and takes the answer from the mode.
Value is_incremental(jinja::Vm& vm, const Value& /*self*/, const jinja::Args& /*args*/) {
  const Context& context = Context::of(vm);
  return context.mode() == Mode::kIncrement && !context.node()->is_ephemeral();
}

}  // namespace

DryContext::DryContext(Runtime& runtime, const Node& node, Mode mode, const Node* model)
    : Context(runtime, &node, node.package_name) {
  set_mode(mode, model != nullptr ? *model : node);
  const Value quiet = quiet_names();
  for (const auto& entry : quiet.as_dict()) set(entry.key.as_string(), entry.value);
  assign(Value::interned("is_incremental"), make_callable("is_incremental", is_incremental));
}

Value quiet_names() {
  const Value quiet = make_callable("log", ignore);
  return Value::dict({{"log", quiet}, {"print", quiet}, {"exceptions", Value::dict({{"warn", quiet}})}});
}

std::string dry_render(Session& session, const Node& node, Mode mode, const std::function<void(Context&)>& prepare) {
  const Session::TemplateScope scope(&session);
  const auto body_of = [&](const Node& each) {
    DryContext context(session.runtime(), each, mode, &node);
    if (prepare) prepare(context);
    return render_body(context);
  };
  try {
    return std::string(
        session.dialect().trim_query(with_ephemeral_parents(session.runtime(), body_of(node), body_of).code));
  } catch (const Error& error) {
    if (error.kind == ErrorKind::kInterrupted) throw;
    return "";
  }
}

}  // namespace flowstone
