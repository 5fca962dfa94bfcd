#include "materialize/snapshot/history.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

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

std::string cast_to_time(const Dialect& dialect, std::string_view expression, std::string_view type) {
  return fmt::format("cast({} as {})", expression, dialect.nullable(dialect.bare_type(type)));
}

}  // namespace

std::string marks_current(const Dialect& dialect, std::string_view value, std::string_view type,
                          std::string_view open_end) {
  if (open_end.empty()) return fmt::format("({} is null)", value);
  // Versions from before `dbt_valid_to_current` was set have NULL.
  return fmt::format("({0} is null or {0} = {1})", value, cast_to_time(dialect, open_end, type));
}

void expect_meta_columns(const Dialect& dialect, const Relation& table, const Columns& columns, const MetaNames& meta,
                         bool records_deletes) {
  Strings missing = {meta.scd_id, meta.valid_from, meta.valid_to};
  if (records_deletes) missing.push_back(meta.is_deleted);
  std::erase_if(missing, [&](const std::string& name) { return dialect.find_column(columns, name) != nullptr; });
  if (missing.empty()) return;
  throw compilation_error("Snapshot target is missing configured columns (missing \"{}\").", join(missing, "\", \""))
      .hint(fmt::format("Add or rename them in {}, or change `snapshot_meta_column_names` or `hard_deletes` back.",
                        table.display()));
}

History::History(NodeBuild& build, const Strategy& strategy, const Relation& table, Columns columns,
                 const Columns& retyped)
    : build_(build),
      dialect_(build.dialect),
      strategy_(strategy),
      meta_(strategy.meta),
      whole_(with_types(table.render(), retyped, dialect_)),
      table_(whole_),
      columns_(std::move(columns)),
      key_(parse_key(strategy.fields["unique_key"], columns_, dialect_)) {
  expect_meta_columns(dialect_, table, columns_, meta_, strategy.hard_deletes == HardDeletes::kNewRecord);
  if (key_.empty()) throw compilation_error("The unique_key is blank.").hint("Name a column, or several.");
  for (Column& column : columns_) {
    if (const Column* wider = dialect_.find_column(retyped, column.name)) column.type = wider->type;
  }
  const bool single = key_.size() == 1 && strategy.fields["unique_key"].is_string();
  Strings fields;
  for (const KeyPart& part : key_) {
    key_sql_.aliases.push_back(single ? "dbt_unique_key" : fmt::format("dbt_unique_key_{}", fields.size() + 1));
    fields.push_back(fmt::format("{} as {}", part.sql, key_sql_.aliases.back()));
  }
  key_sql_.fields = join(fields, ", ");
  key_sql_.match = same_key(fmt::format("{}.", kNew), fmt::format("{}.", kOld));
}

void History::narrow(const Relation& keys) { table_ = in_brackets(with_keys_in(whole_, keys)); }

std::string History::with_keys_in(std::string_view source, const Relation& keys) const {
  Strings matches;
  for (const KeyPart& part : key_)
    matches.push_back(fmt::format("{} is not distinct from _flowstone_listed_{}", part.sql, matches.size() + 1));
  return fmt::format(
      "select _flowstone_all.* from {} as _flowstone_all\n"
      "semi join (select * from {} where _flowstone_differs = 1) as _flowstone_list on {}",
      source, keys.render(), join(matches, " and "));
}

std::string History::is_current(std::string_view end) const {
  return marks_current(dialect_, end.empty() ? name(meta_.valid_to) : std::string(end), column(meta_.valid_to).type,
                       strategy_.open_end);
}

std::string History::current_rows() const { return fmt::format("{} where {}", table_, is_current()); }

std::string History::hash(std::string_view a, std::string_view b) const {
  return build_.macro_sql("snapshot_hash_arguments", {Value::list({a, b})});
}

bool History::can_renew_ids() const {
  return dialect_.bare_type(type_of(build_.db, hash("1", "1"))) == dialect_.bare_type(column(meta_.scd_id).type);
}

std::string History::as_time(std::string_view expression, std::string_view column) const {
  return cast_to_time(dialect_, expression, this->column(column).type);
}

/// `a` and `b` are what stands in front of a key's alias on each side.
std::string History::same_key(std::string_view a, std::string_view b) const {
  Strings tests;
  for (const std::string& alias : key_sql_.aliases)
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
  std::string rows = fmt::format("select *, {}, 1 as {} from (select {} from {}) as staged", key_sql_.fields, kFound,
                                 join(cells, ", "), batch.table);
  if (batch.fail_if) {
    rows = fmt::format(
        "select * from (select *, count(*) over (partition by {}) as _flowstone_repeats from ({}) as keyed) as "
        "counted\n"
        "where not ({})",
        key_names(), rows,
        batch.fail_if(
            "_flowstone_repeats > 1",
            "The query gives duplicate values of the unique_key, and a key can have only one current version."));
  }
  return fmt::format("({}) as {}", rows, kNew);
}

