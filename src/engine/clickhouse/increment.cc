#include "engine/clickhouse/increment.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/copy.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/journal.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/types.h"
#include "engine/server_codes.h"
#include "engine/table_names.h"
#include "engine/unique_key.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse {
namespace {

using jinja::Value;

Strings predicates_of(const Value& config) {
  return text_list(config[config["predicates"].truthy() ? "predicates" : "incremental_predicates"],
                   "incremental_predicates");
}

/// A bare `null` or `[]` has a type that no table can hold. These casts give such columns the target's types.
std::string casts_for_untyped(Executor& db, const Relation& target, std::string_view query) {
  const Columns existing = describe_source(db, target.render());
  Strings casts;
  for (const Column& column : describe_source(db, fmt::format("(\n{}\n)", query))) {
    const auto old = std::ranges::find(existing, column.name, &Column::name);
    if (old == existing.end() || !contains(column.type, "(Nothing)")) continue;
    casts.push_back(fmt::format("cast({0}, {1}) as {0}", quote(column.name),
                                literal(is_nullable(column.type) ? nullable_type(old->type) : old->type)));
  }
  return join(casts, ", ");
}

/// One staged batch on its way into the target.
class Apply {
 public:
  Apply(Executor& db, const Dialect& dialect, const Relation& target, const Columns& columns, const Value& config)
      : db_(db),
        dialect_(dialect),
        target_(target),
        holder_(holder_of(db, target)),
        columns_(columns),
        config_(config),
        cluster_(db.reach().cluster != nullptr ? &HouseCluster::of(db) : nullptr) {
    const jinja::Values row =
        db.lookup(
              "select engine, toString(uuid), notEmpty(dependencies_table), partition_key from system.tables where " +
              located(holder_))
            .at(0);
    engine_ = row[0].as_string();
    uuid_ = row[1].as_string();
    feeds_views_ = row[2].truthy();
    partition_key_ = row[3].as_string();
    if (cluster_ != nullptr) look_at_hosts();
    // Where the engine keeps the last of two rows, their order matters, and only one thread reads a table in order.
    settings_ = settings_with(merges_rows(engine_) ? Value::dict({{"max_threads", 1}}) : Value::dict());

    const Columns staged = describe_source(db, batch_table(target).render());
    Strings cells;
    for (const Column& column : columns) {
      const std::string name = quote(column.name);
      cells.push_back(dialect.find_column(staged, column.name)->type == column.type
                          ? name
                          : fmt::format("cast({0}, {1}) as {0}", name, literal(column.type)));
    }
    rows_ = fmt::format("select {} from {}", join(cells, ", "), batch_table(target).render());
  }

  /// `sync_all_columns` drops columns once the batch is in, when a refusal would leave a failed run half done. So the
  /// drop is tried on an empty copy first.
  void rehearse_drops() {
    if (jinja::to_string(config_["on_schema_change"]) != "sync_all_columns") return;
    Columns dropped = describe_source(db_, target_.render());
    std::erase_if(dropped, [&](const Column& c) { return dialect_.find_column(columns_, c.name) != nullptr; });
    if (dropped.empty()) return;
    const Relation draft = holder_.suffixed(kDraftSuffix).as("table");
    db_.run(fmt::format("create table {} as {}", draft.render(), holder_.render()));
    try {
      change_columns(db_, draft, {.drop = dropped});
    } catch (Error& error) {
      if (error.kind != ErrorKind::kDatabase) throw;
      throw std::move(error).hint(
          "No row was written. Run with --full-refresh to rebuild the table without the column.");
    }
    db_.run(drop_statement(draft));
    // No view reads the copy, so only the table itself can show whether one needs the column.
    if (feeds_views_) change_columns(db_, target_, {.drop = dropped});
  }

