#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "jinja/value.h"

namespace flowstone::compare {

enum class Status : std::uint8_t { kMatch, kDrift, kRepaired, kUnverifiable, kError };

std::string_view status_name(Status status);

struct Repair {
  bool wanted = false;
  bool delete_extra = false;
};

/// How a table compares with its query. After a repair, it still has what was found before.
struct Verdict {
  struct Sample {
    std::string_view kind;  ///< "missing", "extra" or "different".
    std::string key;        ///< With no key, the row's first columns.
  };
  struct Tally {
    std::string column;
    std::int64_t rows = 0;
  };
  struct Omission {
    std::string column;
    std::string_view why;
  };

  Status status = Status::kMatch;
  std::string reason;  ///< For kUnverifiable and kError.
  std::int64_t missing = 0;
  std::int64_t extra = 0;
  std::int64_t different = 0;
  std::int64_t pending = 0;
  std::vector<Sample> samples;
  std::vector<Tally> columns;  ///< The columns in which the `different` rows differ.
  std::vector<Omission> left_out;
  Strings notes;
  std::string refusal;         ///< Why a repair changes nothing, and what would settle it; "" if it goes ahead.
  bool keeps_extra = false;    ///< Whether the extra rows stay, even under `--delete-extra`.
  bool deletes_extra = false;  ///< Whether they go without that flag, as a run would have deleted them.
  bool was_written = false;    ///< Whether a repair has changed the table.
  bool could_double = false;   ///< Whether the refusal is for extra rows that may be old versions.

  bool has_drift() const { return missing + extra + different > 0; }
  bool deletes(Repair repair) const { return (repair.delete_extra || deletes_extra) && !keeps_extra; }
  bool needs(Repair repair) const {
    return repair.wanted && status == Status::kDrift && refusal.empty() &&
           missing + different + (deletes(repair) ? extra : 0) > 0;
  }
  /// Names the views that read a repaired table, if any do.
  void note_unfired(const Strings& views);
  /// Adds what was found on another shard. The worse status counts.
  void add(const Verdict& shard);
  /// Takes its status from a second comparison, made after a repair.
  void confirm(const Verdict& after, Repair repair);
};

Verdict unverifiable(std::string reason);
/// A new dict, as verify.json has it.
jinja::Value verdict_value(const Verdict& verdict);

}  // namespace flowstone::compare
