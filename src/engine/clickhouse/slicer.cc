#include "engine/clickhouse/slicer.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "engine/clickhouse/clone.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/types.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse {
namespace {

/// With these, a query no longer means what its text says.
constexpr std::string_view kUnsettling =
    "final limit offset page additional_result_filter join_default_strictness any_join_distinct_right_table_keys "
    "prefer_column_name_to_alias max_rows_to_group_by max_rows_in_join max_rows_in_distinct enable_analyzer "
    "allow_experimental_analyzer enable_global_with_statement";

/// What a part's name says.
struct Part {
  explicit Part(const std::string& name) {
    const Strings fields = split(name, '_');
    if (fields.size() < 4) throw Doubt(fmt::format("the name of the part {} is not understood", name));
    partition = fields[0];
    first = std::stoll(fields[1]);
    last = std::stoll(fields[2]);
    mutation = fields.size() > 4 ? fields[4] : "";
  }

  std::string partition;
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::string mutation;
};

/// Whether a part's rows may differ from its files, as under an unfinished mutation or a lightweight update.
bool hides_changes(const Proof& proof) {
  const auto is_patch = [](const Chunk& chunk) { return chunk.place.starts_with("patch-"); };
  return proof.layout.empty() || std::ranges::any_of(proof.chunks, is_patch);
}

/// The parts of a proof, by their partition and their last block.
std::map<std::pair<std::string, std::int64_t>, Part> parts_of(const Proof& proof) {
  std::map<std::pair<std::string, std::int64_t>, Part> parts;
  for (const Chunk& chunk : std::span(proof.chunks).subspan(1)) {
    const Part part(chunk.place);
    parts.emplace(std::pair(part.partition, part.last), part);
  }
  return parts;
}

}  // namespace

std::string row_hash(const Columns& columns) {
  Strings values = {"0"};
  for (const Column& column : columns) {
    const std::string name = quote(column.name);
    if (type_family(column.type) == TypeFamily::kOther) {
      values.push_back(fmt::format("formatRow('RowBinary', {})", name));
    } else {
      values.push_back(is_nullable(column.type) ? fmt::format("isNull({0}), ifNull(cityHash64({0}), 0)", name) : name);
    }
  }
  return fmt::format("cityHash64({})", join(values, ", "));
}

void HouseSlicer::check(Database& db, const Watched& table, const jinja::Value& config, bool is_own) {
  const StoredTable stored = StoredTable::of(db, table.relation);
  if (stored.engine != "MergeTree" && (is_own || stored.engine != "ReplicatedMergeTree"))
    throw Doubt(fmt::format("{} is a {} table, and not a plain MergeTree", table.display(), stored.engine));
  if (table.is_opaque) throw Doubt(fmt::format("{} has columns that the server computes", table.display()));
  if (!is_own) return;
  if (contains(stored.statement, " TTL ") || contains(stored.statement, " PROJECTION "))
    throw Doubt("its table has a TTL or a projection");
  for (const std::string& name : split(kUnsettling, ' ')) {
    const std::size_t at = settings_.find(concat({";", name, "="}));
    const std::string value = at == std::string::npos ? "" : split(settings_.substr(at + name.size() + 2), ';').front();
    const bool is_usual = value.empty() || value == (name.ends_with("analyzer") ? "1" : "0") || value == "ALL";
    if (!is_usual || !config["query_settings"][name].is_nothing())
      throw Doubt(fmt::format("the setting `{}` changes what its query means", name));
  }
}

std::string HouseSlicer::ordinal(std::string_view value, std::string_view type) const {
  const TypeFamily family = type_family(type);
  const bool is_short_integer = family == TypeFamily::kInteger && !contains(type, "128") && !contains(type, "256");
  return is_short_integer || family == TypeFamily::kDate || family == TypeFamily::kTimestamp
             ? fmt::format("toInt64({})", value)
             : "";
}

std::string HouseSlicer::between(std::string_view value, std::string_view type, std::int64_t low,
                                 std::int64_t high) const {
  return fmt::format("{} between {} and {}", ordinal(value, type), low, high);
}

std::string HouseSlicer::shifted(std::string_view number, int bits) const {
  return fmt::format("bitShiftRight({}, {})", number, bits);
}

std::string HouseSlicer::fingerprint(const Columns& columns) const {
  return fmt::format("toInt64(bitAnd(sum({}), 281474976710655))", row_hash(columns));
}

/// The server pushes no condition through a window.
std::string HouseSlicer::restricted(std::string query, const Watched& table, std::string_view condition) const {
  return fmt::format("{}\nsettings additional_table_filters = {{{}: {}}}", query, literal(table.relation.display()),
                     literal(condition));
}