/// One current version for each key, which is the latest if it has several.
std::string History::current_versions(const Batch& batch) const {
  const std::string start = name(meta_.valid_from);
  // A version that had to begin later than its row said still compares by the row's own time.
  const std::string all =
      dialect_.find_column(columns_, meta_.updated_at) == nullptr
          ? "*"
          : fmt::format("* replace (case when {0} < {1} then {0} else {1} end as {1})", name(meta_.updated_at), start);
  std::string rows = fmt::format("select {}, {}, 1 as {} from {}", all, key_sql_.fields, kFound, current_rows());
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

/// The condition that kOld is a record of deletion, or "" if the table has none.
std::string History::is_deletion(const Batch& batch) const {
  // Records of deletion outlast the config that made them.
  const bool has_deletions = strategy_.hard_deletes == HardDeletes::kNewRecord ||
                             (dialect_.find_column(columns_, meta_.is_deleted) != nullptr &&
                              dialect_.find_column(batch.written, meta_.is_deleted) == nullptr);
  return has_deletions ? fmt::format("coalesce({}.{}, '') = 'True'", kOld, name(meta_.is_deleted)) : "";
}

/// The condition that a row of the batch needs a new version.
std::string History::has_changed(const Batch& batch) const {
  std::string changed = fmt::format("{} = 0 or (\n    {}\n  )", matched(kOld), strategy_.row_changed);
  if (const std::string deletion = is_deletion(batch); !deletion.empty()) changed += " or " + deletion;
  if (batch.mends_repeats) changed += fmt::format(" or {}._flowstone_copies > 1", kOld);
  return changed;
}

/// The condition that a current version whose key the batch lacks is still to be ended.
std::string History::is_unrecorded(const Batch& batch) const {
  if (strategy_.hard_deletes == HardDeletes::kNewRecord) return fmt::format("not ({})", is_deletion(batch));
  return strategy_.hard_deletes == HardDeletes::kIgnore ? "false" : "true";
}

std::string History::sieve_sql(const Batch& batch) const {
  Strings keys;
  Strings listed;
  Strings groups = {"_flowstone_new", "_flowstone_old", "_flowstone_differs"};
  for (const std::string& alias : key_sql_.aliases) {
    groups.push_back(fmt::format("_flowstone_listed_{}", keys.size() + 1));
    keys.push_back(fmt::format("case when {0} = 0 then {1}.{3} else {2}.{3} end as _flowstone_{3}", matched(kNew), kOld,
                               kNew, alias));
    listed.push_back(
        fmt::format("case when _flowstone_differs = 1 then _flowstone_{} end as {}", alias, groups.back()));
  }
  return fmt::format(
      "select _flowstone_new, _flowstone_old, _flowstone_differs, {0}, count(*) as _flowstone_pairs\nfrom (\n"
      "select {1}, {2} as _flowstone_new, {3} as _flowstone_old,\n"
      "  case when {2} = 0 then (case when {4} then 1 else 0 end) when {5} then 1 else 0 end as _flowstone_differs\n"
      "from {6}\nfull join {7}\n  on {8}\n) as pairs\ngroup by {9}",
      join(listed, ", "), join(keys, ", "), matched(kNew), matched(kOld), is_unrecorded(batch), has_changed(batch),
      source_rows(batch), current_versions(batch), key_sql_.match, join(groups, ", "));
}

/// The keys that are new, changed or gone, each with the values of its next version.
std::string History::differences(const Batch& batch) const {
  const bool records_deletes = strategy_.hard_deletes == HardDeletes::kNewRecord;
  const std::string is_gone = matched(kNew) + " = 0";
  // `gone` says whether the rows are those of keys that the query lacks. Without it, they are of both kinds.
  const auto values = [&](std::optional<bool> gone) {
    const auto either = [&](std::string_view name) {
      if (gone.has_value()) return fmt::format("{}.{}", *gone ? kOld : kNew, name);
      return fmt::format("case when {0} then {1}.{3} else {2}.{3} end", is_gone, kOld, kNew, name);
    };
    Strings cells;
    for (const Column& column : batch.written) {
      const std::string name = dialect_.quote(column.name);
      // Only a record of deletion needs the old values, and `case` does not take every type.
      const bool kept = (gone.has_value() || records_deletes) && dialect_.find_column(columns_, column.name) != nullptr;
      cells.push_back(fmt::format("{} as {}", kept ? either(name) : fmt::format("{}.{}", kNew, name),
                                  carried(dialect_, column.name)));
    }
    for (const std::string& alias : key_sql_.aliases)
      cells.push_back(fmt::format("{} as _flowstone_{}", either(alias), alias));
    return fmt::format("select {}, {} as {}, {} as _flowstone_gone", join(cells, ", "), matched(kOld), kEnds,
                       gone.has_value() ? fmt::format("{:d}", *gone) : "1 - " + matched(kNew));
  };
  const std::string changed = has_changed(batch);
  const std::string not_recorded = is_unrecorded(batch);
  const std::string source = source_rows(batch);
  const std::string current = current_versions(batch);
  const auto joined = [&](std::string_view left, std::string_view kind, std::string_view right) {
    return fmt::format("\nfrom {}\n{} join {}\n  on {}\nwhere ", left, kind, right, key_sql_.match);
  };
  const bool sees_deletes = strategy_.hard_deletes != HardDeletes::kIgnore;
  // An engine may evaluate a query at each mention. Two evaluations could differ, and give one key two changes.
  if (sees_deletes && batch.is_query) {
    return fmt::format("{}{}case when {} then {} else {} end", values(std::nullopt), joined(source, "full", current),
                       is_gone, not_recorded, changed);
  }
  std::string sql = concat({values(false), joined(source, "left", current), changed});
  if (!sees_deletes) return sql;
  return fmt::format("{}\nunion all\n{}{}{} and {}", sql, values(true), joined(current, "left", source), is_gone,
                     not_recorded);
}

/// For each key: how many versions it has, when one last began and last ended, and the later of those two times.
std::string History::lifetimes() const {
  const std::string start = as_time(name(meta_.valid_from), meta_.valid_from);
  const std::string end = name(meta_.valid_to);
  return fmt::format(
      "select {0}, count(*) as _flowstone_versions, max({1}) as _flowstone_began,\n"
      "  max(case when not {2} then {3} end) as _flowstone_ended,\n"
      "  max(case when {2} or {4} < {1} then {1} else {4} end) as _flowstone_last\nfrom {5} group by {6}",
      key_sql_.fields, start, is_current(), end, as_time(end, meta_.valid_from), table_, key_names());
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
    if_gone = fmt::format("cast({} as {})", hash(value, strategy_.clock), column.type);
    // An id is made of the key and the row's time, which two versions can share.
    if (batch.renews_ids) {
      std::string taken = fmt::format("select _taken.{} from {} as _taken", name(meta_.scd_id), whole_);
      // A set of the few new ids is quicker to make than one of all.
      if (table_ != whole_) {
        taken += fmt::format(" where _taken.{0} in (select cast({0} as {1}) from {2})", name(meta_.scd_id), column.type,
                             batch.table);
      }
      value = fmt::format("case when _flowstone_count > 0 and {0} in ({1}) then {2} else {0} end", value, taken,
                          hash(value, "_flowstone_count"));
    }
  }
  // A table of changes gives the time of each deletion, even where no version records it.
  const bool is_shown =
      batch.is_query && strategy_.hard_deletes != HardDeletes::kIgnore && is(column, meta_.updated_at);
  if (if_gone.empty() || (strategy_.hard_deletes != HardDeletes::kNewRecord && !is_shown)) return value;
  return fmt::format("case when _flowstone_gone = 1 then {} else {} end", if_gone, value);
}

