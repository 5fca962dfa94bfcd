#include "materialize/seed/seed.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "context/adapter.h"
#include "context/draft_reading.h"
#include "context/results.h"
#include "engine/inspector.h"
#include "jinja/ops.h"
#include "materialize/build.h"
#include "materialize/edits.h"
#include "materialize/seed/plan.h"
#include "materialize/seed/precision.h"

namespace flowstone {
namespace {

SeedHabits read_habits(Session& session, const Node& node) {
  const Value given = Context(session, &node, node.package_name).call_macro("_seed_habits", {});
  return {given["single_quotes"].truthy(), given["short_rows"].truthy(), given["trimmed_text"].truthy()};
}

SeedFile open_seed(const Runtime& runtime, const Node& node, SeedHabits habits) {
  const std::string path = join_path(runtime.manifest.find_package(node.package_name)->root, node.original_file_path);
  return {{path, node.place.path}, ModelConfig(node).seed.delimiter, habits.short_rows};
}

/// The first position below `end` that is at fault, given that one is, and a test of any range of them.
std::size_t bisect(std::size_t end, const std::function<bool(std::size_t, std::size_t)>& has_fault) {
  std::size_t begin = 0;
  while (end - begin > 1) {
    const std::size_t middle = begin + (end - begin) / 2;
    (has_fault(begin, middle) ? end : begin) = middle;
  }
  return begin;
}

/// A seed's rows in a work table of text, from which the database casts them.
class StagedSeed {
 public:
  StagedSeed(Session& session, const Node& node, std::int64_t limit)
      : session_(session),
        dialect_(session.dialect()),
        node_(node),
        limit_(limit),
        habits_(read_habits(session, node)),
        file_(open_seed(session.runtime(), node, habits_)),
        plan_(plan_seed(file_, ModelConfig(node).seed, dialect_, habits_)),
        finest_(plan_.columns.size()) {}

  /// `owner` is the relation that the run has claimed, if it has.
  StagedSeed& stage(const Relation* owner) {
    Strings names = {"_flowstone_offset"};
    for (std::size_t i = 0; i < plan_.columns.size(); ++i) names.push_back(cell(i));
    table_ = dialect_.text_table(session_, owner, names);
    session_.connection().append(table_, [&](const std::function<void(TextRow)>& write) { each_row(write); });
    widen_bare_decimals();
    return *this;
  }

  /// The columns, and a query that holds the text of the rows, so that a read-only user can see them. The query is ""
  /// if there is no row, or if it would be longer than this.
  SeedOutlook unstaged(std::size_t longest) {
    std::string text;
    each_row([&](TextRow row) {
      if (text.size() > longest) return;
      text += concat({text.empty() ? "(" : ", (", dialect_.literal(row[0].value_or("0"))});
      for (const std::optional<std::string_view>& given : row.subspan(1))
        text += given ? ", " + dialect_.literal(*given) : ", null";
      text += ')';
    });
    widen_bare_decimals();
    SeedOutlook seed{.rows = rows_};
    Strings names = {"_flowstone_offset"};
    Strings values;
    for (const SeedColumn& column : plan_.columns) {
      const std::string own = names.emplace_back(cell(values.size()));
      const std::string type = bare_declaration(type_of(column));
      const std::string value = needs_parsing(column) ? dialect_.parse_cell(own, type) : own;
      const bool blank_is_empty = column.is_text && dialect_.nullable(type) != type;
      values.push_back(fmt::format("cast({} as {}) as {}",
                                   blank_is_empty ? fmt::format("coalesce({}, '')", value) : value, type,
                                   dialect_.quote(column.name)));
      seed.columns.push_back({column.name, type});
    }
    if (text.empty() || text.size() > longest) return seed;
    seed.query = fmt::format("select {} from {} order by cast(_flowstone_offset as bigint)", join(values, ", "),
                             dialect_.text_rows(names, text));
    return seed;
  }

  /// Nothing if the rows are too many for one query, or if the database refuses it: read() then says why.
  std::optional<Value> read_unstaged() {
    constexpr std::size_t kLongestText = 50'000;
    const auto [columns, query, rows] = unstaged(kLongestText);
    if (query.empty()) return std::nullopt;
    Strings types;
    for (const Column& column : columns) types.push_back(column.type);
    try {
      QueryResult result = session_.execute(query, Fetch::kLookup);
      refuse_rounding(columns);
      result.names = column_names(columns);
      return result_table(std::move(result), std::move(types), session_.runtime().events);
    } catch (const Error& error) {
      if (error.kind != ErrorKind::kDatabase) throw;
      return std::nullopt;
    }
  }

