#include <algorithm>
#include <array>

#include "base/error.h"
#include "engine/column_changes.h"
#include "engine/duckdb/dialect.h"
#include "engine/duckdb/strategies.h"
#include "engine/unique_key.h"
#include "jinja/ops.h"

namespace flowstone::duckdb {
namespace {

using jinja::Value;

// Users' conditions and expressions name the two sides by these aliases.
constexpr std::string_view kSource = "DBT_INTERNAL_SOURCE.";
constexpr std::string_view kDest = "DBT_INTERNAL_DEST.";

/// The configs that cannot be set together with `merge_clauses`.
constexpr std::array<std::string_view, 5> kShortConfigs = {"merge_update_condition", "merge_insert_condition",
                                                           "merge_update_columns", "merge_exclude_columns",
                                                           "merge_update_set_expressions"};

Error config_error(std::string_view name, std::string_view expected, const Value& found) {
  return compilation_error("The merge config {} must be {}, found: {}", name, expected,
                           found.is_absent() ? "nothing" : jinja::to_string(found));
}

/// The conditions, each after an `and`. Each ends its line, since it may end in a comment.
std::string all_of(const Strings& conditions) {
  std::string sql;
  for (const std::string& condition : conditions) sql += fmt::format("\n  and ({}\n  )", condition);
  return sql;
}

class MergeWriter {
 public:
  MergeWriter(const Increment& increment, const Dialect& dialect)
      : increment_(increment), config_(increment.config), dialect_(dialect) {}

  std::string write() {
    check_configs();
    const std::string on = join_condition();
    std::string sql = fmt::format("{}merge into {} as DBT_INTERNAL_DEST\nusing {} as DBT_INTERNAL_SOURCE\non {}",
                                  prelude_, increment_.target, increment_.batch, on);
    const Value update = Value::dict({{"include", setting("merge_update_columns")},
                                      {"exclude", setting("merge_exclude_columns")},
                                      {"set_expressions", setting("merge_update_set_expressions")}});
    const Value matched =
        Value::dict({{"action", "update"}, {"condition", setting("merge_update_condition")}, {"update", update}});
    const Value unmatched = Value::dict({{"action", "insert"}, {"condition", setting("merge_insert_condition")}});
    for (const Value& clause : clauses("when_matched", matched))
      sql += sparing_clause(clause) + write_clause("matched", clause);
    for (const Value& clause : clauses("when_not_matched", unmatched))
      sql += write_clause("not matched" + side(clause["by"]), clause);
    const Strings returning = text_list(config_["merge_returning_columns"], "merge_returning_columns");
    return returning.empty() ? sql : sql + "\nreturning " + join(returning, ", ");
  }

 private:
  Value setting(std::string_view name) const { return config_[name].is_absent() ? Value() : config_[name]; }

  void check_configs() const {
    for (const std::string_view name : {"merge_update_condition", "merge_insert_condition"}) {
      const Value& condition = config_[name];
      if (!condition.is_nothing() && !condition.is_string() && !condition.is_list_or_tuple())
        throw config_error(name, "a string", condition);
    }
    if (const Value& set = config_["merge_update_set_expressions"]; !set.is_nothing() && !set.is_dict())
      throw config_error("merge_update_set_expressions", "a dictionary", set);
    const Value& given = config_["merge_clauses"];
    if (given.is_nothing()) return;
    if (!given.is_dict()) throw config_error("merge_clauses", "a dictionary", given);
    if (given["when_matched"].is_absent() && given["when_not_matched"].is_absent()) {
      throw compilation_error("merge_clauses must contain at least one of 'when_matched' or 'when_not_matched'.");
    }
    for (const std::string_view name : kShortConfigs) {
      if (config_[name].truthy()) {
        throw compilation_error("Beside `merge_clauses`, basic merge configurations will be ignored, and `{}` is set.",
                                name)
            .hint("Remove it, and say the same in a clause.");
      }
    }
  }

  jinja::Values clauses(std::string_view name, const Value& fallback) const {
    const Value& given = config_["merge_clauses"][name];
    if (given.is_absent()) return {fallback};
    if (!given.is_list() || given.as_list().empty())
      throw config_error(fmt::format("merge_clauses.{}", name), "a list of one or more dictionaries", given);
    for (const Value& clause : given.as_list()) {
      if (!clause.is_dict()) throw config_error(fmt::format("merge_clauses.{} elements", name), "dictionaries", clause);
    }
    return given.as_list();
  }

  std::string join_condition() {
    const Value& named = config_["merge_on_using_columns"];
    const Key key = parse_key(named.truthy() ? named : increment_.unique_key, increment_.columns, dialect_);
    Strings matches;
    for (const KeyPart& part : key) {
      if (part.is_column()) {
        matches.push_back(fmt::format("{0}{2} is not distinct from {1}{2}", kDest, kSource, part.sql));
        continue;
      }
      // Both sides have the expression's columns, so it becomes a macro, which DuckDB applies to each side in turn.
      Columns parameters;
      for (const std::string& name : part.reads) parameters.push_back({name, ""});
      const std::string macro = fmt::format("_flowstone_key_{}", matches.size() + 1);
      prelude_ +=
          fmt::format("create or replace temporary macro {}({}) as {};\n\n", macro, column_list(parameters), part.sql);
      matches.push_back(fmt::format("{0}({1}) is not distinct from {0}({2})", macro, column_list(parameters, kDest),
                                    column_list(parameters, kSource)));
    }
    return (matches.empty() ? "false" : join(matches, "\n  and ")) + all_of(increment_.predicates);
  }

