#include "engine/clickhouse/watcher.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "base/hash.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/slicer.h"
#include "engine/clickhouse/stored_table.h"
#include "engine/clickhouse/tables.h"
#include "jinja/ops.h"
#include "sql/tree.h"

namespace flowstone::clickhouse {
namespace {

/// Older servers do not say which functions are deterministic. These read the clock, a dictionary, a file or the
/// server's state, or draw lots. Each is matched in lower case.
constexpr std::string_view kVaryingFunctions =
    "^(now|today|yesterday|utc_?timestamp|cur|local|rand|generate(uuid|ulid|snowflake|serial|random)|dict|joinget|"
    "region|file|getsetting|getmacro|getserver|getclient|getos|host|fqdn|server|uptime|user$|database$|schema$|"
    "enabled|defaultroles|defaultprofiles|queryid|query_id|initial|connection|shard|rownumberin|block|running|neighbor|"
    "arrayshuffle|arraypartialshuffle|arrayrandom|grouparraysample|fuzz|sleep|catboost|hascolumn|transaction|zookeeper|"
    "display|eval|ai[a-z]|synonyms|lemmatize|ptr|reversedns)";
constexpr std::string_view kKeywordFunctions =
    "current_timestamp current_date current_time localtime localtimestamp current_user _part _part_index _part_offset "
    "_part_uuid _part_data_version _block_number _block_offset";
constexpr std::string_view kGenerators = "numbers numbers_mt zeros zeros_mt values generate_series generateseries";

class HouseRecordStore final : public RecordStore {
 public:
  explicit HouseRecordStore(const std::string& schema)
      : relation_{.schema = schema, .identifier = "_flowstone_maintained", .quote_character = '`'} {}

  Relation relation() const override { return relation_; }
  std::string rows() const override { return relation_.render() + " final"; }

  void write(Database& db, int format, const std::vector<Row>& rows) const override {
    if (!db.inspector().exists(db, relation_)) {
      // Connection::append() writes only such columns.
      db.run(fmt::format(
          "create table if not exists {} (node Nullable(String), part Nullable(String), format Nullable(String), state "
          "Nullable(String)) engine = ReplacingMergeTree order by (part, node) settings allow_nullable_key = 1, "
          "index_granularity = 16 comment 'What Flowstone knows of the tables that it keeps up to date. Dropping it "
          "only costs a rebuild.'",
          relation_.render()));
    }
    const std::string number = std::to_string(format);
    db.connection().append(relation_, [&](const auto& add) {
      for (const Row& row : rows)
        add(std::array<std::optional<std::string_view>, 4>{row.node, row.part, number, row.text});
    });
  }

 private:
  Relation relation_;
};

class HouseWatcher final : public Watcher {
 public:
  explicit HouseWatcher(Engine& engine) : engine_(engine), store_(engine.schema()) {}

  std::string surroundings(Database& db) override { return server(db).settings; }

  void check_words(Database& db, const std::vector<SqlToken>& tokens) override {
    const Server& known = server(db);
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      const std::string name = tokens[at].is_name() ? lower(tokens[at].name()) : "";
      const bool is_call = at + 1 < tokens.size() && tokens[at + 1].is_symbol('(');
      if (sql::has_word(kKeywordFunctions, name) || (is_call && known.varying.contains(name)))
        throw Doubt(fmt::format("`{}` may give another value in each run", tokens[at].name()));
      if (known.defined.contains(name))
        throw Doubt(fmt::format("`{}` is defined on the server, where it may change unseen", tokens[at].name()));
      if (name == "additional_table_filters") throw Doubt("it sets filters, which may read any table");
    }
  }

  std::size_t count_selects(const std::vector<SqlToken>& tokens, const sql::Tree& /*tree*/) const override {
    return std::ranges::count_if(tokens, [](const SqlToken& token) { return token.is_word("select"); });
  }

