#include "project/parser.h"

#include <algorithm>
#include <tuple>

#include "base/threads.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

constexpr int kMostSuggestions = 20;

}  // namespace

Parser::Parser(Runtime& runtime, std::deque<Settings> packages)
    : runtime(runtime),
      packages(std::move(packages)),
      configs(this->packages, flag("require_corrected_analysis_fqns", false)) {
  for (std::size_t i = 0; i < core_count(); ++i) workers_.push_back(std::make_unique<Worker>(*this));
}

Parser::~Parser() = default;

bool Parser::flag(std::string_view name, bool fallback) const {
  const Value& value = packages.front().rendered.value()["flags"][name];
  return value.is_nothing() ? fallback : value.truthy();
}

void Parser::for_each(std::size_t count, const std::function<void(std::size_t, Worker&)>& body) {
  parallel_for(count, [&](std::size_t index, std::size_t worker) { body(index, *workers_[worker]); });
  flush_warnings();
}

void Parser::collect(Drafts& drafts, std::size_t count,
                     const std::function<void(std::size_t, Worker&, Drafts&)>& body) {
  std::vector<Drafts> made(count);
  for_each(count, [&](std::size_t index, Worker& worker) { body(index, worker, made[index]); });
  for (Drafts& some : made) std::ranges::move(some, std::back_inserter(drafts));
}

void Parser::warn(std::string_view name, std::string message, const Place& place) {
  if (place.known())
    message += place.line > 0 ? fmt::format("\n  --> {}:{}", place.path, place.line) : "\n  --> " + place.path;
  const std::lock_guard lock(mutex_);
  warnings_.emplace_back(place, Event{name, Level::kWarn, std::move(message)});
}

void Parser::flush_warnings() {
  std::vector<std::pair<Place, Event>> warnings = std::exchange(warnings_, {});
  std::ranges::sort(warnings, {},
                    [](const auto& one) { return std::tie(one.first.path, one.first.line, one.second.message); });
  for (auto& [place, event] : warnings) {
    if (event.name.empty()) {
      event.name = "Note";
      runtime.events.emit(event);
      continue;
    }
    try {
      runtime.events.warn(event);
    } catch (Error& error) {
      if (!flag("enable_grouped_warn_error_parser_logs", false)) throw;
      if (grouped_) error.cause = grouped_->cause + "\n" + error.cause;
      grouped_ = std::move(error);
    }
  }
}

void Parser::raise_grouped_warnings() {
  flush_warnings();
  if (grouped_) throw Error(*grouped_);
}

std::string Parser::suggest_in_warning(std::string_view name, const std::function<Strings()>& candidates) {
  const std::string near = suggestions_++ < kMostSuggestions ? suggest(name, candidates()) : "";
  return near.empty() ? near : " " + near;
}

std::unique_ptr<BaseContext> Worker::make_yaml_context(const Settings& package) const {
  const Runtime& runtime = parser.runtime;
  const Value vars = jinja::deep_copy(runtime.manifest.find_package(package.name)->vars);
  auto context = std::make_unique<BaseContext>(runtime.invocation, runtime.events, BaseContext::Options{.vars = vars});
  context->set("target", target_value(runtime.target, runtime.engine));
  context->set("project_name", parser.packages.front().name);
  return context;
}

BaseContext& Worker::yaml_context(const Settings& package) {
  std::unique_ptr<BaseContext>& context = yaml_contexts_[&package];
  if (!context) context = make_yaml_context(package);
  return *context;
}

bool Worker::is_builtin(std::string_view macro, const Settings& package) {
  if (const auto found = builtins_.find({&package, macro}); found != builtins_.end()) return found->second;
  const MacroIndex& macros = parser.runtime.macros;
  const Macro* named = macros.find(macro, package.name);
  const Macro* dispatched = macros.dispatch(macro, kBuiltinPackage, package.name);
  const bool plain = (named == nullptr || named->package_name == kBuiltinPackage) &&
                     (dispatched == nullptr ||
                      (dispatched->package_name == kBuiltinPackage && dispatched->name.starts_with("default__")));
  return builtins_[{&package, Value::interned(macro).as_string()}] = plain;
}

Context& Worker::naming_context(const std::string& package) {
  std::unique_ptr<Context>& context = naming_contexts_[package];
  if (!context) context = std::make_unique<Context>(parser.runtime, nullptr, package);
  return *context;
}

}  // namespace flowstone