  std::int64_t rows() const { return rows_; }

  /// With `declared_as_text`, the columns in `column_types` keep the file's spelling, as in dbt's tables.
  Value read(bool declared_as_text) {
    Strings types;
    for (const SeedColumn& column : plan_.columns) types.push_back(type_of(column));
    declared_as_text_ = declared_as_text;
    const Relation typed = session_.runtime().make_relation("", "", "_flowstone_typed_seed");
    load_into(typed, true);
    return result_table(session_.execute("select * from " + typed.render(), Fetch::kLookup), std::move(types),
                        session_.runtime().events);
  }

  void report(const Build& build) const {
    for (const std::string& note : plan_.notes) build.inform(fmt::format("In {}: {}", node_.describe(), note));
    for (const std::string& warning : plan_.warnings) build.warn(fmt::format("In {}: {}", node_.describe(), warning));
  }

  void load_into(const Relation& table, bool temporary) {
    Strings definitions;
    for (const SeedColumn& column : plan_.columns)
      definitions.push_back(fmt::format("{} {}", dialect_.quote(column.name), type_of(column)));
    run_macro("_create_seed_table", {temporary, relation_value(table), Value::list_of(definitions)});

    // A declaration may hold more than a type, such as `not null`.
    const Columns columns = session_.describe(table);
    if (columns.size() != plan_.columns.size()) {
      throw compilation_error("`column_types` declares a column that takes no value of its own from the seed.")
          .hint("Give each column a plain type, and compute the others in a model.");
    }
    Strings values;
    for (std::size_t i = 0; i < columns.size(); ++i)
      values.push_back(needs_parsing(plan_.columns[i]) ? dialect_.parse_cell(cell(i), columns[i].type) : cell(i));
    try {
      run_macro("_fill_seed_table", {relation_value(table), select(join(values, ", "))});
    } catch (const Error& error) {
      if (error.kind != ErrorKind::kDatabase) throw;
      session_.rollback();
      blame_cell(columns, values);
      throw;
    }
    refuse_rounding(columns);
    session_.run(dialect_.drop_sql(table_));
  }

  /// Throws for a cell of which its declared type has kept only a part. `columns` are those of the table.
  void refuse_rounding(const Columns& columns) const {
    constexpr std::size_t kCellsPerQuery = 50;  // A cast is long, and a server limits the size of a query.
    std::vector<std::pair<const Column*, FinestCells::Cell>> probes;
    for (std::size_t i = 0; i < std::min(columns.size(), finest_.size()); ++i) {
      if (!equal_ignoring_case(columns[i].name, plan_.columns[i].name)) continue;
      for (FinestCells::Cell& cell : finest_[i].at_risk(columns[i].type, dialect_))
        probes.emplace_back(&columns[i], std::move(cell));
    }
    for (std::size_t first = 0; first < probes.size(); first += kCellsPerQuery) {
      const auto some = std::span(probes).subspan(first, std::min(kCellsPerQuery, probes.size() - first));
      Strings casts;
      for (const auto& [column, cell] : some) {
        casts.push_back(fmt::format("{} as stored_{}",
                                    dialect_.to_text(dialect_.parse_cell(dialect_.literal(cell.text), column->type)),
                                    casts.size()));
      }
      const auto rows = session_.lookup("select " + join(casts, ", "));
      for (std::size_t i = 0; i < some.size(); ++i) {
        const auto& [column, cell] = some[i];
        const std::string stored = jinja::to_string(rows.at(0).at(i));
        if (cell.is_kept_in(stored)) continue;
        throw Error(ErrorKind::kDatabase, fmt::format("The value '{}' in column '{}' would become {} as {}.", cell.text,
                                                      column->name, stored, column->type))
            .at(file_.source().place_at(cell.offset))
            .hint("Correct the value, or give the column a type in `column_types` that holds all of it.");
      }
    }
  }

 private:
  static std::string cell(std::size_t index) { return fmt::format("_flowstone_cell_{}", index + 1); }