  /// A Set holds each row once, so adding a batch whose key is the whole row replaces what it should.
  bool replaces_by_adding() const {
    if (engine_ != "Set") return false;
    const Key key = parse_key(config_["unique_key"], columns_, dialect_);
    return key.size() == columns_.size() && std::ranges::all_of(key, &KeyPart::is_column);
  }

  /// False if another program's writes keep the copy from taking the table's place.
  bool by_copy() {
    if (!is_merge_tree() && !can_be_copied()) refuse("legacy");
    if (is_sharded(db_, target_)) share_batch();
    return try_copy_and_swap(db_, target_, [&](const Relation& draft, const Relation& source) {
      // The old rows first, as they may be superseded. They may span more partitions than one insert is allowed.
      db_.run(fmt::format("insert into {0} ({1})\nselect {1} from {2}\nwhere not ifNull({3}, 0){4}", draft.render(),
                          column_list(describe_source(db_, target_.render())), aliased(source),
                          without_schema_on_columns(replaced_rows(), dialect_, target_),
                          settings_with(Value::dict(), Value::dict({{"max_partitions_per_insert_block", 0}}))));
      db_.run(fmt::format("insert into {} ({})\n{}{}", draft.render(), column_list(columns_), rows_, settings_));
    });
  }

  void in_place(std::string_view strategy) {
    if (!is_merge_tree() && strategy != "append") refuse(strategy);
    const Relation stage = create_stage(db_, target_, is_merge_tree());
    db_.run(fmt::format("insert into {} ({})\n{}{}", stage.render(), column_list(columns_), rows_, settings_));

    Journal journal{.target_uuid = uuid_};
    if (strategy == "delete_insert" || strategy == "microbatch") {
      const std::string condition = strategy == "microbatch" ? predicates() : replaced_rows();
      if (strategy == "delete_insert") share_batch();
      // Asking first spares a mutation when all rows are new, and makes a bad predicate fail before there is a journal.
      if (!db_.lookup(fmt::format("select 1 from {} where {} limit 1{}", target_.render(), condition, settings_))
               .empty()) {
        journal.remove = fmt::format("delete from {}\nwhere {}{}", holder_.render(), condition, settings_);
      }
    }
    // A privilege must not be found missing after the delete.
    if (!is_granted(db_, "insert", target_)) {
      throw Error(
          ErrorKind::kDatabase,
          fmt::format("Not enough privileges: the user may not INSERT into {}. No row was changed.", target_.display()))
          .hint("Grant it, and run again.");
    }
    if (strategy == "insert_overwrite") {
      check_partitions(stage);
      journal.mode = Journal::Mode::kReplace;
    } else if (feeds_views_ || !is_merge_tree() || !may_move_parts(db_, target_)) {
      // Only an insert fires the materialized views that read the target.
      share_batch();
      journal = {Journal::Mode::kInsert, uuid_, journal.remove, column_list(columns_), rows_, settings_,
                 !is_countable()};
    }
    journal.save(db_, target_);
    finish_or_abandon(journal);
  }

 private:
  void look_at_hosts() {
    Copies copies = cluster_->survey(db_, holder_);
    uuid_ = joint_uuid(copies);
    if (is_sharded(db_, target_)) std::ranges::move(cluster_->survey(db_, target_), std::back_inserter(copies));
    feeds_views_ = std::ranges::any_of(copies, &Copy::feeds_views);
  }

  /// With a copy of the batch on every host, a key is found on whichever shard has it, and any host can finish.
  void share_batch() {
    if (cluster_ != nullptr && !std::exchange(shared_, true)) cluster_->broadcast(db_, batch_table(target_));
  }

  bool is_merge_tree() const { return engine_.ends_with("MergeTree"); }
  /// Whether it can be read, and a table like it has rows of its own. RocksDB's second argument is its folder.
  bool can_be_copied() const {
    return (engine_.ends_with("Log") && engine_ != "FileLog") || engine_ == "Memory" || engine_ == "Join" ||
           (engine_ == "EmbeddedRocksDB" && !contains(jinja::to_string(config_["engine"]), ","));
  }

