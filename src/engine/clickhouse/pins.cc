#include "engine/clickhouse/pins.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/pin_table.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse {
namespace {

double number(std::string_view text) { return std::strtod(std::string(text).c_str(), nullptr); }

bool applies(Scope scope, Author author, bool was_set) {
  const bool ours = author == Author::kFlowstone;
  const bool sent = ours || author == Author::kBoth || author == Author::kBothRead;
  switch (scope) {
    case Scope::kAll:
      return true;
    case Scope::kReply:
      return ours || author == Author::kProjectRead || author == Author::kBothRead;
    case Scope::kSent:
      return sent;
    case Scope::kWhole:
      return was_set ? ours : sent;
    case Scope::kOurs:
      return ours;
  }
  return false;
}

bool is_needed(const PinRule& rule, std::string_view value, const Profile& profile) {
  const bool differs = value != rule.value;
  switch (rule.when) {
    case When::kOther:
      return differs;
    case When::kHidden:
      return differs || !profile.embedded();
    case When::kZero:
      return value == "0";
    case When::kOnCluster:
      return differs && !profile.cluster.empty();
    case When::kUnlessDeduplicating:
      return differs && !profile.allow_automatic_deduplication;
  }
  return false;
}

}  // namespace

void Pins::State::assign(std::string_view text) {
  value = text;
  sql = literal(text);
}

bool Pins::State::allows(std::string_view wanted) const {
  return !fixed && (min.empty() || number(wanted) >= number(min)) && (max.empty() || number(wanted) <= number(max)) &&
         std::ranges::find(disallowed, wanted) == disallowed.end();
}

std::string Pins::question(const Settings& others) {
  Strings names = {"'readonly'"};
  for (const auto& setting : others) names.push_back(literal(setting.first));
  for (const PinRule& rule : pin_rules()) names.push_back(literal(rule.name));
  for (const CutRule& rule : cut_rules()) {
    for (const std::string_view name : {rule.mode, rule.rows, rule.bytes}) names.push_back(literal(name));
  }
  // The user's limits on a set would apply to `in`. Older servers have no `disallowed_values`.
  return fmt::format(
      "select groupArray(tuple(name, value, readonly, min, max, columns('^disallowed_values$'))) from system.settings "
      "where has([{}], name)",
      join(names, ", "));
}

Pins::Pins(const Profile& profile, const jinja::Value& answer, const Strings& turned_off) : profile_(&profile) {
  for (const jinja::Value& entry : answer.as_list()) {
    // Under some settings the tuple has names, and is read as a dict.
    jinja::Values cells;
    if (!entry.is_dict()) cells = jinja::to_values(entry);
    if (entry.is_dict()) {
      for (const auto& member : entry.as_dict()) cells.push_back(member.value);
    }
    const auto text = [&](std::size_t at) { return cells.at(at).is_none() ? "" : jinja::to_string(cells[at]); };
    State& state = states_[text(0)];
    state = {.fixed = cells.at(2).truthy(), .min = text(3), .max = text(4)};
    state.assign(text(1));
    if (cells.size() < 6) continue;
    for (const jinja::Value& value : jinja::to_values(cells[5])) state.disallowed.push_back(jinja::to_string(value));
  }
  for (const auto& [name, value] : profile.custom_settings) {
    const auto found = states_.find(name);
    if (found == states_.end()) continue;
    found->second.custom = true;
    // The server shows 0 for a setting that it applies only to the outermost query.
    if (found->second.value == "0" && !equal_ignoring_case(value, "false")) found->second.assign(value);
  }
  for (const std::string& name : turned_off) {
    if (is(name, "0")) states_[name].assign("1");
  }
}

Settings Pins::adopt_defaults(Settings defaults) {
  std::erase_if(defaults, [&](const auto& setting) {
    const State* state = find(setting.first);
    return state == nullptr || state->custom || !state->allows(setting.second);
  });
  for (const auto& [name, value] : defaults) states_[name].assign(value);
  work_out();
  return defaults;
}

void Pins::follow(const Statement& set) {
  for (std::size_t i = 0; i < set.names.size(); ++i) {
    const auto found = states_.find(set.names[i]);
    if (found == states_.end()) continue;
    State& state = found->second;
    state.set = true;
    state.sql = set.values[i];
    state.value = equal_ignoring_case(state.sql, "false") ? "0" : replace_all(state.sql, "'", "");
    if (set.names[i] != "readonly" || state.value == "0" || state.value == "2") continue;
    for (auto& each : states_) each.second.fixed = true;
  }
  work_out();
}

void Pins::check_safe(std::string_view sql) const {
  for (const Danger& danger : dangers_) {
    if (!contains(sql, danger.in_statements_with)) continue;
    throw Error(ErrorKind::kDatabase,
                fmt::format("The user's profile holds the setting {}, with which this write could lose rows. It was "
                            "not sent.",
                            danger.setting))
        .hint("Have an administrator lift the constraint on that setting for the profile's `user`.");
  }
}

const Pins::State* Pins::find(std::string_view name) const {
  const auto found = states_.find(name);
  return found == states_.end() ? nullptr : &found->second;
}

bool Pins::is(std::string_view name, std::string_view value) const {
  const State* state = find(name);
  return state != nullptr && state->value == value;
}

void Pins::work_out() {
  pins_ = {};
  dangers_.clear();
  for (const PinRule& rule : pin_rules()) apply(rule);
  for (const CutRule& rule : cut_rules()) apply(rule);
  // The server's own message says more.
  if (!is("readonly", "0")) dangers_.clear();
}

void Pins::apply(const PinRule& rule) {
  const State* state = find(rule.name);
  if (state == nullptr || !is_needed(rule, state->value, *profile_)) return;
  if (state->allows(rule.value)) return add(rule.name, rule.value, rule.scope);
  // A limit is raised, and a wait made as long, as a constraint allows.
  if ((rule.name.starts_with("max_") || rule.when == When::kZero) && number(state->max) > 0 &&
      state->allows(state->max))
    return add(rule.name, state->max, rule.scope);

  if (rule.endangers.empty() || (rule.name.starts_with("max_") && state->value != "0")) return;
  const State* asynchronous = find("async_insert");
  const bool inserts_at_once = asynchronous == nullptr || asynchronous->value == "0" || asynchronous->allows("0");
  if (rule.name == "wait_for_async_insert" && inserts_at_once) return;
  dangers_.push_back({rule.endangers, fmt::format("{} = {}", rule.name, state->value)});
}

void Pins::apply(const CutRule& rule) {
  const State* mode = find(rule.mode);
  if (mode == nullptr || mode->value == "throw") return;
  const bool throws = mode->allows("throw");
  if (throws) add(rule.mode, "throw", Scope::kWhole);
  for (const std::string_view name : {rule.rows, rule.bytes}) {
    const State* limit = find(name);
    if (limit == nullptr) continue;
    // The server would take 0, which means no limit, though an administrator has set a maximum.
    if (limit->max.empty() && limit->allows("0")) {
      add(name, "0", mode->set ? Scope::kOurs : Scope::kWhole);
    } else if (!throws && limit->value != "0") {
      dangers_.push_back({"select", fmt::format("{} = '{}'", rule.mode, mode->value)});
    }
  }
}

void Pins::add(std::string_view name, std::string_view value, Scope scope) {
  const State& state = *find(name);
  for (std::size_t author = 0; author < pins_.size(); ++author) {
    if (applies(scope, static_cast<Author>(author), state.set))
      pins_.at(author).push_back({name, std::string(value), state.sql});
  }
}

}  // namespace flowstone::clickhouse
