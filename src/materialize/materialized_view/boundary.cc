#include "materialize/materialized_view/boundary.h"
#include "engine/inspector.h"

namespace flowstone::views {
namespace {

std::string compared(const Feed& feed, std::string_view comparison, std::int64_t time) {
  return fmt::format("{} {} toDateTime({})", quote_name(feed.boundary.column, '`'), comparison, time);
}

/// A time of 0 is the very beginning, as a DateTime64 can be earlier than 1970.
std::string span(const Feed& feed, std::int64_t from, std::int64_t until) {
  return compared(feed, "<", until) + (from == 0 ? "" : " and " + compared(feed, ">=", from));
}

std::string rows_of(const TableName& source, std::string_view condition) {
  return fmt::format(
      "(select * from {} where {} settings asterisk_include_materialized_columns = 1, asterisk_include_alias_columns = "
      "1)",
      source.sql(), condition);
}

std::string filtered(Server& server, const Feed& feed, std::string_view query, std::string_view condition) {
  const TableName& source = feed.sources.front();
  return with_table(query, source, rows_of(source, condition), server.default_database());
}

}  // namespace

void check_boundary(Server& server, const Feed& feed) {
  const TableName& source = feed.sources.front();
  const auto refuse = [&](std::string_view why) {
    return runtime_error("`cutover_column` '{}' cannot divide the rows of {}: {}. Nothing was changed.",
                         feed.boundary.column, source.display(), why)
        .hint("Name a DateTime column that holds when each row was inserted, such as one with DEFAULT now().");
  };
  if (feed.sources.size() > 1 || !server.table(source).value_or(Table{}).is_merge_tree())
    throw refuse("the view must have one source, of the MergeTree family");
  const Columns columns = server.dialect.inspector().describe(server.db, rows_of(source, "1"));
  const Column* column = server.dialect.find_column(columns, feed.boundary.column);
  if (column == nullptr) throw refuse("there is no such column");
  if (!column->type.starts_with("DateTime")) throw refuse("its type is " + column->type);
  // A stored row whose time is past the gate's would be in neither the history nor the catch-up.
  const std::string ahead =
      fmt::format("select 1 from {} where {} > now() + 2 limit 1", source.sql(), server.dialect.quote(column->name));
  if (!server.db.lookup(ahead).empty()) throw refuse("it has times in the future");
}

std::string beyond(Server& server, const Feed& feed, std::string_view query, std::string_view comparison,
                   std::int64_t time) {
  return filtered(server, feed, query, compared(feed, comparison, time));
}

std::string between(Server& server, const Feed& feed, std::int64_t from, std::int64_t until) {
  return filtered(server, feed, feed.view.query, span(feed, from, until));
}

std::int64_t count_between(Server& server, const Feed& feed, std::int64_t from, std::int64_t until) {
  return server.number(
      fmt::format("select count() from {} where {}", feed.sources.front().sql(), span(feed, from, until)));
}

}  // namespace flowstone::views
