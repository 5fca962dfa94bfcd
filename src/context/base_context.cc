#include "context/base_context.h"

#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/error.h"
#include "base/secrets.h"
#include "base/version.h"
#include "context/functions.h"
#include "context/record.h"
#include "jinja/modules.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::Args;
using jinja::Vm;

Value var(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [name, fallback] = args.bind("var", {"var_name", "default"}, 1);
  BaseContext& context = BaseContext::of(vm);
  const Value& vars = context.options().vars;
  const std::string text = jinja::to_string(name);
  if (!vars[text].is_absent()) return context.finish_var(vars[text]);
  if (!fallback.is_absent()) return fallback;
  if (context.options().missing_var_is_none) return {};
  Strings known;
  for (const Value& key : vars.is_dict() ? jinja::to_values(vars) : jinja::Values{})
    known.push_back(jinja::to_string(key));
  const std::string advice = suggest(text, known) + " Set it under `vars:` or with --vars, or give var() a default.";
  throw compilation_error("Required var '{}' not found in config.", text).hint(std::string(trim(advice)));
}

Value has_var(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [name] = args.bind("has_var", {"var_name"});
  return !BaseContext::of(vm).options().vars[jinja::to_string(name)].is_absent();
}

Value env_var(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [variable, fallback] = args.bind("env_var", {"var", "default"}, 1);
  const std::string name(jinja::expect_string(variable, "the name of a variable"));
  if (name.starts_with(kSecretPrefix) && !BaseContext::of(vm).options().secrets) {
    throw parsing_error(
        "Secret env vars are allowed only in profiles.yml or packages.yml. Found '{}' referenced elsewhere.", name);
  }
  if (const char* value = std::getenv(name.c_str())) return value;
  if (!fallback.is_absent() && !fallback.is_none()) return fallback;
  throw parsing_error("Env var required but not provided: '{}'", name).hint("Set it, or give env_var() a default.");
}

Value log(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [message, info] = args.bind("log", {"msg", "info"}, 1);
  const BaseContext& context = BaseContext::of(vm);
  const std::string text = jinja::to_string(message);
  context.events().emit({info.truthy() ? "JinjaLogInfo" : "JinjaLogDebug", info.truthy() ? Level::kInfo : Level::kDebug,
                         text, context.node(), Value::dict({{"msg", text}})});
  return "";
}

Value print(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [message] = args.bind("print", {"msg"});
  BaseContext::of(vm).events().print(jinja::to_string(message));
  return "";
}

constexpr std::array<jinja::NamedMethod, 3> kFunctions = {{{"env_var", env_var}, {"log", log}, {"print", print}}};
constexpr std::array<jinja::NamedMethod, 1> kVarMethods = {{{"has_var", has_var}}};

Value flags_value(const Invocation& invocation) {
  const Value flags = Value::dict({{"FULL_REFRESH", invocation.full_refresh},
                                   {"STORE_FAILURES", invocation.store_failures},
                                   {"EMPTY", invocation.empty},
                                   {"WHICH", invocation.command}});
  for (const auto& [name, value] : invocation.args.as_dict()) {
    const std::string key = upper(jinja::to_string(name));
    if (!flags.as_dict().contains(key)) flags.as_dict().set(key, jinja::deep_copy(value));
  }
  return make_record("Namespace", flags);
}

Value metadata_envs() {
  constexpr std::string_view kPrefix = "DBT_ENV_CUSTOM_ENV_";
  Value found = Value::dict();
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::size_t equals = variable.find('=');
    if (variable.starts_with(kPrefix))
      found.as_dict().set(variable.substr(0, equals).substr(kPrefix.size()), variable.substr(equals + 1));
  }
  return found;
}

Value modules_value() {
  Value modules = Value::dict();
  for (const std::string_view name : {"pytz", "datetime", "re", "itertools"})
    modules.as_dict().set(name, jinja::find_module(name));
  return modules;
}

}  // namespace

BaseContext::BaseContext(const Invocation& invocation, Events& events, Options options)
    : invocation_(invocation), events_(events), options_(std::move(options)), vm_(*this, options_.vm) {}

void BaseContext::set(std::string_view name, Value value) {
  builtins_.set_key(Value::interned(name), std::move(value));
}

Value BaseContext::lookup(const Value& name) { return builtin(name); }

Value BaseContext::builtin(const Value& name) {
  if (const Value* known = builtins_.find_key(name)) return *known;
  Value made = make_builtin(name.as_string());
  builtins_.set_key(name, made);
  return made;
}

// Returns a copy, since templates change what they are given, and other threads read the same vars.
Value BaseContext::finish_var(const Value& value) { return jinja::deep_copy(value); }

Value BaseContext::make_builtin(std::string_view name) {
  if (name == "var") return make_callable("var", var, kVarMethods);
  if (const jinja::Method function = jinja::find_method(kFunctions, name)) return make_callable(name, function);
  if (const jinja::Method function = find_pure_function(name)) return make_callable(name, function);
  if (name == "modules") return modules_value();
  if (name == "flags") return flags_value(invocation_);
  if (name == "invocation_id") return invocation_.id;
  if (name == "invocation_args_dict") return jinja::deep_copy(invocation_.args);
  if (name == "run_started_at") return jinja::make_datetime(invocation_.started_at, "UTC");
  if (name == "dbt_version") return kDbtVersion;
  if (name == "dbt_metadata_envs") return metadata_envs();
  if (name == "thread_id") return "MainThread";
  return Value::absent();
}

}  // namespace flowstone
