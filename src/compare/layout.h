#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compare/verdict.h"
#include "engine/comparer.h"
#include "engine/unique_key.h"

namespace flowstone::compare {

/// A column that is compared.
struct Field {
  std::string name;
  Column value;  ///< SQL that has this one type on either side.
  /// The relative difference that counts as rounding, for a float that was added up. 0 for a value that must be equal.
  double tolerance = 0;
  bool is_masked = false;  ///< Whether `value` leaves out some cells. It then reads a temporary table.

  bool is_rounded() const { return tolerance > 0; }
};

/// What is compared of the rows of a table and a query. All its SQL reads the bare columns of either.
class Layout {
 public:
  Layout(Executor& db, const Dialect& dialect, const Comparer& comparer)
      : db(db), dialect(dialect), comparer(comparer) {}

  /// `source` has the column as the table types it. False if the two types have no common one.
  bool add(const Column& in_table, const Column& in_query, std::string_view source);
  /// Whether a field has a float in it, at any depth.
  bool has_floats() const;
  /// Lets the last digits of a field's floats differ, as they do when values are added up in another order.
  /// `by_engine` says that the table's engine adds them, in the column's own precision.
  void allow_rounding(Field& field, bool by_engine) const;
  void leave_out(const std::string& name, std::string_view why);
  /// Leaves out a column whose values are the table's own. A repair keeps them.
  void protect(const std::string& name, std::string_view why);
  /// Leaves out what the store cannot vouch for, and the columns that the config `verify_ignore` names.
  void leave_out_listed(const Store& store, const Strings& ignored);
  /// Why nothing can be compared with what is left; "" if it can.
  std::string obstacle() const;

  /// The hash by which rows are grouped: of the key, or without one of the fields that must be equal in every row.
  std::string identity() const;
  std::string hash_of(const Key& parts) const;
  /// The hash of the key and all but the rounded floats.
  std::string exact() const;
  /// The hash of the whole row. Rows that share it are the same, but the same rows may differ in it by rounding.
  std::string digest() const;
  /// The hash of all that is compared of a stored row. It reads no temporary table.
  std::string fingerprint() const;

  /// A list of the rounded floats; "" if there are none.
  std::string rounded_list() const;
  /// A number for such a list. It is near that of a list that is near, and by chance alone near any other's.
  std::string position(const std::string& list) const;
  /// The condition that two such lists differ by no more than rounding.
  std::string all_near(const std::string& a, const std::string& b) const;

  /// Whether a part of the key reads this column.
  bool is_in_key(const std::string& name) const;
  /// The names of `columns`, with commas between.
  std::string column_list() const;
  /// The source's rows, in the types of `columns`.
  std::string select_cast(std::string_view source) const { return flowstone::select_cast(source, columns, dialect); }
  /// The names of the fields that are compared in every row.
  Strings field_names() const;

  Executor& db;
  const Dialect& dialect;
  const Comparer& comparer;
  Columns columns;  ///< All of them, in types that hold the values of both sides.
  std::vector<Field> fields;
  Key key;
  std::vector<Verdict::Omission> left_out;
  Strings protected_columns;

 private:
  Columns key_values(const Key& parts) const;
  /// The key's values, and those of the other fields that pass the test.
  Columns values_where(bool (*test)(const Field&)) const;

  Strings singles_;  ///< The columns that have single precision on either side.
};

/// A list of these elements, as SQL.
std::string list_text(const Strings& elements);
/// A list of so many whole numbers in a row, as SQL.
std::string numbers(std::size_t first, std::size_t count);
/// The condition that two floats differ by no more than rounding. `tolerance` is SQL.
std::string near(std::string_view a, std::string_view b, std::string_view tolerance);

}  // namespace flowstone::compare
