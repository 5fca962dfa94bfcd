#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/comparer.h"
#include "engine/unique_key.h"
#include "materialize/verify/verdict.h"

namespace flowstone::verify {

/// A column that is compared.
struct Field {
  std::string name;
  Column value;  ///< SQL that has this one type on either side.
  bool is_float = false;
};

/// What is compared of the rows of a table and a query. All its SQL reads the bare columns of either.
class Layout {
 public:
  /// `adds_floats` says that the query may add floats up, so that their last digits depend on the order of its rows.
  Layout(Executor& db, const Dialect& dialect, const Comparer& comparer, bool adds_floats);

  /// `source` has the column as the table types it. False if the two types have no common one.
  bool add(const Column& in_table, const Column& in_query, std::string_view source);
  void leave_out(const std::string& name, std::string_view why);
  /// Leaves out what the store cannot vouch for, and what the config `verify_ignore` names.
  void leave_out_listed(const Store& store, const jinja::Value& config);
  /// Why nothing can be compared with what is left; "" if it can.
  std::string obstacle() const;

  /// The hash by which rows are grouped: of the key, or without one of all but the floats.
  std::string identity() const;
  std::string hash_of(const Key& parts) const;
  /// The hash of the key and all but the floats.
  std::string exact() const;
  /// The hash of the whole row. Rows that share it are the same, but the same rows may differ in it by rounding.
  std::string digest() const;
  /// The condition that two values of a float differ by no more than rounding.
  std::string near(const Field& field, std::string_view a, std::string_view b) const;
  double tolerance(const Field& field) const;

  /// The names of `columns`, with commas between.
  std::string column_list() const;
  /// The source's rows, in the types of `columns`.
  std::string select_cast(std::string_view source) const;
  Strings field_names() const;

  Executor& db;
  const Dialect& dialect;
  const Comparer& comparer;
  Columns columns;  ///< All of them, in types that hold the values of both sides.
  std::vector<Field> fields;
  Key key;
  std::vector<Verdict::Omission> left_out;

 private:
  Columns key_values(const Key& parts) const;
  Columns exact_values() const;
  bool is_single(const Field& field) const;

  bool adds_floats_;
  Strings singles_;  ///< The columns that have single precision on either side.
};

/// Whether the query names an aggregate whose result on floats depends on the order of its rows.
bool adds_floats(std::string_view query, SqlSyntax syntax);

}  // namespace flowstone::verify
