#include "engine/clickhouse/store.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/journal.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/table_engine.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/types.h"
#include "engine/cluster.h"
#include "engine/column_changes.h"
#include "engine/inspector.h"
#include "engine/unique_key.h"

namespace flowstone::clickhouse {
namespace {

using Tokens = std::vector<SqlToken>;

constexpr SqlSyntax kSyntax = SqlSyntax::kBackslashes;
/// Rows that expire within this time could go from one side of a comparison and not yet from the other.
constexpr int kExpiryMarginSeconds = 3600;

/// What stands before and after a keyword outside brackets, in capitals as the server prints it.
std::pair<std::string_view, std::string_view> cut(std::string_view sql, std::string_view keyword) {
  for (const SqlToken& token : tokenize_sql(sql, kSyntax)) {
    if (token.depth > 0 || token.text != keyword) continue;
    const auto at = static_cast<std::size_t>(token.text.data() - sql.data());
    return {sql.substr(0, at), sql.substr(at + keyword.size())};
  }
  return {sql, ""};
}

bool has(const Strings& names, const std::string& name) { return std::ranges::count(names, name) > 0; }

class HouseStore final : public TableStore {
 public:
  HouseStore(Executor& db, const Dialect& dialect, const Relation& table)
      : dialect_(dialect), table_(table), holder_(holder_of(db, table)) {
    const jinja::Values row =
        db.lookup(fmt::format("select engine_full, sorting_key, partition_key, create_table_query, dependencies_table, "
                              "toInt64(now()), toString(uuid) from system.tables where {}",
                              located(holder_)))
            .at(0);
    // The engine Set refuses to be read, even for its columns.
    const bool is_set = TableEngine(row[0].as_string()).name == "Set";
    columns = describe_source(db, is_set ? table.render() : fmt::format("(select * from {})", table.render()));
    for (const jinja::Value& view : row[4].as_list()) readers.emplace_back(view.as_string());
    for (const auto& computed :
         db.lookup(fmt::format("select name from system.columns where {} and default_kind = 'MATERIALIZED'",
                               located(holder_, "table")))) {
      computed_ += ", " + quote(computed[0].as_string());
    }
    const auto [definition, settings] = cut(row[0].as_string(), "SETTINGS");
    const auto [layout, expiry] = cut(definition, "TTL");
    read_engine(TableEngine(layout), settings);
    read_expiry(expiry, row[5].as_int() + kExpiryMarginSeconds);
    read_column_expiry(row[3].as_string());
    if (merges) read_key(row[1].as_string(), row[2].as_string());
    is_partitioned_ = row[2].truthy();
    uuid = row[6].as_string();
    allows_delete = db.reach().cluster == nullptr && engine_.ends_with("MergeTree") &&
                    !contains(row[3].as_string(), " PROJECTION ");
    imitated = merges || !expired_.empty();
    if (dialect.inspector().exists(db, stage_table(table)))
      obstacle = "a run is writing the table, or was cut off while it did, and the next run completes that";
    if (is_sharded(db, table)) unmerged = on_this_host(table_.render());
    stored_ = is_sharded(db, table) && obstacle.empty() ? gather(db) : read(table_.render());
  }

  std::string rows() const override { return stored_; }

  std::string imitate(Executor& db, std::string_view name, const Strings& queries,
                      const Favourites& favourites) const override {
    try {
      run_work(db, fmt::format("{} as {} engine = {}", replace_temporary(name), holder_.render(), twin_));
    } catch (const Error& error) {
      std::string rows = is_forbidden(error) ? imitate_in_query(db, queries) : "";
      if (rows.empty()) throw;
      return rows;
    }
    for (const std::string& query : queries) insert(db, name, query, "1");
    if (favourites.source.empty() || engine_ != "ReplacingMergeTree") return read(name);
    // Of rows with one version, the engine keeps the one that came last.
    for (const std::string& query : queries) {
      Strings cells;
      for (const Column& column : given(db, query)) {
        if (has(favourites.columns, column.name))
          cells.push_back(fmt::format("cast({}, {})", quote(column.name), literal(column.type)));
      }
      const std::string digest = fmt::format("sipHash64(toString(tuple({})))", join(cells, ", "));
      insert(db, name, query, fmt::format("{0} in (select {0} from {1})", digest, favourites.source));
    }
    return read(name);
  }

  void insert(Executor& db, std::string_view table, std::string_view query, std::string_view condition) const override {
    db.run(fmt::format("insert into {0} ({1}){2}\nselect {1} from (\n{3}\n) where {4}", table,
                       column_list(given(db, query)), settings(), query, condition));
  }

