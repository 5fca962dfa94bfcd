#pragma once

#include <string_view>

#include "compare/diff.h"
#include "verify/verified_model.h"

// What a repair must leave alone: what the user declared, and rows that may be history.
namespace flowstone::verify {

bool forbids_full_refresh(const Node& model);
/// Protects the columns that the model's merge does not copy to a row that it matches.
void protect_unmerged(Layout& layout, const ModelConfig& config);

/// Whether a hook writes to the table. If so, the drift may be its work, and the verdict becomes unverifiable.
bool is_hooked(const VerifiedModel& verified, const Relation& table, Verdict& verdict);
/// Refuses a repair that could leave two versions of a row, and keeps one from emptying the table. `expected` is a
/// source with the query's rows, and `declared` the model's `unique_key`.
void keep_one_version(const VerifiedModel& verified, const Layout& layout, const Diff& diff, std::string_view expected,
                      const Key& declared, Verdict& verdict);
/// For a table of totals: refuses to replace one if the source may have dropped a part of its group. True if it does.
bool keep_totals(const VerifiedModel& verified, Verdict& verdict);
/// Applies all the rules for an incremental model to a verdict of drift.
void apply_repair_rules(const VerifiedModel& verified, const Layout& layout, const Diff& diff, Verdict& verdict);

}  // namespace flowstone::verify
