#include "compare/masks.h"

#include <algorithm>
#include <set>

namespace flowstone::compare {

std::string Masks::anchor(const Strings& names) const {
  const auto is_steady = [&](const Field& field) {
    return !field.is_masked && !field.is_rounded() && std::ranges::count(names, field.name) == 0;
  };
  Columns in_key;
  Columns all;
  for (const Field& field : layout_.fields) {
    if (!is_steady(field)) continue;
    all.push_back(field.value);
    if (layout_.is_in_key(field.name)) in_key.push_back(field.value);
  }
  const bool is_plain = std::ranges::all_of(layout_.key, &KeyPart::is_column);
  // A table that adds rows up holds none of the values that the queries give, but for those of its key.
  if (store_.adds_up && !is_plain)
    std::erase_if(in_key, [&](const Column& value) {
      return std::ranges::none_of(layout_.key, [&](const KeyPart& part) { return part.sql == value.name; });
    });
  return comparer_.hash(layout_.key.empty() ? all : in_key);
}

/// A temporary table marks what is still compared: an anchor whose cells are all steady, or else each steady value
/// under it.
std::string Masks::leave_out(const Unsteady& found, const Strings& sources, std::string_view why) {
  for (const std::string& name : found.uniform) layout_.leave_out(name, why);
  Strings names = found.names;
  std::erase_if(names, [&](const std::string& name) { return std::ranges::count(found.uniform, name) > 0; });
  if (names.empty()) return layout_.obstacle();
  const std::string number(layout_.dialect.type_name(SeedType::kBigInteger));
  const std::string rows = anchor(names);
  const auto field_of = [&](const std::string& name) { return std::ranges::find(layout_.fields, name, &Field::name); };
  const auto mark = [&](std::string_view column, const std::string& row, const std::string& cell) {
    Columns values = {{fmt::format("cast({} as {})", column, number), number}, {row, number}};
    if (!cell.empty()) values.push_back({cell, number});
    return comparer_.hash(values);
  };
  Strings cells;
  for (const std::string& name : names) cells.push_back(comparer_.hash({field_of(name)->value}));
  Strings sides;
  for (const std::string& source : sources) {
    sides.push_back(fmt::format("select {} as _flowstone_side, {} as _flowstone_row, {} as _flowstone_cells from {}",
                                sides.size(), rows, list_text(cells), source));
  }
  std::string query = comparer_.spread("_flowstone_side, _flowstone_row",
                                       {{numbers(1, names.size()), "place"}, {"_flowstone_cells", "cell"}},
                                       in_brackets(join(sides, "\nunion all\n")));
  query = fmt::format(
      "select *, min(steady) over (partition by place, _flowstone_row) as whole from (select place, _flowstone_row, "
      "cell, case when count(distinct _flowstone_side) = {} then 1 else 0 end as steady from (\n{}\n) group by place, "
      "_flowstone_row, cell)",
      sources.size(), query);
  const std::string table =
      hold(fmt::format("select place as _flowstone_place, case when whole = 1 then {} else {} end as "
                       "_flowstone_mark from (\n{}\n) where steady = 1",
                       mark("place", "_flowstone_row", ""), mark("place", "_flowstone_row", "cell"), query));
  std::set<std::size_t> partial;
  for (const jinja::Values& row : layout_.db.lookup("select distinct _flowstone_place from " + table))
    partial.insert(row[0].as_int() - 1);
  if (partial.size() > kMostMasks && why == kVolatile)
    return fmt::format("more than {} of its columns change on each evaluation in some rows and not in others",
                       kMostMasks);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!partial.contains(i) || partial.size() > kMostMasks || layout_.is_in_key(names[i])) {
      layout_.leave_out(names[i], why);
      continue;
    }
    Field& field = *field_of(names[i]);
    const std::string place = std::to_string(i + 1);
    const std::string is_steady =
        fmt::format("{1} in (select _flowstone_mark from {0}) or {2} in (select _flowstone_mark from {0})", table,
                    mark(place, rows, ""), mark(place, rows, cells[i]));
    compare_where(field, is_steady);
    notes.push_back(fmt::format("The column {} is left out of the rows in which it {}.", field.name, why));
  }
  return layout_.obstacle();
}

void Masks::compare_where(Field& field, std::string_view condition) const {
  field.value = field.is_rounded()
                    ? Column{fmt::format("case when {} then {} end", condition, field.value.name),
                             layout_.dialect.nullable(field.value.type)}
                    : Column{fmt::format("case when {} then {} else 0 end", condition, comparer_.hash({field.value})),
                             std::string(layout_.dialect.type_name(SeedType::kBigInteger))};
  field.is_masked = true;
}

}  // namespace flowstone::compare
