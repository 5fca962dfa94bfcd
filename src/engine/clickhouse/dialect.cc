#include "engine/clickhouse/dialect.h"

#include <array>

#include "engine/clickhouse/cell_text.h"
#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/ledger_store.h"
#include "engine/clickhouse/parser.h"
#include "engine/clickhouse/strategy.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/types.h"
#include "engine/inspector.h"
#include "jinja/modules.h"
#include "jinja/modules/calendar.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse {
namespace {

using jinja::Value;

class ClickHouseDialect final : public Dialect, public Inspector {
 public:
  explicit ClickHouseDialect(DialectOptions options)
      : options_(std::move(options)), ledger_store_(make_ledger_store(options_.cluster)) {}

  const Traits& traits() const override { return traits_; }
  const Inspector& inspector() const override { return *this; }
  std::string literal(std::string_view text) const override { return clickhouse::literal(text); }
  std::string to_text(std::string_view expression) const override { return fmt::format("toString({})", expression); }
  std::string nullable(std::string_view type) const override { return nullable_type(type); }
  TypeFamily family(std::string_view type) const override { return type_family(type); }
  std::string external_source(const Node& /*source*/) const override { return ""; }

  std::string_view bare_type(std::string_view type) const override { return base_type(type); }
  std::string parse_cell(std::string_view cell, std::string_view type) const override { return cell_value(cell, type); }

  std::string_view translate_type(std::string_view label) const override {
    if (equal_ignoring_case(label, "string")) return "String";
    if (equal_ignoring_case(label, "timestamp")) return "DateTime";
    if (equal_ignoring_case(label, "float")) return "Float32";
    return equal_ignoring_case(label, "integer") ? "Int32" : label;
  }

  std::string_view type_name(SeedType type) const override {
    constexpr auto kNames =
        std::to_array<std::string_view>({"Int32", "Int64", "Int128", "Float32", "Float64", "Bool", "Date", "Date32",
                                         "DateTime", "DateTime64(6)", "DateTime64(9)", "String"});
    return kNames.at(static_cast<std::size_t>(type));
  }

  Strings list_schemas(Executor& db, std::string_view /*database*/) const override {
    Strings names;
    std::string query = "select name from system.databases";
    if (const HouseCluster* cluster = options_.cluster) {
      query = fmt::format("select name from {} group by name having count() = {}", cluster->everywhere(query),
                          cluster->hosts(db).size());
    }
    for (const auto& row : db.lookup(query)) names.emplace_back(row[0].as_string());
    return names;
  }

  std::vector<Relation> list_relations(Executor& db, std::string_view /*database*/,
                                       std::string_view schema) const override {
    std::vector<Relation> relations;
    for (const auto& row : db.lookup("select name, engine from system.tables where database = " + literal(schema))) {
      relations.push_back({.identifier = std::string(row[0].as_string()), .type = relation_type(row[1].as_string())});
    }
    return relations;
  }

  bool exists(Executor& db, const Relation& relation) const override {
    return db.lookup("exists " + relation.render()).at(0).at(0).truthy();
  }

  Columns describe(Executor& db, std::string_view source) const override { return describe_source(db, source); }
  Relation text_table(Executor& db, const Relation* owner, const Strings& names) const override {
    return make_text_table(db, owner, names);
  }
  /// Constants would be folded, and `1 / x` would fail for the default of `x`.
  std::string no_rows(const Columns& columns) const override {
    return fmt::format("select * from null({})", literal(column_definitions(columns)));
  }
  std::string text_rows(const Strings& names, std::string_view rows) const override {
    return fmt::format("values('{} Nullable(String)', {})", join(names, " Nullable(String), "), rows);
  }
  bool is_same_query(Executor& db, std::string_view a, std::string_view b) const override {
    return db
        .lookup(fmt::format("select ifNull(formatQuerySingleLineOrNull({}) = formatQuerySingleLineOrNull({}), 0)",
                            literal(a), literal(b)))
        .at(0)
        .at(0)
        .truthy();
  }
  std::string drop_sql(const Relation& relation) const override { return drop_statement(relation); }