/// The value of kBegins, over a row of timed().
std::string History::begins() const {
  return strategy_.hard_deletes == HardDeletes::kNewRecord ? "1" : "1 - _flowstone_gone";
}

std::string History::plan_sql(const Batch& batch) const {
  Strings cells;
  for (const Column& column : batch.written)
    cells.push_back(fmt::format("{} as {}", planned_value(column, batch), dialect_.quote(column.name)));
  for (const std::string& alias : key_sql_.aliases) cells.push_back("_flowstone_" + alias);
  return fmt::format("select\n  {},\n  {}, {}, {} as {}\nfrom (\n{}\n) as _flowstone_timed", join(cells, ",\n  "),
                     kEnds, kStray, begins(), kBegins, timed(batch));
}

/// A version is known by its key and its start. Of several current versions of one key, each ends as the next begins.
Amendment History::endings(std::string_view plan) const {
  const std::string start = as_time(name(meta_.valid_from), meta_.valid_from);
  Amendment amendment{.column = column(meta_.valid_to).name, .condition = is_current()};
  Strings keys;
  Strings numbered;
  for (std::size_t i = 0; i < key_.size(); ++i) {
    amendment.key.push_back(key_[i].sql);
    keys.push_back("_flowstone_" + key_sql_.aliases[i]);
    numbered.push_back(fmt::format("{} as _flowstone_key_{}", keys.back(), i + 1));
  }
  amendment.key.push_back(start);
  amendment.values = fmt::format(
      "select {7}, _flowstone_start as _flowstone_key_{8},\n"
      "  coalesce(min(_flowstone_start) over (partition by {0} order by _flowstone_start nulls first\n"
      "    rows between 1 following and 1 following), _flowstone_time) as _flowstone_value\n"
      "from (\n  select distinct {0}, _flowstone_start, plan.{1} as _flowstone_time\n"
      "  from (select {2}, {3} as _flowstone_start from {4}) as versions\n  inner join {5} as plan on {6}\n) as ending",
      join(keys, ", "), name(meta_.valid_from), key_sql_.fields, start, current_rows(), plan,
      same_key("versions.", "plan._flowstone_"), join(numbered, ", "), amendment.key.size());
  return amendment;
}