  /// The type alone, of a declaration that may go on with `not null` or the like.
  std::string bare_declaration(const std::string& declaration) const {
    constexpr std::string_view kClauses = "not null default primary unique check references codec comment ttl collate";
    for (const SqlToken& token : tokenize_sql(declaration, dialect_.traits().syntax)) {
      if (token.depth == 0 && token.text.data() != declaration.data() && token.is_one_of(kClauses))
        return std::string(trim({declaration.data(), token.text.data()}));
    }
    return declaration;
  }

  /// A bare `numeric` asks for exact numbers, and not for the few decimal places that the engine gives it by default.
  void widen_bare_decimals() {
    for (std::size_t i = 0; i < plan_.columns.size(); ++i) {
      SeedColumn& column = plan_.columns[i];
      if (!is_plain_name(column.declared) || dialect_.family(column.declared) != TypeFamily::kDecimal) continue;
      const Columns usual = session_.describe(fmt::format("(select cast(0 as {}) as zero)", column.declared));
      const std::string wider = finest_[i].with_enough_places(usual.at(0).type);
      if (wider.empty()) continue;
      plan_.notes.push_back(fmt::format("column '{}' is loaded as {}, since `{}` would round its values.", column.name,
                                        wider, column.declared));
      column.declared = wider;
    }
  }

  /// Each row has its offset in the file, and then its cells.
  void each_row(const std::function<void(TextRow)>& visit) {
    std::vector<std::optional<std::string_view>> row;
    rows_ = 0;
    plan_.each_row(file_, [&](std::size_t offset, TextRow cells) {
      if (rows_ == limit_) return;
      const std::string position = std::to_string(offset);
      row.assign(1, position);
      row.insert(row.end(), cells.begin(), cells.end());
      visit(row);
      for (std::size_t i = 0; i < cells.size(); ++i) {
        const SeedColumn& column = plan_.columns[i];
        const std::optional<std::string_view>& text = cells[i];
        if (text && !column.declared.empty() && !column.is_text) finest_[i].add(*text, offset);
      }
      ++rows_;
    });
  }

  /// Whether the database must parse the column's cells with care. The cells of any other column have been checked
  /// here, and have a spelling and a range that every database takes.
  static bool needs_parsing(const SeedColumn& column) {
    return !column.declared.empty() || (column.inferred >= SeedType::kDate && column.inferred != SeedType::kText);
  }

  std::string type_of(const SeedColumn& column) const {
    if (!column.declared.empty() && declared_as_text_) return dialect_.nullable(dialect_.type_name(SeedType::kText));
    if (!column.declared.empty()) return macro_text("_seed_column_type", {column.declared});
    const std::string_view type = dialect_.type_name(column.inferred);
    return column.has_null && !column.is_text ? dialect_.nullable(type) : std::string(type);
  }

  std::string select(std::string_view values) const {
    return fmt::format("select {} from {}", values, table_.render());
  }

  void run_macro(std::string_view name, std::initializer_list<Value> arguments) const {
    session_.run(macro_text(name, arguments));
  }

  std::string macro_text(std::string_view name, std::initializer_list<Value> arguments) const {
    return jinja::to_string(Context(session_, &node_, node_.package_name).call_macro(name, arguments));
  }

  /// Whether working out these values fails for a row that starts in this part of the file.
  bool fails(std::span<const std::string> values, std::size_t begin, std::size_t end) const {
    Strings probes;
    for (const std::string& value : values) probes.push_back(fmt::format("max({})", dialect_.to_text(value)));
    try {
      session_.lookup(fmt::format("{0} where {1} >= {2} and {1} < {3}", select(join(probes, ", ")),
                                  "cast(_flowstone_offset as bigint)", begin, end));
      return false;
    } catch (const Error& error) {
      if (error.kind != ErrorKind::kDatabase) throw;
      return true;
    }
  }

