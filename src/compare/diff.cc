#include "compare/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <vector>

#include "base/secrets.h"
#include "jinja/ops.h"

namespace flowstone::compare {
namespace {

/// Rows are summed up in so many buckets, and only those of the buckets that differ are looked at one by one.
constexpr std::size_t kBuckets = 4096;
constexpr int kSamples = 5;
constexpr std::size_t kSampleColumns = 6;
constexpr std::size_t kLongestValue = 80;

// The sides of a comparison. The table as it is about to be is the third.
constexpr int kQuery = 0;
constexpr int kTable = 1;

std::string shown(const jinja::Value& cell) {
  if (cell.is_none()) return "NULL";
  std::string text = scrub_secrets(jinja::to_string(cell));
  if (text.size() <= kLongestValue) return text;
  std::size_t end = kLongestValue;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) --end;
  return text.substr(0, end) + "...";
}

std::string in_scope(Diff::Scope scope) {
  return fmt::format("pending <= {:d}{}", scope.pending, scope.extra ? "" : " and (kind != 'extra' or pending = 1)");
}

}  // namespace

std::string Diff::unequal(const std::string& group, std::string_view a, std::string_view b) const {
  const auto totals = [&](std::string_view source) {
    return fmt::format(
        "select _flowstone_group as id, count(*) as n, sum(_flowstone_digest) as total from (select {} as "
        "_flowstone_group, {} as _flowstone_digest from {}) group by _flowstone_group",
        group, layout_.digest(), source);
  };
  return fmt::format(
      "select id from (\n{}\nunion all\n{}\n) group by id having count(*) = 1 or min(n) != max(n) or min(total) != "
      "max(total)",
      totals(a), totals(b));
}

std::string Diff::checksum(std::string_view source) const {
  const jinja::Values row = db_.lookup(fmt::format("select count(*), sum({}) from {}", layout_.digest(), source)).at(0);
  return fmt::format("{} {}", jinja::to_string(row[0]), jinja::to_string(row[1]));
}

std::string Diff::changed_between(std::string_view a, std::string_view b) const {
  return unequal(layout_.identity(), a, b);
}

bool Diff::suspect(std::string_view expected, std::string_view actual) {
  const std::string bucket = fmt::format("{} % {}", layout_.identity(), kBuckets);
  Strings buckets;
  for (const jinja::Values& row : db_.lookup(unequal(bucket, expected, actual)))
    buckets.push_back(jinja::to_string(row[0]));
  suspects_ = buckets.empty()                 ? "false"
              : buckets.size() > kBuckets / 2 ? "true"
                                              : fmt::format("{} in ({})", bucket, join(buckets, ","));
  return !buckets.empty();
}

void Diff::gather(std::string_view expected, std::string_view actual) {
  const auto copy = [&](std::string_view name, std::string_view source) {
    const auto numbered = [&](std::string_view order) {
      return fmt::format("select *, cast(row_number() over ({}) as bigint) as _flowstone_line from {} where {}", order,
                         source, suspects_);
    };
    std::string held = layout_.comparer.hold(db_, name, numbered(""));
    // Rows that are read anew for each question must get the same numbers each time.
    return held == name ? held : in_brackets(numbered("order by " + layout_.digest()));
  };
  expected_ = copy("_flowstone_expected", expected);
  actual_ = copy("_flowstone_actual", actual);
  open_ = layout_.comparer.hold(db_, "_flowstone_open", changed_between(expected_, actual_));
}

bool Diff::is_current(std::string_view actual) const {
  return db_
      .lookup(unequal("cast(0 as bigint)", actual_, fmt::format("(select * from {} where {})", actual, suspects_)))
      .empty();
}

std::string Diff::all_rows(std::string_view next) const {
  const std::string list = layout_.rounded_list();
  const std::string floats = list.empty() ? "" : fmt::format(", {} as _flowstone_floats", list);
  Strings sides;
  for (const std::string_view source : {std::string_view(expected_), std::string_view(actual_), next}) {
    if (source.empty()) continue;
    sides.push_back(fmt::format(
        "select {0} as _flowstone_side, {1} as _flowstone_number, {2} as _flowstone_id, {3} as _flowstone_class{4} "
        "from {5} where {2} in (select id from {6}){7}",
        sides.size(), sides.size() > kTable ? "cast(0 as bigint)" : "_flowstone_line", layout_.identity(),
        layout_.exact(), floats, source, open_, counted_));
  }
  return join(sides, "\nunion all\n");
}