std::vector<Chunk> HouseSlicer::chunks(Database& db, const Watched& table, const Proof& proof, const SliceKey& key,
                                       const std::vector<Chunk>& known) {
  if (hides_changes(proof)) return {{.rows = proof.rows}};
  std::map<std::string_view, const Chunk*> by_id;
  for (const Chunk& chunk : known) by_id[chunk.id] = &chunk;
  std::vector<Chunk> chunks(proof.chunks.begin() + 1, proof.chunks.end());
  std::map<std::string, Chunk*, std::less<>> unbounded;
  Strings names;
  for (Chunk& chunk : chunks) {
    if (const auto found = by_id.find(chunk.id); found != by_id.end()) {
      chunk = *found->second;
    } else if (chunk.rows == 0) {
      chunk = {chunk.id, 0, chunk.high, chunk.low, false};
    } else {
      unbounded[chunk.place] = &chunk;
      names.push_back(literal(chunk.place));
    }
  }
  if (names.empty()) return chunks;
  constexpr std::size_t kMostNames = 2000;
  // A part that has been merged away meanwhile gives no row, and so keeps the widest bounds.
  for (const jinja::Values& row : db.lookup(fmt::format(
           "select _part, count({0}) < count(), count({0}) > 0, min({0}), max({0}) from {1} where {2} group by _part",
           ordinal(key.sql, key.type), table.name,
           names.size() > kMostNames ? "1" : fmt::format("_part in ({})", join(names, ", "))))) {
    const auto found = unbounded.find(row[0].as_string());
    if (found == unbounded.end()) continue;
    Chunk& chunk = *found->second;
    chunk.has_null = row[1].truthy();
    chunk.low = row[2].truthy() ? row[3].as_int() : Chunk().high;
    chunk.high = row[2].truthy() ? row[4].as_int() : Chunk().low;
  }
  return chunks;
}

std::optional<Strings> HouseSlicer::arrivals(const Proof& earlier, const Proof& later) const {
  const std::string& table = earlier.chunks.at(0).id;
  if (earlier.layout.empty() || hides_changes(later) || table.empty() || later.chunks.at(0).id != table ||
      earlier.shape != later.shape)
    return std::nullopt;
  // Each earlier part must be in a later one, with no mutation between.
  const auto now = parts_of(later);
  std::map<std::pair<std::string, std::int64_t>, std::int64_t> old_rows;
  for (const Chunk& chunk : std::span(earlier.chunks).subspan(1)) {
    const Part part(chunk.place);
    const auto holder = now.lower_bound({part.partition, part.last});
    const auto mutation_of = [](const Part& of) { return of.mutation.empty() ? 0 : std::stoll(of.mutation); };
    if (holder == now.end() || holder->second.partition != part.partition || holder->second.first > part.first ||
        mutation_of(holder->second) > std::max<std::int64_t>(mutation_of(part), part.first)) {
      if (chunk.rows > 0) return std::nullopt;
      continue;
    }
    old_rows[holder->first] += chunk.rows;
  }
  Strings ids;
  for (const Chunk& chunk : std::span(later.chunks).subspan(1)) {
    const Part part(chunk.place);
    // A merge drops the rows that a mutation has masked, so their number then says nothing.
    const bool is_old = std::ranges::count(earlier.chunks, chunk.place, &Chunk::place) > 0 ||
                        (part.mutation.empty() && old_rows[{part.partition, part.last}] == chunk.rows);
    if (!is_old) ids.push_back(chunk.id);
  }
  return ids;
}

std::int64_t fill_patched_draft(NodeBuild& build, const Relation& draft, const std::string& condition,
                                const std::string& query) {
  Database& db = build.db;
  const Relation& table = build.relation;
  db.run(fmt::format("create table {} as {}", draft.render(), table.render()));
  try {
    // A delete visits every part of its table, so the other partitions are linked after it.
    const Strings touched = partitions_of(db, table, condition);
    Strings others = stored_partitions(db, table);
    std::erase_if(others, [&](const std::string& id) { return std::ranges::count(touched, id) > 0; });
    link_partitions(db, table, draft, touched);
    if (!touched.empty()) db.run(fmt::format("delete from {} where {}", draft.render(), condition));
    link_partitions(db, table, draft, others);
    return db.execute(build.macro_sql("_insert_query", {build.value_of(draft), query}), Fetch::kNothing).rows_affected;
  } catch (const Error& error) {
    if (error.kind == ErrorKind::kDatabase) db.run(drop_statement(draft));
    throw;
  }
}

}  // namespace flowstone::clickhouse