  std::string rename_sql(const Relation& from, const Relation& to) const override {
    return fmt::format("rename table {} to {}", from.render(), to.render());
  }

  void alter_columns(Executor& db, const Relation& table, const ColumnChanges& changes) const override {
    change_columns(db, table, changes);
  }

  std::optional<std::string> changed_value(Executor& db, const Relation& table, const Column& column,
                                           std::string_view type) const override {
    return find_changed_value(db, table, column, type);
  }

  Strings wider_types(Executor& db, std::string_view a, std::string_view b) const override {
    return common_types(db, a, b);
  }

  /// No index serves the exact comparison. So a rough one comes first, by days that are wide enough for any time zone,
  /// where every type of date can hold them.
  std::string within(std::string_view time, std::int64_t start, std::int64_t end) const override {
    using jinja::calendar::kDay;
    constexpr std::int64_t kLastRoughDay = 49'000;
    const auto rough = [&](std::string_view comparison, std::int64_t day) {
      if (day < 1 || day > kLastRoughDay) return std::string();
      return fmt::format("{} {} '{}' and ", time, comparison, jinja::to_string(jinja::make_date(day)));
    };
    const auto in_utc = [](std::string_view value) { return fmt::format("toDateTime64({}, 6, 'UTC')", value); };
    const auto bound = [&](std::int64_t instant) {
      return in_utc(literal(jinja::to_string(jinja::make_datetime(instant))));
    };
    return fmt::format("{0}{1}{2} >= {3} and {2} < {4}", rough(">=", start / kDay - 1), rough("<", end / kDay + 2),
                       in_utc(time), bound(start), bound(end));
  }

  const LedgerStore& ledger_store() const override { return *ledger_store_; }
  sql::Tree parse(Executor& db, std::string_view query) const override { return parser_.parse(db, query); }
  std::string print(Executor& db, std::string_view serialized) const override { return print_query(db, serialized); }

  Merging merging(const Value& config) const override {
    const std::string engine = jinja::to_string(config["engine"]);
    return {.adds_up = contains(engine, "Summing") || contains(engine, "Aggregating"),
            .key = contains(engine, "Replacing") ? config["order_by"] : Value()};
  }

  Strategy strategy(const ModelConfig& config) const override {
    return choose_strategy(config, options_.use_lw_deletes);
  }
  Strings key(Strategy strategy, const ModelConfig& config) const override {
    return strategy == Strategy::kAppend || strategy == Strategy::kMicrobatch ? Strings() : *config.unique_key;
  }

 private:
  DialectOptions options_;
  std::unique_ptr<LedgerStore> ledger_store_;
  mutable Parser parser_;
  Traits traits_{.quote_character = '`',
                 .syntax = SqlSyntax::kBackslashes,
                 .databases = false,
                 .case_sensitive = true,
                 .standard_types = false,
                 .aliases_hide_columns = true};
};

}  // namespace

std::string literal(std::string_view text) {
  return "'" + replace_all(replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'"), std::string_view("\0", 1), "\\0") +
         "'";
}

std::string located(const Relation& relation, std::string_view name_column) {
  return fmt::format("database = {} and {} = {}", literal(relation.schema), name_column, literal(relation.identifier));
}

std::string settings_clause(const Value& settings) {
  if (!settings.truthy()) return "";
  if (!settings.is_dict())
    throw compilation_error("Settings must be a dictionary of names and values, but are {}.", jinja::repr(settings));
  Strings pairs;
  for (const auto& [name, value] : settings.as_dict()) {
    std::string text = value.is_bool() ? lower(jinja::to_string(value)) : jinja::to_string(value);
    // dbt-clickhouse lets a string come in quotes of its own.
    if (value.is_string() && !(text.size() > 1 && text.starts_with('\'') && text.ends_with('\''))) text = literal(text);
    pairs.push_back(fmt::format("{} = {}", jinja::to_string(name), text));
  }
  return "\nsettings " + join(pairs, ", ");
}

std::unique_ptr<Dialect> make_dialect(const DialectOptions& options) {
  return std::make_unique<ClickHouseDialect>(options);
}

}  // namespace flowstone::clickhouse