  /// Whether each row that is inserted adds one to the table's count.
  bool is_countable() const {
    constexpr auto kOthers = std::to_array<std::string_view>(
        {"Set", "Join", "EmbeddedRocksDB", "KeeperMap", "Redis", "Null", "Kafka", "RabbitMQ", "NATS"});
    return !merges_rows(engine_) && std::ranges::count(kOthers, engine_) == 0;
  }

  [[noreturn]] void refuse(std::string_view strategy) const {
    throw compilation_error("The strategy '{}' does not work on {}, whose engine is {}.", strategy, target_.display(),
                            engine_)
        .hint("Use a MergeTree engine, or the strategy 'append'.");
  }

  /// The table keeps the partitions that it was built with, whatever `partition_by` says now. If they are larger,
  /// replacing one would delete rows that the model means to keep; if smaller, leave rows that it means to replace.
  void check_partitions(const Relation& stage) const {
    const std::string key = join(text_list(config_["partition_by"], "partition_by"), ", ");
    if (key == partition_key_ || "(" + key + ")" == partition_key_) return;
    const auto strays = db_.lookup(
        fmt::format("select 1 from {0} where (_partition_id {3} (select distinct _partition_id from {1})) != "
                    "(toString(tuple({2})) {3} (select toString(tuple({2})) from {1})) limit 1",
                    target_.render(), stage.render(), key, is_sharded(db_, target_) ? "global in" : "in"));
    if (strays.empty()) return;
    throw compilation_error(
        "{} is not partitioned by `{}`, so 'insert_overwrite' would replace the wrong rows. No row was changed.",
        target_.display(), key)
        .hint("Run with --full-refresh to rebuild the table with the model's `partition_by`.");
  }

  /// The model's `query_settings`, over `defaults` and under `forced`.
  std::string settings_with(const Value& defaults, const Value& forced = Value::dict()) const {
    if (config_["query_settings"].is_dict()) defaults.as_dict().update(config_["query_settings"].as_dict());
    defaults.as_dict().update(forced.as_dict());
    return settings_clause(defaults);
  }

  /// Under the target's name, which a predicate may use.
  std::string aliased(const Relation& source) const { return source.render() + " as " + quote(target_.identifier); }

  /// A delete that the server refuses outright, for want of a privilege or because of a projection, has changed
  /// nothing. Kept, its journal would stop every later run, even one with another strategy.
  void finish_or_abandon(Journal& journal) {
    constexpr std::array kRefusals = {344 /* SUPPORT_IS_DISABLED */, 497 /* ACCESS_DENIED */, 48 /* NOT_IMPLEMENTED */,
                                      36 /* BAD_ARGUMENTS */};
    // On a cluster, one host may refuse what another has done.
    const auto size = [&] {
      return cluster_ == nullptr
                 ? 0
                 : db_.lookup("select count() from " + cluster_->everywhere("select 1 from " + holder_.render()))
                       .at(0)
                       .at(0)
                       .as_int();
    };
    const std::int64_t before = journal.remove.empty() ? 0 : size();
    try {
      journal.finish(db_, target_);
    } catch (const Error& error) {
      if (!journal.remove.empty() && std::ranges::any_of(kRefusals, [&](int code) { return has_code(error, code); }) &&
          size() == before)
        drop_stage(db_, target_);
      throw;
    }
  }

