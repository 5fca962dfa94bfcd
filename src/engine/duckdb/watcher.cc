#include "engine/duckdb/watcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/duckdb/dialect.h"
#include "engine/duckdb/library.h"
#include "engine/duckdb/slicer.h"
#include "jinja/ops.h"
#include "sql/printer.h"

namespace flowstone::duckdb {
namespace {

using sql::Expression;

/// The releases on whose storage the proofs have been tested.
constexpr std::string_view kTestedReleases = "v2.0.";
constexpr std::string_view kGenerators = "range generate_series unnest repeat json_each json_tree";
constexpr std::string_view kReaders =
    "read_parquet parquet_scan read_csv read_csv_auto read_json read_json_auto read_ndjson read_ndjson_auto read_xlsx";
constexpr std::string_view kEndings = "parquet csv tsv json jsonl ndjson gz zst xlsx";

/// The paths that a reader's first argument spells out.
Strings paths_in(const Expression& call) {
  const auto is_text = [](const Expression& value) {
    return value.kind == Expression::Kind::kLiteral && value.literal == Expression::Literal::kString;
  };
  const Expression* first = call.arguments.empty() ? nullptr : &call.arguments.front();
  if (first != nullptr && is_text(*first)) return {first->name};
  if (first == nullptr || first->name != "list_value" || !std::ranges::all_of(first->arguments, is_text))
    throw Doubt(fmt::format("the paths that `{}` reads are computed", call.name));
  Strings paths;
  for (const Expression& path : first->arguments) paths.push_back(path.name);
  return paths;
}

Watched files_at(Strings patterns, std::string name) {
  // Its address may hold a secret, so it is not named.
  if (std::ranges::any_of(patterns, [](const std::string& pattern) { return contains(pattern, "://"); }))
    throw Doubt("it reads or writes a remote file");
  return {.kind = Watched::Kind::kFiles, .name = std::move(name), .patterns = std::move(patterns)};
}

class DuckRecordStore final : public RecordStore {
 public:
  explicit DuckRecordStore(const Profile& profile)
      : relation_{.database = profile.database, .schema = "_flowstone", .identifier = "_flowstone_maintained"} {}

  Relation relation() const override { return relation_; }
  std::string rows() const override { return relation_.render(); }

  void write(Database& db, int format, const std::vector<Row>& rows) const override {
    const Relation given = db.dialect().text_table(db, nullptr, {"node", "part", "state"});
    db.connection().append(given, [&](const auto& add) {
      for (const Row& row : rows) add(std::array<std::optional<std::string_view>, 3>{row.node, row.part, row.text});
    });
    db.begin();
    // Trying each compression on these hashes would take longer than writing them.
    db.run(fmt::format(
        "create schema if not exists {0};\n"
        "create table if not exists {1} (node varchar, part varchar, format integer, state varchar using compression "
        "uncompressed);\n"
        "delete from {1} where (node, part) in (select (node, part) from {2});\n"
        "insert into {1} select node, part, {3}, state from {2} where state != ''",
        relation_.sibling("").render(), relation_.render(), given.render(), format));
    db.commit();
  }

 private:
  Relation relation_;
};

class DuckWatcher final : public Watcher {
 public:
  DuckWatcher(const Profile& profile, WriteLog& log) : log_(log), store_(profile) {}

  std::string surroundings(Database& db) override {
    const std::string version = api().library_version();
    if (!version.starts_with(kTestedReleases))
      throw Doubt(fmt::format("Flowstone has not been tested on the storage of DuckDB {}", version));
    check_database(db, store_.relation().database);
    return version + listing_.settings(db);
  }

  void check_words(Database& db, const std::vector<SqlToken>& tokens) override { listing_.check_words(db, tokens); }

  std::size_t count_selects(const std::vector<SqlToken>& /*tokens*/, const sql::Tree& tree) const override {
    std::size_t count = 0;
    for (std::size_t at = 0; (at = tree.serialized.find("\"SELECT_NODE\"", at + 1)) != std::string::npos;) ++count;
    return count;
  }

  std::optional<Watched> find(Database& db, const sql::Tree& tree, const sql::Input& input) override {
    if (input.kind == sql::Input::Kind::kFunction) return find_function(db, tree, input.values.at(0));
    Strings path;
    for (const std::string& part : input.path) path.push_back(lower(part));
    if (std::optional<Watched> table = find_new_table(db, input.path, path)) return table;
    const std::optional<Listing::Entry> entry = listing_.find(db, path);
    if (!entry) {
      const std::string file = join(input.path, ".");
      if (!sql::has_word(kEndings, lower(file.substr(file.rfind('.') + 1))) && !contains(file, "://"))
        throw Doubt(fmt::format("{} is no table, view or local file", file));
      return files_at({file}, literal(file));
    }
    check_database(db, entry->relation.database);
    Watched found{.name = name_of(entry->relation), .relation = entry->relation, .is_guarded = true};
    const std::vector<SqlToken> tokens = tokenize_sql(entry->sql, SqlSyntax::kStandard);
    if (entry->relation.is_view()) {
      const auto as = std::ranges::find_if(tokens, [](const SqlToken& t) { return t.depth == 0 && t.is_word("as"); });
      if (as == tokens.end()) throw Doubt(fmt::format("the query of the view {} is not known", found.display()));
      found.kind = Watched::Kind::kView;
      found.query = as->end();
      found.is_opaque = as[-1].is_symbol(')');
      if (found.is_opaque) found.statement = entry->sql;
    } else if (contains(entry->sql, " GENERATED ALWAYS ")) {
      check_words(db, tokens);
      found.is_opaque = true;
    }
    return found;
  }

