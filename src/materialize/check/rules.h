#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "engine/outline.h"
#include "materialize/check/terms.h"

// The shapes of query whose increments do not add up to a full build. No database is asked here.
namespace flowstone::check {

inline constexpr std::string_view kWindowOverHistory = "window-over-history";
inline constexpr std::string_view kOrderWithoutLimit = "order-without-limit";
inline constexpr std::string_view kDedupeWithoutKey = "dedupe-without-key";
inline constexpr std::string_view kSelfJoin = "self-join";

/// How a model's batch is applied. Names are in lower case.
struct Model {
  Strings table;                 ///< Its schema and name.
  Strings key;                   ///< The columns by which new rows replace old ones.
  bool replaces = false;         ///< Whether old rows make way by other means, such as by partition.
  bool sums = false;             ///< Whether the table itself adds up the parts of a group.
  Period batch = Period::kNone;  ///< Of a microbatch model.
};

struct Finding {
  std::string_view rule;
  std::string why;
  std::string fix;

  bool is_note() const { return rule == kOrderWithoutLimit; }
  bool operator==(const Finding&) const = default;
};

/// `full` is the query for a full build, or null if that is not known.
std::vector<Finding> find_drift(const outline::Query& increment, const outline::Query* full, const Model& model);

}  // namespace flowstone::check