/// Rows are the same if they have one class. A class is split wherever two neighbours, by the position of their floats,
/// are not near. Unlike rounding, that has no edges for two near values to fall on either side of.
std::string Diff::with_float_classes(std::string rows) const {
  std::string name = "_flowstone_class";
  if (!layout_.rounded_list().empty()) {
    constexpr std::string_view kWindow = "partition by _flowstone_class order by _flowstone_position";
    const std::string number(layout_.dialect.type_name(SeedType::kBigInteger));
    rows =
        fmt::format("select *, {} as _flowstone_position from (\n{}\n)", layout_.position("_flowstone_floats"), rows);
    rows = fmt::format(
        "select *, first_value(_flowstone_floats) over ({} rows between 1 preceding and current row) as "
        "_flowstone_last from (\n{}\n)",
        kWindow, rows);
    // Equal rows are peers in the window, and so get one sum.
    rows = fmt::format("select *, sum(case when {} then 0 else 1 end) over ({}) as _flowstone_gaps from (\n{}\n)",
                       layout_.all_near("_flowstone_floats", "_flowstone_last"), kWindow, rows);
    name = layout_.comparer.hash({{name, number}, {"_flowstone_gaps", number}});
  }
  return fmt::format(
      "select _flowstone_side as side, _flowstone_number as line, _flowstone_id as id, {} as class from (\n{}\n)", name,
      rows);
}

void Diff::classify(std::string_view next, std::string_view excused) {
  const auto count_where = [](std::string_view condition, std::string_view group) {
    return fmt::format("count(case when {} then 1 end) over (partition by {})", condition, group);
  };
  // Numbers the query's and the table's rows, each from 1. Windows of one partition share a sort, which is most of the
  // work.
  const auto number_on_side = [&](std::string_view group, std::string_view order) {
    return fmt::format("row_number() over (partition by {} order by side, {}) - side * {}", group, order,
                       count_where("side = 0", group));
  };
  // The first so many copies of a row on each side match each other.
  std::string rows =
      fmt::format("select *, {} as nth, {} as in_query, {} as in_table, {} as in_next from (\n{}\n)",
                  number_on_side("class", "line"), count_where("side = 0", "class"), count_where("side = 1", "class"),
                  count_where("side = 2", "class"), with_float_classes(all_rows(next)));
  const std::string heals = !excused.empty() ? fmt::format("id in ({})", excused)
                            : !next.empty()  ? "(side = 0) = (nth <= in_next)"
                                             : "false";
  rows = fmt::format(
      "select side, line, id, class, case when {} then 1 else 0 end as heals from (\n{}\n) where side = 0 and nth > "
      "in_table or side = 1 and nth > in_query",
      heals, rows);
  // Under one key, the rows that are left pair up, those that will be put right first.
  rows = fmt::format(
      "select *, cast({} as bigint) as place, least({}, {}) as pairs, least({}, {}) as healing from (\n{}\n)",
      number_on_side("id", "heals desc, class, line"), count_where(layout_.key.empty() ? "false" : "side = 0", "id"),
      count_where("side = 1", "id"), count_where("side = 0 and heals = 1", "id"),
      count_where("side = 1 and heals = 1", "id"), rows);
  unmatched_ = layout_.comparer.hold(
      db_, "_flowstone_unmatched",
      fmt::format(
          "select side, line, id, place, case when place <= pairs then 'different' when side = 0 then 'missing' "
          "else 'extra' end as kind, case when place > pairs then heals when place <= healing then 1 else 0 "
          "end as pending from (\n{}\n)",
          rows));
}

Verdict Diff::verdict() const {
  Verdict verdict;
  for (const jinja::Values& row :
       db_.lookup(fmt::format("select kind, pending, count(*) from {} where side = 0 or kind = 'extra' group by kind, "
                              "pending",
                              unmatched_))) {
    const std::string_view kind = row[0].as_string();
    (row[1].truthy()     ? verdict.pending
     : kind == "missing" ? verdict.missing
     : kind == "extra"   ? verdict.extra
                         : verdict.different) += row[2].as_int();
  }
  if (verdict.has_drift()) verdict.status = Status::kDrift;
  if (verdict.missing > 0) add_samples(verdict, "missing");
  if (verdict.extra > 0) add_samples(verdict, "extra");
  if (verdict.different > 0) add_samples(verdict, "different");
  if (verdict.different > 0) add_columns(verdict);
  return verdict;
}

std::string Diff::rows_of(std::string_view table, int side, std::string_view condition) const {
  return fmt::format("{} where _flowstone_line in (select line from {} where side = {} and {})", table, unmatched_,
                     side, condition);
}

std::string Diff::of_unmatched(std::string_view expression) const {
  return fmt::format("select {0} from {1}\nunion all\nselect {0} from {2}", expression,
                     rows_of(expected_, kQuery, "pending = 0"), rows_of(actual_, kTable, "pending = 0"));
}

