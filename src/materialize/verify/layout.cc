#include "materialize/verify/layout.h"

#include <algorithm>

#include "base/error.h"

namespace flowstone::verify {
namespace {

// The relative differences that count as rounding.
constexpr double kSingleTolerance = 1e-5;
constexpr double kSumTolerance = 1e-9;
constexpr double kTolerance = 1e-12;

/// Veltkamp's split, which rounds a double to 31 bits: to within half of kSumTolerance.
std::string rounded(std::string_view value) {
  return fmt::format("case when abs({0}) < 1e300 then {0} * 4194305e0 - ({0} * 4194305e0 - {0}) else {0} end", value);
}

}  // namespace

Layout::Layout(Executor& db, const Dialect& dialect, const Comparer& comparer, bool adds_floats)
    : db(db), dialect(dialect), comparer(comparer), adds_floats_(adds_floats) {}

bool Layout::add(const Column& in_table, const Column& in_query, std::string_view source) {
  Column& column = columns.emplace_back(in_table);
  const std::optional<std::string> content = comparer.content(in_table);
  if (!content) {
    left_out.push_back({column.name, "depends on the order of its rows"});
    return true;
  }
  Column value{*content, column.type};
  if (*content != dialect.quote(column.name)) {
    value.type = dialect.describe(db, fmt::format("(select {} from {})", *content, source)).at(0).type;
  } else if (dialect.family(in_query.type) == TypeFamily::kNull) {
    value.type = column.type = dialect.nullable(column.type);
  } else if (in_query.type != in_table.type) {
    const Strings wider = dialect.wider_types(db, in_table.type, in_query.type);
    if (wider.empty()) return false;
    value.type = column.type = wider.front();
  }
  const TypeFamily family = dialect.family(value.type);
  const std::string own_type = value.type;
  // Floats inside a list cannot be compared one by one, so their last digits are cut off.
  if (adds_floats_ && family == TypeFamily::kOther) value.type = comparer.single_precision(value.type);
  if (in_query.type != in_table.type || value.type != own_type)
    value.name = fmt::format("cast({} as {})", value.name, value.type);
  for (const std::string& type : {in_table.type, in_query.type, value.type}) {
    if (dialect.family(type) == TypeFamily::kFloat && comparer.single_precision(type) == type)
      singles_.push_back(column.name);
  }
  fields.push_back({column.name, std::move(value), family == TypeFamily::kFloat});
  return true;
}

void Layout::leave_out(const std::string& name, std::string_view why) {
  if (std::erase_if(fields, [&](const Field& field) { return field.name == name; }) > 0)
    left_out.push_back({name, why});
}

void Layout::leave_out_listed(const Store& store, const jinja::Value& config) {
  for (const std::string& name : store.arbitrary) leave_out(name, "depends on when the engine merges rows");
  for (const std::string& name : text_list(config["verify_ignore"], "verify_ignore")) {
    const Column* column = dialect.find_column(columns, name);
    if (column == nullptr) {
      throw compilation_error("`verify_ignore` names the column {}, which the table does not have.", name)
          .hint(suggest(name, column_names(columns)));
    }
    leave_out(column->name, "is in verify_ignore");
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

Columns Layout::exact_values() const {
  Columns values = key_values(key);
  for (const Field& field : fields) {
    if (!field.is_float && std::ranges::count(key, field.name, &KeyPart::name) == 0) values.push_back(field.value);
  }
  return values;
}

std::string Layout::hash_of(const Key& parts) const { return comparer.hash(key_values(parts)); }
std::string Layout::identity() const { return key.empty() ? exact() : hash_of(key); }
std::string Layout::exact() const { return comparer.hash(exact_values()); }

std::string Layout::digest() const {
  Columns values = exact_values();
  for (const Field& field : fields) {
    if (!field.is_float) continue;
    values.push_back(field.value);
    if (adds_floats_ && !is_single(field)) values.back().name = rounded(field.value.name);
  }
  return comparer.hash(values);
}

bool Layout::is_single(const Field& field) const { return std::ranges::count(singles_, field.name) > 0; }

double Layout::tolerance(const Field& field) const {
  return is_single(field) ? kSingleTolerance : adds_floats_ ? kSumTolerance : kTolerance;
}

std::string Layout::near(const Field& field, std::string_view a, std::string_view b) const {
  // A sum that cancels out keeps the errors of its terms.
  return fmt::format("abs({0} - {1}) <= {2:e} * least(abs({0}), abs({1})) + {3:e}", a, b, tolerance(field),
                     adds_floats_ ? kSumTolerance : 0.0);
}

std::string Layout::column_list() const {
  Strings names;
  for (const Column& column : columns) names.push_back(dialect.quote(column.name));
  return join(names, ", ");
}

std::string Layout::select_cast(std::string_view source) const {
  Strings cells;
  for (const Column& column : columns)
    cells.push_back(fmt::format("cast(_flowstone_rows.{0} as {1}) as {0}", dialect.quote(column.name), column.type));
  return fmt::format("select {} from {} as _flowstone_rows", join(cells, ", "), source);
}

Strings Layout::field_names() const {
  Strings names;
  for (const Field& field : fields) names.push_back(field.name);
  return names;
}

bool adds_floats(std::string_view query, SqlSyntax syntax) {
  const Strings starts = {"sum", "fsum", "avg", "favg", "mean", "stddev", "var", "covar", "corr", "regr_", "product"};
  const std::vector<SqlToken> tokens = tokenize_sql(query, syntax);
  return std::ranges::adjacent_find(tokens, [&](const SqlToken& name, const SqlToken& next) {
           return next.is_symbol('(') && !name.is_word("varchar") &&
                  std::ranges::any_of(starts, [&](const std::string& s) { return lower(name.text).starts_with(s); });
         }) != tokens.end();
}

}  // namespace flowstone::verify
