#include "engine/clickhouse/comparer.h"

#include <algorithm>

#include "base/error.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/dry_run.h"
#include "engine/clickhouse/features.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/store.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/types.h"
#include "engine/clickhouse/views/server.h"
#include "engine/inspector.h"
#include "manifest/views.h"

namespace flowstone::clickhouse {
namespace {

/// A hash of more values than this is written briefly, at some cost in speed. A journal keeps it in a statement that
/// any run must be able to send, under the server's limits of size.
constexpr std::size_t kManyValues = 200;
/// Up to so many values, `quantile` keeps them all and draws no sample.
constexpr int kReservoir = 8192;
/// A comparison names each column several times, and a table may have thousands.
constexpr std::string_view kRoomySettings =
    "max_query_size = 268435456, max_ast_elements = 50000000, max_expanded_ast_elements = 50000000";

/// Whether two values of the type can have one text: 1 and '1', or the two hours at the end of summer time.
bool has_vague_text(std::string_view type) {
  return contains(type, "Dynamic") || contains(type, "Variant(") || contains(type, "DateTime");
}

/// What stands for a value in a hash. One NULL among the arguments would make the hash NULL.
std::string hashed(const Column& value) {
  const TypeFamily family = type_family(value.type);
  if (family == TypeFamily::kOther) {
    return has_vague_text(value.type) && !contains(value.type, "JSON")
               ? fmt::format("formatRow('RowBinary', {})", value.name)
               : fmt::format("toString(tuple({}))", value.name);
  }
  // A NaN has many patterns of bits.
  const std::string cell =
      family == TypeFamily::kFloat ? fmt::format("if(isNaN({0}), nan, {0})", value.name) : value.name;
  return is_nullable(value.type) ? fmt::format("isNull({}), ifNull(sipHash64({}), 0)", value.name, cell) : cell;
}

/// Whether an aggregate function picks or samples by the order in which it gets its rows.
bool follows_order(std::string_view function) {
  const auto starts = [&](std::string_view prefix) { return function.starts_with(prefix); };
  const auto holds = [&](std::string_view part) { return contains(function, part); };
  if (starts("quantile") || starts("median"))
    return std::ranges::none_of(Strings{"Exact", "Timing", "BFloat16", "DD", "Deterministic"}, holds);
  return std::ranges::any_of(Strings{"any", "first_value", "last_value", "topK", "approx_top", "histogram", "deltaSum",
                                     "groupArraySample", "groupArrayLast", "groupArrayMoving", "groupConcat"},
                             starts);
}

class HouseComparer final : public Comparer {
 public:
  explicit HouseComparer(const Dialect& dialect) : dialect_(dialect) {}

  std::string hash(const Columns& values) const override {
    Strings parts;
    Strings together;
    for (const Column& value : values) {
      if (values.size() > kManyValues && !has_vague_text(value.type)) {
        together.push_back(value.name);
      } else {
        parts.push_back(hashed(value));
      }
    }
    if (!together.empty()) parts.push_back(fmt::format("toString(tuple({}))", join(together, ",")));
    return fmt::format("cast(sipHash64(0{}{}), 'UInt64')", parts.empty() ? "" : ", ", join(parts, ", "));
  }

  std::optional<std::string> content(const Column& column) const override {
    std::string sql = quote(column.name);
    const Aggregate aggregate = parse_aggregate(column.type);
    if (aggregate.function.empty()) return column.type.starts_with("Map(") ? fmt::format("mapSort({})", sql) : sql;
    if (follows_order(aggregate.function)) return std::nullopt;
    sql = aggregate.simple ? fmt::format("cast({}, {})", sql, literal(aggregate.argument))
                           : fmt::format("finalizeAggregation({})", sql);
    const bool gathers = aggregate.function.starts_with("groupArray") || aggregate.function.starts_with("groupUniq");
    return gathers ? fmt::format("arraySort({})", sql) : sql;
  }

  std::string single_precision(std::string_view type) const override {
    return with_type_word(type, "Float64", "Float32", SqlSyntax::kBackslashes);
  }

  std::string is_now(const Column& value) const override {
    return fmt::format("toDateTime({}) between initialQueryStartTime() and initialQueryStartTime() + 10", value.name);
  }