void Diff::add_samples(Verdict& verdict, std::string_view kind) const {
  Strings names;
  Strings values;
  for (const KeyPart& part : layout_.key) {
    names.push_back(part.is_column() ? part.name : part.sql.substr(1, part.sql.size() - 2));
    values.push_back(part.sql);
  }
  for (std::size_t i = 0; layout_.key.empty() && i < std::min(layout_.fields.size(), kSampleColumns); ++i) {
    names.push_back(layout_.fields[i].name);
    const Field& field = layout_.fields[i];
    values.push_back(layout_.dialect.to_text(field.is_masked ? layout_.dialect.quote(field.name) : field.value.name));
  }
  Strings texts;
  for (const std::string& value : values) texts.push_back(layout_.dialect.to_text(value));
  const bool in_table = kind == "extra";
  const std::string rows = rows_of(in_table ? actual_ : expected_, in_table ? kTable : kQuery,
                                   fmt::format("kind = '{}' and pending = 0", kind));
  for (const jinja::Values& row : db_.lookup(fmt::format("select {} from {} order by {} limit {}", join(texts, ", "),
                                                         rows, join(values, ", "), kSamples))) {
    Strings parts;
    for (std::size_t i = 0; i < names.size(); ++i) parts.push_back(fmt::format("{} = {}", names[i], shown(row[i])));
    std::string key = join(parts, ", ");
    if (verdict.samples.empty() || verdict.samples.back().kind != kind || verdict.samples.back().key != key)
      verdict.samples.push_back({kind, std::move(key)});
  }
}

/// A source with the different rows side by side, the query's as `e` and the table's as `a`.
std::string Diff::paired(std::string_view cells, std::string_view condition) const {
  const auto side_of = [&](std::string_view table, int side) {
    return fmt::format(
        "(select * from (select _flowstone_line, {} from {}) as cells join (select line as _flowstone_pair, id as "
        "_flowstone_id, place as _flowstone_place from {} where side = {} and kind = 'different' and {}) as pair on "
        "_flowstone_line = _flowstone_pair)",
        cells, table, unmatched_, side, condition);
  };
  return fmt::format(
      "{} as e join {} as a on e._flowstone_id = a._flowstone_id and e._flowstone_place = a._flowstone_place",
      side_of(expected_, kQuery), side_of(actual_, kTable));
}

/// The columns go into lists, since engines plan a query of thousands of aggregates slowly.
Strings Diff::examples(const std::vector<Verdict::Tally>& columns) const {
  Strings names;
  Strings cells;
  Strings wanted;
  const auto add = [&](const std::string& name, const std::string& sql) {
    cells.push_back(fmt::format("{} as _flowstone_text_{}", layout_.dialect.to_text(sql), names.size()));
    wanted.push_back(fmt::format("a._flowstone_text_{0}, e._flowstone_text_{0}", names.size()));
    names.push_back(name);
  };
  for (const KeyPart& part : layout_.key) add(part.is_column() ? part.name : part.sql, part.sql);
  for (const Verdict::Tally& tally : std::span(columns).first(std::min(columns.size(), kSampleColumns)))
    add(tally.column, std::ranges::find(layout_.fields, tally.column, &Field::name)->value.name);
  Strings examples;
  for (const jinja::Values& row : db_.lookup(fmt::format("select {} from {} order by 1 limit {}", join(wanted, ", "),
                                                         paired(join(cells, ", "), "pending = 0"), kSamples))) {
    Strings key;
    Strings changes;
    for (std::size_t i = 0; i < names.size(); ++i) {
      const std::string before = shown(row[2 * i]);
      if (i < layout_.key.size()) {
        key.push_back(fmt::format("{} = {}", names[i], before));
      } else if (!jinja::equal(row[2 * i], row[(2 * i) + 1])) {
        changes.push_back(fmt::format("{} {} -> {}", names[i], before, shown(row[(2 * i) + 1])));
      }
    }
    examples.push_back(concat({join(key, ", "), key.empty() || changes.empty() ? "" : ": ", join(changes, ", ")}));
  }
  return examples;
}

