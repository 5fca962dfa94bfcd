#include "engine/duckdb/comparer.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/duckdb/dry_run.h"
#include "engine/duckdb/row_hash.h"
#include "engine/inspector.h"

namespace flowstone::duckdb {
namespace {

class DuckStore final : public Store {
 public:
  explicit DuckStore(std::string table) : table_(std::move(table)) {}

  std::string rows() const override { return table_; }

  std::string imitate(Executor& /*db*/, std::string_view /*name*/, const Strings& queries,
                      const Favourites& /*favourites*/) const override {
    return fmt::format("((\n{}\n))", join(queries, "\n) union all by name (\n"));
  }

 private:
  std::string table_;
};

class DuckComparer final : public Comparer {
 public:
  explicit DuckComparer(const Dialect& dialect) : dialect_(dialect) {}

  std::string hash(const Columns& values) const override {
    Strings parts;
    for (const Column& value : values)
      parts.push_back(can_hash(value.type) ? value.name : dialect_.to_text(value.name));
    return fmt::format("{}({})", kRowHash, parts.empty() ? "0" : join(parts, ", "));
  }

  std::optional<std::string> content(const Column& column) const override { return dialect_.quote(column.name); }

  std::string single_precision(std::string_view type) const override {
    return with_type_word(type, "DOUBLE", "FLOAT", SqlSyntax::kStandard);
  }

  std::string is_now(const Column& value) const override {
    return fmt::format("{} = cast(now() as {})", value.name, value.type);
  }

  std::string as_double(std::string_view value) const override { return fmt::format("try_cast({} as double)", value); }

  std::string plus_if_float(std::string_view value, std::string_view /*term*/, std::string_view amount) const override {
    return fmt::format("(case when typeof({0}) = 'DOUBLE' then cast_to_type({1} + {2}, {0}) else {0} end)", value,
                       as_double(value), amount);
  }

  std::string blank(std::string_view type) const override { return fmt::format("cast(null as {})", type); }

  std::string list_of(std::string_view type) const override { return fmt::format("{}[]", type); }
  std::string sum_of(std::string_view list) const override { return fmt::format("list_sum({})", list); }

  std::string map_over(const Strings& lists, const Term& term) const override {
    Strings elements;
    for (std::size_t i = 1; i <= lists.size(); ++i) elements.push_back(fmt::format("_flowstone_zipped[{}]", i));
    return fmt::format("list_transform(list_zip({}), lambda _flowstone_zipped: {})", join(lists, ", "), term(elements));
  }

  std::string spread(std::string_view kept, const NamedLists& lists, std::string_view source) const override {
    std::string cells(kept);
    for (const auto& [list, name] : lists) cells += fmt::format(", unnest({}) as {}", list, name);
    return fmt::format("select {} from {}", cells, source);
  }

  std::optional<Column> sorted(const Column& value, std::string_view separator) const override {
    if (separator.empty() && value.type.ends_with("[]"))
      return Column{fmt::format("list_sort({})", value.name), value.type};
    if (separator.empty() || value.type != "VARCHAR") return std::nullopt;
    return Column{fmt::format("list_sort(string_split({}, {}))", value.name, separator), "VARCHAR[]"};
  }

  std::optional<Extremes> extremes(const AggregateCall& call) const override {
    const auto is_among = [&](std::string_view names) { return contains(names, " " + call.name + " "); };
    // These take no order, or give an estimate whatever it is.
    if (is_among(" approx_quantile reservoir_quantile approx_top_k json_group_array json_group_object "))
      return Extremes{std::string(call.text), fmt::format("case when count(*) = 1 then {} end", call.text)};
    const bool gathers = is_among(" list array_agg string_agg group_concat listagg ");
    if (!gathers && !is_among(" any_value arbitrary first last mode arg_max arg_min argmax argmin max_by min_by "
                              "arg_max_null arg_min_null arg_max_nulls_last arg_min_nulls_last ")) {
      return std::nullopt;
    }
    const auto ordered = [&](std::string_view direction) {
      return fmt::format("{}({}\n{} {} {})", call.name, call.inside, call.has_order ? "," : "order by", call.subject,
                         direction);
    };
    return Extremes{ordered("asc nulls first"), ordered("desc nulls last"), gathers && !call.has_order};
  }

