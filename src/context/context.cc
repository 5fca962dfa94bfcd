#include "context/context.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "context/adapter.h"
#include "context/column_object.h"
#include "context/config_object.h"
#include "context/defer.h"
#include "context/functions.h"
#include "context/namespaces.h"
#include "context/node_files.h"
#include "context/node_object.h"
#include "context/own_copy.h"
#include "context/project_object.h"
#include "context/record.h"
#include "context/results.h"
#include "context/session.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::Args;
using jinja::Vm;

Value render(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [text] = args.bind("render", {"string"});
  return text.is_string() ? Value(Context::of(vm).render_text(text.as_string(), "render()")) : text;
}

Value write(Vm& vm, const Value& /*self*/, const Args& args) {
  const Context& context = Context::of(vm);
  const std::string text = jinja::to_string(args.bind("write", {"payload"})[0]);
  if (context.node() == nullptr) throw compilation_error("write() can only be used for a node, not in an operation.");
  if (context.session() != nullptr) write_node_file(context.runtime(), *context.node(), "run", text);
  return "";
}

Value try_or_compiler_error(Vm& vm, const Value& /*self*/, const Args& args) {
  if (args.positional.size() < 2) throw compilation_error("try_or_compiler_error() takes a message and a function.");
  try {
    return vm.call(args.positional[1], Args{args.positional.subspan(2), args.keywords});
  } catch (const Error& error) {
    if (error.kind == ErrorKind::kInterrupted) throw;
    throw Error(ErrorKind::kCompilation, jinja::to_string(args.positional[0]));
  }
}

constexpr std::array<jinja::NamedMethod, 3> kFunctions = {
    {{"render", render}, {"write", write}, {"try_or_compiler_error", try_or_compiler_error}}};

/// Names that dbt has, for what Flowstone does not run.
constexpr std::array<std::string_view, 3> kUnsupported = {"function", "submit_python_job", "adapter_macro"};

BaseContext::Options options_for(const Runtime& runtime, bool parsing_node, std::string_view package) {
  const Package* found = runtime.manifest.find_package(package);
  return {.vars = (found != nullptr ? *found : runtime.manifest.root()).vars,
          .missing_var_is_none = parsing_node,
          .vm = {.lenient_undefined = parsing_node}};
}

Value hooks_value(const Node& node, std::string_view name) {
  return node.config[name].is_list() ? jinja::deep_copy(node.config[name]) : Value::list();
}

/// The names that only a node has.
Value node_builtin(const Runtime& runtime, const Node& node, std::string_view name) {
  if (name == "this")
    return node.type == ResourceType::kOperation ? Value() : relation_value(runtime.relation_of(node));
  if (name == "database") return node.database;
  if (name == "schema") return node.schema;
  if (name == "sql" || name == "compiled_code") return node.compiled.done ? Value(node.compiled.code) : Value();
  if (name == "pre_hooks") return hooks_value(node, "pre-hook");
  if (name == "post_hooks") return hooks_value(node, "post-hook");
  if (name != kDeferRelation) return Value::absent();
  const std::optional<Relation> other = defer_relation(runtime, node);
  return other ? relation_value(*other) : Value();
}

}  // namespace

Context::Context(Runtime& runtime, Session* session, const Node* node, std::string_view package)
    : BaseContext(runtime.invocation, runtime.events,
                  options_for(runtime, session == nullptr && node != nullptr, package)),
      runtime_(runtime),
      session_(session),
      node_(node),
      package_(package) {}

Context::Context(Runtime& runtime, const Node* node, std::string_view package)
    : Context(runtime, nullptr, node, package) {}

Context::Context(Session& session, const Node* node, std::string_view package)
    : Context(session.runtime(), &session, node, package) {}

Context::~Context() {
  if (!handle_) return;
  const Session::TemplateScope scope(session_);
  *handle_ = nullptr;
}

const std::shared_ptr<Context*>& Context::handle() {
  if (!handle_) handle_ = std::make_shared<Context*>(this);
  return handle_;
}

void Context::set_mode(Mode mode, const Node& model) {
  mode_ = mode;
  model_ = &model;
}

std::string Context::type_of(const Relation& relation) const {
  if (mode_ != Mode::kAsDeployed && runtime_.engine.dialect().same_relation(relation, runtime_.relation_of(*model_)))
    return mode_ == Mode::kIncrement ? "table" : "";
  return session_ != nullptr ? session_->type_of(relation) : "";
}

Value Context::config(std::string_view key) const {
  if (node_ == nullptr) return Value::absent();
  const Value& given = node_->config[key];
  if (key != "full_refresh") return given;
  if (mode_ == Mode::kFullBuild) return true;
  return mode_ == Mode::kIncrement && given.truthy() ? Value(false) : given;
}

