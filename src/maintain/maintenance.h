#pragma once

#include <functional>
#include <optional>
#include <string>

#include "maintain/records.h"
#include "maintain/slicing.h"

namespace flowstone::maintain {

/// What is to be kept up to date.
struct Subject {
  std::string node;                ///< The name of its record.
  std::string settings;            ///< All else that decides what it gives, such as its configs.
  std::string query;               ///< "" for a seed.
  std::optional<Relation> output;  ///< Nothing for a test.
  bool may_be_patched = false;
  jinja::Value config;
  std::string circumstances;  ///< What the profile and the flags add to `settings`.
};

struct Plan {
  enum class Action : std::uint8_t { kRebuild, kSkip, kPatch };

  Action action = Action::kRebuild;
  std::string reason;     ///< For a rebuild. It can follow "because".
  std::string condition;  ///< For the table's rows that a patch takes out.
  std::string query;      ///< For the rows that it puts in, with the table's columns.
};

/// Decides how much of one node must be built, and notes what the next run needs for the same. It writes no table, and
/// throws nothing but an interruption. The session must not be in a transaction.
class Maintenance {
 public:
  Maintenance(Session& session, Subject subject);

  /// `forced` is why the node must be rebuilt whatever has changed, or "".
  Plan plan(std::string forced);
  /// After plan(): whether the node's record is of another definition.
  bool is_redefined() const { return is_redefined_; }
  /// Call it if the planned patch has failed, before the rebuild.
  void give_up_patch();
  /// Call it with a table that is about to take the output's name. Nobody else can have written to that.
  void note_draft(const Relation& draft);
  /// Call it after the plan was carried out. `rows` is what a rebuild wrote, and `seconds` how long it took.
  void finish(std::int64_t rows, double seconds);

 private:
  struct Input {
    std::optional<Proof> proof;  ///< From before the write.
    std::optional<Slices> slices;
    bool is_same = false;
  };

  void look();
  /// Throws a Doubt with the reason for a rebuild.
  Plan compare(const Record& record);
  /// Gives the proof as it is now, with a digest if that was needed.
  std::pair<Proof, bool> holds(const Watched& watched, const Proof& stored, bool may_scan);
  void check_outputs(const Record& record);
  Plan plan_patch(const Record& record);

  /// For a test on a distant server: gives whether it is to get no proofs from this run.
  bool is_left_unproved(double seconds);
  void note_outputs(Draft& draft);
  void note_input(Draft& draft, std::size_t index);
  /// After a rebuild: gives slices to the inputs for which they would pay.
  void slice_inputs(Draft& draft, std::int64_t rows, double seconds);

  Session& session_;
  Watcher& watcher_;
  Records& records_;
  const Subject subject_;
  const Watcher::Moment started_;
  std::optional<Record> record_;  ///< The stored one, if it has today's definition.
  std::optional<Survey> survey_;
  std::string definition_;
  std::vector<Input> inputs_;
  std::vector<Watched> outputs_;  ///< As they were found unchanged.
  std::vector<Proof> output_proofs_;
  std::optional<Proof> draft_proof_;
  std::optional<std::uint64_t> kept_digest_;  ///< Of the table's rows that a patch leaves.
  Plan plan_;
  bool is_hopeless_ = false;  ///< Whether no record could be used.
  bool has_missed_ = false;   ///< Whether it had slices, and is rebuilt all the same.
  bool is_redefined_ = false;
  bool was_recorded_ = false;
  double round_trip_ = 0;  ///< What Records::round_trip() gives.
  bool is_stale_ = false;  ///< Whether a skipped node's record should be renewed.
};

/// A hash of Watched::name.
std::string item_name(const Watched& watched);

}  // namespace flowstone::maintain
