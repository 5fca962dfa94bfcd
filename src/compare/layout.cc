#include "compare/layout.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "engine/inspector.h"

namespace flowstone::compare {
namespace {

// The relative differences that count as rounding.
constexpr double kSumTolerance = 1e-9;
constexpr double kSingleTolerance = 1e-6;
constexpr double kSingleSumTolerance = 1e-5;

/// Veltkamp's split, which rounds a double to 31 bits: to within half of kSumTolerance.
std::string rounded(const Strings& at) {
  return fmt::format("case when abs({0}) < 1e300 then {0} * 4194305e0 - ({0} * 4194305e0 - {0}) else {0} end", at[0]);
}

}  // namespace

std::string list_text(const Strings& elements) { return fmt::format("[{}]", join(elements, ", ")); }

std::string numbers(std::size_t first, std::size_t count) {
  Strings all;
  for (std::size_t i = 0; i < count; ++i) all.push_back(std::to_string(first + i));
  return fmt::format("[{}]", join(all, ","));
}

std::string near(std::string_view a, std::string_view b, std::string_view tolerance) {
  // A sum that cancels out keeps the errors of its terms.
  return fmt::format(
      "coalesce({0} is null and {1} is null or {0} = {1} or isNaN({0}) and isNaN({1}) or isFinite({0}) and "
      "isFinite({1}) and abs({0} - {1}) <= {2} * least(abs({0}), abs({1})) + {3:e}, false)",
      a, b, tolerance, kSumTolerance);
}

bool Layout::add(const Column& in_table, const Column& in_query, std::string_view source) {
  Column& column = columns.emplace_back(in_table);
  const std::optional<std::string> content = comparer.content(in_table);
  if (!content) {
    left_out.push_back({column.name, "depends on the order of its rows"});
    return true;
  }
  Column value{*content, column.type};
  if (*content != dialect.quote(column.name)) {
    value.type = dialect.inspector().describe(db, fmt::format("(select {} from {})", *content, source)).at(0).type;
  } else if (dialect.family(in_query.type) == TypeFamily::kNull) {
    value.type = column.type = dialect.nullable(column.type);
  } else if (in_query.type != in_table.type) {
    const Strings wider = dialect.inspector().wider_types(db, in_table.type, in_query.type);
    if (wider.empty()) return false;
    value.type = column.type = wider.front();
  }
  if (in_query.type != in_table.type) value.name = fmt::format("cast({} as {})", value.name, value.type);
  for (const std::string& type : {in_table.type, in_query.type, value.type}) {
    if (dialect.family(type) == TypeFamily::kFloat && comparer.single_precision(type) == type)
      singles_.push_back(column.name);
  }
  fields.push_back({column.name, std::move(value)});
  return true;
}

bool Layout::has_floats() const {
  return std::ranges::any_of(fields, [&](const Field& field) {
    const std::string& type = field.value.type;
    return dialect.family(type) == TypeFamily::kFloat || comparer.single_precision(type) != type;
  });
}

void Layout::allow_rounding(Field& field, bool by_engine) const {
  Column& value = field.value;
  if (dialect.family(value.type) == TypeFamily::kFloat) {
    const bool is_single = std::ranges::count(singles_, field.name) > 0;
    field.tolerance = !is_single ? kSumTolerance : by_engine ? kSingleSumTolerance : kSingleTolerance;
  } else if (const std::string type = comparer.single_precision(value.type); type != value.type) {
    // Floats inside a list cannot be compared one by one, so their last digits are cut off.
    value = {fmt::format("cast({} as {})", value.name, type), type};
  }
}

void Layout::leave_out(const std::string& name, std::string_view why) {
  if (std::erase_if(fields, [&](const Field& field) { return field.name == name; }) > 0)
    left_out.push_back({name, why});
}

void Layout::protect(const std::string& name, std::string_view why) {
  leave_out(name, why);
  add_missing(protected_columns, {name});
}

void Layout::leave_out_listed(const Store& store, const Strings& ignored) {
  for (const std::string& name : store.arbitrary) leave_out(name, "depends on when the engine merges rows");
  for (const std::string& name : ignored) {
    const Column* column = dialect.find_column(columns, name);
    if (column == nullptr) {
      throw compilation_error("`verify_ignore` names the column {}, which the table does not have.", name)
          .hint(suggest(name, column_names(columns)));
    }
    protect(column->name, "is in verify_ignore");
  }
}

std::string Layout::obstacle() const {
  for (const Verdict::Omission& omission : left_out) {
    const auto reads_it = [&](const KeyPart& part) { return std::ranges::count(part.reads, omission.column) > 0; };
    const bool is_whole_part = std::ranges::count(key, omission.column, &KeyPart::name) > 0;
    // An expression such as toDate(at) can be steady where its column is not.
    if (is_whole_part || (contains(omission.why, "evaluation") && std::ranges::any_of(key, reads_it)))
      return fmt::format("the column {} of its key {}", omission.column, omission.why);
  }
  return fields.empty() ? "every column is left out" : "";
}

Columns Layout::key_values(const Key& parts) const {
  Columns values;
  for (const KeyPart& part : parts) {
    const auto field = std::ranges::find(fields, part.name, &Field::name);
    // The type of an expression may differ between the sides, and its text does not.
    values.push_back(field != fields.end()
                         ? field->value
                         : Column{dialect.to_text(part.sql), dialect.nullable(dialect.type_name(SeedType::kText))});
  }
  return values;
}

Columns Layout::values_where(bool (*test)(const Field&)) const {
  Columns values = key_values(key);
  for (const Field& field : fields) {
    if (test(field) && std::ranges::count(key, field.name, &KeyPart::name) == 0) values.push_back(field.value);
  }
  return values;
}

std::string Layout::hash_of(const Key& parts) const { return comparer.hash(key_values(parts)); }

std::string Layout::identity() const {
  if (!key.empty()) return hash_of(key);
  return comparer.hash(values_where([](const Field& field) { return !field.is_rounded() && !field.is_masked; }));
}

std::string Layout::exact() const {
  return comparer.hash(values_where([](const Field& field) { return !field.is_rounded(); }));
}

std::string Layout::fingerprint() const {
  return comparer.hash(values_where([](const Field& field) { return !field.is_masked; }));
}

std::string Layout::digest() const {
  if (rounded_list().empty()) return exact();
  const std::string number(dialect.type_name(SeedType::kBigInteger));
  const std::string real = dialect.nullable(dialect.type_name(SeedType::kFloat));
  return comparer.hash({{exact(), number}, {comparer.map_over({rounded_list()}, rounded), comparer.list_of(real)}});
}

std::string Layout::rounded_list() const {
  Strings values;
  for (const Field& field : fields) {
    if (field.is_rounded()) values.push_back(field.value.name);
  }
  if (values.empty()) return "";
  return fmt::format("cast([{}] as {})", join(values, ", "),
                     comparer.list_of(dialect.nullable(dialect.type_name(SeedType::kFloat))));
}

std::string Layout::position(const std::string& list) const {
  // With weights that have no simple ratios, no change in one float makes up for that in another.
  Strings weights;
  for (const Field& field : fields) {
    if (field.is_rounded())
      weights.push_back(fmt::format("{:.17e}", 2 + std::sin(static_cast<double>(weights.size() + 1))));
  }
  return comparer.sum_of(comparer.map_over({list, fmt::format("[{}]", join(weights, ","))}, [](const Strings& at) {
    return fmt::format(
        "{1} * case when {0} is null then 1e3 when isFinite({0}) then asinh({0}) when isNaN({0}) then 2e3 when {0} > 0 "
        "then 3e3 else 4e3 end",
        at[0], at[1]);
  }));
}

std::string Layout::all_near(const std::string& a, const std::string& b) const {
  Strings tolerances;
  for (const Field& field : fields) {
    if (field.is_rounded()) tolerances.push_back(fmt::format("{:.0e}", field.tolerance));
  }
  const auto apart = [](const Strings& at) {
    return fmt::format("case when {} then 0 else 1 end", near(at[0], at[1], at[2]));
  };
  return comparer.sum_of(comparer.map_over({a, b, fmt::format("[{}]", join(tolerances, ","))}, apart)) + " = 0";
}

bool Layout::is_in_key(const std::string& name) const {
  return std::ranges::any_of(key, [&](const KeyPart& part) { return std::ranges::count(part.reads, name) > 0; });
}

std::string Layout::column_list() const {
  Strings names;
  for (const Column& column : columns) names.push_back(dialect.quote(column.name));
  return join(names, ", ");
}

Strings Layout::field_names() const {
  Strings names;
  for (const Field& field : fields) {
    if (!field.is_masked) names.push_back(field.name);
  }
  return names;
}

}  // namespace flowstone::compare