std::string Context::render(const jinja::Template& code) {
  const Session::TemplateScope scope(session_);
  return vm().render(code);
}

std::string Context::render_text(std::string_view text, std::string_view origin) {
  if (!jinja::has_markup(text)) return std::string(text);
  return render(jinja::compile(make_source(std::string(origin), std::string(text), 0)));
}

Value Context::call(const Value& callable, const Args& args) {
  const Session::TemplateScope scope(session_);
  return vm().call(callable, args);
}

Value Context::call_macro(std::string_view name, std::initializer_list<Value> positional) {
  const Value macro = lookup(Value::interned(name));
  if (macro.is_absent()) throw compilation_error("There is no macro named '{}'.", name);
  return call(macro, {{positional.begin(), positional.size()}, {}});
}

Value Context::lookup(const Value& name) {
  if (const Value* known = names_.find_key(name)) return *known;
  const std::string_view text = name.as_string();
  const Macro* macro = runtime_.macros.find(text, package_);
  if (macro == nullptr) macro = stand_in(runtime_, text);
  const bool is_package =
      runtime_.macros.has_package(text) && (macro == nullptr || macro->package_name == kBuiltinPackage);
  if (macro == nullptr && !is_package) return builtin(name);
  Value found = is_package ? package_namespace(*this, text) : macro->callable();
  names_.set_key(name, found);
  return found;
}

void Context::note_call(const Value& id) {
  if (std::ranges::find(macros_used_, id.as_string()) == macros_used_.end()) macros_used_.emplace_back(id.as_string());
}

Value Context::finish_var(const Value& value) {
  if (value.is_string() && jinja::has_markup(value.as_string()))
    return render_text(value.as_string(), "the value of a var");
  // The contexts that name relations serve many nodes, in an order that the threads decide.
  return node_ != nullptr || session_ != nullptr ? own_copy(*this, value) : BaseContext::finish_var(value);
}

Value Context::make_builtin(std::string_view name) {
  if (name == "execute") return session_ != nullptr;
  if (name == "ref") return with_project(ref_function(), runtime_);
  if (name == "source") return with_project(source_function(), runtime_);
  if (name == "config") return config_value(node_);
  if (name == "metric") return metric_function();
  if (name == "context_macro_stack") return macro_stack_value(*this);
  if (name == "adapter") return adapter_value(runtime_);
  if (name == "target") return target_value(runtime_.target, runtime_.engine);
  if (name == "exceptions") return exceptions_value();
  if (name == "api") return Value::dict({{"Relation", relation_class()}, {"Column", column_class()}});
  // Macros pass `validation.any[list, basestring]` to config.get(). That is undefined in dbt too, and checks nothing.
  if (name == "validation") return Value::dict({{"any", Value::dict()}});
  if (name == "column") return column_class();
  if (name == "env") return builtin("target");
  if (name == "graph") return session_ != nullptr ? runtime_.graph() : Value::dict();
  if (name == "context") return context_namespace(*this);
  if (name == "builtins") return builtins_namespace(*this);
  if (name == "project_name") return runtime_.manifest.root().name;
  if (name == "selected_resources") return Value::list_of(runtime_.selected_resources);
  if (name == "sql_now") return "now()";
  if (name == "thread_id" && session_ != nullptr) return session_->thread_name;
  if (const jinja::Method function = jinja::find_method(kFunctions, name)) return make_callable(name, function);
  if (const jinja::Method function = find_result_function(name)) return make_callable(name, function);
  if (name == "flags" && (mode_ == Mode::kFullBuild || mode_ == Mode::kIncrement)) {
    Value flags = BaseContext::make_builtin(name);
    record_attributes(flags).as_dict().set("FULL_REFRESH", mode_ == Mode::kFullBuild);
    return flags;
  }
  if (name == "model" && node_ != nullptr) {
    Value model = node_value(*node_);
    if (const Value refresh = config("full_refresh"); refresh.is_bool())
      model["config"].as_dict().set("full_refresh", refresh);
    return model;
  }
  if (node_ != nullptr) {
    if (Value found = node_builtin(runtime_, *node_, name); !found.is_absent()) return found;
  }
  if (name == "database") return runtime_.engine.database();
  if (name == "schema") return runtime_.engine.schema();
  if (std::ranges::find(kUnsupported, name) != kUnsupported.end()) {
    return jinja::make_function(name, [text = std::string(name)](Vm&, const Args&) -> Value {
      throw compilation_error("{}() is not supported.", text);
    });
  }
  return BaseContext::make_builtin(name);
}

}  // namespace flowstone
