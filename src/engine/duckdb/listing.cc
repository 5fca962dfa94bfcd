#include "engine/duckdb/listing.h"

#include <fmt/core.h>

#include <algorithm>

#include "jinja/ops.h"

namespace flowstone::duckdb {
namespace {

using enum Effect::Kind;

/// DuckDB calls these consistent within a query, as it does `+` and `year`. They read the clock or the session.
constexpr std::string_view kOfTheMoment =
    "now today age get_current_time get_current_timestamp transaction_timestamp current_localtime "
    "current_localtimestamp current_date current_setting getvariable txid_current current_database current_schema "
    "current_schemas in_search_path getenv";
/// These need no brackets.
constexpr std::string_view kKeywordFunctions =
    "current_date current_time current_timestamp localtime localtimestamp current_catalog current_schema rowid";
/// The settings that say how a query runs, or how to reach what is remote. They differ between machines.
constexpr std::string_view kNeutralSettings =
    "thread|memory|temp_|^s3_|^http|^azure|secret|password|^user|directory|directories|progress|profil|logging|^log_|"
    "access_mode|agent|checkpoint|allocator|cache|extension|buffer|_api$";

bool is_call(const std::vector<SqlToken>& tokens, std::size_t at) {
  return tokens[at].is_name() && at + 1 < tokens.size() && tokens[at + 1].is_symbol('(');
}

}  // namespace

void Listing::refresh(Stamp& stamp, bool is_stale, const std::function<void()>& read) {
  if (!is_stale) return;
  const WriteLog::Moment moment = log_.now();
  stamp.reset();
  read();
  stamp = moment;
}

std::optional<Listing::Entry> Listing::find(Database& db, const Strings& path) {
  const std::lock_guard lock(mutex_);
  refresh(relations_at_, !relations_at_ || log_.was_defined_since(path, *relations_at_), [&] {
    relations_.clear();
    for (const jinja::Values& row : db.lookup(
             "select database_name, schema_name, table_name, 'table', sql from system.main.duckdb_tables() where not "
             "temporary union all select database_name, schema_name, view_name, 'view', sql from "
             "system.main.duckdb_views() where not internal and not temporary")) {
      const auto text = [&](std::size_t index) { return jinja::to_string(row[index]); };
      relations_.emplace(lower(text(2)), Entry{{text(0), text(1), text(2), text(3)}, text(4)});
    }
  });
  std::optional<Entry> found;
  for (auto [each, end] = relations_.equal_range(path.back()); each != end; ++each) {
    if (!may_be_same(path, path_of(each->second.relation))) continue;
    if (found) throw Doubt(fmt::format("several relations have the name {}", join(path, ".")));
    found = each->second;
  }
  return found;
}

Listing::File Listing::file_of(Database& db, const std::string& database) {
  const std::lock_guard lock(mutex_);
  refresh(databases_at_, !databases_at_ || log_.has_changed_since(kAnything, *databases_at_), [&] {
    databases_.clear();
    for (const jinja::Values& row : db.lookup(
             "select database_name, path, block_size from system.main.duckdb_databases() join "
             "system.main.pragma_database_size() using (database_name) where type = 'duckdb' and not encrypted and "
             "path not like '%://%' and path not like ':memory:%' and tags['storage_version'] similar to "
             "'v(1\\.[0-9]+|2\\.0)\\..*'"))
      databases_[lower(row[0].as_string())] = {files_.hold(jinja::to_string(row[1])), row[2].as_int()};
  });
  const auto found = databases_.find(lower(database));
  return found == databases_.end() ? File{} : found->second;
}

std::string Listing::settings(Database& db) {
  const std::lock_guard lock(mutex_);
  refresh(settings_at_, !settings_at_ || log_.has_changed_since(kSettings, *settings_at_), [&] {
    // A file that is opened for reading is chosen with `use`, which spells out the search path that is the default.
    const std::string question = fmt::format(
        "select current_database() || string_agg(concat(';', name, '=', value), '' order by name) from "
        "system.main.duckdb_settings() where not regexp_matches(name, '{}') and not (name = 'search_path' and "
        "replace(value, '\"', '') in ('', current_database() || '.main'))",
        kNeutralSettings);
    settings_ = jinja::to_string(db.lookup(question).at(0).at(0));
  });
  return settings_;
}

void Listing::read_functions(Database& db) {
  macros_.clear();
  types_.clear();
  has_triggers_ = false;
  const Strings listed = split(kOfTheMoment, ' ');
  volatile_ = {listed.begin(), listed.end()};
  std::multimap<std::string, std::string> builtin_macros;
  // `error` is volatile only so that it is not folded.
  for (const jinja::Values& row : db.lookup(
           "select lower(function_name), case when not internal then 'macro' when macro_definition is null then "
           "'volatile' else 'builtin' end, macro_definition from system.main.duckdb_functions() where not internal or "
           "function_type = 'macro' or (stability = 'VOLATILE' and function_name != 'error') union all select "
           "lower(type_name), 'type', '' from system.main.duckdb_types() where not internal union all select '', "
           "'trigger', '' from system.main.duckdb_triggers()")) {
    std::string name = jinja::to_string(row[0]);
    const std::string_view kind = row[1].as_string();
    has_triggers_ |= kind == "trigger";
    if (kind == "builtin") builtin_macros.emplace(name, jinja::to_string(row[2]));
    if (kind == "macro") macros_.insert(name);
    if (kind == "type") types_.insert(name);
    if (kind == "volatile") volatile_.insert(std::move(name));
  }
  const auto varies = [&](const SqlToken& token) {
    return token.is_one_of(kKeywordFunctions) || token.is_word("from") || volatile_.contains(lower(token.name()));
  };
  for (std::size_t known = 0; std::exchange(known, volatile_.size()) < volatile_.size();) {
    for (const auto& [name, body] : builtin_macros) {
      const std::vector<SqlToken> tokens = tokenize_sql(body, SqlSyntax::kStandard);
      if (std::ranges::any_of(tokens, [&](const SqlToken& token) { return token.is_name() && varies(token); }))
        volatile_.insert(name);
    }
  }
}

void Listing::check_words(Database& db, const std::vector<SqlToken>& tokens) {
  const std::lock_guard lock(mutex_);
  refresh(functions_at_, !functions_at_ || log_.has_changed_since(kFunctions, *functions_at_),
          [&] { read_functions(db); });
  if (has_triggers_) throw Doubt("the database has triggers, which may write to any table");
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (!tokens[at].is_name()) continue;
    const std::string name = lower(tokens[at].name());
    if (sql::has_word(kKeywordFunctions, name) || (is_call(tokens, at) && volatile_.contains(name)))
      throw Doubt(fmt::format("`{}` may give another value in each run", name));
    // The catalog shows neither a macro's default arguments nor all of a type.
    if ((is_call(tokens, at) && macros_.contains(name)) || types_.contains(name))
      throw Doubt(fmt::format("`{}` is defined in the database, where it may change unseen", name));
  }
}

}  // namespace flowstone::duckdb