std::string History::beginnings(std::string_view plan, const Columns& written) const {
  return fmt::format("select {} from {} where {} = 1", quoted_names(written, dialect_), plan, kBegins);
}

/// The rows of timed(), once for each current version of their key, with that version's id.
std::string History::replaced_versions(const Batch& batch) const {
  const std::string mark = strategy_.hard_deletes == HardDeletes::kNewRecord ? name(meta_.is_deleted) : "0";
  return fmt::format(
      "select timed.*, _flowstone_old_id, _flowstone_old_mark, _flowstone_place\nfrom (\n{}\n) as timed\n"
      "left join (\n  select *, row_number() over (partition by {}) as _flowstone_place\n"
      "  from (select {}, {} as _flowstone_old_id, {} as _flowstone_old_mark from {}) as keyed\n) as replaced on {}\n"
      "where not ({})\n  and not ({})",
      timed(batch), key_names(), key_sql_.fields, name(meta_.scd_id), mark, current_rows(),
      same_key("timed._flowstone_", "replaced."),
      batch.fail_if(fmt::format("{} is not null", kStray),
                    "The snapshot has versions whose end is not the `dbt_valid_to_current` of its config."),
      batch.fail_if(fmt::format("coalesce({} = 1 and {}, false)", kEnds, is_current("_flowstone_time")),
                    "The `updated_at` of a changed row is the value that marks a version as current."));
}

std::string History::changes_sql(const Batch& batch, std::string_view query) const {
  Strings cells = {"_flowstone_kind as dbt_change_type"};
  const auto add = [&](std::string_view column_name, std::string_view if_ending) {
    const Column* written = dialect_.find_column(batch.written, column_name);
    if (written == nullptr) return;
    std::string value = planned_value(*written, batch);
    if (!if_ending.empty())
      value = fmt::format("case when _flowstone_kind = 'insert' then {} else {} end", value, if_ending);
    cells.push_back(fmt::format("{} as {}", value, dialect_.quote(written->name)));
  };
  std::vector<std::pair<std::string, std::string>> marks = {
      {meta_.updated_at, ""},
      {meta_.valid_from, ""},
      {meta_.valid_to, as_time("_flowstone_time", meta_.valid_to)},
      {meta_.scd_id, "_flowstone_old_id"}};
  if (strategy_.hard_deletes == HardDeletes::kNewRecord) marks.emplace_back(meta_.is_deleted, "_flowstone_old_mark");
  for (const Column& staged : batch.staged) {
    if (std::ranges::none_of(marks, [&](const auto& mark) { return is(staged, mark.first); })) add(staged.name, "");
  }
  for (const std::string& alias : key_sql_.aliases) cells.push_back(fmt::format("_flowstone_{0} as {0}", alias));
  for (const auto& [column_name, if_ending] : marks) add(column_name, if_ending);
  return fmt::format(
      "select\n  {0}\nfrom (\nwith {1} as (\n{2}\n)\n{3}\n) as _flowstone_timed\n"
      "cross join (select 'insert' as _flowstone_kind union all select 'update' union all select 'delete') as kinds\n"
      "where case when _flowstone_kind = 'insert' then {4} = 1 and coalesce(_flowstone_place, 0) <= 1\n"
      "  when _flowstone_kind = 'update' then {5} = 1 and _flowstone_gone = 0 else _flowstone_gone = 1 end",
      join(cells, ",\n  "), batch.table, query, replaced_versions(batch), begins(), kEnds);
}

}  // namespace flowstone::snapshot
