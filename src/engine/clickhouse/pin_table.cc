#include "engine/clickhouse/pin_table.h"

#include <array>
#include <string>

namespace flowstone::clickhouse {
namespace {

using enum Scope;
using enum When;

constexpr auto kPinRules = std::to_array<PinRule>({
    // The server gives up a statement when it cannot send such a header, and a proxy when they fill its buffer.
    {"send_progress_in_http_headers", "0", kAll},

    {"extremes", "0", kReply, kHidden},
    {"format_tsv_null_representation", "\\N", kReply},
    {"output_format_tsv_crlf_end_of_line", "0", kReply},

    // A write is done, and in the log, when its statement returns.
    {"mutations_sync", "2", kSent, kZero},
    {"lightweight_deletes_sync", "2", kSent, kZero, "delete from "},
    {"alter_sync", "2", kSent, kZero},
    {"async_insert", "0", kSent},
    {"wait_for_async_insert", "1", kSent, kOther, "insert "},
    {"insert_distributed_sync", "1", kSent, kZero},
    {"distributed_ddl_task_timeout", "180", kSent, kZero},
    {"run_query_in_background", "0", kSent, kOther, " "},
    {"log_queries_probability", "1", kSent},
    {"log_queries_min_query_duration_ms", "0", kSent},
    {"log_queries_min_type", "QUERY_START", kSent},

    // Every row arrives, also one that was deleted and is inserted again.
    {"insert_deduplicate", "0", kSent, kUnlessDeduplicating},
    {"deduplicate_insert", "disable", kSent, kUnlessDeduplicating},
    {"deduplicate_insert_select", "disable", kSent, kUnlessDeduplicating},
    {"insert_deduplication_token", "", kSent, kUnlessDeduplicating},
    {"materialized_views_ignore_errors", "0", kSent},
    {"insert_shard_id", "0", kSent},
    {"parallel_distributed_insert_select", "0", kSent, kOnCluster},
    {"allow_replace_partition_from_empty_source", "1", kSent, kOnCluster},

    // What Flowstone replaces can be deleted, moved and dropped. Under an old `compatibility` no part may be moved.
    {"enable_lightweight_delete", "1", kSent},
    {"allow_nondeterministic_mutations", "1", kSent},
    {"max_parts_to_move", "1000000000", kSent, kOther, "_flowstone_stage_"},
    {"max_table_size_to_drop", "0", kSent},
    {"max_partition_size_to_drop", "0", kSent},
    {"ignore_drop_queries_probability", "0", kSent},

    // An answer is current, and has the usual shape.
    {"use_query_cache", "0", kSent, kHidden},
    {"describe_compact_output", "0", kSent},
    {"describe_include_subcolumns", "0", kSent},
    {"describe_include_virtual_columns", "0", kSent},
    {"show_table_uuid_in_table_create_query_if_not_nil", "0", kSent},

    {"limit", "0", kWhole, kHidden},
    {"offset", "0", kWhole, kHidden},
    {"page", "0", kWhole, kHidden},
    {"additional_result_filter", "", kWhole},

    // Which rows a table has.
    {"final", "0", kOurs},
    {"additional_table_filters", "{}", kOurs},
    {"apply_deleted_mask", "1", kOurs},
    {"apply_patch_parts", "1", kOurs},
    {"skip_unavailable_shards", "0", kOurs},
    {"distributed_group_by_no_merge", "0", kOurs},
    {"optimize_trivial_approximate_count_query", "0", kOurs},
    {"force_index_by_date", "0", kOurs},
    {"force_primary_key", "0", kOurs},
    {"force_optimize_projection", "0", kOurs},
    {"force_optimize_skip_unused_shards", "0", kOurs},
    // Which columns it has.
    {"asterisk_include_materialized_columns", "0", kOurs},
    {"asterisk_include_alias_columns", "0", kOurs},
    {"asterisk_include_virtual_columns", "0", kOurs},
    {"data_type_default_nullable", "0", kOurs},
    // What an expression gives.
    {"join_use_nulls", "0", kOurs},
    {"join_default_strictness", "ALL", kOurs},
    {"transform_null_in", "0", kOurs},
    {"cast_keep_nullable", "0", kOurs},
    {"aggregate_functions_null_for_empty", "0", kOurs},
    {"empty_result_for_aggregation_by_empty_set", "0", kOurs},
    {"count_distinct_implementation", "uniqExact", kOurs},
    {"prefer_column_name_to_alias", "0", kOurs},
    {"enable_positional_arguments", "1", kOurs},
    {"short_circuit_function_evaluation", "enable", kOurs},
    {"sql_compatible_division_for_integers", "0", kOurs},
    // How a value is written, in a reply and by toString().
    {"date_time_output_format", "simple", kOurs},
    {"bool_true_representation", "true", kOurs},
    {"bool_false_representation", "false", kOurs},
    {"output_format_decimal_trailing_zeros", "0", kOurs},
    {"output_format_float_precision", "0", kOurs},
    {"output_format_always_write_decimal_point_in_float_and_decimal", "0", kOurs},
});

constexpr auto kCutRules = std::to_array<CutRule>({
    {"read_overflow_mode", "max_rows_to_read", "max_bytes_to_read"},
    {"read_overflow_mode_leaf", "max_rows_to_read_leaf", "max_bytes_to_read_leaf"},
    {"result_overflow_mode", "max_result_rows", "max_result_bytes"},
    {"group_by_overflow_mode", "max_rows_to_group_by", ""},
    {"sort_overflow_mode", "max_rows_to_sort", "max_bytes_to_sort"},
    {"set_overflow_mode", "max_rows_in_set", "max_bytes_in_set"},
    {"join_overflow_mode", "max_rows_in_join", "max_bytes_in_join"},
    {"distinct_overflow_mode", "max_rows_in_distinct", "max_bytes_in_distinct"},
    {"transfer_overflow_mode", "max_rows_to_transfer", "max_bytes_to_transfer"},
    {"timeout_overflow_mode", "max_execution_time", ""},
    {"timeout_overflow_mode_leaf", "max_execution_time_leaf", ""},
});

}  // namespace

std::span<const PinRule> pin_rules() { return kPinRules; }
std::span<const CutRule> cut_rules() { return kCutRules; }

Settings default_settings(const Profile& profile) {
  // 2 waits for every replica. 3 waits for the active ones, and only the Shared engine is sure to know it.
  const bool shared = profile.has_shared_databases();
  const std::string replicas = shared ? "3" : "2";
  Settings settings = {{"mutations_sync", replicas},
                       {"lightweight_deletes_sync", replicas},
                       {"alter_sync", replicas},
                       {"async_insert", "0"},
                       {"wait_for_async_insert", "1"},
                       {"insert_distributed_sync", "1"},
                       {"allow_nondeterministic_mutations", "1"}};
  if (shared) settings.emplace_back("select_sequential_consistency", "1");
  if (profile.has_replicated_databases() || (profile.cluster_mode && !shared)) {
    settings.insert(settings.end(),
                    {{"database_replicated_enforce_synchronous_settings", "1"}, {"insert_quorum", "auto"}});
  }
  if (profile.cluster.empty() || shared) return settings;
  // The server's own message for a timeout names no host. A Replicated database has a table of statuses of its own.
  const char* output = profile.has_replicated_databases() ? "throw" : "null_status_on_timeout";
  settings.insert(settings.end(), {{"distributed_ddl_output_mode", output},
                                   {"skip_unavailable_shards", "0"},
                                   // It would keep each row on the shard that read it, whatever the sharding key.
                                   {"parallel_distributed_insert_select", "0"},
                                   // A partition is replaced also on the shards that get no rows for it.
                                   {"allow_replace_partition_from_empty_source", "1"}});
  if (!profile.allow_automatic_deduplication) settings.emplace_back("insert_deduplicate", "0");
  return settings;
}

}  // namespace flowstone::clickhouse
