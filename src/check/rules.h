#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "check/terms.h"
#include "sql/tree.h"

// The shapes of query whose increments do not add up to a full build. No database is asked here.
namespace flowstone::check {

inline constexpr std::string_view kWindowOverHistory = "window-over-history";
inline constexpr std::string_view kOrderWithoutLimit = "order-without-limit";
inline constexpr std::string_view kDedupeWithoutKey = "dedupe-without-key";
inline constexpr std::string_view kSelfJoin = "self-join";
inline constexpr std::string_view kOverlapWithoutKey = "overlap-without-key";
inline constexpr std::string_view kPartialOverwrite = "partial-overwrite";
inline constexpr std::string_view kCouldBeTable = "could-be-table";

/// The column by which a probe names the partition that a statement drops.
inline constexpr std::string_view kDroppedPartition = "_flowstone_partition";

/// How a model's batch is applied. Names are in lower case.
struct Model {
  Strings table;                ///< Its schema and name.
  Strings key;                  ///< The columns by which new rows replace old ones.
  bool deletes_by_key = false;  ///< Whether a key may have many rows, which a batch replaces together.
  bool replaces = false;        ///< Whether the strategy has old rows make way by other means, such as by partition.
  bool overwrites_partitions = false;
  bool sums = false;  ///< Whether the table itself adds up the parts of a group.
  Grid batch;         ///< The periods of a microbatch model's batches.

  bool case_sensitive = false;  ///< Whether the engine tells names apart by their case.
  Strings predicates;           ///< The conditions that limit which of the table's rows a key can match, as SQL.

  // Probes, as trace() takes them.
  std::optional<sql::Query> partition;  ///< If it overwrites partitions, their key as a tuple.
  std::optional<sql::Query> matchable;  ///< Whether a row meets all the predicates.
  std::vector<sql::Query> deletes;      ///< The rows that each statement deletes before the query runs.

  /// Whether an input's column of this name holds dates with no time of day, if that is known. It may ask the database.
  std::function<std::optional<bool>(const std::string&)> is_date = [](const std::string&) { return std::nullopt; };
};

struct Finding {
  std::string_view rule;
  std::string why;
  std::string fix;

  bool is_note() const { return rule == kOrderWithoutLimit; }
  bool operator==(const Finding&) const = default;
};

/// The queries are simplified ones. `full` is the query for a full build, or null if that is not known.
std::vector<Finding> find_drift(const sql::Query& increment, const sql::Query* full, const Model& model);

}  // namespace flowstone::check
