#pragma once

#include <string>
#include <string_view>

#include "manifest/events.h"
#include "manifest/node.h"

// Warnings about incremental models that dbt does not have.
namespace flowstone {

/// The rule by which a model silences the warning that its SQL has changed since its last full build.
inline constexpr std::string_view kSqlChanged = "sql-changed";

/// The rules that the model's `meta` lists under `flowstone_ignore`.
Strings silenced_rules(const Node& node);
bool is_silenced(const Node& node, std::string_view rule);

/// `--warn-error` leaves it a warning, or a project that passes under dbt would stop loading.
void advise(Events& events, const Node& node, std::string_view event, std::string_view message);

}  // namespace flowstone
