#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/dialect.h"

namespace flowstone::clickhouse {

/// The name of a table of Flowstone's own that serves the target.
Relation work_table(const Relation& target, std::string_view purpose);
/// The query's rows, in the query's types.
Relation batch_table(const Relation& target);
/// The keys whose history a snapshot's run may change.
Relation keys_table(const Relation& target);
/// The batch's rows in a copy of the target's structure, which proves that they fit. Its comment is the journal.
Relation stage_table(const Relation& target);
/// Makes the stage, empty. `has_parts` says whether the target is of the MergeTree family.
Relation create_stage(Executor& db, const Relation& target, bool has_parts);
/// Whether the user has the privileges for Journal::Mode::kMove.
bool may_move_parts(Executor& db, const Relation& target);
/// If the target is sharded, stage_table() is a front for the stage of its local table.
void drop_stage(Executor& db, const Relation& target);

/// The writes that apply a staged batch to its target. Once it is saved, any run can finish them, each exactly once.
struct Journal {
  enum class Mode : std::uint8_t {
    kMove,     ///< The stage's partitions are moved over. What has been moved is gone from the stage.
    kReplace,  ///< They replace the target's, which can be done twice.
    kInsert,   ///< For a target that views read, or that has no partitions. Its progress has to be worked out.
  };

  Mode mode = Mode::kMove;
  std::string target_uuid;  ///< A journal for a table that has since been rebuilt is void.
  std::string remove;       ///< The delete that comes first; "" if there is none or it is done.

  // For kInsert.
  std::string columns;  ///< As SQL, like the next two.
  std::string rows;
  std::string settings;
  bool merges = false;                 ///< Whether the target's rows cannot be counted, as when its engine merges them.
  std::optional<std::int64_t> before;  ///< The target's measure just before the insert; nothing if that was never sent.
  // The first release wrote neither of these.
  std::optional<std::int64_t> newest;  ///< Where rows merge, the number of the last insert before this one.
  std::string token;                   ///< Stands in the insert's text, by which the server's log finds it.

  std::int64_t step = 0;  ///< How often it was saved. On a cluster, a save may reach only some of the hosts.

  /// Nothing if the comment is no journal. Throws for one in a later format, or written with another `on_cluster`.
  static std::optional<Journal> parse(std::string_view comment, bool on_cluster = false);
  void save(Executor& db, const Relation& target);
  /// Does what is left, and drops the stage.
  void finish(Executor& db, const Relation& target);
};

}  // namespace flowstone::clickhouse