  std::optional<Watched> find(Database& db, const sql::Tree& /*tree*/, const sql::Input& input) override {
    if (input.kind == sql::Input::Kind::kFunction) {
      const std::string name = input.values.empty() ? "" : input.values[0].name;
      if (sql::has_word(kGenerators, lower(name))) return std::nullopt;
      throw Doubt(fmt::format("it reads the table function `{}`", name));
    }
    const Relation relation{.schema = input.path.size() > 1 ? input.path[0] : server(db).database,
                            .identifier = input.path.back(),
                            .quote_character = '`'};
    Watched found{.name = relation.render(), .relation = relation};
    const auto rows =
        db.lookup("select engine, as_select, create_table_query from system.tables where " + located(relation));
    if (rows.empty()) throw Doubt(fmt::format("{} is no table or view", found.display()));
    const std::string_view engine = rows[0][0].as_string();
    const std::string_view statement = rows[0][2].as_string();
    if (engine == "View") {
      found.kind = Watched::Kind::kView;
      found.query = rows[0][1].as_string();
      // A view casts its query's columns to the types that it was made with.
      found.statement = statement;
    } else if (!engine.ends_with("MergeTree") || engine.starts_with("Shared")) {
      throw Doubt(fmt::format("{} is a {} table, whose changes Flowstone cannot see", found.display(), engine));
    } else if (contains(statement, " ALIAS ") || contains(statement, " DEFAULT ") ||
               contains(statement, " MATERIALIZED ")) {
      found.is_opaque = check_computed_columns(db, relation);
    }
    check_policies(db, found,
                   contains(statement, " SQL SECURITY DEFINER ") || contains(statement, " SQL SECURITY NONE "));
    return found;
  }

  Proof prove(Database& db, const Watched& watched) override {
    const std::string its = located(watched.relation, "table");
    Proof proof;
    std::string text;
    bool is_settled = true;
    for (const jinja::Values& row : db.lookup(fmt::format(
             "select * from (select 1 as kind, name, hash_of_all_files, toInt64(rows) from system.parts where active "
             "and {0} union all select 0, toString(uuid), create_table_query, 0 from system.tables where {1} union all "
             "select 2, '', '', 0 from system.mutations where not is_done and {0}) order by 1, 2",
             its, located(watched.relation)))) {
      const std::string name = jinja::to_string(row[1]);
      const std::string content = jinja::to_string(row[2]);
      is_settled &= row[0].as_int() != 2 && !content.empty();
      if (row[0].as_int() == 0) {
        proof.shape = sha256(content);
        // It stands first, and has no rows. With a TTL, a merge may take rows away.
        proof.chunks.push_back({.id = contains(content, " TTL ") ? "" : name});
        text += name;
      } else if (row[0].as_int() == 1) {
        // Only the parts of one partition are merged. A name with five fields is that of a mutated part, whose deleted
        // rows a merge would drop.
        proof.is_fragile |=
            std::ranges::count(name, '_') > 3 ||
            (!proof.chunks.empty() && proof.chunks.back().place.starts_with(name.substr(0, name.find('_') + 1)));
        proof.chunks.push_back({.id = content, .rows = row[3].as_int(), .place = name});
        proof.rows += row[3].as_int();
        text += concat({" ", name, " ", content});
      }
    }
    if (proof.shape.empty()) throw Doubt(fmt::format("{} is missing", watched.display()));
    if (is_settled) proof.layout = sha256(text);
    return proof;
  }

  std::optional<std::uint64_t> digest(Database& db, const Watched& watched, std::string_view condition) override {
    const StoredTable stored = StoredTable::of(db, watched.relation);
    // What another engine makes of its rows depends on their order.
    if (stored.engine != "MergeTree" && stored.engine != "ReplicatedMergeTree") return std::nullopt;
    Columns columns;
    for (const jinja::Values& row : db.lookup("select name, type from system.columns where default_kind != 'EPHEMERAL' "
                                              "and " +
                                              located(watched.relation, "table") + " order by position"))
      columns.push_back({jinja::to_string(row[0]), jinja::to_string(row[1])});
    return db
        .lookup(fmt::format("select toInt64(sum({})) from {} where {}", row_hash(columns), watched.name,
                            condition.empty() ? "1" : condition))
        .at(0)
        .at(0)
        .as_int();
  }

  Slicer& slicer() override { return *slicer_; }
  const RecordStore& store() const override { return store_; }

 private:
  struct Server {
    std::string doubt;
    std::string settings;
    std::string database;
    std::set<std::string> varying;
    std::set<std::string> defined;
    std::optional<Strings> policed;  ///< The tables that have a row policy, if the user may list those.
  };

  const Server& server(Database& db) {
    const std::lock_guard lock(mutex_);
    if (!server_) server_ = ask(db);
    if (!server_->doubt.empty()) throw Doubt(server_->doubt);
    return *server_;
  }