  Proof prove(Database& db, const Watched& watched) override {
    if (watched.kind == Watched::Kind::kFiles) return files_.prove(expand(db, watched));
    const std::optional<Listing::Entry> entry = listing_.find(db, path_of(watched.relation));
    if (!entry || !entry->relation.is_table() || (!watched.is_opaque && contains(entry->sql, " GENERATED ALWAYS ")))
      throw Doubt(fmt::format("{} was replaced during the run", watched.display()));
    Proof proof = row_groups_.prove(db, watched);
    proof.shape = quick_hash(entry->sql);
    return proof;
  }

  std::optional<std::uint64_t> digest(Database& db, const Watched& watched, std::string_view /*condition*/) override {
    return watched.kind == Watched::Kind::kFiles ? std::optional(files_.digest(expand(db, watched))) : std::nullopt;
  }

  bool guards_tables() const override { return true; }
  Moment now() override { return log_.now(); }
  std::size_t writes_since(const Watched& watched, Moment moment) override {
    return watched.is_guarded ? log_.writes_since(watched.relation, moment) : 0;
  }
  bool was_set_up_since(Moment moment) override {
    return log_.has_changed_since(Effect::Kind::kSettings, moment) ||
           log_.has_changed_since(Effect::Kind::kFunctions, moment);
  }

  void settle(Database& db, const std::vector<Relation>& tables) override {
    Strings databases = {store_.relation().database};
    for (const Relation& table : tables) add_missing(databases, {table.database});
    for (const std::string& database : databases) db.run("checkpoint " + quote(database));
    row_groups_.forget_layouts();
  }

  Slicer& slicer() override { return *slicer_; }
  const RecordStore& store() const override { return store_; }

 private:
  static std::string name_of(const Relation& relation) {
    const Strings path = path_of(relation);
    return fmt::format("{}.{}.{}", quote(path[0]), quote(path[1]), quote(path[2]));
  }

  void check_database(Database& db, const std::string& database) {
    if (listing_.file_of(db, database).descriptor < 0)
      throw Doubt(fmt::format("the database {} is no local file whose storage Flowstone knows", database));
  }

  /// Spares listing the whole catalog after each model.
  std::optional<Watched> find_new_table(Database& db, const Strings& written, const Strings& path) {
    if (path.size() != 3 || log_.has_changed_since(Effect::Kind::kAnything, 0) || !log_.was_defined_since(path, 0))
      return std::nullopt;
    const Relation relation{written[0], written[1], written[2], "table"};
    if (db.type_of(relation) != "table") return std::nullopt;
    check_database(db, relation.database);
    return Watched{.name = name_of(relation), .relation = relation, .is_guarded = true, .is_new = true};
  }

  static std::optional<Watched> find_function(Database& db, const sql::Tree& tree, const Expression& call) {
    const std::string name = lower(call.name);
    if (sql::has_word(kGenerators, name)) return std::nullopt;
    if (!sql::has_word(kReaders, name)) throw Doubt(fmt::format("it reads the table function `{}`", name));
    Watched files = files_at(paths_in(call), "");
    const sql::Tree frame = db.inspector().parse(db, "select 1");
    const std::string printed =
        db.inspector().print(db, sql::serialize(frame, {sql::Edit(frame.query.columns.at(0), tree, call)}));
    files.name = printed.substr(printed.find(' ') + 1);
    return files;
  }

  Strings expand(Database& db, const Watched& files) {
    // This holds the databases' files, which must never be opened as an input.
    listing_.file_of(db, "");
    Strings paths;
    for (const std::string& pattern : files.patterns) {
      const auto rows = db.lookup(fmt::format("select file from system.main.glob({}) order by 1", literal(pattern)));
      if (rows.empty()) throw Doubt(fmt::format("no file is at {}", pattern));
      for (const jinja::Values& row : rows) paths.emplace_back(row[0].as_string());
    }
    return paths;
  }

  WriteLog& log_;
  DuckRecordStore store_;
  FileHashes files_;
  Listing listing_{log_, files_};
  RowGroups row_groups_{log_, listing_};
  std::unique_ptr<Slicer> slicer_ = make_slicer(row_groups_);
};

}  // namespace

std::unique_ptr<Watcher> make_watcher(const Profile& profile, WriteLog& log) {
  return std::make_unique<DuckWatcher>(profile, log);
}

}  // namespace flowstone::duckdb
