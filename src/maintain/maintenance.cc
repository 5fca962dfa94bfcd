// Deciding what a node needs. recording.cc has what follows its write.

#include "maintain/maintenance.h"

#include <fmt/core.h>
#include <algorithm>

#include "base/hash.h"
#include "base/version.h"
#include "engine/edits.h"
#include "jinja/ops.h"

namespace flowstone::maintain {
namespace {

/// Past this share of an input's rows, a rebuild is quicker than a patch.
constexpr double kMostDirty = 0.3;

}  // namespace

std::string item_name(const Watched& watched) { return sha256(watched.name).substr(0, 16); }

Maintenance::Maintenance(Session& session, Subject subject)
    : session_(session),
      watcher_(session.runtime().engine.watcher()),
      records_(Records::of(session.runtime())),
      subject_(std::move(subject)),
      started_(watcher_.now()) {}

/// A definition is three hashes: of the node's logic, of its surroundings, and of the user.
constexpr std::size_t kPartSize = 32;

Plan Maintenance::plan(std::string forced) {
  std::optional<Record> stored;
  std::string doubt = doubt_in([&] {
    watcher_.surroundings(session_);
    stored = records_.find(session_, subject_.node);
    was_recorded_ = stored.has_value();
    round_trip_ = records_.round_trip(session_);
    const bool may_be_quicker_unproved = round_trip_ > 0 && !subject_.output;
    if (stored || (watcher_.guards_tables() ? records_.admits() : !may_be_quicker_unproved)) look();
    if (stored && stored->definition.empty()) stored.reset();
  });
  is_hopeless_ = !doubt.empty();
  if (stored && !definition_.empty()) {
    const auto differs = [&](std::size_t part) {
      return stored->definition.size() != definition_.size() ||
             stored->definition.compare(part * kPartSize, kPartSize, definition_, part * kPartSize, kPartSize) != 0;
    };
    is_redefined_ = differs(0);
    // Another user's plan is of a build by the one who built it last, whose settings are not to be seen.
    const bool is_for_other = session_.runtime().outlook != nullptr && differs(2);
    if (!is_redefined_ && (is_for_other || stored->definition == definition_)) record_ = stored;
    if (!is_redefined_ && !record_)
      doubt = "the user, the settings, or the version of Flowstone or the engine has changed";
  }
  if (!forced.empty()) doubt = std::move(forced);
  if (doubt.empty() && !stored) doubt = "there is no record of how it was built";
  if (doubt.empty() && !record_) doubt = "its query, its configs, a view that it reads or a setting has changed";
  if (doubt.empty() && record_) doubt = doubt_in([&] { plan_ = compare(*record_); });
  if (!doubt.empty()) plan_ = {.reason = std::move(doubt)};
  return plan_;
}

void Maintenance::look() {
  Survey found = subject_.query.empty() ? Survey() : survey(session_, watcher_, subject_.query);
  std::string text = concat({subject_.settings, "\n", found.text});
  inputs_.assign(found.inputs.size(), {});
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const Watched& input = found.inputs[i];
    text += input.name;
    if (input.is_guarded) continue;
    Proof& proof = inputs_[i].proof.emplace(watcher_.prove(session_, input));
    if (!proof.digest) proof.digest = records_.digest_of(proof.layout);
  }
  const std::string surroundings =
      concat({flowstone_version(), "\n", watcher_.surroundings(session_), subject_.circumstances});
  const std::string user = jinja::to_string(session_.runtime().target.settings["user"]);
  definition_ = concat({sha256(text).substr(0, kPartSize), sha256(surroundings).substr(0, kPartSize), md5(user)});
  survey_ = std::move(found);
}

std::pair<Proof, bool> Maintenance::holds(const Watched& watched, const Proof& stored, bool may_scan) {
  const auto known = std::ranges::find(survey_->inputs, &watched, [](const Watched& input) { return &input; });
  const std::optional<Proof> taken =
      known == survey_->inputs.end() ? std::nullopt : inputs_[known - survey_->inputs.begin()].proof;
  Proof proof = taken ? *taken : watcher_.prove(session_, watched);
  if (proof.shape != stored.shape) return {proof, false};
  const bool is_laid_out_alike = !proof.layout.empty() && proof.layout == stored.layout;
  if (is_laid_out_alike && !proof.digest) proof.digest = stored.digest;
  if (!proof.digest && stored.digest && may_scan) {
    proof.digest = watcher_.digest(session_, watched, "");
    // The digest may be of later rows than the layout.
    if (watcher_.prove(session_, watched).layout != proof.layout) proof.layout.clear();
  }
  records_.note_digest(proof);
  const bool is_same = is_laid_out_alike || (stored.digest && proof.digest == stored.digest);
  is_stale_ |= is_same && proof.layout != stored.layout;
  return {proof, is_same};
}

