#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "engine/clickhouse/profile.h"

// Every setting of ClickHouse's that Flowstone's statements rely on.
namespace flowstone::clickhouse {

/// Which statements get a setting.
enum class Scope : std::uint8_t {
  kAll,
  kReply,  ///< The statements whose reply Flowstone parses.
  kSent,   ///< All that Flowstone sends, also around a model's query. Such a setting does not change what SQL means.
  /// All that Flowstone sends, but a `set` wins for a statement that holds a model's query. Such a setting cuts
  /// results.
  kWhole,
  kOurs,  ///< The statements that run no query of the project's.
};

/// When a setting is sent.
enum class When : std::uint8_t {
  kOther,   ///< If the session has another value.
  kHidden,  ///< Always, on a server: it hides the value from a query.
  kZero,    ///< If the session has 0. Any other value waits too, and for how much is the user's choice.
  kOnCluster,
  kUnlessDeduplicating,  ///< As kOther, unless the profile has `allow_automatic_deduplication`.
};

struct PinRule {
  std::string_view name;
  std::string_view value;
  Scope scope;
  When when = When::kOther;
  /// If a constraint holds it at a value that loses rows, a write that contains this text is refused.
  std::string_view endangers = {};
};

/// The limits at which a mode other than `throw` cuts a result without a word. They are lifted with it.
struct CutRule {
  std::string_view mode;
  std::string_view rows;
  std::string_view bytes;
};

std::span<const PinRule> pin_rules();
std::span<const CutRule> cut_rules();

/// For every statement, unless `custom_settings` or a `set` says otherwise. With these, a write is done when its
/// statement returns, and a mutation may read another table.
Settings default_settings(const Profile& profile);

}  // namespace flowstone::clickhouse
