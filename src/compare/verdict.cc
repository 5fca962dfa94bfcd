#include "compare/verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace flowstone::compare {

using jinja::Value;

std::string_view status_name(Status status) {
  constexpr auto kNames = std::to_array<std::string_view>({"match", "drift", "repaired", "unverifiable", "error"});
  return kNames.at(static_cast<std::size_t>(status));
}

void Verdict::add(const Verdict& shard) {
  constexpr std::array kByGravity = {Status::kMatch, Status::kRepaired, Status::kUnverifiable, Status::kDrift,
                                     Status::kError};
  if (std::ranges::find(kByGravity, shard.status) > std::ranges::find(kByGravity, status)) {
    status = shard.status;
    reason = shard.reason;
  }
  if (refusal.empty()) refusal = shard.refusal;
  was_written |= shard.was_written;
  keeps_extra |= shard.keeps_extra;
  could_double |= shard.could_double;
  missing += shard.missing;
  extra += shard.extra;
  different += shard.different;
  pending += shard.pending;
  samples.insert(samples.end(), shard.samples.begin(), shard.samples.end());
  for (const Tally& tally : shard.columns) {
    const auto known = std::ranges::find(columns, tally.column, &Tally::column);
    (known != columns.end() ? *known : columns.emplace_back(Tally{tally.column})).rows += tally.rows;
  }
  for (const Omission& omission : shard.left_out) {
    if (std::ranges::count(left_out, omission.column, &Omission::column) == 0) left_out.push_back(omission);
  }
  for (const std::string& note : shard.notes) {
    if (std::ranges::count(notes, note) == 0) notes.push_back(note);
  }
}

void Verdict::confirm(const Verdict& after, Repair repair) {
  status = after.status == Status::kMatch ? Status::kRepaired : after.status;
  reason = after.reason;
  was_written = true;
  if (after.missing + after.different + (after.deletes(repair) ? after.extra : 0) > 0) {
    notes.push_back(fmt::format("After the repair, {} missing, {} extra and {} different rows remain.", after.missing,
                                after.extra, after.different));
  } else if (after.extra > 0) {
    notes.emplace_back("All but the extra rows were repaired.");
  }
}

void Verdict::note_unfired(const Strings& views) {
  if (views.empty()) return;
  notes.push_back(
      fmt::format("The repair fired none of the views that read the table ({}), since they may have counted its "
                  "rows already. A target that equalled its views' queries is refilled. Verify and repair the others.",
                  join(views, ", ")));
}

Verdict unverifiable(std::string reason) { return {.status = Status::kUnverifiable, .reason = std::move(reason)}; }

Value verdict_value(const Verdict& verdict) {
  const Value samples =
      Value::dict({{"missing", Value::list()}, {"extra", Value::list()}, {"different", Value::list()}});
  for (const auto& sample : verdict.samples) samples[sample.kind].as_list().emplace_back(sample.key);
  const Value columns = Value::dict();
  for (const auto& tally : verdict.columns) columns.as_dict().set(tally.column, tally.rows);
  const Value left_out = Value::dict();
  for (const auto& omission : verdict.left_out) left_out.as_dict().set(omission.column, omission.why);
  return Value::dict({{"status", status_name(verdict.status)},
                      {"missing", verdict.missing},
                      {"extra", verdict.extra},
                      {"different", verdict.different},
                      {"pending", verdict.pending},
                      {"reason", verdict.reason.empty() ? Value() : Value(verdict.reason)},
                      {"repair_refused", verdict.refusal.empty() ? Value() : Value(verdict.refusal)},
                      {"samples", samples},
                      {"different_columns", columns},
                      {"ignored_columns", left_out},
                      {"notes", Value::list_of(verdict.notes)}});
}

}  // namespace flowstone::compare
