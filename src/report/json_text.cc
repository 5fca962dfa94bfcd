#include "report/json_text.h"

#include <unistd.h>

#include <cstdint>
#include <unordered_map>

#include "base/secrets.h"
#include "jinja/limits.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::Value;

/// What the text under a key is.
enum class Text : std::uint8_t {
  kSchema,   ///< Nothing is known of it. The keys of a dict here are those of dbt's schema, or ids.
  kKept,     ///< An id, a path, a time or a fixed word.
  kUsers,    ///< The user's own, at every depth and in its keys too.
  kMessage,  ///< For people to read.
};

Text text_under(std::string_view key) {
  static const auto kinds = [] {
    std::unordered_map<std::string, Text> all;
    const auto add = [&](Text kind, std::string_view keys) {
      for (const std::string& name : split(keys, ' ')) all.emplace(name, kind);
    };
    add(Text::kKept,
        "unique_id id name node node_name package_name project_name project_id source_name fqn path node_path "
        "original_file_path patch_path build_path compiled_path root_path artifact_path depends_on direct_parents refs "
        "attached_node "
        "file_key_name doc_blocks checksum node_checksum resource_type materialized language access status node_status "
        "which macro adapter_type invocation_id thread_id thread level code ts at timing batch_results generated_at "
        "run_started_at node_started_at node_finished_at max_loaded_at snapshotted_at generated package kind "
        "period group_map group tags action blocked_by exposure_ids roles kinds");
    add(Text::kUsers, "meta source_meta vars env extra kwargs external owner args rows overrides show");
    add(Text::kMessage, "message msg error errors reason");
    return all;
  }();
  const auto found = kinds.find(std::string(key));
  return found == kinds.end() ? Text::kSchema : found->second;
}

Value scrubbed_leaf(const Value& value, Text kind) {
  // A number of fewer digits is more likely a count or a key than a PIN.
  constexpr std::int64_t kSmallestSecretNumber = 1000;
  const bool is_number = kind == Text::kUsers && value.is_int() && value.as_int() >= kSmallestSecretNumber;
  if (!is_number && !value.is_string() && !value.is_object()) return value;
  const std::string text = jinja::to_string(value);
  const std::string clean = kind == Text::kMessage ? scrub_secrets(text) : scrub_data(text);
  return clean == text || (is_number && clean != kStars) ? value : Value(clean);
}

/// Such a key is the user's name for a setting far more often than it is a secret.
bool is_plain_word(const Value& key) {
  return key.is_string() && key.as_string().find_first_not_of("abcdefghijklmnopqrstuvwxyz_-") == std::string_view::npos;
}

Value scrubbed_as(const Value& value, Text kind) {
  if (!value.is_dict() && !value.is_list_or_tuple()) return kind == Text::kKept ? value : scrubbed_leaf(value, kind);
  const jinja::DataNesting nesting;
  Value copy = value.is_dict() ? Value::dict() : Value::list();
  if (!value.is_dict()) {
    for (const Value& item : value.as_list()) copy.as_list().push_back(scrubbed_as(item, kind));
    return copy;
  }
  for (const auto& [key, item] : value.as_dict()) {
    const Value name = kind != Text::kUsers || is_plain_word(key) ? key : scrubbed_leaf(key, kind);
    copy.as_dict().set_key(name,
                           kind == Text::kSchema ? scrubbed(item, jinja::to_string(key)) : scrubbed_as(item, kind));
  }
  return copy;
}

/// A copy of a dict in which the entries that `is_users` picks are scrubbed.
template <typename Picker>
Value scrubbed_entries(const Value& dict, Picker is_users) {
  Value copy = Value::dict();
  for (const auto& [key, item] : dict.as_dict())
    copy.as_dict().set_key(key, is_users(jinja::to_string(key)) ? scrubbed_as(item, Text::kUsers) : item);
  return copy;
}

bool is_among(std::string_view word, std::string_view words) { return contains(words, concat({" ", word, " "})); }

/// Most keys of a config are the user's, and may be called `path` or `name` too.
Value scrubbed_config(const Value& config) {
  Value copy = scrubbed_entries(config, [](std::string_view key) {
    return !is_among(key,
                     " materialized access on_schema_change on_configuration_change incremental_strategy severity "
                     "group tags ");
  });
  const Value& overrides = copy["connection_overrides"];
  if (overrides["password"].truthy()) overrides.as_dict().set("password", kStars);
  return copy;
}

/// `retry` needs the other flags as they were typed. They hold paths, selections and fixed words.
Value scrubbed_flags(const Value& flags) {
  return scrubbed_entries(flags, [](std::string_view key) {
    return is_among(key, " vars args inline inline_direct sql invocation_command ");
  });
}

}  // namespace

Value scrubbed(const Value& value, std::string_view key) {
  if (!has_secrets()) return value;
  if (value.is_dict() && (key == "config" || key == "unrendered_config")) return scrubbed_config(value);
  if (key == "args" && value["invocation_command"].is_string()) return scrubbed_flags(value);
  const Text kind = text_under(key);
  // A column may have any of these names.
  const bool is_column = value.is_dict() && value.as_dict().contains("name");
  return scrubbed_as(value, is_column && kind == Text::kKept && key != "checksum" ? Text::kSchema : kind);
}

void append_scrubbed_json(std::string& out, const Value& value, const jinja::JsonStyle& style) {
  jinja::append_json(out, scrubbed(value), style);
}

Value variables_with_prefix(std::string_view prefix) {
  Value found = Value::dict();
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view variable = *entry;
    if (!variable.starts_with(prefix)) continue;
    variable.remove_prefix(prefix.size());
    const std::size_t equals = variable.find('=');
    found.as_dict().set(variable.substr(0, equals), variable.substr(equals + 1));
  }
  return found;
}

}  // namespace flowstone