  std::string as_double(std::string_view value) const override {
    return fmt::format("toFloat64OrNull(toString({}))", value);
  }

  /// The name of an aggregate's type is no constant, and so cannot stand in a cast.
  std::string plus_if_float(std::string_view value, std::string_view term, std::string_view amount) const override {
    return fmt::format("({0} + cast(ifNull({1}, 0) * (toTypeName({2}) like '%Float%'), toTypeName({2})))", value,
                       amount, term);
  }

  std::string blank(std::string_view type) const override {
    return fmt::format("defaultValueOfTypeName({})", literal(type));
  }

  std::string list_of(std::string_view type) const override { return fmt::format("Array({})", type); }

  std::string sum_of(std::string_view list) const override {
    return fmt::format("arraySum(_flowstone_term -> assumeNotNull(_flowstone_term), {})", list);
  }

  std::string map_over(const Strings& lists, const Term& term) const override {
    Strings elements;
    for (std::size_t i = 0; i < lists.size(); ++i) elements.push_back(fmt::format("_flowstone_element_{}", i));
    return fmt::format("arrayMap(({}) -> {}, {})", join(elements, ", "), term(elements), join(lists, ", "));
  }

  std::string spread(std::string_view kept, const NamedLists& lists, std::string_view source) const override {
    std::string cells(kept);
    Strings joined;
    for (const auto& [list, name] : lists) {
      cells += fmt::format(", {}", name);
      joined.push_back(fmt::format("{} as {}", list, name));
    }
    return fmt::format("select {} from {} array join {}", cells, source, join(joined, ", "));
  }

  std::optional<Column> sorted(const Column& value, std::string_view separator) const override {
    if (separator.empty() && value.type.starts_with("Array("))
      return Column{fmt::format("arraySort({})", value.name), value.type};
    if (separator.empty() || type_family(value.type) != TypeFamily::kText) return std::nullopt;
    return Column{fmt::format("tuple(isNull({0}), arraySort(splitByString({1}, ifNull(toString({0}), ''))))",
                              value.name, separator),
                  "Tuple(UInt8, Array(String))"};
  }

  std::optional<Extremes> extremes(const AggregateCall& call) const override {
    // A state is compared by its content().
    if (call.name.ends_with("state") || call.name.ends_with("stateif")) return std::nullopt;
    const bool conditional = call.name.ends_with("if");
    std::string name = call.name.substr(0, call.name.size() - (conditional ? 2 : 0));
    for (const std::string_view fallback : {"ornull", "ordefault"}) {
      if (name.ends_with(fallback)) name = name.substr(0, name.size() - fallback.size());
    }
    const auto is_among = [&](std::string_view names) { return contains(names, " " + name + " "); };
    const auto least_and_greatest = [&](std::string_view combinator) {
      const std::string rest = fmt::format("{}{}({}\n)", combinator, conditional ? "If" : "", call.inside);
      return Extremes{"min" + rest, "max" + rest};
    };
    const auto in_both_orders = [](std::string_view list) {
      return Extremes{fmt::format("arraySort({})", list), fmt::format("arrayReverseSort({})", list), true};
    };
    if (is_among(" any anylast anyheavy any_value first_value last_value ")) return least_and_greatest("");
    if (is_among(" argmax max_by ")) return least_and_greatest("ArgMax");
    if (is_among(" argmin min_by ")) return least_and_greatest("ArgMin");
    if (!call.has_parameters && is_among(" grouparray groupuniqarray grouparrayarray groupuniqarrayarray array_agg "
                                         "grouparraydistinct grouparraymerge groupuniqarraymerge ")) {
      return in_both_orders(call.text);
    }
    if (is_among(" groupconcat group_concat string_agg ") && !conditional) {
      const std::size_t open = call.text.find('(') + 1;
      const Strings given = split_list(
          call.has_parameters
              ? call.text.substr(open, call.text.rfind(')', call.inside.data() - call.text.data() - 1) - open)
              : call.inside,
          SqlSyntax::kBackslashes);
      const std::size_t at = call.has_parameters ? 0 : 1;
      Extremes ends = in_both_orders(fmt::format("groupArray({})", call.subject));
      for (std::string* end : {&ends.low, &ends.high})
        *end = fmt::format("arrayStringConcat({}, {})", *end, at < given.size() ? given[at] : "''");
      return ends;
    }
    const bool samples = is_among(" quantile quantiles median ");
    if (!samples &&
        !is_among(" topk topkweighted approx_top_k approx_top_count approx_top_sum grouparray groupuniqarray "
                  "grouparraysample grouparraylast quantiletdigest quantilestdigest mediantdigest anymerge "
                  "anylastmerge ")) {
      return std::nullopt;
    }
    return Extremes{std::string(call.text),
                    fmt::format("if(count() > {1}, defaultValueOfArgumentType({0}), {0})", call.text,
                                samples                   ? kReservoir
                                : name.ends_with("merge") ? 0
                                                          : 1)};
  }