  static std::string side(const Value& by) {
    if (!by.truthy()) return "";
    const std::string name = lower(jinja::to_string(by));
    if (name != "source" && name != "target") throw config_error("by", "'source' or 'target'", by);
    return " by " + name;
  }

  std::string write_clause(std::string_view when, const Value& clause) const {
    return fmt::format("\nwhen {}{} then {}", when, all_of(text_list(clause["condition"], "condition")),
                       action(clause));
  }

  /// It comes before a clause that updates, takes the rows whose pinned columns stay the same, and assigns the others.
  std::string sparing_clause(const Value& clause) const {
    if (increment_.pinned.referenced.empty() || jinja::to_string(clause["action"]) != "update" ||
        jinja::to_string(clause["mode"]) == "by_position")
      return "";
    Strings conditions = text_list(clause["condition"], "condition");
    Columns spared;
    for (const Column& column : increment_.columns) {
      const std::string name = quote(column.name);
      const std::string agrees = agreement(increment_, column, concat({kDest, name}), concat({kSource, name}));
      if (agrees.empty()) continue;
      conditions.push_back(agrees);
      spared.push_back(column);
    }
    return fmt::format("\nwhen matched{} then {}", all_of(conditions), update_action(clause, spared));
  }

  std::string action(const Value& clause) const {
    std::string name = jinja::to_string(clause["action"]);
    if (name == "delete") return name;
    if (name == "do_nothing") return "do nothing";
    if (name == "error")
      return clause["error_message"].truthy() ? "error " + literal(jinja::to_string(clause["error_message"])) : name;
    if (name != "update" && name != "insert")
      throw config_error("action", "'update', 'insert', 'delete', 'do_nothing' or 'error'", clause["action"]);

    const std::string mode = clause["mode"].truthy() ? jinja::to_string(clause["mode"]) : "by_name";
    if (mode == "by_position") return name + " by position";
    // DuckDB's own `*` goes by position, and would swap the values of columns that the model has reordered.
    if (mode != "by_name" && mode != "explicit" && mode != "star")
      throw config_error("mode", "'by_name', 'by_position', 'star' or 'explicit'", clause["mode"]);
    return name == "update" ? update_action(clause) : insert_action(clause["insert"]);
  }

  std::string insert_action(const Value& listed) const {
    if (listed.is_nothing()) {
      return fmt::format("insert ({})\n  values ({})", column_list(increment_.columns),
                         column_list(increment_.columns, kSource));
    }
    Strings values;
    for (const Value& value : jinja::to_values(listed["values"].is_list() ? listed["values"] : Value::list()))
      values.push_back(jinja::to_string(value));
    return fmt::format("insert ({})\n  values ({})", join(text_list(listed["columns"], "insert.columns"), ", "),
                       join(values, ", "));
  }

  /// The batch's values are not copied to the `spared` columns.
  std::string update_action(const Value& clause, const Columns& spared = {}) const {
    // A row that the batch lacks has no columns to copy: its clause gives the expressions alone, one level up.
    const bool copies = clause["set_expressions"].is_nothing();
    const Value& expressions = copies ? clause["update"]["set_expressions"] : clause["set_expressions"];
    if (!expressions.is_nothing() && !expressions.is_dict())
      throw config_error("set_expressions", "a dictionary", expressions);

    Strings assignments;
    Columns assigned = spared;
    if (expressions.is_dict()) {
      for (const auto& entry : expressions.as_dict()) {
        for (const KeyPart& part : parse_key(entry.key, increment_.columns, dialect_)) {
          assigned.push_back({part.name, ""});
          assignments.push_back(fmt::format("{} = {}", part.sql, jinja::to_string(entry.value)));
        }
      }
    }
    for (const Column& column : copies ? missing_from(copied_columns(clause["update"]), assigned, dialect_) : Columns{})
      assignments.push_back(fmt::format("{0} = {1}{0}", quote(column.name), kSource));
    return assignments.empty() ? "do nothing" : "update set\n  " + join(assignments, ",\n  ");
  }

  Columns copied_columns(const Value& update) const {
    const Columns included = named_columns(update["include"], "merge_update_columns");
    const Columns excluded = named_columns(update["exclude"], "merge_exclude_columns");
    if (!included.empty() && !excluded.empty()) {
      throw compilation_error("A merge cannot have both `merge_update_columns` and `merge_exclude_columns`.")
          .hint("Keep one of them.");
    }
    return missing_from(included.empty() ? increment_.columns : included, excluded, dialect_);
  }

  Columns named_columns(const Value& names, std::string_view config) const {
    Columns columns;
    for (const KeyPart& part : parse_key(text_list(names, config), increment_.columns, dialect_)) {
      if (!part.is_column() || (names.is_string() && part.reads.empty()))
        throw config_error(config, "a list of column names", names);
      columns.push_back({part.name, ""});
    }
    return columns;
  }

  const Increment& increment_;
  const Value& config_;
  const Dialect& dialect_;
  std::string prelude_;
};

}  // namespace

std::string merge_sql(const Increment& increment, const Dialect& dialect) {
  return MergeWriter(increment, dialect).write();
}

}  // namespace flowstone::duckdb
