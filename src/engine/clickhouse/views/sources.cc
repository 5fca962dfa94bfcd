#include "engine/clickhouse/views/sources.h"

#include <algorithm>
#include <string>

#include "sql/binder.h"

namespace flowstone::clickhouse::views {
namespace {

struct Read : sql::Result {
  TableNames tables;
};

class SourceFinder final : public sql::Binder<Read> {
 public:
  explicit SourceFinder(std::string_view database) : database_(database) {}

 private:
  Read read(const sql::Input& input) override {
    if (input.kind != sql::Input::Kind::kTable || input.path.empty()) return {{}, {TableName{}}};
    return {{}, {TableName{input.path.size() > 1 ? input.path[0] : database_, input.path.back()}}};
  }

  Read evaluate(const sql::Query& query, sql::Scope<Read>& scope) override {
    if (query.branches.empty()) {
      if (query.from.empty()) return {{}, {TableName{}}};
      const sql::Input* leftmost = query.from.data();
      while (!leftmost->inputs.empty()) leftmost = leftmost->inputs.data();
      return rows_of(*leftmost, scope);
    }
    Read all;
    for (const sql::Query& branch : query.branches) {
      for (const TableName& table : rows_of(branch, scope).tables) {
        if (std::ranges::count(all.tables, table) == 0) all.tables.push_back(table);
      }
    }
    return all;
  }

  const std::string database_;
};

}  // namespace

TableNames find_sources(const sql::Query& query, std::string_view default_database) {
  return SourceFinder(default_database).rows_of(query, sql::Scope<Read>(true)).tables;
}

}  // namespace flowstone::clickhouse::views
