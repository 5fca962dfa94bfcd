#include "materialize/seed/seed.h"

#include "base/error.h"
#include "base/files.h"
#include "context/results.h"
#include "jinja/ops.h"
#include "materialize/build.h"
#include "materialize/seed/plan.h"

namespace flowstone {
namespace {

SeedFile open_seed(const Runtime& runtime, const Node& node) {
  const std::string path = join_path(runtime.manifest.find_package(node.package_name)->root, node.original_file_path);
  const Value& delimiter = node.config["delimiter"];
  return {{node.place.path, read_file(path)}, delimiter.is_nothing() ? "," : jinja::to_string(delimiter)};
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
  /// `owner` is the relation that the run has claimed, if it has.
  StagedSeed(Session& session, const Node& node, const Relation* owner, std::int64_t limit)
      : session_(session),
        dialect_(session.dialect()),
        node_(node),
        file_(open_seed(session.runtime(), node)),
        plan_(plan_seed(file_, node.config, dialect_)) {
    Strings names = {"file_offset"};
    for (std::size_t i = 0; i < plan_.columns.size(); ++i) names.push_back(cell(i));
    table_ = dialect_.text_table(session, owner, names);

    session.connection().append(table_, [&](const std::function<void(TextRow)>& write) {
      std::vector<std::optional<std::string_view>> row;
      plan_.each_row(file_, [&](std::size_t offset, TextRow cells) {
        if (rows_ == limit) return;
        const std::string position = std::to_string(offset);
        row.assign(1, position);
        row.insert(row.end(), cells.begin(), cells.end());
        write(row);
        ++rows_;
      });
    });
  }

  const SeedPlan& plan() const { return plan_; }
  std::int64_t rows() const { return rows_; }

  void load_into(const Relation& table, bool temporary) {
    Strings definitions;
    for (const SeedColumn& column : plan_.columns)
      definitions.push_back(fmt::format("{} {}", dialect_.quote(column.name), type_of(column)));
    run_macro("_create_seed_table", {temporary, relation_value(table), Value::list_of(definitions)});

    // A declaration may hold more than a type, such as `not null`.
    const Columns columns = dialect_.describe(session_, table.render());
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
    session_.run(dialect_.drop_sql(table_));
  }

 private:
  static std::string cell(std::size_t index) { return fmt::format("cell_{}", index + 1); }

  /// The others were read here, in a spelling and a range that every database takes.
  static bool needs_parsing(const SeedColumn& column) {
    return !column.declared.empty() || (column.inferred >= SeedType::kDate && column.inferred != SeedType::kText);
  }

  std::string type_of(const SeedColumn& column) const {
    if (!column.declared.empty()) return column.declared;
    const std::string_view type = dialect_.type_name(column.inferred);
    return column.has_null && !column.is_text ? dialect_.nullable(type) : std::string(type);
  }

  std::string select(std::string_view values) const {
    return fmt::format("select {} from {}", values, table_.render());
  }

  void run_macro(std::string_view name, std::initializer_list<Value> arguments) const {
    session_.run(jinja::to_string(Context(session_, &node_, node_.package_name).call_macro(name, arguments)));
  }

  /// Whether working out these values fails for a row that starts in this part of the file.
  bool fails(std::span<const std::string> values, std::size_t begin, std::size_t end) const {
    Strings probes;
    for (const std::string& value : values) probes.push_back(fmt::format("max({})", dialect_.to_text(value)));
    try {
      session_.lookup(fmt::format("{0} where {1} >= {2} and {1} < {3}", select(join(probes, ", ")),
                                  "cast(file_offset as bigint)", begin, end));
      return false;
    } catch (const Error& error) {
      if (error.kind != ErrorKind::kDatabase) throw;
      return true;
    }
  }

  /// Throws for a cell that its column's type refuses. The database names no line, so columns and rows are bisected.
  void blame_cell(const Columns& columns, std::span<const std::string> values) const {
    const std::size_t size = file_.source().text.size();
    if (!fails(values, 0, size) || fails(values, 0, 0)) return;
    const std::size_t index = bisect(values.size(), [&](std::size_t first, std::size_t end) {
      return fails(values.subspan(first, end - first), 0, size);
    });
    const std::size_t begin =
        bisect(size, [&](std::size_t first, std::size_t end) { return fails(values.subspan(index, 1), first, end); });
    const Column& column = columns[index];
    const auto rows = session_.lookup(fmt::format("{} where file_offset = '{}'", select(cell(index)), begin));
    if (rows.empty()) return;
    throw Error(ErrorKind::kDatabase, fmt::format("The value '{}' in column '{}' is no {}.",
                                                  jinja::to_string(rows[0][0]), column.name, column.type))
        .at(file_.source().place_at(begin))
        .hint("Correct the value, or give the column another type in `column_types`.");
  }

  Session& session_;
  const Dialect& dialect_;
  const Node& node_;
  SeedFile file_;
  SeedPlan plan_;
  Relation table_;
  std::int64_t rows_ = 0;
};

void name_unused_overrides(const Build& build) {
  const Runtime& runtime = build.session.runtime();
  for (const std::string_view name : {"create_csv_table", "reset_csv_table", "load_csv_rows"}) {
    for (const Macro* macro : {runtime.macros.find(name, build.node.package_name),
                               runtime.macros.dispatch(name, kBuiltinPackage, build.node.package_name)}) {
      if (macro == nullptr || macro->package_name == kBuiltinPackage) continue;
      build.inform(fmt::format("The macro {} is not called for {}: seeds are loaded without macros.", macro->name,
                               build.node.describe()));
    }
  }
}

}  // namespace

Response build_seed(Build& build) {
  name_unused_overrides(build);
  if (build.session.type_of(build.relation) == "view") {
    throw compilation_error("Cannot seed to {}: it is a view.", build.relation.render())
        .hint("Drop the view, or give the seed another `alias`.");
  }
  // Before the transaction, so that the rows are still there to be searched if it fails.
  StagedSeed seed(build.session, build.node, &build.relation, build.context.invocation().empty ? 0 : -1);
  for (const std::string& note : seed.plan().notes) build.inform(fmt::format("In {}: {}", build.node.describe(), note));
  for (const std::string& warning : seed.plan().warnings)
    build.warn(fmt::format("In {}: {}", build.node.describe(), warning));
  return build.run("table", [&] {
    build.replace("table", [&](const Relation& table) { seed.load_into(table, false); });
    const std::string code = build.full_refresh() ? "CREATE" : "INSERT";
    return Response{fmt::format("{} {}", code, seed.rows()), code, seed.rows()};
  });
}

Value seed_table(Session& session, const Node& node, std::int64_t limit) {
  const Relation typed = session.runtime().make_relation("", "", "_flowstone_typed_seed");
  StagedSeed(session, node, nullptr, limit).load_into(typed, true);
  return result_table(session.execute("select * from " + typed.render(), Fetch::kLookup), session.runtime().events);
}

}  // namespace flowstone
