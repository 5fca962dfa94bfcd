#include "engine/clickhouse/views/cut.h"

#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/fill.h"
#include "engine/clickhouse/views/progress.h"

namespace flowstone::clickhouse::views {
namespace {

/// The history is read, and then the view is made. That is exact only if no row arrives in between: for a view with no
/// history, a refreshable one, one whose queue is paused, or an embedded database. Otherwise the user has accepted the
/// loss.
class WindowCut final : public Cut {
 public:
  using Cut::Cut;

  bool read_history(Filling& /*filling*/) override {
    for (const Share& share : feed_.history ? shares() : Shares{}) insert_history(feed_.view.query, share);
    return true;
  }
  Gated gate(std::string_view query, std::string_view /*comparison*/, std::int64_t /*time*/) const override {
    return {std::string(query), ""};
  }
  std::string missed_rows(Period /*period*/, const Share& /*share*/, const TableName& target) const override {
    return no_rows_of(target);
  }
  std::int64_t count_missed_on(Period /*period*/, const Share& /*share*/) const override { return 0; }
};

}  // namespace

Cut::Cut(Server& server, const Change& change, std::size_t index)
    : server_(server), change_(change), feed_(change.feeds[index]), index_(index) {}

std::int64_t Cut::count_missed(Period period) const {
  std::int64_t count = 0;
  for (const Share& share : shares()) {
    const OnShare there(server_, share);
    count += count_missed_on(period, share);
  }
  return count;
}

const Shares& Cut::shares() const {
  if (shares_.empty()) shares_ = shares_of(server_, feed_.sources.empty() ? TableName{} : feed_.sources.front());
  return shares_;
}

void Cut::insert_history(std::string_view query, const Share& share) const {
  const OnShare there(server_, share);
  for (const TableName& source : feed_.sources) server_.sync(source);
  const Progress progress(server_, feed_.view.name, change_.draft());
  server_.db.run(fmt::format("insert into {} ({})\n{}", change_.draft().sql(), column_list(feed_.columns),
                             in_target_types(feed_, beside_target(query, change_.draft().sql()))));
}

std::string Cut::beside_target(std::string_view query, std::string_view substitute) const {
  return feed_.reads_target ? with_table(query, change_.target, substitute, server_.default_database())
                            : std::string(query);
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