  std::string select_stored(const Relation& table) const override {
    return fmt::format("select *{} from {}", computed_,
                       unmerged.empty() ? table.render() : on_this_host(table.render()));
  }

 private:
  /// For a user who may make no temporary table. "" unless the engine would have nothing to merge or to compute.
  std::string imitate_in_query(Executor& db, const Strings& queries) const {
    const bool replaces = engine_ == "ReplacingMergeTree" && arguments_.size() < 2;
    if (!computed_.empty() || (merges && !adds_up && !replaces)) return "";
    Strings cells;
    for (const Column& column : columns)
      cells.push_back(fmt::format("cast({0}, {1}) as {0}", quote(column.name), literal(column.type)));
    Strings parts;
    for (const std::string& query : queries) {
      if (given(db, query).size() < columns.size()) return "";
      parts.push_back(fmt::format("select {} from (\n{}\n)", join(cells, ", "), query));
    }
    const std::string all = in_brackets(join(parts, "\nunion all\n"));
    const std::string repeated =
        fmt::format("select 1 from {} group by tuple({}) having count() > 1", all, join(key, ", "));
    if (merges && !db.lookup(repeated + " limit 1").empty()) return "";
    if (engine_ == "SummingMergeTree" && !summed.empty()) {
      // The engine drops a row whose sums are all zero.
      Strings zeros;
      for (const std::string& name : summed) zeros.push_back(fmt::format("toString({}) in ('0', '[]')", quote(name)));
      if (has_rows(db, fmt::format("{} where {}", all, join(zeros, " and ")))) return "";
    }
    return fmt::format("(select * from {} where not ({}))", all, expired_.empty() ? "0" : join(expired_, " or "));
  }

  /// No condition is passed down through a limit. Those of a comparison read temporary tables, which no other host has.
  static std::string on_this_host(std::string_view source) {
    return fmt::format("(select * from {} limit 9223372036854775807)", source);
  }

  /// The rows of all shards as one source. Sums are compared whole, however they are shared out.
  std::string gather(Executor& db) const {
    if (!adds_up) return on_this_host(read(table_.render()));
    return imitate(db, "_flowstone_shards", {"select * from " + table_.render()}, {});
  }

  void read_engine(const TableEngine& stored, std::string_view settings) {
    const TableEngine engine(stored.unreplicated());
    engine_ = engine.name;
    arguments_ = engine.arguments;
    merges = engine_.ends_with("MergeTree") && engine_ != "MergeTree";
    adds_up = engine_ == "SummingMergeTree" || engine_ == "AggregatingMergeTree";
    twin_ = engine_.ends_with("MergeTree")
                ? fmt::format("{}({}){} settings {}", engine_, join(arguments_, ", "), stored.rest, settings)
                : "MergeTree order by tuple()";
    const bool keeps_rows = engine_.ends_with("MergeTree") || engine_.ends_with("Log") || engine_ == "Memory";
    if (!keeps_rows || engine_ == "GraphiteMergeTree" || engine_ == "FileLog")
      obstacle = fmt::format("the engine {} does not hold the rows that it is given", engine_);
  }

  void read_expiry(std::string_view clause, std::int64_t horizon) {
    for (const std::string& rule : split_list(clause, kSyntax)) {
      if (!cut(rule, "GROUP").second.empty()) obstacle = "the table's TTL rolls rows up as they age";
      if (!cut(rule, "TO").second.empty() || !cut(rule, "RECOMPRESS").second.empty()) continue;
      const auto [time, condition] = cut(rule, "WHERE");
      expired_.push_back(fmt::format("ifNull(toInt64(toDateTime({})) between 1 and {} and ({}), 0)", time, horizon,
                                     condition.empty() ? "1" : condition));
    }
  }

  void read_column_expiry(std::string_view definition) {
    const Tokens tokens = tokenize_sql(definition, kSyntax);
    std::size_t name = 0;
    for (std::size_t i = 1; i < tokens.size(); ++i) {
      if (tokens[i].depth != 1) continue;
      if (tokens[i - 1].depth == 0 || (tokens[i - 1].depth == 1 && tokens[i - 1].is_symbol(','))) name = i;
      if (tokens[i].text == "TTL") arbitrary.push_back(tokens[name].name());
    }
  }