  /// Throws for a cell that its column's type refuses. The database names no line, so columns and rows are bisected.
  void blame_cell(const Columns& columns, std::span<const std::string> values) const {
    const std::size_t size = file_.source().size();
    if (!fails(values, 0, size) || fails(values, 0, 0)) return;
    const std::size_t index = bisect(values.size(), [&](std::size_t first, std::size_t end) {
      return fails(values.subspan(first, end - first), 0, size);
    });
    const std::size_t begin =
        bisect(size, [&](std::size_t first, std::size_t end) { return fails(values.subspan(index, 1), first, end); });
    const Column& column = columns[index];
    const auto rows = session_.lookup(fmt::format("{} where _flowstone_offset = '{}'", select(cell(index)), begin));
    if (rows.empty()) return;
    throw Error(ErrorKind::kDatabase, fmt::format("The value '{}' in column '{}' is no {}.",
                                                  jinja::to_string(rows[0][0]), column.name, column.type))
        .at(file_.source().place_at(begin))
        .hint("Correct the value, or give the column another type in `column_types`.");
  }

  Session& session_;
  const Dialect& dialect_;
  const Node& node_;
  std::int64_t limit_;
  SeedHabits habits_;
  SeedFile file_;
  SeedPlan plan_;
  std::vector<FinestCells> finest_;  ///< One for each column.
  Relation table_;
  std::int64_t rows_ = 0;
  bool declared_as_text_ = false;
};

constexpr std::array<std::string_view, 3> kSeedMacros = {"create_csv_table", "reset_csv_table", "load_csv_rows"};

std::int64_t rows_wanted(const Context& context) { return context.invocation().empty ? 0 : -1; }

Response loaded(Build& build, std::int64_t rows) {
  const std::string code = build.full_refresh() ? "CREATE" : "INSERT";
  return {fmt::format("{} {}", code, rows), code, rows};
}

Response load_through_macros(Build& build) {
  StagedSeed seed(build.session, build.node, rows_wanted(build.context));
  seed.stage(nullptr).report(build);
  const Value table = seed.read(true);
  offer_seed_table(build.context);
  build.context.set("_file_rows", table);
  return build.run("table", [&] {
    const auto load = [&] {
      build.context.call_macro("_load_seed", {table});
      // A project's own `load_csv_rows` may convert the cells as it likes, unless it hands them on to the built-in one.
      if (!build.context.lookup(Value::interned("_loaded_file_rows")).truthy()) return;
      seed.refuse_rounding(build.session.columns_of(draft_or_itself(build.context, build.relation)));
    };
    publish_edits(build, edits_by_macros(build, load));
    return loaded(build, seed.rows());
  });
}

}  // namespace

void check_seed_relation(Session& session, const Relation& relation) {
  if (session.type_of(relation) != "view") return;
  throw compilation_error("Cannot seed to {}: it is a view.", relation.render())
      .hint("Drop the view, or give the seed another `alias`.");
}

SeedOutlook foresee_seed(Session& session, const Node& node) {
  constexpr std::size_t kLongestText = 2'000'000;
  SeedOutlook seed = StagedSeed(session, node, session.runtime().invocation.empty ? 0 : -1).unstaged(kLongestText);
  // The database has its own spelling of each type.
  seed.columns = session.describe(in_brackets(session.dialect().no_rows(seed.columns)));
  return seed;
}

Response build_seed(Build& build) {
  check_seed_relation(build.session, build.relation);
  const auto is_overridden = [&](std::string_view name) {
    return has_override(build.session.runtime(), name, build.node.package_name);
  };
  if (std::ranges::any_of(kSeedMacros, is_overridden)) return load_through_macros(build);
  // The text is staged before the transaction, so that a failed load can still be searched for the cell at fault.
  StagedSeed seed(build.session, build.node, rows_wanted(build.context));
  seed.stage(&build.relation).report(build);
  return build.run("table", [&] {
    build.replace("table", [&](const Relation& table) { seed.load_into(table, false); });
    return loaded(build, seed.rows());
  });
}

Value seed_table(Session& session, const Node& node, std::int64_t limit) {
  StagedSeed seed(session, node, limit);
  const std::optional<Value> table = seed.read_unstaged();
  return table ? *table : seed.stage(nullptr).read(false);
}

void offer_seed_table(Context& context) {
  const auto load = [](jinja::Vm& vm, const jinja::Args& /*args*/) {
    const Context& caller = Context::of(vm);
    if (caller.node() == nullptr || caller.node()->type != ResourceType::kSeed)
      throw compilation_error("load_agate_table() is only for seeds.");
    return StagedSeed(*caller.session(), *caller.node(), rows_wanted(caller)).stage(nullptr).read(true);
  };
  context.set("load_agate_table", jinja::make_function("load_agate_table", load));
}

}  // namespace flowstone