Plan Maintenance::compare(const Record& record) {
  if (record.inputs.size() != inputs_.size()) throw Doubt("there is no record of how it was built");
  const auto has_slices = [](const Record::Item& item) { return !item.slices.empty(); };
  bool is_same = true;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const Watched& watched = survey_->inputs[i];
    const Record::Item& item = record.inputs[i];
    Input& input = inputs_[i];
    if (!watched.is_new || has_slices(item))
      std::tie(input.proof, input.is_same) = holds(watched, item.proof, !has_slices(item));
    if (input.is_same) continue;
    is_same = false;
    if (has_slices(item) && input.proof->shape == item.proof.shape) continue;
    has_missed_ = std::ranges::any_of(record.inputs, has_slices);
    throw Doubt(fmt::format("{} has changed{}{}", watched.display(), item.unpatchable.empty() ? "" : ", and ",
                            item.unpatchable));
  }
  check_outputs(record);
  return is_same ? Plan{Plan::Action::kSkip} : plan_patch(record);
}

void Maintenance::check_outputs(const Record& record) {
  if (!subject_.output) return;
  Survey own = survey(session_, watcher_, *subject_.output);
  bool is_same = own.inputs.size() + 1 == record.outputs.size() && record.outputs.back().name == sha256(own.text);
  for (std::size_t i = 0; is_same && i < own.inputs.size(); ++i) {
    is_same = item_name(own.inputs[i]) == record.outputs[i].name && !own.inputs[i].is_new;
    if (is_same) std::tie(output_proofs_.emplace_back(), is_same) = holds(own.inputs[i], record.outputs[i].proof, true);
  }
  if (!is_same) throw Doubt(fmt::format("something else has written to {}", subject_.output->display()));
  outputs_ = std::move(own.inputs);
}

/// Inputs are taken one after another, each by its own key. A row that is in none of their dirty slices is the same
/// after each of those steps, and so after all.
Plan Maintenance::plan_patch(const Record& record) {
  has_missed_ = true;
  std::vector<std::pair<const Watched*, Dirt>> dirts;
  double share = 0;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    Input& input = inputs_[i];
    const Watched& watched = survey_->inputs[i];
    if (input.is_same) continue;
    Slices slices = records_.slices(session_, subject_.node, record.inputs[i]);
    std::optional<Dirt> dirt = Slicing(session_, watcher_, watched).update(slices, *input.proof);
    input.slices = std::move(slices);
    if (!dirt) continue;
    share += dirt->share;
    if (share > kMostDirty && !always_patches())
      throw Doubt(fmt::format("so much of {} has changed that a patch would take longer", watched.display()));
    dirts.emplace_back(&watched, std::move(*dirt));
  }
  has_missed_ = false;
  is_stale_ = true;
  if (dirts.empty()) return {Plan::Action::kSkip};

  const std::string columns = quoted_names(session_.describe(*subject_.output), session_.dialect());
  Strings conditions;
  Strings queries;
  for (const auto& [watched, dirt] : dirts) {
    std::string& query = queries.emplace_back(fmt::format("select {} from {} as _flowstone_rows\nwhere {}", columns,
                                                          in_brackets(subject_.query), dirt.in_output));
    if (!conditions.empty()) query += fmt::format(" and not coalesce({}, false)", join(conditions, " or "));
    if (dirts.size() == 1) query = watcher_.slicer().restricted(query, *watched, dirt.in_input);
    conditions.push_back(dirt.in_output);
  }
  Plan patch{Plan::Action::kPatch, "", join(conditions, " or "), join(queries, "\nunion all\n")};
  if (const std::optional<std::uint64_t> whole = output_proofs_.at(0).digest) {
    if (const auto removed = watcher_.digest(session_, outputs_.at(0), patch.condition))
      kept_digest_ = *whole - *removed;
  }
  return patch;
}

void Maintenance::give_up_patch() {
  plan_ = {};
  has_missed_ = true;
  draft_proof_.reset();
}

}  // namespace flowstone::maintain
