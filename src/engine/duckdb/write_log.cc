#include "engine/duckdb/write_log.h"

#include <algorithm>
#include <set>
#include <span>

#include "sql/tokens.h"

namespace flowstone::duckdb {
namespace {

using Tokens = std::span<const SqlToken>;
using enum Effect::Kind;

/// Moves past the words that are in the list.
Tokens after(Tokens tokens, std::string_view words) {
  while (!tokens.empty() && tokens.front().is_one_of(words)) tokens = tokens.subspan(1);
  return tokens;
}

/// The effect on the relation whose name comes first.
Effect on(Effect::Kind kind, Tokens tokens) {
  Strings path;
  for (std::size_t at = 0; at < tokens.size() && tokens[at].is_name(); at += 2) {
    path.push_back(lower(tokens[at].name()));
    if (at + 1 == tokens.size() || !tokens[at + 1].is_symbol('.')) return {kind, path};
  }
  return {kAnything};
}

/// A write may stand in a CTE, or after one.
void add_row_effects(Tokens tokens, std::vector<Effect>& effects) {
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    const SqlToken& token = tokens[at];
    const Tokens rest = tokens.subspan(at + 1);
    if (token.is_word("into") || (token.is_word("from") && at > 0 && tokens[at - 1].is_word("delete"))) {
      effects.push_back(on(kRows, rest));
    } else if (token.is_word("truncate") && !rest.front().is_symbol('(')) {
      effects.push_back(on(kRows, after(rest, "table")));
    } else if (token.is_word("update") && (at == 0 || !tokens[at - 1].is_one_of("do then")) &&
               rest.front().kind != SqlToken::Kind::kSymbol) {
      effects.push_back(on(kRows, after(rest, "only")));
    }
  }
}

void add_ddl_effects(Tokens tokens, std::vector<Effect>& effects) {
  const bool creates = tokens.front().is_word("create");
  tokens = after(tokens.subspan(1), "or replace unique persistent recursive");
  // No other connection sees what is temporary.
  if (tokens.empty() || tokens.front().is_one_of("temp temporary index sequence secret")) return;
  if (creates && tokens.front().is_word("schema")) return;
  if (tokens.front().is_one_of("macro function type")) return effects.push_back({kFunctions});
  if (!tokens.front().is_one_of("table view")) return effects.push_back({kAnything});
  Effect effect = on(kDefinition, after(tokens.subspan(1), "if not exists"));
  effects.push_back(effect);
  const std::size_t size = tokens.size();
  if (creates || effect.path.empty() || size < 3 || !tokens[size - 3].is_word("rename")) return;
  effect.path.back() = lower(tokens.back().name());
  effects.push_back(tokens.back().is_name() ? effect : Effect{kAnything});
}

void add_effects(Tokens tokens, std::vector<Effect>& effects) {
  constexpr std::string_view kHarmless =
      "select from values with describe desc show summarize pivot unpivot table begin start commit end rollback abort "
      "analyze vacuum checkpoint force comment install export insert update delete merge truncate";
  add_row_effects(tokens, effects);
  const SqlToken& verb = tokens.front();
  if (verb.is_one_of("create drop alter")) return add_ddl_effects(tokens, effects);
  if (verb.is_one_of("set reset use")) return effects.push_back({kSettings});
  if (verb.is_word("load")) return effects.push_back({kFunctions});
  if (verb.is_word("copy") && tokens.size() > 1 && !tokens[1].is_word("from")) {
    const auto is_from = [](const SqlToken& token) { return token.depth == 0 && token.is_word("from"); };
    if (std::ranges::any_of(tokens, is_from)) effects.push_back(on(kRows, tokens.subspan(1)));
  } else if (!verb.is_symbol('(') && !verb.is_one_of(kHarmless)) {
    effects.push_back({kAnything});
  }
}

}  // namespace

std::vector<Effect> effects_of(std::string_view statements) {
  std::vector<Effect> effects;
  const std::vector<SqlToken> tokens = tokenize_sql(statements, SqlSyntax::kStandard);
  for (auto start = tokens.begin(); start < tokens.end();) {
    const auto end = std::find_if(start, tokens.end(), [](const SqlToken& token) { return token.is_symbol(';'); });
    if (start != end) add_effects({start, end}, effects);
    start = end == tokens.end() ? end : end + 1;
  }
  return effects;
}

bool may_be_same(const Strings& a, const Strings& b) {
  if (a.size() > b.size()) return may_be_same(b, a);
  // In a name of two parts, the first is a schema or a database.
  if (a.size() == 2 && b.size() == 2) return a[1] == b[1];
  return std::equal(a.rbegin(), a.rend(), b.rbegin()) || (a.size() == 2 && a[0] == b[0] && a[1] == b.back());
}

Strings path_of(const Relation& relation) {
  return {lower(relation.database), lower(relation.schema), lower(relation.identifier)};
}

WriteLog::Entry& WriteLog::entry_of(const Effect& effect) {
  std::vector<Entry>& entries = entries_[effect.path.empty() ? "" : effect.path.back()];
  const auto found = std::ranges::find_if(entries, [&](const Entry& entry) {
    return entry.effect.kind == effect.kind && entry.effect.path == effect.path;
  });
  return found != entries.end() ? *found : entries.emplace_back(Entry{effect});
}

void WriteLog::begin(const std::vector<Effect>& effects) {
  const std::lock_guard lock(mutex_);
  if (refusal_) throw Error(*refusal_);
  for (const Effect& effect : effects) ++entry_of(effect).open;
}

void WriteLog::forbid(Error why) {
  const std::lock_guard lock(mutex_);
  refusal_ = std::move(why);
}

void WriteLog::end(const std::vector<Effect>& effects) {
  const std::lock_guard lock(mutex_);
  ++clock_;
  for (const Effect& effect : effects) {
    Entry& entry = entry_of(effect);
    --entry.open;
    entry.ends.push_back(clock_);
  }
}

WriteLog::Moment WriteLog::now() {
  const std::lock_guard lock(mutex_);
  return clock_;
}

std::size_t WriteLog::writes_since(const Relation& relation, Moment moment) {
  const Strings path = path_of(relation);
  const std::lock_guard lock(mutex_);
  std::set<Moment> ends;
  std::size_t open = 0;
  const auto count = [&](const Entry& entry) {
    ends.insert(std::ranges::upper_bound(entry.ends, moment), entry.ends.end());
    open += entry.open;
  };
  count(entry_of({kAnything}));
  for (const Entry& entry : entries_[path.back()]) {
    if (!entry.effect.path.empty() && may_be_same(entry.effect.path, path)) count(entry);
  }
  return ends.size() + open;
}

bool WriteLog::was_defined_since(const Strings& path, Moment moment) {
  const std::lock_guard lock(mutex_);
  return entry_of({kAnything}).is_after(moment) || std::ranges::any_of(entries_[path.back()], [&](const Entry& entry) {
           return entry.effect.kind == kDefinition && entry.is_after(moment) && may_be_same(entry.effect.path, path);
         });
}

bool WriteLog::has_changed_since(Effect::Kind kind, Moment moment) {
  const std::lock_guard lock(mutex_);
  return entry_of({kAnything}).is_after(moment) || entry_of({kind}).is_after(moment);
}

}  // namespace flowstone::duckdb
