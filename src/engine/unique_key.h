#pragma once

#include <string>
#include <vector>

#include "engine/dialect.h"
#include "manifest/model_config.h"

namespace flowstone {

/// One column or expression of a key.
struct KeyPart {
  std::string sql;  ///< With no table's name in front of its columns.
  /// The column, if the part is a bare name; `sql` is then that name in quotes, if it is one of the model's.
  std::string name;
  Strings reads;  ///< The model's columns that it names.

  bool is_column() const { return !name.empty(); }
};

using Key = std::vector<KeyPart>;

/// Reads `unique_key`: a column, an expression, several of them with commas between, or a list of any of these.
Key parse_key(const Strings& entries, const Columns& columns, const Dialect& dialect);
Key parse_key(const jinja::Value& config, const Columns& columns, const Dialect& dialect);
/// The parts with commas between.
std::string key_sql(const Key& key);

}  // namespace flowstone
