#include "engine/clickhouse/table_state.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <string_view>
#include <utility>

#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/tables.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse {
namespace {

using jinja::Value;

/// For each part, by its partition and the number of its first insert: the number of its last insert.
using Parts = std::map<std::pair<std::string, std::int64_t>, std::int64_t>;

Parts parse_parts(std::string_view names) {
  Parts parts;
  for (const std::string& name : split(names, ' ')) {
    if (const Strings fields = split(name, '_'); fields.size() == 3)
      parts[{fields[0], std::stoll(fields[1])}] = std::stoll(fields[2]);
  }
  return parts;
}

Written compare_parts(const Parts& before, const Parts& after, std::int64_t newest) {
  // A lightweight update writes a patch, which the server drops once merges have applied it.
  const auto is_patch = [](const auto& start) { return start.first.starts_with("patch-"); };
  for (const auto& [start, last] : before) {
    const auto next = after.upper_bound(start);
    const bool is_covered =
        next != after.begin() && std::prev(next)->first.first == start.first && std::prev(next)->second >= last;
    if (!is_covered && !is_patch(start)) return Written::kOther;
  }
  Written written = Written::kNothing;
  for (const auto& [start, last] : after) {
    if (last <= newest) continue;
    if (is_patch(start)) return Written::kOther;
    written = std::max(written, start.second > newest ? Written::kNewParts : Written::kInserts);
  }
  return written;
}

/// A query for the number of the last mutation, and for whether one that changes rows is under way.
std::string mutations_query(const Executor& db, const Relation& holder) {
  return fmt::format(
      "select max({}) as last_mutation, countIf(not is_done and not match(command, '^.?MATERIALIZE')) as mutating "
      "from {}",
      kMutationNumber,
      from_all_hosts(db,
                     "select mutation_id, is_done, command from system.mutations where " + located(holder, "table")));
}

/// The whole state in one statement, at a cost that does not grow with the table's rows. The pattern has no `(?s)`,
/// which is the server's default, and whose letter 24.8 takes for text that must match.
std::optional<TableState> read_from_catalog(Executor& db, const Relation& table) {
  const auto row = row_if_granted(
      db, fmt::format("select newest, last_mutation, mutating, definition, n, names from (select max(max_block_number) "
                      "as newest, count() as n, arrayStringConcat(groupArray({})(concat(partition_id, '_', "
                      "toString(min_block_number), '_', toString(max_block_number))), ' ') as names from system.parts "
                      "where {} and active and rows > 0) as p cross join ({}) as m cross join (select "
                      R"(hex(sipHash64(extract(any(create_table_query), ' \\(`.*'))) as definition )"
                      "from system.tables where {}) as t",
                      kMostListedParts, located(table, "table"), mutations_query(db, table), located(table)));
  if (!row) return std::nullopt;
  const jinja::Values& cells = *row;
  TableState state{0, cells[0].as_int(), cells[1].as_int(), cells[2].truthy(), jinja::to_string(cells[3])};
  if (std::cmp_less_equal(cells[4].as_int(), kMostListedParts)) state.parts = jinja::to_string(cells[5]);
  return state;
}

}  // namespace

TableState TableState::read(Executor& db, const Relation& holder, const StoredTable& like, bool is_sharded) {
  const bool on_cluster = db.reach().cluster != nullptr;
  if (on_cluster) HouseCluster::of(db).sync(db, holder);
  if (!on_cluster && like.has_one_counter()) {
    if (std::optional<TableState> state = read_from_catalog(db, holder)) return std::move(*state);
  }
  const std::string each =
      like.has_parts()
          ? fmt::format("select max({}) as last from (select distinct _partition_id as id, _part from {}) group by id",
                        kLastBlock, holder.render())
          : "select toInt64(count()) as last from " + holder.render();
  const jinja::Values row = db.lookup(fmt::format("select toInt64(sum(last + 1)), max(last) from {}",
                                                  is_sharded ? from_all_hosts(db, each) : "(" + each + ")"))
                                .at(0);
  TableState state{row[0].as_int()};
  if (like.has_one_counter() && !is_sharded) state.newest = row[1].as_int();
  if (const auto mutations = like.has_parts() ? row_if_granted(db, mutations_query(db, holder)) : std::nullopt) {
    state.last_mutation = mutations->at(0).as_int();
    state.is_mutating = mutations->at(1).truthy();
  }
  return state;
}

TableState TableState::from_fields(const Value& fields) {
  const auto number = [&](std::string_view name) {
    return fields[name].is_int() ? std::optional(fields[name].as_int()) : std::nullopt;
  };
  const auto text = [&](std::string_view name) {
    return fields[name].is_string() ? std::optional(jinja::to_string(fields[name])) : std::nullopt;
  };
  return {number("total").value_or(0),     number("newest"), number("last_mutation"), false,
          text("definition").value_or(""), text("parts")};
}

Value TableState::fields() const {
  const auto or_none = [](const auto& field) { return field ? Value(*field) : Value(); };
  return Value::dict({{"total", total},
                      {"newest", or_none(newest)},
                      {"last_mutation", or_none(last_mutation)},
                      {"definition", definition},
                      {"parts", or_none(parts)}});
}

Written TableState::written_since(const TableState& earlier) const {
  if (is_mutating || (last_mutation && earlier.last_mutation && last_mutation != earlier.last_mutation) ||
      (!definition.empty() && !earlier.definition.empty() && definition != earlier.definition))
    return Written::kOther;
  if (!newest || !earlier.newest) return total != earlier.total ? Written::kInserts : Written::kNothing;
  if (parts && earlier.parts) return compare_parts(parse_parts(*earlier.parts), parse_parts(*parts), *earlier.newest);
  return *newest > *earlier.newest ? Written::kInserts : Written::kNothing;
}

}  // namespace flowstone::clickhouse
