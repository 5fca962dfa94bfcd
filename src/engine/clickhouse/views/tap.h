#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "engine/clickhouse/views/cut.h"

// The cuts by the time at which each insert started. A temporary view, the tap, keeps in the slot what the inserts
// bring during the change. The cuts differ in how they read a history that has none of the slot's unread rows.
namespace flowstone::clickhouse::views {

/// The columns that a slot has besides the rows: when each row's insert started, and its id. For an insert in the
/// background, they are the time of the row's arrival and "".
inline constexpr std::string_view kStartColumn = "_flowstone_start";
inline constexpr std::string_view kInsertColumn = "_flowstone_insert";

/// Each host has its own slot, so a writer waits for no other host.
void create_slot(Server& server, const TableName& slot, const Feed& feed, const Table& source);

/// By itself, it serves a feed that wants no history.
class TapCut : public Cut {
 public:
  TapCut(Server& server, const Change& change, std::size_t index);

  bool read_history(Filling& filling) override;
  Gated gate(std::string_view query, std::string_view comparison, std::int64_t time) const override;
  std::string missed_rows(Period period, const Share& share, const TableName& target) const override;
  std::int64_t count_missed_on(Period period, const Share& share) const override;
  bool has_tap() const override { return true; }
  std::int64_t count_background() const override;
  std::optional<std::string> doubt() const override;

 protected:
  std::string tap_sql(std::string_view keyword) const;
  /// When it returns, every insert that has not ended goes through the tap.
  void create_tap() const;
  /// What follows `from` for all the slot's rows on the share.
  std::string slot_rows(const Share& share = {}) const;
  /// The view's query over these rows of a slot, if the slot holds the source's own columns.
  std::string over_slot(std::string_view rows) const;
  /// A text that changes when the feed's sources get rows. It needs no grant but `SELECT` on them.
  std::string marks() const;

  const TableName tap_;
  const TableName slot_;

 private:
  std::string unread_rows(Period period, const Share& share) const;
};

/// The history is read from hard links to the source's parts. `system.part_log` tells which tapped inserts those hold.
std::unique_ptr<Cut> snapshot_cut(Server& server, const Change& change, std::size_t index);

}  // namespace flowstone::clickhouse::views
