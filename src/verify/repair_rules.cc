#include "verify/repair_rules.h"

#include <algorithm>
#include <string>
#include <utility>

#include "compare/sums.h"
#include "compile/dry_render.h"
#include "engine/inspector.h"
#include "jinja/ops.h"

namespace flowstone::verify {
namespace {

void excuse(Verdict& verdict, std::string reason) {
  verdict.status = Status::kUnverifiable;
  verdict.reason = std::move(reason);
}

void keep_extra(const VerifiedModel& verified, Verdict& verdict, std::string_view why) {
  if (std::exchange(verdict.keeps_extra, true) || !verified.repair.delete_extra || verdict.extra == 0) return;
  verdict.notes.push_back(fmt::format("No extra row is deleted, since {}.", why));
}

/// The merge config that may have turned down the rows that differ; "" if there is none.
std::string_view selective_config(const Value& config, const Verdict& verdict) {
  for (const auto& [name, rows] :
       {std::pair("merge_clauses", verdict.missing + verdict.different + verdict.extra),
        std::pair("merge_update_condition", verdict.different), std::pair("merge_insert_condition", verdict.missing)}) {
    if (config[name].truthy() && rows > 0) return name;
  }
  return "";
}

/// Whether a row of the query adds up rows of its source, so that it shrinks when the source drops some.
bool totals_groups(const VerifiedModel& verified) {
  const std::vector<SqlToken> tokens = tokenize_sql(verified.query, verified.dialect.traits().syntax);
  const auto has = [&](auto is_pair) { return std::ranges::adjacent_find(tokens, is_pair) != tokens.end(); };
  return has([](const SqlToken& a, const SqlToken& b) { return a.is_word("group") && b.is_word("by"); }) &&
         has([](const SqlToken& a, const SqlToken& b) {
           return b.is_symbol('(') && (lower(a.text).starts_with("sum") || lower(a.text).starts_with("count"));
         });
}

/// A column that differs, and that a run computes from what the table already holds; "" if there is none.
std::string carried_column(const VerifiedModel& verified, const Verdict& verdict) {
  const std::string query =
      verdict.columns.empty() ? "" : dry_render(verified.session, verified.model, Mode::kIncrement);
  if (query.empty()) return "";
  compare::ViewInliner inliner(verified.session, *verified.comparer, verified.dialect.traits().syntax);
  const compare::Sums carried = compare::find_carried(verified.session, inliner, query, verified.build.relation);
  const auto found =
      std::ranges::find_if(verdict.columns, [&](const Verdict::Tally& tally) { return carried.has(tally.column); });
  return found == verdict.columns.end() ? "" : found->column;
}

}  // namespace

bool forbids_full_refresh(const Node& model) { return ModelConfig(model).full_refresh == FullRefresh::kNever; }

void protect_unmerged(Layout& layout, const ModelConfig& config) {
  if (config.strategy != Strategy::kMerge || layout.key.empty()) return;
  const auto named = [&](const Strings& texts) {
    Columns columns;
    for (const KeyPart& part : parse_key(texts, layout.columns, layout.dialect)) columns.push_back({part.name, ""});
    return columns;
  };
  const Columns included = named(*config.merge.update_columns);
  const Columns excluded = named(*config.merge.exclude_columns);
  Strings assigned;
  if (const Value& expressions = config.dict["merge_update_set_expressions"]; expressions.is_dict()) {
    for (const auto& entry : expressions.as_dict()) assigned.push_back(jinja::to_string(entry.key));
  }
  const Columns computed = named(assigned);
  for (const Column& column : layout.columns) {
    const auto is_in = [&](const Columns& list) { return layout.dialect.find_column(list, column.name) != nullptr; };
    if (layout.is_in_key(column.name)) continue;
    if (is_in(computed)) {
      layout.protect(column.name, "is in merge_update_set_expressions");
    } else if (is_in(excluded) || (!included.empty() && !is_in(included))) {
      layout.protect(column.name, "the merge does not update");
    }
  }
}

bool is_hooked(const VerifiedModel& verified, const Relation& table, Verdict& verdict) {
  const std::string hook = verified.hook_writes->of(verified.session, verified.model, table);
  if (!hook.empty()) excuse(verdict, hook + " writes to the table, so the rows that differ may be as they should");
  return !hook.empty();
}

void keep_one_version(const VerifiedModel& verified, const Layout& layout, const Diff& diff, std::string_view expected,
                      const Key& declared, Verdict& verdict) {
  if (verdict.extra > 0 && verified.repair.delete_extra && verdict.missing + verdict.different == 0 &&
      !has_rows(layout.db, expected)) {
    keep_extra(verified, verdict, "the query gives no row at all, and the table would be emptied");
  }
  if (verdict.deletes(verified.repair) || verdict.missing + verdict.different == 0) return;
  verdict.could_double = diff.could_double(declared, verdict.keeps_extra);
  if (!verdict.could_double) return;
  verdict.refusal = fmt::format(
      "An extra row may be history, or the old version of a row that the query now gives, which would then be there "
      "twice. {} would tell them apart.",
      verified.model.is_incremental() ? "A `unique_key` that names one row" : "An engine that merges rows by a key");
}

bool keep_totals(const VerifiedModel& verified, Verdict& verdict) {
  const bool holds_history =
      forbids_full_refresh(verified.model) || (verdict.extra > 0 && !verdict.deletes(verified.repair));
  if (verdict.different == 0 || !holds_history) return false;
  verdict.refusal =
      "The table may hold history that its source has dropped, so a total that differs may count rows that the query "
      "no longer sees. If the source has all the history that is wanted, a full refresh would settle it.";
  return true;
}

void apply_repair_rules(const VerifiedModel& verified, const Layout& layout, const Diff& diff, Verdict& verdict) {
  if (is_hooked(verified, verified.build.relation, verdict)) return;
  if (const std::string read = verified.hook_writes->consumed_by(verified.session, verified.model, verified.query);
      !read.empty())
    return excuse(verdict, fmt::format("its post-hook changes {}, so the query no longer reads what it did", read));
  const ModelConfig& config = verified.build.config();
  if (const std::string_view name = config.strategy == Strategy::kMerge ? selective_config(config.dict, verdict) : "";
      !name.empty())
    return excuse(verdict, fmt::format("its `{}` may have left the rows that differ as they are", name));
  if (verified.dialect.strategy(config) == Strategy::kCustom) {
    verdict.refusal = fmt::format(
        "Only the project's own strategy '{}' knows which rows belong in the table. Run with --full-refresh to build "
        "it from the query.",
        config.strategy_name);
    return;
  }
  if (forbids_full_refresh(verified.model)) {
    keep_extra(verified, verdict, "the model has `full_refresh: false`");
    if (verdict.different > 0 && diff.differs_in_a_group()) {
      verdict.refusal =
          "Several rows share a key, so replacing one may delete history, which `full_refresh: false` forbids. A "
          "`unique_key` that names one row would settle it.";
      return;
    }
  }
  if (totals_groups(verified) && keep_totals(verified, verdict)) return;
  if (const std::string column = carried_column(verified, verdict); !column.empty()) {
    verdict.refusal = fmt::format(
        "A run computes {} from what the table already holds, so it may have history that the query cannot give again. "
        "List it in `verify_ignore` to keep its values, or run with --full-refresh to give them up.",
        column);
    return;
  }
  keep_one_version(verified, layout, diff, in_brackets(verified.query),
                   parse_key(*config.unique_key, layout.columns, verified.dialect), verdict);
}

}  // namespace flowstone::verify