  /// The condition for the target's rows that the batch replaces.
  std::string replaced_rows() const {
    const Key key = parse_key(config_["unique_key"], columns_, dialect_);
    Strings aliased;
    for (const KeyPart& part : key) aliased.push_back(fmt::format("{} as _flowstone_key_{}", part.sql, aliased.size()));
    const Columns types =
        describe_source(db_, fmt::format("(select {} from {})", join(aliased, ", "), target_.render()));
    // IN matches no NULL, and inside a tuple not even with `transform_null_in`. So NULL is spelled out as values.
    Strings parts;
    for (std::size_t i = 0; i < key.size(); ++i) {
      const std::string& type = types.at(i).type;
      if (is_nullable(type)) {
        parts.push_back(
            fmt::format("isNull({0}), ifNull({0}, defaultValueOfTypeName({1}))", key[i].sql, literal(base_type(type))));
      } else {
        parts.push_back(contains(type, "Nullable(") ? fmt::format("toString({})", key[i].sql) : key[i].sql);
      }
    }
    const std::string condition = fmt::format("({0}) in (select {0} from ({1}))", join(parts, ", "), rows_);
    return predicates_of(config_).empty() ? condition : condition + "\n  and " + predicates();
  }

  /// A microbatch has its window among them.
  std::string predicates() const { return "(" + join(predicates_of(config_), "\n  )\n  and (") + "\n  )"; }

  Executor& db_;
  const Dialect& dialect_;
  const Relation& target_;
  const Relation holder_;
  const Columns& columns_;
  const Value& config_;
  const HouseCluster* cluster_;  ///< Null for one server.
  bool shared_ = false;
  std::string settings_;
  std::string engine_;
  std::string uuid_;
  std::string partition_key_;
  bool feeds_views_ = false;
  std::string rows_;  ///< The query for the batch, in the target's types.
};

}  // namespace

std::string choose_strategy(const Value& config, bool use_lw_deletes) {
  const Strings names = {"legacy", "append", "delete_insert", "insert_overwrite"};
  const std::string given =
      config["incremental_strategy"].truthy() ? jinja::to_string(config["incremental_strategy"]) : "default";
  std::string strategy =
      given != "default" ? replace_all(given, "+", "_") : (use_lw_deletes ? "delete_insert" : "legacy");
  if (strategy == "microbatch") return strategy;
  if (std::ranges::find(names, strategy) == names.end()) {
    throw compilation_error("The incremental strategy '{}' is not valid for ClickHouse.", given)
        .hint("Use 'legacy', 'delete+insert', 'append', 'insert_overwrite' or 'microbatch'.");
  }
  const bool keyed = !text_list(config["unique_key"], "unique_key").empty();
  if (config["inserts_only"].truthy()) return "append";
  if (strategy != "insert_overwrite") return keyed ? strategy : "append";
  if (!config["partition_by"].truthy())
    throw compilation_error("The strategy 'insert_overwrite' requires a non-empty `partition_by`.");
  if (keyed || !predicates_of(config).empty()) {
    throw compilation_error("The strategy 'insert_overwrite' replaces whole partitions, and does not support `{}`.",
                            keyed ? "unique_key" : "incremental_predicates");
  }
  return strategy;
}

Relation stage_batch(Executor& db, const Relation& target, std::string_view query, const Value& config) {
  Relation batch = batch_table(target);
  const auto create = [&](std::string_view sql) {
    db.run(fmt::format("create table {} engine = MergeTree order by tuple() as (\n{}\n){}", batch.render(), sql,
                       settings_clause(config["query_settings"])));
  };
  try {
    create(query);
  } catch (const Error& error) {
    constexpr int kTypeNotAllowedInTables = 370;
    const std::string casts = has_code(error, kTypeNotAllowedInTables) ? casts_for_untyped(db, target, query) : "";
    if (casts.empty()) throw;
    create(fmt::format("select * replace ({}) from (\n{}\n)", casts, query));
  }
  return batch;
}

void apply_batch(Executor& db, const Dialect& dialect, std::string_view strategy, const Relation& target,
                 const Columns& columns, const Value& config) {
  Apply apply(db, dialect, target, columns, config);
  apply.rehearse_drops();
  if (strategy != "append" && apply.replaces_by_adding()) return apply.in_place("append");
  if (strategy != "legacy") return apply.in_place(strategy);
  if (!apply.by_copy()) apply.in_place("delete_insert");
}

}  // namespace flowstone::clickhouse
