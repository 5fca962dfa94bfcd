#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "manifest/node.h"

namespace flowstone {

enum class FullRefresh : std::uint8_t { kByFlag, kAlways, kNever };
enum class OnSchemaChange : std::uint8_t { kFail, kIgnore, kAppendNewColumns, kSyncAllColumns };
enum class Grain : std::uint8_t { kHour, kDay, kMonth, kYear };
enum class Severity : std::uint8_t { kWarn, kError };

/// How an incremental model's new rows go into its table.
enum class Strategy : std::uint8_t {
  kDefault,
  kAppend,
  kDeleteInsert,
  kMerge,
  kInsertOverwrite,
  kLegacy,
  kMicrobatch,
  kCustom,  ///< The project's own macro, which ModelConfig::strategy_name names.
};

/// "delete_insert" and so on, as the name of the strategy's macro spells it.
std::string_view strategy_name(Strategy strategy);
/// Any name that is not built in is kCustom.
Strategy parse_strategy(std::string_view name);
std::string_view grain_name(Grain grain);
std::optional<Grain> parse_grain(std::string_view name);

/// A config that is one text or a list of them, without the blank ones. `name` is for the error.
Strings text_list(const Value& config, std::string_view name);

/// A config that a project can get wrong. Reading it throws the mistake, with its file and line. So a wrong value fails
/// only the nodes whose materialization uses it, even when a whole folder inherits it.
template <typename T>
class Checked {
 public:
  Checked() = default;
  Checked(T value) : value_(std::move(value)) {}
  explicit Checked(Error mistake) : mistake_(std::make_shared<const Error>(std::move(mistake))) {}

  /// Throws the mistake, if there is one.
  void check() const {
    if (mistake_) throw Error(*mistake_);
  }
  const T& operator*() const& { return check(), value_; }
  T operator*() && { return check(), std::move(value_); }
  const T* operator->() const { return &**this; }
  /// False for a mistake. It is for looking at another node's config, whose mistake is that node's to report.
  bool is(const T& value) const { return !mistake_ && value_ == value; }

 private:
  T value_{};
  std::shared_ptr<const Error> mistake_;
};

/// The configs by which Flowstone's own code runs a node. Templates and the manifest keep the dict, Node::config.
/// While a node is built, take it from NodeBuild::config(). Making one never throws.
struct ModelConfig {
  explicit ModelConfig(const Node& node);

  /// The name of the macro that gives the SQL of the strategy that the engine has chosen.
  std::string strategy_macro(Strategy chosen) const;

  struct Merge {
    Checked<Strings> update_columns;
    Checked<Strings> exclude_columns;
    Checked<Strings> on_using_columns;
  };

  struct Microbatch {
    Grain batch_size = Grain::kDay;
    std::int64_t lookback = 1;
    std::string begin;  ///< In ISO form.
  };

  struct Snapshot {
    std::string strategy;
    bool has_updated_at = false;
    std::string valid_to_current;  ///< SQL, or "".
  };

  struct Seed {
    std::string delimiter;
    bool quote_columns = true;
    Value column_types;  ///< A dict, perhaps empty.
  };

  /// The configs of a materialized view, and of a table that such views write to.
  struct View {
    Checked<std::optional<OnSchemaChange>> on_schema_change;  ///< `mv_on_schema_change`.
    Checked<bool> catchup;
    Checked<std::optional<bool>> repopulate;  ///< `repopulate_from_mvs_on_full_refresh`.
    Checked<bool> accept_history_loss;
    Checked<bool> cutover_window;         ///< Whether `cutover` is 'window'.
    Checked<std::string> cutover_column;  ///< "" if there is none.
    Checked<std::int64_t> cutover_lag;    ///< In seconds.
  };

  struct Test {
    Severity severity = Severity::kError;
    std::string fail_calc;
    std::string warn_if;
    std::string error_if;
    std::optional<std::int64_t> limit;
    std::optional<bool> store_failures;  ///< Nothing leaves it to the flag.
    Checked<std::string> store_as;       ///< "table" or "view". Read it only if failures are stored.
  };

  /// The whole dict, for macros and for the configs that only one engine knows. Other nodes share it: change a copy.
  Value dict;

  FullRefresh full_refresh = FullRefresh::kByFlag;
  /// From the config, or else from `meta`. Nothing leaves it to the flag.
  Checked<std::optional<bool>> test_before_publish;
  Checked<std::optional<bool>> maintain;  ///< Likewise. Nothing means true.
  bool enforces_contract = false;
  bool continues_on_error = false;  ///< Whether its children run after it has failed.
  std::string sql_header;
  Value query_settings;  ///< A dict, or None.
  Value grants;          ///< A dict, or None.
  /// Of `latest_version_pointer`. Nothing leaves it to the project's flag.
  std::optional<bool> points_to_latest;
  std::string pointer_alias;
  Strings pre_hooks;  ///< The text of each hook, not yet rendered.
  Strings post_hooks;

  Strategy strategy = Strategy::kDefault;  ///< As configured. Dialect::strategy gives the one that the engine runs.
  std::string strategy_name;               ///< As configured, or "default".
  Checked<OnSchemaChange> on_schema_change;
  Checked<Strings> unique_key;
  Checked<Strings> predicates;  ///< `predicates`, or else `incremental_predicates`.
  Checked<Strings> partition_by;
  Checked<Strings> verify_ignore;
  Checked<Strings> silenced_rules;  ///< `meta.flowstone_ignore`.

  Merge merge;
  Microbatch microbatch;
  Snapshot snapshot;
  Seed seed;
  View view;
  Test test;
};

}  // namespace flowstone
