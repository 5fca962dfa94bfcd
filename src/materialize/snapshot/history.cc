#include "materialize/snapshot/history.h"

#include "base/error.h"

namespace flowstone::snapshot {
namespace {

// A column that is 1 in each row of a join's right side. Without a match it is NULL or, on some engines, 0.
constexpr std::string_view kFound = "_flowstone_found";

std::string matched(std::string_view table) { return fmt::format("coalesce({}.{}, 0)", table, kFound); }

/// What a column is called on its way into the plan. Under its own name, some engines would take every mention of the
/// column for the expression that is given that name.
std::string carried(const Dialect& dialect, std::string_view column) {
  return dialect.quote(fmt::format("_new_{}", column));
}

std::string name_list(const Dialect& dialect, const Columns& columns) {
  Strings names;
  for (const Column& column : columns) names.push_back(dialect.quote(column.name));
  return join(names, ", ");
}

}  // namespace

History::History(const Dialect& dialect, const Strategy& strategy, const Relation& table, Columns columns)
    : dialect_(dialect),
      strategy_(strategy),
      meta_(strategy.meta),
      table_(table.render()),
      columns_(std::move(columns)),
      key_(parse_key(strategy.fields["unique_key"], columns_, dialect)) {
  Strings missing = {meta_.scd_id, meta_.valid_from, meta_.valid_to};
  if (strategy.hard_deletes == HardDeletes::kNewRecord) missing.push_back(meta_.is_deleted);
  std::erase_if(missing, [&](const std::string& name) { return dialect.find_column(columns_, name) != nullptr; });
  if (!missing.empty()) {
    throw compilation_error("Snapshot target is missing configured columns (missing \"{}\").", join(missing, "\", \""))
        .hint(fmt::format("Add or rename them in {}, or change `snapshot_meta_column_names` or `hard_deletes` back.",
                          table.display()));
  }
  if (key_.empty()) throw compilation_error("The unique_key is blank.").hint("Name a column, or several.");
  const bool single = key_.size() == 1 && strategy.fields["unique_key"].is_string();
  for (std::size_t i = 1; i <= key_.size(); ++i)
    aliases_.push_back(single ? "dbt_unique_key" : fmt::format("dbt_unique_key_{}", i));
}

std::string History::is_current(std::string_view end) const {
  const std::string value = end.empty() ? name(meta_.valid_to) : std::string(end);
  if (strategy_.open_end.empty()) return fmt::format("({} is null)", value);
  // Versions from before `dbt_valid_to_current` was set have NULL.
  return fmt::format("({0} is null or {0} = {1})", value, as_time(strategy_.open_end, meta_.valid_to));
}

std::string History::current_rows() const { return fmt::format("{} where {}", table_, is_current()); }

bool History::is(const Column& column, std::string_view name) const {
  return dialect_.find_column({column}, name) != nullptr;
}

std::string History::as_time(std::string_view expression, std::string_view column) const {
  return fmt::format("cast({} as {})", expression, dialect_.nullable(dialect_.bare_type(this->column(column).type)));
}

std::string History::key_fields() const {
  Strings fields;
  for (std::size_t i = 0; i < key_.size(); ++i) fields.push_back(fmt::format("{} as {}", key_[i].sql, aliases_[i]));
  return join(fields, ", ");
}

std::string History::key_names(std::string_view table) const {
  Strings names;
  for (const std::string& alias : aliases_)
    names.push_back(table.empty() ? alias : fmt::format("{0}.{1} as _flowstone_{1}", table, alias));
  return join(names, ", ");
}

/// `a` and `b` are what stands in front of a key's alias on each side.
std::string History::same_key(std::string_view a, std::string_view b) const {
  Strings tests;
  for (const std::string& alias : aliases_)
    tests.push_back(fmt::format("{0}{2} is not distinct from {1}{2}", a, b, alias));
  return join(tests, " and ");
}

/// The staged rows in the table's types, so that keys and values are compared in one type.
std::string History::source_rows(const Batch& batch) const {
  Strings cells;
  for (const Column& column : batch.written) {
    const std::string name = dialect_.quote(column.name);
    const bool same = dialect_.find_column(batch.staged, column.name)->type == column.type;
    cells.push_back(same ? name : fmt::format("cast({0} as {1}) as {0}", name, column.type));
  }
  return fmt::format("(select *, {}, 1 as {} from (select {} from {}) as staged) as {}", key_fields(), kFound,
                     join(cells, ", "), batch.table, kNew);
}

/// One for each key.
std::string History::current_versions(const Batch& batch) const {
  const std::string start = name(meta_.valid_from);
  // A version that had to begin later than its row said still compares by the row's own time.
  const std::string all =
      dialect_.find_column(columns_, meta_.updated_at) == nullptr
          ? "*"
          : fmt::format("* replace (case when {0} < {1} then {0} else {1} end as {1})", name(meta_.updated_at), start);
  std::string rows = fmt::format("select {}, {}, 1 as {} from {}", all, key_fields(), kFound, current_rows());
  if (batch.mends_repeats) {
    rows = fmt::format(
        "select * from (select *, count(*) over (partition by {0}) as _flowstone_copies, row_number() over (partition "
        "by "
        "{0} order by {1} desc nulls last) as _flowstone_rank from ({2}) as copies) as ranked where _flowstone_rank = "
        "1",
        key_names(), start, rows);
  }
  return fmt::format("({}) as {}", rows, kOld);
}

/// The keys that are new, changed or gone, each with the values of its next version.
std::string History::differences(const Batch& batch) const {
  const bool records_deletes = strategy_.hard_deletes == HardDeletes::kNewRecord;
  // Records of deletion outlast the config that made them.
  const bool has_deletions = records_deletes || (dialect_.find_column(columns_, meta_.is_deleted) != nullptr &&
                                                 dialect_.find_column(batch.written, meta_.is_deleted) == nullptr);
  const auto values = [&](bool gone) {
    Strings cells;
    for (const Column& column : batch.written) {
      const bool kept = gone && dialect_.find_column(columns_, column.name) != nullptr;
      cells.push_back(
          fmt::format("{}.{} as {}", kept ? kOld : kNew, dialect_.quote(column.name), carried(dialect_, column.name)));
    }
    return fmt::format("select {},\n  {}, {} as {}, {:d} as _flowstone_gone", join(cells, ", "),
                       key_names(gone ? kOld : kNew), matched(kOld), kEnds, gone);
  };
  const std::string deletion =
      has_deletions ? fmt::format("coalesce({}.{}, '') = 'True'", kOld, name(meta_.is_deleted)) : "";
  const std::string same = same_key(fmt::format("{}.", kNew), fmt::format("{}.", kOld));

  std::string sql =
      fmt::format("{}\nfrom {}\nleft join {}\n  on {}\nwhere {} = 0 or (\n    {}\n  )", values(false),
                  source_rows(batch), current_versions(batch), same, matched(kOld), strategy_.row_changed);
  if (has_deletions) sql += " or " + deletion;
  if (batch.mends_repeats) sql += fmt::format(" or {}._flowstone_copies > 1", kOld);
  if (strategy_.hard_deletes == HardDeletes::kIgnore) return sql;
  sql += fmt::format("\nunion all\n{}\nfrom {}\nleft join {}\n  on {}\nwhere {} = 0", values(true),
                     current_versions(batch), source_rows(batch), same, matched(kNew));
  return records_deletes ? fmt::format("{} and not ({})", sql, deletion) : sql;
}

/// For each key: how many versions it has, when one last began and last ended, and the later of those two times.
std::string History::lifetimes() const {
  const std::string start = as_time(name(meta_.valid_from), meta_.valid_from);
  const std::string end = name(meta_.valid_to);
  return fmt::format(
      "select {0}, count(*) as _flowstone_versions, max({1}) as _flowstone_began,\n"
      "  max(case when not {2} then {3} end) as _flowstone_ended,\n"
      "  max(case when {2} or {4} < {1} then {1} else {4} end) as _flowstone_last\nfrom {5} group by {6}",
      key_fields(), start, is_current(), end, as_time(end, meta_.valid_from), table_, key_names());
}

bool History::is_temporal() const {
  const TypeFamily family = dialect_.family(column(meta_.valid_from).type);
  return family == TypeFamily::kDate || family == TypeFamily::kTimestamp;
}

/// The value of kStray, over a row of lifetimes(). A day allows for runs in different time zones.
std::string History::stray_end() const {
  const std::string is_stray =
      fmt::format("coalesce(_flowstone_ended > _flowstone_began, true) and _flowstone_ended > {} + interval 1 day",
                  as_time(strategy_.clock, meta_.valid_from));
  return fmt::format("case when {} then {} end", is_temporal() ? is_stray : "false",
                     dialect_.to_text("_flowstone_ended"));
}

std::string History::stray_sql() const {
  return fmt::format("select max({}) from (\n{}\n) as lifetimes", stray_end(), lifetimes());
}

/// The differences, each with the time at which it takes effect. That is the row's own, unless it has none or history
/// has passed it: then it is when the difference was seen.
std::string History::timed(const Batch& batch) const {
  const std::string clock = as_time(strategy_.clock, meta_.valid_from);
  const std::string seen = fmt::format("case when _flowstone_last > {0} then _flowstone_last else {0} end", clock);
  const std::string own = as_time(carried(dialect_, column(meta_.valid_from).name), meta_.valid_from);
  const std::string gone =
      strategy_.hard_deletes == HardDeletes::kIgnore ? "" : "when _flowstone_gone = 1 then " + seen;
  return fmt::format(
      "select differences.*, coalesce(_flowstone_versions, 0) as _flowstone_count,\n"
      "  case {0}\n    when coalesce(_flowstone_versions, 0) > 0 and ({1} is null or {1} < _flowstone_last) then {2}\n"
      "    else {1} end as _flowstone_time,\n  {3} as {4}\n"
      "from (\n{5}\n) as differences\nleft join (\n{6}\n) as lifetimes on {7}",
      gone, own, is_temporal() ? seen : "_flowstone_last", stray_end(), kStray, differences(batch), lifetimes(),
      same_key("differences._flowstone_", "lifetimes."));
}

std::string History::planned_value(const Column& column, const Batch& batch) const {
  std::string value = carried(dialect_, column.name);
  if (is(column, meta_.valid_from)) return "_flowstone_time";
  if (is(column, meta_.valid_to)) return as_time(strategy_.open_end.empty() ? "null" : strategy_.open_end, column.name);

  std::string if_gone;
  if (is(column, meta_.updated_at)) if_gone = "_flowstone_time";
  if (is(column, meta_.is_deleted)) if_gone = "'True'";
  if (is(column, meta_.scd_id)) {
    if_gone = fmt::format("cast({} as {})", batch.hash(value, strategy_.clock), column.type);
    // An id is made of the key and the row's time, which two versions can share.
    if (batch.renews_ids) {
      value = fmt::format(
          "case when _flowstone_count > 0 and {0} in (select _taken.{1} from {2} as _taken) then {3} else {0} end",
          value, name(meta_.scd_id), table_, batch.hash(value, "_flowstone_count"));
    }
  }
  if (if_gone.empty() || strategy_.hard_deletes != HardDeletes::kNewRecord) return value;
  return fmt::format("case when _flowstone_gone = 1 then {} else {} end", if_gone, value);
}

std::string History::plan_sql(const Batch& batch) const {
  Strings cells;
  for (const Column& column : batch.written)
    cells.push_back(fmt::format("{} as {}", planned_value(column, batch), dialect_.quote(column.name)));
  for (const std::string& alias : aliases_) cells.push_back("_flowstone_" + alias);
  return fmt::format("select\n  {},\n  {}, {}, {} as {}\nfrom (\n{}\n) as _flowstone_timed", join(cells, ",\n  "),
                     kEnds, kStray, strategy_.hard_deletes == HardDeletes::kNewRecord ? "1" : "1 - _flowstone_gone",
                     kBegins, timed(batch));
}

/// When each version that the plan replaces ends, by its key and its start. Of several current versions of one key,
/// each ends as the next begins.
std::string History::endings(std::string_view plan) const {
  Strings keys;
  for (const std::string& alias : aliases_) keys.push_back("_flowstone_" + alias);
  return fmt::format(
      "(\nselect {0}, _flowstone_start, coalesce(min(_flowstone_start) over (partition by {0} order by "
      "_flowstone_start "
      "nulls first\n  rows between 1 following and 1 following), _flowstone_time) as _flowstone_end\n"
      "from (\n  select distinct {0}, _flowstone_start, plan.{1} as _flowstone_time\n"
      "  from (select {2}, {3} as _flowstone_start from {4}) as versions\n  inner join {5} as plan on {6}\n) as "
      "ending\n"
      ") as endings",
      join(keys, ", "), name(meta_.valid_from), key_fields(), as_time(name(meta_.valid_from), meta_.valid_from),
      current_rows(), plan, same_key("versions.", "plan._flowstone_"));
}

std::string History::update_sql(std::string_view plan) const {
  std::string same = name(meta_.valid_from) + " is not distinct from _flowstone_start";
  for (std::size_t i = 0; i < key_.size(); ++i)
    same += fmt::format(" and {} is not distinct from _flowstone_{}", key_[i].sql, aliases_[i]);
  return fmt::format("update {} set {} = _flowstone_end\nfrom {}\nwhere {} and {}", table_, name(meta_.valid_to),
                     endings(plan), is_current(), same);
}

std::string History::copy_sql(std::string_view plan, std::string_view source, std::string_view copy) const {
  Strings cells;
  for (const Column& column : columns_) {
    const std::string value = "kept." + dialect_.quote(column.name);
    cells.push_back(is(column, meta_.valid_to)
                        ? fmt::format("case when {0} then coalesce({1}, {2}) else {2} end", is_current(value),
                                      as_time("_flowstone_end", meta_.valid_to), value)
                        : value);
  }
  return fmt::format(
      "insert into {} ({})\nselect {}\nfrom (select *, {}, {} as _flowstone_since from {}) as kept\nleft join {}\n"
      "  on {} and kept._flowstone_since is not distinct from endings._flowstone_start",
      copy, name_list(dialect_, columns_), join(cells, ", "), key_fields(),
      as_time(name(meta_.valid_from), meta_.valid_from), source, endings(plan),
      same_key("kept.", "endings._flowstone_"));
}

std::string History::insert_sql(std::string_view plan, std::string_view table, const Columns& written) const {
  return fmt::format("insert into {0} ({1})\nselect {1} from {2} where {3} = 1", table, name_list(dialect_, written),
                     plan, kBegins);
}

}  // namespace flowstone::snapshot