  std::string whole_row() const override { return "toString(tuple(*))"; }

  std::vector<StoredView> views(Executor& db, const Strings& names) const override {
    Strings literals;
    for (const std::string& name : names) literals.push_back(literal(name));
    std::vector<StoredView> found;
    for (const jinja::Values& row :
         db.lookup(fmt::format("select database, name, database = currentDatabase(), as_select from system.tables "
                               "where engine = 'View' and name in ({})",
                               join(literals, ", ")))) {
      const auto text = [&](std::size_t i) { return std::string(row[i].as_string()); };
      found.push_back({{text(0), text(1)}, row[2].truthy(), "", text(3)});
    }
    return found;
  }

  bool accepts(Executor& db, std::string_view query) const override {
    try {
      dialect_.inspector().describe(db, in_brackets(query));
      return true;
    } catch (const Error& error) {
      if (!is_refusal(error)) throw;
      return false;
    }
  }

  void prepare(Executor& db, const Node& model, bool read_only) override {
    only_reads_ = read_only;
    const std::int64_t level = db.lookup("select toInt64(getSetting('readonly'))").at(0).at(0).as_int();
    is_read_only_user_ = level == 1;
    if (level != 1) make_room(db);
    // Or a row that arrives between two readings of a query would make that seem to give several results.
    if (level != 1 && db.has(feature::kOneSnapshot)) db.run(fmt::format("set {} = 1", feature::kOneSnapshot));
    // A view's query carries the settings that decide its rows.
    const Value& settings = model.config["query_settings"];
    const std::string clause = settings_clause(is_view_model(model) ? views::limits_in(settings) : settings);
    if (!clause.empty()) run_work(db, "set" + clause.substr(clause.find(' ')));
    // At this level temporary tables and settings are still allowed.
    if (read_only && level == 0) db.run("set readonly = 2");
  }

  std::string missing_right(const Error& error) const override {
    if (error.next_step != kGrantWork && !(is_read_only_user_ && has_code(error, kReadOnly))) return "";
    return fmt::format("this comparison needs temporary tables or settings of its own, which the user may not have. {}",
                       kGrantWork.substr(0, kGrantWork.size() - 1));
  }

  std::string hold(Executor& db, std::string_view name, std::string_view query) const override {
    try {
      if (only_reads_ && is_read_only_user_) return in_brackets(query);
      run_work(db, fmt::format("{} engine = MergeTree order by tuple() as\n{}", replace_temporary(name), query));
      return std::string(name);
    } catch (const Error& error) {
      if (!only_reads_ || !is_forbidden(error)) throw;
    }
    return in_brackets(query);
  }

  std::unique_ptr<DryRun> stage_dry_run(NodeBuild& build, const Store& store, const Write& write,
                                        const Columns& columns) const override {
    return clickhouse::stage_dry_run(build, *this, store, write, columns);
  }

  std::unique_ptr<Store> open(Executor& db, const Relation& table) const override {
    return open_store(db, dialect_, table);
  }

 private:
  /// A user whose limits are fixed can still compare all but the widest tables.
  static void make_room(Executor& db) {
    constexpr int kSettingConstraintViolation = 452;
    try {
      db.run(fmt::format("set {}", kRoomySettings));
    } catch (const Error& error) {
      if (!has_code(error, kSettingConstraintViolation)) throw;
    }
  }

  const Dialect& dialect_;
  bool only_reads_ = false;
  bool is_read_only_user_ = false;
};

}  // namespace

std::unique_ptr<Comparer> make_comparer(const Dialect& dialect) { return std::make_unique<HouseComparer>(dialect); }

}  // namespace flowstone::clickhouse
