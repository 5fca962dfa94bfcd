#include "engine/clickhouse/table_layout.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <set>

#include "base/shared_state.h"
#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/table_engine.h"
#include "jinja/ops.h"
#include "manifest/node.h"
#include "sql/tokens.h"

namespace flowstone::clickhouse {
namespace {

constexpr SqlSyntax kSyntax = SqlSyntax::kBackslashes;

/// The configs that are a clause of `CREATE TABLE`. The first word of a config's name starts its clause.
constexpr auto kClauses = std::to_array<std::string_view>(
    {"engine", "order_by", "primary_key", "partition_by", "ttl", "settings", "sample_by", "comment"});

/// SQL by the name of its config. A setting, an index, a projection and a codec are each an entry of their own.
using Layout = std::map<std::string, std::string>;

/// The nodes that have been warned of in this run, which may write many batches or shards of one.
struct Warned {
  std::mutex mutex;
  std::set<std::string> ids;

  bool is_first(const Node& node) {
    const std::lock_guard lock(mutex);
    return ids.insert(node.unique_id).second;
  }
};

/// Without what two spellings of one clause may differ in.
std::string squeezed(std::string_view sql) {
  std::string text;
  for (const SqlToken& token : tokenize_sql(sql, kSyntax)) {
    if (token.is_symbol('(') || token.is_symbol(')') || token.is_word("tuple")) continue;
    text += token.is_word("true") ? "1" : token.is_word("false") ? "0" : lower(replace_all(token.name(), "'", ""));
  }
  return text;
}

void read_member(std::string_view member, Layout& layout) {
  const std::vector<SqlToken> tokens = tokenize_sql(member, kSyntax);
  if (tokens.size() > 2 && tokens[0].is_one_of("index projection")) {
    layout[fmt::format("{} {}", lower(tokens[0].text), tokens[1].name())] = member;
    return;
  }
  for (std::size_t i = 1; i + 2 < tokens.size(); ++i) {
    if (tokens[i].depth > 0 || !tokens[i].is_word("codec")) continue;
    const auto close = std::find_if(tokens.begin() + static_cast<std::ptrdiff_t>(i) + 2, tokens.end() - 1,
                                    [](const SqlToken& token) { return token.depth == 0; });
    layout["codec " + tokens[0].name()] = std::string(tokens[i].text.data(), close->end());
  }
}

Layout read_layout(std::string_view definition) {
  std::vector<SqlToken> tokens = tokenize_sql(definition, kSyntax);
  std::erase_if(tokens, [](const SqlToken& token) { return token.depth > 0; });
  Layout layout;
  const auto open = std::ranges::find_if(tokens, [](const SqlToken& token) { return token.is_symbol('('); });
  if (tokens.end() - open < 2) return layout;
  for (const std::string& member : split_list({open->end(), open[1].text.data()}, kSyntax)) read_member(member, layout);

  const char* end = definition.data() + definition.size();
  for (auto at = tokens.end() - 1; at > open; --at) {
    const auto* clause = std::ranges::find_if(kClauses, [&](std::string_view name) {
      const std::size_t gap = name.find('_');
      return at->is_word(name.substr(0, gap)) &&
             (gap == std::string_view::npos || (at + 1 < tokens.end() && at[1].is_word(name.substr(gap + 1))));
    });
    // A column may have the name of a clause.
    const bool is_operand =
        at[-1].is_one_of("by key ttl") || (at[-1].kind == SqlToken::Kind::kSymbol && !at[-1].is_symbol(')'));
    if (clause == kClauses.end() || is_operand) continue;
    const bool has_two = contains(*clause, "_") || (at + 1 < tokens.end() && at[1].is_symbol('='));
    layout[std::string(*clause)] = trim({at[has_two ? 1 : 0].end(), std::max(end, at[has_two ? 1 : 0].end())});
    end = at->text.data();
  }
  for (const std::string& setting : split_list(layout["settings"], kSyntax))
    layout["setting " + std::string(trim(setting.substr(0, setting.find('='))))] = setting;
  layout.erase("settings");
  return layout;
}

/// The server completes an index with its granularity, and a codec with its level.
bool is_same(const std::string& key, std::string_view wanted, std::string_view held) {
  if (key == "engine" && contains(held, "MergeTree")) {
    const TableEngine own(wanted);
    const TableEngine stored(held);
    // ClickHouse Cloud makes every MergeTree a shared one.
    return (own.name == stored.name || stored.name.starts_with("Shared")) &&
           squeezed(own.unreplicated()) == squeezed(stored.unreplicated());
  }
  if (key == "engine") return TableEngine(wanted).name == TableEngine(held).name;
  if (key.starts_with("index ")) return squeezed(held).starts_with(squeezed(wanted));
  if (!key.starts_with("codec ")) return squeezed(held) == squeezed(wanted);
  const auto codecs = [](std::string_view clause) { return TableEngine(clause).arguments; };
  return std::ranges::equal(codecs(wanted), codecs(held), [](const std::string& a, const std::string& b) {
    return squeezed(b).starts_with(squeezed(a));
  });
}

/// The keys of the model's configs that the table lacks. A key that the model leaves out is the table's own affair.
Strings differences(const Value& config, const Layout& wanted, Layout held) {
  Strings keys;
  for (const auto& [key, sql] : wanted) {
    const bool is_default = key.starts_with("setting ") ? config["settings"][key.substr(key.find(' ') + 1)].is_nothing()
                                                        : !contains(key, " ") && !config[key].truthy();
    if (key == "primary_key" && !held.contains(key)) held[key] = held["order_by"];
    if (!is_default && !is_same(key, sql, held[key])) keys.push_back(key);
  }
  return keys;
}

/// What follows `alter table` to apply it; "" if that takes a new table.
std::string command(const std::string& key, const std::string& sql, bool is_there) {
  const std::string name = key.substr(key.find(' ') + 1);
  if (key == "ttl") return "modify ttl " + sql;
  if (key.starts_with("setting ")) return "modify setting " + sql;
  if (key.starts_with("codec ")) return fmt::format("modify column {} {}", quote(name), sql);
  if (!contains(key, " ")) return "";
  return fmt::format("{}add {}", is_there ? fmt::format("drop {}, ", key) : "", sql);
}

}  // namespace

bool check_layout(NodeBuild& build, const Relation& table, std::string_view definition) {
  const std::string declared = build.macro_sql("_declared_layout", {});
  const Layout held = read_layout(definition);
  Layout wanted = read_layout(declared);
  const Value& config = build.node.config;
  if (!differences(config, wanted, held).empty()) {
    // The table has it in the server's spelling, such as `toIntervalDay(1)` for `interval 1 day`.
    const Value formatted =
        build.db.lookup(fmt::format("select formatQuerySingleLineOrNull({})", literal(declared))).at(0).at(0);
    if (formatted.is_string()) wanted = read_layout(formatted.as_string());
  }
  const std::string on_cluster = build.db.reach().cluster != nullptr ? HouseCluster::of(build.db).table_clause() : "";
  const Strings keys = differences(config, wanted, held);
  if (keys.empty() || !build.shared().get<Warned>().is_first(build.node)) return keys.empty();
  for (const std::string& key : keys) {
    const std::string alter = command(key, wanted[key], held.contains(key));
    build.warn(fmt::format(
        "The {} of {} is `{}`, but the table {} has {}. The table is kept as it is. To apply it, run with "
        "--full-refresh{}",
        key, build.node.describe(), wanted[key], table.display(),
        held.contains(key) ? fmt::format("`{}`", held.at(key)) : "none",
        alter.empty() ? "." : fmt::format(", or send: alter table {}{} {}", table.render(), on_cluster, alter)));
  }
  return false;
}

}  // namespace flowstone::clickhouse