  /// Sums stay apart by partition. A row that is replaced may well move to another, and FINAL follows it there.
  void read_key(std::string_view sorting, std::string_view partition) {
    const auto parts_of = [&](const Strings& texts) { return parse_key(texts, columns, dialect_); };
    Strings whole;
    Strings read;
    for (const KeyPart& part : parts_of({std::string(sorting), std::string(adds_up ? partition : "")})) {
      if (!has(key, part.sql)) key.push_back(part.sql);
      whole.push_back(part.name);
      read.insert(read.end(), part.reads.begin(), part.reads.end());
    }
    if (key.empty()) key = {"(0)"};
    if (!adds_up) return;
    Strings listed;
    for (const KeyPart& part : parts_of(arguments_)) listed.push_back(part.name);
    for (const Column& column : columns) {
      if (!has(whole, column.name))
        classify(column, engine_ == "SummingMergeTree" && !has(read, column.name) &&
                             (listed.empty() || has(listed, column.name)));
    }
  }

  void classify(const Column& column, bool may_be_summed) {
    const Aggregate aggregate = parse_aggregate(column.type);
    const TypeFamily family = type_family(column.type);
    const bool is_number =
        family == TypeFamily::kInteger || family == TypeFamily::kFloat || family == TypeFamily::kDecimal;
    const bool is_summed = may_be_summed && (is_number || contains(column.name, "Map."));
    if (aggregate.function.empty() && !is_summed) arbitrary.push_back(column.name);
    const auto is_kind = [&](std::string_view prefix) { return aggregate.function.starts_with(prefix); };
    if (aggregate.function.empty() ? is_summed : std::ranges::none_of(Strings{"min", "max", "arg", "group"}, is_kind))
      summed.push_back(column.name);
    if ((is_summed && column.type == "UInt64") || aggregate.function == "count" || aggregate.function == "uniqExact" ||
        (aggregate.function == "sum" && aggregate.argument.starts_with("UInt"))) {
      rising.push_back(column.name);
    }
  }

  std::string read(std::string_view table) const {
    if (!imitated) return std::string(table);
    return fmt::format("(select *{} from {}{} where not ({}){})", computed_, table, merges ? " final" : "",
                       expired_.empty() ? "0" : join(expired_, " or "),
                       merges && is_partitioned_
                           ? fmt::format(" settings do_not_merge_across_partitions_select_final = {:d}", adds_up)
                           : "");
  }

  /// The table's columns that the query has.
  Columns given(Executor& db, std::string_view query) const {
    return shared_with(columns, describe_source(db, in_brackets(query)), dialect_);
  }

  /// Where the engine goes by the order of rows, only one thread keeps it.
  std::string settings() const {
    const bool versioned =
        engine_.starts_with("Versioned") || (engine_.starts_with("Replacing") && !arguments_.empty());
    return fmt::format(" settings max_partitions_per_insert_block = 0, insert_deduplicate = 0{}",
                       merges && !adds_up && !versioned ? ", max_threads = 1" : "");
  }

  const Dialect& dialect_;
  const Relation table_;
  const Relation holder_;
  std::string stored_;  ///< What rows() gives.
  std::string engine_;  ///< Without `Replicated`.
  Strings arguments_;
  bool is_partitioned_ = false;
  std::string twin_;      ///< The engine and its clauses for a table that merges alike, and shares nothing.
  std::string computed_;  ///< The columns that `*` leaves out and a key may need, each after a comma.
  Strings expired_;       ///< Conditions.
};

}  // namespace

std::unique_ptr<TableStore> open_store(Executor& db, const Dialect& dialect, const Relation& table) {
  return std::make_unique<HouseStore>(db, dialect, table);
}

bool is_forbidden(const Error& error) { return has_code(error, kReadOnly) || has_code(error, kAccessDenied); }

void run_work(Executor& db, std::string_view sql) {
  try {
    db.run(sql);
  } catch (Error& error) {
    if (!is_forbidden(error)) throw;
    throw std::move(error).hint(std::string(kGrantWork));
  }
}

Aggregate parse_aggregate(std::string_view type) {
  TableEngine call(type);
  if (!call.name.ends_with("AggregateFunction")) return {};
  // A version may come first.
  std::erase_if(call.arguments,
                [](const std::string& text) { return std::isdigit(static_cast<unsigned char>(text[0])); });
  return {TableEngine(call.arguments.at(0)).name, call.arguments.size() > 1 ? call.arguments.back() : "",
          call.name.starts_with("Simple")};
}

}  // namespace flowstone::clickhouse