void Diff::add_columns(Verdict& verdict) const {
  const Comparer& comparer = layout_.comparer;
  std::vector<std::size_t> order;  // The fields that must be equal, and then the rounded ones.
  Strings hashes = {comparer.hash({})};
  Strings tolerances;
  for (const bool rounded : {false, true}) {
    for (std::size_t i = 0; i < layout_.fields.size(); ++i) {
      const Field& field = layout_.fields[i];
      if (field.is_rounded() != rounded) continue;
      order.push_back(i);
      rounded ? tolerances.push_back(fmt::format("{:.0e}", field.tolerance))
              : hashes.push_back(comparer.hash({field.value}));
    }
  }
  // Each gives a column's place in `order`, counted from 2, where its two cells differ.
  std::string cells = fmt::format("[{}] as _flowstone_hashes", join(hashes, ", "));
  Strings lists = {comparer.map_over(
      {"e._flowstone_hashes", "a._flowstone_hashes", numbers(1, hashes.size())},
      [](const Strings& at) { return fmt::format("case when {} = {} then 0 else {} end", at[0], at[1], at[2]); })};
  if (!tolerances.empty()) {
    cells += fmt::format(", {} as _flowstone_floats", layout_.rounded_list());
    lists.push_back(
        comparer.map_over({"e._flowstone_floats", "a._flowstone_floats", fmt::format("[{}]", join(tolerances, ",")),
                           numbers(hashes.size() + 1, tolerances.size())},
                          [](const Strings& at) {
                            return fmt::format("case when {} then 0 else {} end", near(at[0], at[1], at[2]), at[3]);
                          }));
  }
  std::map<std::size_t, std::int64_t> tallies;
  for (const std::string& list : lists) {
    const std::string places =
        comparer.spread("1 as one", {{"marks", "place"}},
                        fmt::format("(select {} as marks from {})", list, paired(cells, "pending = 0")));
    for (const jinja::Values& row :
         db_.lookup(fmt::format("select place, count(*) from ({}) where place > 0 group by place", places))) {
      tallies[order.at(row[0].as_int() - 2)] = row[1].as_int();
    }
  }
  for (const auto& [field, rows] : tallies) verdict.columns.push_back({layout_.fields[field].name, rows});
}

bool Diff::any(std::string_view query) const {
  return !db_.lookup(fmt::format("select 1 from ({}) limit 1", query)).empty();
}

bool Diff::could_double(const Key& declared, bool pending_extra_stay) const {
  const std::string_view stays = pending_extra_stay ? "kind = 'extra'" : "kind = 'extra' and pending = 0";
  // Rows that repeat a key pair up in no known way, so the one that is left over may be any of them.
  if (any(fmt::format("select id from {0} where {1} and id in (select id from {0} where kind = 'different' and "
                      "pending = 0)",
                      unmatched_, stays))) {
    return true;
  }
  if (declared.empty() && !layout_.key.empty()) return false;
  return any(fmt::format("select 1 from {1} and {0} in (select {0} from {2})", layout_.hash_of(declared),
                         rows_of(actual_, kTable, stays),
                         rows_of(expected_, kQuery, "kind = 'missing' and pending = 0")));
}

bool Diff::differs_in_a_group() const {
  return any(fmt::format(
      "select id from {} where kind = 'different' and pending = 0 and id in (select _flowstone_id from (select {} as "
      "_flowstone_id from {}) group by _flowstone_id having count(*) > 1)",
      unmatched_, layout_.identity(), actual_));
}

bool Diff::has_pending_extra() const {
  return any(fmt::format("select id from {} where kind = 'extra' and pending = 1", unmatched_));
}

std::int64_t Diff::pending_outside(std::string_view source) const {
  return db_
      .lookup(fmt::format("select count(*) from {} where side = 0 and pending = 1 and id not in (select {} from {})",
                          unmatched_, layout_.identity(), source))
      .at(0)
      .at(0)
      .as_int();
}

std::string Diff::touched(Scope scope) const {
  return fmt::format("select distinct id from {} where {}", unmatched_, in_scope(scope));
}

std::string Diff::kept(Scope scope) const {
  return fmt::format(
      "select {} from {} where {} in ({}) and _flowstone_line not in (select line from {} where side = 1 and {})",
      layout_.column_list(), actual_, layout_.identity(), touched(scope), unmatched_, in_scope(scope));
}

std::string Diff::added(Scope scope) const {
  const auto from_query = [&](std::string_view condition) {
    return fmt::format("select {} from {}", layout_.column_list(), rows_of(expected_, kQuery, condition));
  };
  if (layout_.protected_columns.empty()) return from_query(in_scope(scope));
  Strings cells;
  for (const Column& column : layout_.columns) {
    cells.push_back(fmt::format("{0}.{1} as {1}",
                                std::ranges::count(layout_.protected_columns, column.name) > 0 ? 'a' : 'e',
                                layout_.dialect.quote(column.name)));
  }
  return fmt::format("{}\nunion all\n{}",
                     layout_.select_cast(fmt::format("({})", from_query(in_scope(scope) + " and kind = 'missing'"))),
                     layout_.select_cast(fmt::format("(select {} from {})", join(cells, ", "),
                                                     paired(layout_.column_list(), in_scope(scope)))));
}

std::string Diff::replaced(Scope scope) const {
  return fmt::format("select * from {} where {} in ({})", actual_, layout_.identity(), touched(scope));
}

std::string Diff::extra() const {
  return fmt::format("select {} from {}", layout_.column_list(), rows_of(actual_, kTable, "kind = 'extra'"));
}

}  // namespace flowstone::compare
