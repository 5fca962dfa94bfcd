#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/text.h"

// What a connection must know of a statement before it sends it.
namespace flowstone::clickhouse {

struct Statement {
  enum class Kind : std::uint8_t {
    kRead,
    kSet,
    kUse,
    kInsert,
    kSessionObject,  ///< Makes a temporary table, or begins a transaction.
    kDatabaseChange,
    kOtherWrite,
  };

  std::string_view sql;  ///< A view into the whole text.
  Kind kind = Kind::kOtherWrite;
  bool own_format = false;  ///< Whether the statement names the format of its reply.
  Strings names;            ///< The settings of a kSet, or the database of a kUse.
  bool has_rows = false;    ///< Whether the statement ends in rows of data, which the SQL parser does not read.
  Strings values;           ///< The SQL of the value that a kSet gives each of `names`.

  bool writes() const { return kind >= Kind::kInsert; }
};

/// Splits the text into statements. As in ClickHouse's own client, all that follows `insert ... format <name>` is that
/// statement's data.
std::vector<Statement> read_statements(std::string_view sql);

}  // namespace flowstone::clickhouse
