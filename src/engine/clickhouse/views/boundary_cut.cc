// The cut by a column of the source that holds when each row was inserted. The source itself keeps the rows that arrive
// during the change, so it takes no tap and no sight of the inserts.
#include <algorithm>

#include "engine/clickhouse/views/cut.h"
#include "engine/clickhouse/views/fill.h"
#include "engine/inspector.h"

namespace flowstone::clickhouse::views {
namespace {

class BoundaryCut final : public Cut {
 public:
  using Cut::Cut;

  /// The source must keep its rows, and the column must hold times that have passed.
  void check() const override {
    const auto refuse = [&](std::string_view why) {
      return runtime_error("`cutover_column` '{}' cannot divide the rows of {}: {}. Nothing was changed.",
                           feed_.boundary.column, source().display(), why)
          .hint("Name a DateTime column that holds when each row was inserted, such as one with DEFAULT now().");
    };
    if (feed_.sources.size() > 1 || !server_.table(source()).value_or(Table{}).is_merge_tree())
      throw refuse("the view must have one source, of the MergeTree family");
    const Columns columns = server_.db.describe(source_rows("1"));
    const Column* column = server_.dialect.find_column(columns, feed_.boundary.column);
    if (column == nullptr) throw refuse("there is no such column");
    if (!column->type.starts_with("DateTime")) throw refuse("its type is " + column->type);
    // A stored row whose time is past the gate's would be in neither the history nor the catch-up.
    if (has_rows(server_.db, fmt::format("{} where {} > now() + 2", source().sql(), quote(column->name))))
      throw refuse("it has times in the future");
  }

  bool read_history(Filling& filling) override {
    Boundary& boundary = filling.feed.boundary;
    server_.describe(gate(feed_.view.query, "<", 0).query);
    boundary.history_end = static_cast<std::int64_t>(server_.clock()) - (feed_.history ? boundary.lag : 0);
    if (!feed_.history) return true;
    boundary.history_rows = count_history();
    for (const Share& share : shares()) {
      const OnShare there(server_, share);
      if (count(history()) > 0) insert_history(filtered(feed_.view.query, within(history())), share);
    }
    return true;
  }

  Gated gate(std::string_view query, std::string_view comparison, std::int64_t time) const override {
    return {filtered(query, compared(comparison, time)), ""};
  }

  std::string missed_rows(Period period, const Share& /*share*/, const TableName& /*target*/) const override {
    return fmt::format("({})", in_target_types(feed_, filtered(feed_.view.query, within(after_history(period)))));
  }

  /// Counts the source's rows and not the query's, since a query that aggregates gives a row even for no input.
  std::int64_t count_missed_on(Period period, const Share& /*share*/) const override {
    return count(after_history(period));
  }

  std::optional<std::string> doubt() const override {
    const Boundary& boundary = feed_.boundary;
    if (!feed_.history || count_history() <= boundary.history_rows) return std::nullopt;
    return fmt::format("rows arrived more than `cutover_lag` ({} s) after their {}", boundary.lag, boundary.column);
  }

 private:
  const TableName& source() const { return feed_.sources.front(); }
  Period history() const { return {0, feed_.boundary.history_end}; }
  Period after_history(Period period) const {
    return {std::max(period.from, feed_.boundary.history_end), period.until};
  }

  std::string compared(std::string_view comparison, std::int64_t time) const {
    return fmt::format("{} {} toDateTime({})", quote(feed_.boundary.column), comparison, time);
  }

  /// A start of 0 is the very beginning, as a DateTime64 can be earlier than 1970.
  std::string within(Period period) const {
    return compared("<", period.until) + (period.from == 0 ? "" : " and " + compared(">=", period.from));
  }

  std::string source_rows(std::string_view condition) const {
    return fmt::format(
        "(select * from {} where {} settings asterisk_include_materialized_columns = 1, asterisk_include_alias_columns "
        "= 1)",
        source().sql(), condition);
  }

  std::string filtered(std::string_view query, std::string_view condition) const {
    return with_table(query, source(), source_rows(condition), server_.default_database());
  }

  std::int64_t count_history() const {
    std::int64_t rows = 0;
    for (const Share& share : shares()) {
      const OnShare there(server_, share);
      rows += count(history());
    }
    return rows;
  }

  std::int64_t count(Period period) const {
    server_.sync(source());
    return server_.number(fmt::format("select count() from {} where {}", source().sql(), within(period)));
  }
};

}  // namespace

std::unique_ptr<Cut> boundary_cut(Server& server, const Change& change, std::size_t index) {
  return std::make_unique<BoundaryCut>(server, change, index);
}

}  // namespace flowstone::clickhouse::views