  Server ask(Database& db) {
    db.connection();
    if (engine_.cluster() != nullptr || engine_.replicas_of(engine_.schema()) != nullptr)
      return {"its table is on several hosts, and Flowstone proves only those of one server"};
    const auto row = row_if_granted(
        db,
        "select concat(version(), ' ', timezone(), ' ', currentUser(), ' ', toString(arraySort(currentRoles()))), "
        "currentDatabase(), (select count() from system.parts where 0) + (select count() from system.mutations where "
        "0), (select count() from system.columns where database = 'system' and table = 'functions' and name = "
        "'deterministic'), (select count() from system.databases where name = " +
            literal(engine_.schema()) + " and engine in ('Replicated', 'Shared'))");
    if (!row) return {"proving it unchanged takes the grant SELECT on system.parts and system.mutations"};
    if (row->at(4).truthy()) return {"its table is on several hosts, and Flowstone proves only those of one server"};
    Server known{.settings = jinja::to_string(row->at(0)), .database = jinja::to_string(row->at(1))};
    // The brackets and the line have the statement run with the settings that a model's query gets.
    for (const jinja::Values& setting : db.lookup(
             "select name, value from (\nselect name, value, getSetting('limit') from system.settings where changed\n) "
             "where not match(name, 'thread|memory|timeout|^log_|http|lock|readonly|progress|format') order by name")) {
      const std::string name = jinja::to_string(setting[0]);
      known.settings += fmt::format(";{}={}", name, jinja::to_string(setting[1]));
      if (name == "additional_table_filters" && setting[1].as_string() != "{}")
        return {"the user's settings have filters, which may read any table"};
    }
    for (const jinja::Values& function : db.lookup(fmt::format(
             "select lower(name), toString(origin) != 'System' from system.functions where toString(origin) != "
             "'System' "
             "or match(lower(name), {}){}",
             literal(kVaryingFunctions),
             row->at(3).truthy() ? " or (deterministic = 0 and not is_aggregate and name != 'arrayJoin')" : "")))
      (function[1].truthy() ? known.defined : known.varying).insert(jinja::to_string(function[0]));
    if (const auto policies = row_if_granted(db,
                                             "select arrayStringConcat(groupArray(concat(database, '.', table)), "
                                             "'\\n'), count() from system.row_policies"))
      known.policed = policies->at(1).truthy() ? split(policies->at(0).as_string(), '\n') : Strings();
    slicer_->note_settings(known.settings);
    return known;
  }

  /// A user who may not list the policies can still see one in the plan of a query that has no filter of its own.
  void check_policies(Database& db, const Watched& table, bool has_definer) {
    const std::optional<Strings>& policed = server(db).policed;
    const auto covers = [&](const std::string& name) {
      return has_definer || name == table.display() || name == table.relation.schema + ".";
    };
    const auto filters = [](const jinja::Values& line) {
      const std::string text = lower(line[0].as_string());
      return contains(text, "prewhere") || contains(text, "filter column") || contains(text, "level filter");
    };
    const bool is_view = table.kind == Watched::Kind::kView;
    if (policed
            ? std::ranges::any_of(*policed, covers)
            : has_definer || (!is_view && std::ranges::any_of(
                                              db.lookup("explain actions = 1 select * from " + table.name), filters)))
      throw Doubt(fmt::format("a row policy may decide which rows {} gives", table.display()));
  }

  /// An expression is worked out at each read if its column is an alias, or is missing from a part. Gives whether there
  /// is such a column, or one that a star leaves out.
  bool check_computed_columns(Database& db, const Relation& table) {
    bool is_opaque = false;
    for (const jinja::Values& row : db.lookup(fmt::format(
             "select default_expression, default_kind != 'DEFAULT', default_kind = 'ALIAS' or name not in (select "
             "column from system.parts_columns where active and {0} group by column having count() >= (select count() "
             "from system.parts where active and {0})) from system.columns where default_kind not in ('', 'EPHEMERAL') "
             "and {0}",
             located(table, "table")))) {
      if (row[2].truthy()) check_words(db, tokenize_sql(row[0].as_string(), SqlSyntax::kBackslashes));
      is_opaque |= row[1].truthy() || row[2].truthy();
    }
    return is_opaque;
  }

  Engine& engine_;
  HouseRecordStore store_;
  std::unique_ptr<HouseSlicer> slicer_ = std::make_unique<HouseSlicer>();
  std::mutex mutex_;
  std::optional<Server> server_;
};

}  // namespace

std::unique_ptr<Watcher> make_watcher(Engine& engine) { return std::make_unique<HouseWatcher>(engine); }

}  // namespace flowstone::clickhouse
