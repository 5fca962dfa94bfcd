#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/clickhouse/views/hosts.h"
#include "engine/clickhouse/views/journal.h"
#include "engine/clickhouse/views/server.h"

// A cut divides the rows of a view's source into the history, which is read once, and the live rows, which the view
// gets. docs/cutover.md explains each cut. To add one, implement Cut, and offer it in cuts_for().
namespace flowstone::clickhouse::views {

/// In seconds since 1970, without its end.
struct Period {
  std::int64_t from = 0;
  std::int64_t until = std::numeric_limits<std::uint32_t>::max();
};

/// A view's query, and a condition on its rows or "". Together they pass only one side of a point in time.
struct Gated {
  std::string query;
  std::string condition;
};

/// What a cut works on while it reads the history. Whatever it needs later, it leaves in `feed`, which is journaled.
struct Filling {
  Journal& journal;
  Feed& feed;
  Table source;          ///< The first of a tapped feed's sources.
  std::string obstacle;  ///< What kept an earlier cut from its snapshot, for the last one's refusal.
};

class Cut {
 public:
  Cut(Server& server, const Change& change, std::size_t index);
  virtual ~Cut() = default;

  /// Throws if the cut would not be exact. It comes before anything is changed.
  virtual void check() const {}
  /// Reads the history into the draft, if the feed wants it. False, with the draft and the slot as they were, if this
  /// server or this source does not allow the cut.
  virtual bool read_history(Filling& filling) = 0;

  // The rest is asked only for a tapped feed, and perhaps by a later run than the one that read the history.

  /// The query over the rows whose time compares so with `time`. The comparison is "<" or ">=".
  virtual Gated gate(std::string_view query, std::string_view comparison, std::int64_t time) const = 0;
  /// The view's rows of the period that the history lacks, as what follows `from`. It is to be read on the share. A
  /// view that reads its own target reads `target` in its place.
  virtual std::string missed_rows(Period period, const Share& share, const TableName& target) const = 0;
  /// How many rows the share's source got in the period that the history lacks. Call it on the share.
  virtual std::int64_t count_missed_on(Period period, const Share& share) const = 0;
  /// The same for all shares.
  std::int64_t count_missed(Period period) const;
  /// Whether a tap keeps each insert until the gate is gone, so that one which came late can be noticed.
  virtual bool has_tap() const { return false; }
  /// How many of the rows that the tap has kept were inserted in the background.
  virtual std::int64_t count_background() const { return 0; }
  /// After the catch-up: why the target may be inexact all the same.
  virtual std::optional<std::string> doubt() const { return std::nullopt; }

  /// Those of the feed's source.
  const Shares& shares() const;

 protected:
  /// Gives the draft the query's rows on the share, once that has all the rows of the feed's sources.
  void insert_history(std::string_view query, const Share& share) const;
  /// The query with `substitute` in the place of the target, if the view reads the table that is being replaced.
  std::string beside_target(std::string_view query, std::string_view substitute) const;

  Server& server_;
  const Change& change_;
  const Feed& feed_;
  const std::size_t index_;

 private:
  mutable Shares shares_;
};

using Cuts = std::vector<std::unique_ptr<Cut>>;

/// The cuts to try for one of the change's feeds, in order. The last one succeeds or throws. They differ only in
/// read_history(), so the first speaks for all in the other steps.
Cuts cuts_for(Server& server, const Change& change, std::size_t index);

/// By the time at which each insert started. The history comes from a snapshot, or from a source that is quiet.
Cuts tap_cuts(Server& server, const Change& change, std::size_t index);
/// By the time in the feed's boundary column.
std::unique_ptr<Cut> boundary_cut(Server& server, const Change& change, std::size_t index);

/// The refusal of a change that could lose rows.
Error not_exact(const Feed& feed, std::string_view why);

inline constexpr std::string_view kHiddenFeed =
    "rows reach it in the background, as from a Kafka or Buffer table that is not listed for this user on this host. "
    "Seeing that table takes the grant SHOW TABLES on *.*";

}  // namespace flowstone::clickhouse::views
