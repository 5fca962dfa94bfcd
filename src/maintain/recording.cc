// What Maintenance notes after a node's write.

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.h"
#include "base/hash.h"
#include "base/threads.h"
#include "maintain/maintenance.h"

namespace flowstone::maintain {
namespace {

/// A node that took this long gets a record even where Records::admits() said no.
constexpr double kSlowSeconds = 0.05;
/// A patch has a few statements of its own, and so gains nothing on a rebuild that is quicker than this.
constexpr double kQuickSeconds = 0.1;
/// About how many statements a look at a test's inputs takes, and a table's rebuild.
constexpr double kTripsOfLook = 5;
constexpr double kTripsOfRebuild = 8;
/// About what one core takes to fingerprint a value. Putting a row into its slice counts as four values.
constexpr double kSecondsForValue = 2e-9;
constexpr double kScansForRebuild = 2;
constexpr std::int64_t kMostMisses = 2;
constexpr std::int64_t kFirstRest = 8;
constexpr std::int64_t kLongestRest = 64;

std::string new_id() { return replace_all(random_uuid(), "-", ""); }

double seconds_to_scan(const Watched& input, const Columns& columns, std::int64_t rows) {
  const auto values =
      4 + std::ranges::count_if(columns, [&](const Column& column) { return input.reads(column.name); });
  return kSecondsForValue * static_cast<double>(rows * values) / static_cast<double>(core_count());
}

}  // namespace

void Maintenance::note_draft(const Relation& draft) {
  if (is_hopeless_ || watcher_.guards_tables()) return;
  is_hopeless_ = !doubt_in([&] {
                    const Watched table{.name = draft.render(), .relation = draft};
                    Proof proof = watcher_.prove(session_, table);
                    if (plan_.action == Plan::Action::kPatch && kept_digest_) {
                      proof.digest = *kept_digest_ + watcher_.digest(session_, table, plan_.condition).value_or(0);
                    } else if (proof.is_fragile) {
                      proof.digest = watcher_.digest(session_, table, "");
                    }
                    // The draft began as a copy, which may have caught another program's write. Only the digest would
                    // show that.
                    if (plan_.action == Plan::Action::kPatch &&
                        watcher_.prove(session_, outputs_.at(0)).layout != output_proofs_.at(0).layout) {
                      proof.layout.clear();
                      if (!kept_digest_) proof.digest.reset();
                    }
                    records_.note_digest(proof);
                    draft_proof_ = std::move(proof);
                  }).empty();
}

/// There a test is looked at only once it has been slower than that look. No other node depends on its being skipped.
bool Maintenance::is_left_unproved(double seconds) {
  const bool is_quick = seconds < kTripsOfLook * round_trip_;
  if (is_quick == was_recorded_) records_.add({.node = subject_.node, .is_withdrawn = is_quick});
  return is_quick || !was_recorded_;
}

void Maintenance::finish(std::int64_t rows, double seconds) {
  const bool is_rebuilt = plan_.action == Plan::Action::kRebuild;
  if (is_rebuilt && round_trip_ > 0 && !subject_.output && is_left_unproved(seconds)) return;
  if (is_hopeless_ || (plan_.action == Plan::Action::kSkip && !is_stale_) || (!survey_ && seconds < kSlowSeconds))
    return;
  const std::string doubt = doubt_in([&] {
    if (!survey_) {
      look();
      if (!std::ranges::all_of(survey_->inputs, &Watched::is_guarded))
        throw Doubt("its files were not looked at first");
    }
    const auto was_written = [&](const Watched& view) { return watcher_.writes_since(view, started_) > 0; };
    if (watcher_.was_set_up_since(started_) || std::ranges::any_of(survey_->views, was_written))
      throw Doubt("a view, a function or a setting may have changed while it was built");
    Draft draft{subject_.node, {definition_}, started_, plan_.action != Plan::Action::kSkip, survey_->inputs};
    for (const Watched& input : draft.inputs) draft.record.inputs.push_back({item_name(input)});
    if (record_ && record_->inputs.size() == inputs_.size()) {
      if (has_missed_) draft.record.misses = record_->misses + 1;
      if (is_rebuilt && !has_missed_) draft.record.misses = record_->misses;
      draft.record.rest = std::max<std::int64_t>(record_->rest - (is_rebuilt ? 1 : 0), 0);
      if (!is_rebuilt) draft.record.inputs = record_->inputs;
    }
    note_outputs(draft);
    if (is_rebuilt && subject_.may_be_patched) slice_inputs(draft, rows, seconds - (kTripsOfRebuild * round_trip_));
    for (std::size_t i = 0; i < inputs_.size(); ++i) note_input(draft, i);
    records_.add(std::move(draft));
  });
  if (doubt.empty()) return;
  session_.runtime().events.emit(
      {"AdapterEventDebug", Level::kDebug, fmt::format("No record is kept of {}, because {}.", subject_.node, doubt)});
}

void Maintenance::note_outputs(Draft& draft) {
  if (!subject_.output) return;
  const Survey own = survey(session_, watcher_, *subject_.output);
  draft.outputs = own.inputs;
  for (std::size_t i = 0; i < own.inputs.size(); ++i) {
    const Watched& output = own.inputs[i];
    Proof proof;
    if (plan_.action == Plan::Action::kSkip) {
      proof = output_proofs_.at(i);
    } else if (!output.is_guarded) {
      proof = watcher_.prove(session_, output);
      if (output.kind == Watched::Kind::kTable) {
        if (!draft_proof_) throw Doubt("its table was written in place");
        proof.layout = draft_proof_->layout;
        proof.digest = draft_proof_->digest;
      }
    }
    draft.record.outputs.push_back({item_name(output), std::move(proof)});
  }
  // The last one stands for the view that leads to them, if there is one.
  draft.record.outputs.push_back({sha256(own.text)});
}

void Maintenance::note_input(Draft& draft, std::size_t index) {
  const Watched& watched = draft.inputs[index];
  Record::Item& item = draft.record.inputs[index];
  Input& input = inputs_[index];
  if (input.slices) item.slices = new_id();
  if (input.proof) item.proof = *input.proof;
  if (!watched.is_guarded && input.proof && (!item.slices.empty() || item.proof.digest)) {
    const Proof& before = *input.proof;
    const Proof after = watcher_.prove(session_, watched);
    const bool is_still = before.layout.empty() ? watched.kind == Watched::Kind::kFiles &&
                                                      before.digest == watcher_.digest(session_, watched, "")
                                                : before.layout == after.layout;
    if (!is_still) {
      item.proof = {before.shape};
      const std::string doubt = doubt_in([&] {
        if (item.slices.empty()) return;
        if (!input.slices) input.slices = records_.slices(session_, subject_.node, item);
        item.slices = new_id();
        Slicing(session_, watcher_, watched).note_arrivals(*input.slices, before, after);
      });
      if (!doubt.empty()) {
        item = {item.name, item.proof, "", doubt};
        input.slices.reset();
      }
    }
  }
  if (item.slices.empty() && record_ && index < record_->inputs.size() && !record_->inputs[index].slices.empty())
    draft.dropped.push_back(item.name);
  draft.slices.push_back(std::move(input.slices));
}

void Maintenance::slice_inputs(Draft& draft, std::int64_t rows, double seconds) {
  Record& record = draft.record;
  std::vector<Columns> columns;
  std::vector<std::vector<KeyPair>> keys;
  Columns given;
  Columns table;
  const std::string obstacle = doubt_in([&] {
    if (!always_patches()) {
      if (seconds < kQuickSeconds) throw Doubt("a rebuild is as quick as a patch");
      if (has_missed_ && record.misses >= kMostMisses)
        record.rest = std::min(kFirstRest * (record.misses - kMostMisses + 1), kLongestRest);
      if (record.rest > 0) throw Doubt("its last changes were too large to patch, so Flowstone does not look for now");
    }
    for (const Watched& input : draft.inputs) columns.push_back(session_.describe(input.name));
    keys = find_keys(*survey_, columns, session_.dialect());
    watcher_.slicer().check(session_, draft.outputs.at(0), subject_.config, true);
    given = session_.describe(in_brackets(subject_.query));
    table = session_.describe(*subject_.output);
  });
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const Watched& watched = draft.inputs[i];
    Input& input = inputs_[i];
    // Slices that were brought up to date on the way here, or whose input is unchanged, need no second scan.
    const bool has_slices = input.slices && std::ssize(input.slices->slices) > 1;
    if (!has_slices || !obstacle.empty()) input.slices.reset();
    record.inputs[i].unpatchable = obstacle;
    if (input.slices || !obstacle.empty()) continue;
    if (input.is_same && record_ && !record_->inputs[i].slices.empty()) {
      record.inputs[i].slices = record_->inputs[i].slices;
      continue;
    }
    record.inputs[i].unpatchable = doubt_in([&] {
      watcher_.slicer().check(session_, watched, subject_.config, false);
      Proof proof = watched.is_guarded ? Proof() : input.proof.value();
      if (proof.rows == 0) proof.rows = count_rows(session_, watched.name);
      if (!always_patches() && kScansForRebuild * seconds_to_scan(watched, columns[i], proof.rows) > seconds)
        throw Doubt("finding its changes would take about as long as a rebuild");
      const Instant start = now();
      input.slices = Slicing(session_, watcher_, watched).slice(proof, columns[i], keys[i], given, table, rows);
      // The estimate was too low. These slices are paid for, but those after a further rebuild would not be worth it.
      if (seconds_since(start) > seconds) record.rest = kLongestRest;
    });
  }
}

}  // namespace flowstone::maintain
