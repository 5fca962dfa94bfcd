#include "engine/clickhouse/views/cut.h"

#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/fill.h"
#include "engine/clickhouse/views/progress.h"

namespace flowstone::clickhouse::views {
namespace {

/// The history is read, and then the view is made. That is exact only if no row arrives in between: for a view with no
/// history, a refreshable one, or an embedded database. Otherwise the user has accepted the loss.
class WindowCut final : public Cut {
 public:
  using Cut::Cut;

  void check(const Deployment& /*deployment*/, bool /*sees_inserts*/) const override {}

  bool read_history(Filling& /*filling*/) override {
    try_view(feed_.view.query);
    if (feed_.history) insert_history(feed_.view.query);
    return true;
  }

  Gated gate(std::string_view query, std::string_view /*comparison*/, std::int64_t /*time*/) const override {
    return {std::string(query), ""};
  }
  std::string missed_rows(Period /*period*/) const override { return no_rows_of(slot_); }
};

}  // namespace

Cut::Cut(Server& server, const Change& change, std::size_t index)
    : server_(server),
      change_(change),
      feed_(change.feeds[index]),
      index_(index),
      tap_(change.tap(index)),
      slot_(change.slot(index)) {}

std::int64_t Cut::count_missed(Period period) const { return count_rows(server_.db, missed_rows(period)); }

void Cut::insert_history(std::string_view query) const {
  const Progress progress(server_, feed_.view.name, change_.draft());
  server_.db.run(fmt::format("insert into {} ({})\n{}", change_.draft().sql(), column_list(feed_.columns),
                             in_target_types(feed_, beside_target(query, change_.draft()))));
}

std::string Cut::beside_target(std::string_view query, const TableName& substitute) const {
  return feed_.reads_target ? with_table(query, change_.target, substitute.sql(), server_.default_database())
                            : std::string(query);
}

void Cut::try_view(std::string_view query) const {
  server_.db.run(create_sql({tap_, narrowed(feed_, query) + " where 0", feed_.view.refresh}, slot_));
}

Cuts cuts_for(Server& server, const Change& change, std::size_t index) {
  const Feed& feed = change.feeds[index];
  if (feed.tapped && !feed.boundary) return tap_cuts(server, change, index);
  Cuts cuts;
  cuts.push_back(feed.tapped ? boundary_cut(server, change, index)
                             : std::make_unique<WindowCut>(server, change, index));
  return cuts;
}

Error not_exact(const Feed& feed, std::string_view why) {
  return runtime_error("The view {} cannot be changed without a risk of losing rows: {}. Nothing was changed.",
                       feed.view.name.display(), why)
      .hint(
          "If the source has a column that holds when each row was inserted, name it as `cutover_column` on the model. "
          "Or pause the inserts and set cutover='window', with which rows that arrive during the change may be lost.");
}

}  // namespace flowstone::clickhouse::views