  std::string whole_row() const override { return "cast(row(*columns(*)) as varchar)"; }

  std::vector<StoredView> views(Executor& db, const Strings& names) const override {
    Strings literals;
    for (const std::string& name : names) literals.push_back(dialect_.literal(lower(name)));
    std::vector<StoredView> found;
    for (const jinja::Values& row : db.lookup(fmt::format(
             "select database_name, schema_name, view_name, database_name = current_database() and schema_name = "
             "current_schema(), sql from system.main.duckdb_views() where not internal and lower(view_name) in ({})",
             join(literals, ", ")))) {
      const auto text = [&](std::size_t i) { return std::string(row[i].as_string()); };
      const std::string_view sql = dialect_.trim_query(row[4].as_string());
      const std::vector<SqlToken> tokens = tokenize_sql(sql, SqlSyntax::kStandard);
      const auto as = std::ranges::find_if(tokens, [](const SqlToken& t) { return t.depth == 0 && t.is_word("as"); });
      if (as == tokens.end()) continue;
      const auto list = std::find_if(tokens.begin(), as, [](const SqlToken& t) { return t.is_symbol('('); });
      found.push_back({{text(0), text(1), text(2)},
                       row[3].truthy(),
                       {list->text.data(), as->text.data()},
                       {as->text.data() + as->text.size(), sql.data() + sql.size()}});
    }
    return found;
  }

  /// The catalog's columns of a view are those that it had when it was made.
  std::unordered_map<std::string, Columns> table_columns(Executor& db) const override {
    std::unordered_map<std::string, Columns> tables;
    for (const jinja::Values& row : db.lookup(
             "select database_name, schema_name, table_name, column_name, data_type from system.main.duckdb_columns() "
             "where table_oid in (select table_oid from system.main.duckdb_tables()) order by column_index")) {
      const auto quoted = [&](std::size_t i) { return dialect_.quote(row[i].as_string()); };
      tables[concat({quoted(0), ".", quoted(1), ".", quoted(2)})].push_back(
          {std::string(row[3].as_string()), std::string(row[4].as_string())});
    }
    return tables;
  }

  /// A statement that fails would end the transaction. A plan that only cannot be serialized has been bound.
  bool accepts(Executor& db, std::string_view query) const override {
    return db
        .lookup(fmt::format("select 1 where lower(json_serialize_plan({})->>'error_type') in ('parser', 'binder', "
                            "'catalog')",
                            dialect_.literal(query)))
        .empty();
  }

  void prepare(Executor& /*db*/, const Node& /*model*/, bool /*read_only*/) override {}

  std::string hold(Executor& db, std::string_view name, std::string_view query) const override {
    db.run(fmt::format("create or replace temporary table {} as\n{}", name, query));
    return std::string(name);
  }

  std::unique_ptr<DryRun> stage_dry_run(NodeBuild& build, const Store& store, const Write& write,
                                        const Columns& columns) const override {
    return duckdb::stage_dry_run(build, *this, store, write, columns);
  }

  std::unique_ptr<Store> open(Executor& db, const Relation& table) const override {
    auto store = std::make_unique<DuckStore>(table.render());
    store->columns = dialect_.inspector().describe(db, table.render());
    store->is_isolated = true;
    return store;
  }

 private:
  const Dialect& dialect_;
};

}  // namespace

std::unique_ptr<Comparer> make_comparer(const Dialect& dialect) { return std::make_unique<DuckComparer>(dialect); }

}  // namespace flowstone::duckdb
