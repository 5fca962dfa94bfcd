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

/// A seed's rows in a temporary table of text, from which the database casts them.
class StagedSeed {
 public:
  StagedSeed(Session& session, const Node& node, std::int64_t limit)
      : session_(session),
        dialect_(session.dialect()),
        file_(open_seed(session.runtime(), node)),
        plan_(plan_seed(file_, node.config, dialect_)),
        table_(session.runtime().make_relation("", "", "_flowstone_seed")) {
    const std::string_view text = dialect_.type_name(SeedType::kText);
    std::string columns = fmt::format("file_offset {}", text);
    for (std::size_t i = 0; i < plan_.columns.size(); ++i) columns += fmt::format(", {} {}", cell(i), text);
    session.run(fmt::format("create or replace temporary table {} ({})", table_.render(), columns));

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
    Strings cells;
    for (const SeedColumn& column : plan_.columns) {
      definitions.push_back(
          fmt::format("{} {}", dialect_.quote(column.name),
                      column.declared.empty() ? dialect_.type_name(column.inferred) : column.declared));
      cells.push_back(cell(cells.size()));
    }
    session_.run(fmt::format("create {}table {} (\n  {}\n)", temporary ? "or replace temporary " : "", table.render(),
                             join(definitions, ",\n  ")));
    const Columns columns = dialect_.describe(session_, table.render());
    try {
      session_.run(
          fmt::format("insert into {}\nselect {} from {}", table.render(), join(cells, ", "), table_.render()));
    } catch (const Error& error) {
      if (error.kind != ErrorKind::kDatabase) throw;
      session_.rollback();
      if (dialect_.exists(session_, table_)) blame_cell(columns);
      throw;
    }
    session_.run("drop table " + table_.render());
  }

 private:
  static std::string cell(std::size_t index) { return fmt::format("cell_{}", index + 1); }

  /// Throws for the first cell that its column's type refuses: the database's own message names no line.
  void blame_cell(const Columns& columns) const {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const auto rows =
          session_.lookup(fmt::format("select file_offset, {0} from {1} where {0} is not null and {2} is null limit 1",
                                      cell(i), table_.render(), dialect_.try_cast(cell(i), columns[i].type)));
      if (rows.empty()) continue;
      throw Error(ErrorKind::kDatabase, fmt::format("The value '{}' in column '{}' is no {}.", rows[0][1].as_string(),
                                                    columns[i].name, columns[i].type))
          .at(file_.source().place_at(std::stoull(std::string(rows[0][0].as_string()))))
          .hint("Correct the value, or give the column another type in `column_types`.");
    }
  }

  Session& session_;
  const Dialect& dialect_;
  SeedFile file_;
  SeedPlan plan_;
  Relation table_;
  std::int64_t rows_ = 0;
};

}  // namespace

Response build_seed(Build& build) {
  if (build.session.type_of(build.relation) == "view") {
    throw compilation_error("Cannot seed to {}: it is a view.", build.relation.render())
        .hint("Drop the view, or give the seed another `alias`.");
  }
  // Before the transaction, so that the rows are still there to be searched if it fails.
  StagedSeed seed(build.session, build.node, build.context.invocation().empty ? 0 : -1);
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
  StagedSeed(session, node, limit).load_into(typed, true);
  return result_table(session.execute("select * from " + typed.render(), Fetch::kLookup), session.runtime().events);
}

}  // namespace flowstone
