#include "engine/clickhouse/connection.h"

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "base/hash.h"
#include "engine/clickhouse/cells.h"
#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/features.h"
#include "engine/clickhouse/on_cluster.h"
#include "engine/clickhouse/origin.h"
#include "engine/clickhouse/replica_path.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/server_error.h"
#include "engine/clickhouse/statement.h"
#include "engine/query_comment.h"
#include "jinja/ops.h"
#include "sql/tokens.h"

namespace flowstone::clickhouse {
namespace {

using Kind = Statement::Kind;

/// Appended rows are sent whenever this much has gathered.
constexpr std::size_t kBatchBytes = std::size_t{32} << 20U;

constexpr int kAllConnectionTriesFailed = 279;

/// Whether other runs recognize this statement by how it starts in `system.processes`. No comment may go in front of
/// such a statement.
bool is_watched_for(std::string_view sql) {
  constexpr std::string_view kInsert = "insert into ";
  return sql.starts_with(kLetFinish) ||
         (sql.starts_with(kInsert) && contains(sql.substr(0, sql.find(' ', kInsert.size())), "`_flowstone_"));
}

/// The server spreads a named tuple over indented lines, and a read-only user cannot ask it not to.
void put_types_on_one_line(QueryResult& description) {
  for (jinja::Values& row : description.rows) {
    if (row.size() < 2 || !row[1].is_string() || !contains(row[1].as_string(), "\n")) continue;
    std::string type;
    for (const std::string& line : split(row[1].as_string(), '\n'))
      type.append(type.ends_with(',') ? " " : "").append(trim(line));
    row[1] = type;
  }
}

/// Totals follow an empty line, which is read as a row where the only column is a text.
void drop_totals(QueryResult& result, std::string_view sql) {
  const std::size_t count = result.rows.size();
  if (result.names.size() != 1 || count < 2) return;
  if (const jinja::Value& gap = result.rows[count - 2].at(0); !gap.is_string() || gap.truthy()) return;
  const std::vector<SqlToken> tokens = tokenize_sql(sql, SqlSyntax::kBackslashes);
  const auto asks = [](const SqlToken& a, const SqlToken& b) {
    return a.depth == 0 && a.is_word("with") && b.is_word("totals");
  };
  // A query may also start with a common table expression of that name.
  if (std::adjacent_find(tokens.begin() + 1, tokens.end(), asks) != tokens.end()) result.rows.resize(count - 2);
}

class ClickHouseConnection final : public CommentedConnection, public AuthorshipAware {
 public:
  ClickHouseConnection(Server& server, bool (*stopped)())
      : server_(server),
        stopped_(stopped),
        zone_(server.zone),
        channel_(server.transport->open(tag_, server.settings)) {}

  QueryResult execute(std::string_view sql, Fetch fetch) override {
    interrupted_ = false;
    const Authorship authorship = std::exchange(authorship_, {}).value_or(Authorship{fetch == Fetch::kRows});
    const std::vector<Statement> statements = read_statements(sql);
    Reply reply;
    for (const Statement& statement : statements) {
      // A command that reads leaves a missing schema missing, unless the project's own SQL writes.
      if (authorship.builds || (authorship.by_project && statement.writes())) server_.make_schema();
      if (!authorship.by_project && statement.writes()) pins_->check_safe(statement.sql);
      const bool keeps_state = statement.kind == Kind::kSet || statement.kind == Kind::kSessionObject;
      const bool watched = is_watched_for(statement.sql);
      const QueryComment& added = watched && statement.has_rows ? QueryComment() : comment;
      const bool behind = !statement.has_rows && (watched || added.appends());
      const std::string changed = rewritten(statement);
      const std::string_view own = changed.empty() ? statement.sql : changed;
      const std::string text = added.add_to(own, behind);
      reply = send({.sql = text,
                    .writes = statement.writes(),
                    .keeps_state = keeps_state,
                    .own_format = statement.own_format,
                    .pins = pins_for(statement, authorship, fetch)},
                   {statement.sql, sql, added.front(behind).size() + own.size() - statement.sql.size()});
      if (server_.cluster != nullptr && has_cluster_clause(own)) check_statuses(reply, statement);
      follow(statement);
    }
    QueryResult result;
    if (statements.empty()) return result;
    if (fetch != Fetch::kNothing)
      result = statements.back().own_format ? read_lines(reply.body) : read_table(reply.body, zone_);
    if (!statements.back().own_format) drop_totals(result, statements.back().sql);
    if (fetch == Fetch::kLookup && sql.starts_with("describe ")) put_types_on_one_line(result);
    if (statements.back().kind == Kind::kInsert) result.rows_affected = reply.written_rows;
    result.query_id = reply.query_id;
    return result;
  }

  void append(const Relation& table, const TextRows& rows) override {
    interrupted_ = false;
    const std::string insert = "insert into " + table.render();
    std::string batch;
    const auto flush = [&] {
      if (!batch.empty())
        send({.sql = insert, .data = batch, .writes = true, .pins = pins_->of(Author::kFlowstone)}, {insert, insert});
      batch.clear();
    };
    rows([&](TextRow row) {
      encode_row(batch, row);
      if (batch.size() >= kBatchBytes) flush();
    });
    flush();
  }

  void attribute(const Authorship& authorship) override { authorship_ = authorship; }
  bool in_transaction() const override { return false; }
  std::string tag() const override { return tag_; }
  void shield(bool shielded) override { shielded_ = shielded; }
  Reach reach() const override { return reach_; }
  void set_reach(const Reach& reach) override { reach_ = reach; }

  bool has(std::string_view feature) override { return std::ranges::count(server_.features, feature) > 0; }

  void interrupt() override {
    if (shielded_) return;
    interrupted_ = true;
    channel_->interrupt();
  }

 private:
  /// Where a request stands in the SQL that was given.
  struct Origin {
    std::string_view statement;
    std::string_view whole;
    std::size_t added = 0;  ///< How many bytes were put in front of the request.
  };

  /// A session on one host of the cluster.
  struct Line {
    std::unique_ptr<Channel> channel;
    std::size_t replayed = 0;  ///< How many of `sets_` have been sent to this session.
  };

  /// What is sent in the statement's place, or "".
  std::string rewritten(const Statement& statement) {
    std::string sql;
    if (statement.kind == Kind::kOtherWrite && server_.may_replicate) {
      sql = with_own_replica_path(statement.sql, [this](const std::string& question) {
        return jinja::to_string(ask(fmt::format("select ifNull(({}), '')", question)));
      });
    }
    if (reach_.cluster == nullptr) return sql;
    return with_cluster_clause(sql.empty() ? statement.sql : sql, HouseCluster::of(*this).table_clause());
  }

  std::span<const Pin> pins_for(const Statement& statement, const Authorship& authorship, Fetch fetch) const {
    if (statement.kind == Kind::kSet || statement.kind == Kind::kUse) return {};
    const bool parsed = statement.kind == Kind::kRead && !statement.own_format;
    if (authorship.by_project && parsed && asks_about_catalog(statement)) return pins_->of(Author::kBothRead);
    if (authorship.by_project) return pins_->of(parsed ? Author::kProjectRead : Author::kProject);
    const bool ours = fetch != Fetch::kRows && pins_->depend_on_query() && runs_only_our_sql(statement, authorship);
    return pins_->of(ours ? Author::kFlowstone : parsed ? Author::kBothRead : Author::kBoth);
  }

  /// The channel to the host that the current reach names.
  Channel& channel() {
    if (reach_.host.empty()) {
      if (server_.cluster != nullptr && !pinned_) pin();
      return *channel_;
    }
    Line& line = lines_[reach_.host];
    if (!line.channel) line.channel = server_.transport_to(reach_.host).open(tag_, server_.settings);
    for (; line.replayed < sets_.size(); ++line.replayed) {
      const auto& [sql, names] = sets_[line.replayed];
      line.channel->send({.sql = sql, .keeps_state = true});
      for (const std::string& name : names) line.channel->release_setting(name);
    }
    return *line.channel;
  }

  /// Starts the session. If a load balancer moves the connection, its next statement then fails, where it would
  /// otherwise read another host's tables.
  void pin() {
    const std::string question = fmt::format("select {}", kIdentity);
    const Reply reply = channel_->send({.sql = question, .keeps_state = true, .pins = pins_->of(Author::kFlowstone)});
    server_.note_entry(std::string(read_table(reply.body, zone_).rows.at(0).at(0).as_string()));
    pinned_ = true;
  }

  void check_statuses(const Reply& reply, const Statement& statement) {
    if (!reply.body.empty() || statement.kind == Kind::kRead) return check_hosts(read_table(reply.body, zone_));
    // The reply was lost, or the profile asks for none. A host that finishes the barrier has finished the earlier DDL
    // too.
    const std::string barrier = server_.cluster->barrier();
    if (!server_.schema_exists || server_.cluster->replicates_ddl()) return;
    check_hosts(read_table(
        send({.sql = barrier, .writes = true, .pins = pins_->of(Author::kFlowstone)}, {barrier, barrier}).body, zone_));
  }

  Reply send(Request request, const Origin& origin) {
    request.database = !chosen_database_.empty() || !server_.schema_exists ? chosen_database_ : server_.schema;
    request.inquiry_pins = server_.pins.of(Author::kFlowstone);
    request.stopped = [this] { return !shielded_ && (interrupted_ || stopped_()); };
    try {
      if (request.stopped()) throw Error(ErrorKind::kInterrupted, "The statement was interrupted.");
      return send_or_replan(request);
    } catch (Error& error) {
      if (error.kind == ErrorKind::kDatabase && request.stopped())
        throw Error(ErrorKind::kInterrupted, "The statement was interrupted.");
      explain(error, origin.statement, origin.whole, channel_->preamble_size() + static_cast<int>(origin.added));
      if (!reach_.host.empty()) error.cause = fmt::format("On the host {}: {}", reach_.host, error.cause);
      if ((server_.cluster != nullptr || reach_.cluster != nullptr) && has_code(error, kAllConnectionTriesFailed))
        error.next_step = "A host of the cluster is down. Run again when it is back.";
      throw;
    }
  }

  /// ClickHouse 26.7 can confuse a view's tables with the query's own when it reorders joins, and one more subquery
  /// around a model is enough for that. It fails while planning, so nothing is written, unless what failed is a
  /// materialized view that an insert feeds, or one shard of several.
  Reply send_or_replan(const Request& request) {
    try {
      return channel().send(request);
    } catch (const Error& error) {
      const bool may_have_written =
          request.writes && (server_.cluster != nullptr || reach_.cluster != nullptr ||
                             contains(error.cause, "while pushing") || contains(error.cause, "Received from"));
      if (!contains(error.cause, "Left and right columns have same names") || may_have_written) throw;
      if (!has(feature::kJoinOrder)) throw;
    }
    const auto set_limit = [&](std::int64_t limit) {
      const std::string sql = fmt::format("set {} = {}", feature::kJoinOrder, limit);
      channel().send({.sql = sql, .keeps_state = true});
      channel().release_setting(feature::kJoinOrder);
    };
    const std::int64_t before = ask(fmt::format("select toInt64(getSetting('{}'))", feature::kJoinOrder)).as_int();
    set_limit(0);
    Reply reply = channel().send(request);
    set_limit(before);
    return reply;
  }

  jinja::Value ask(const std::string& question) {
    return read_table(channel().send({.sql = question, .pins = pins_->of(Author::kFlowstone)}).body, zone_)
        .rows.at(0)
        .at(0);
  }

  /// Records what a statement changed in the session.
  void follow(const Statement& statement) {
    if (statement.kind == Kind::kUse) chosen_database_ = statement.names.at(0);
    if (statement.kind == Kind::kDatabaseChange)
      server_.schema_exists = ask("exists database " + quote(server_.schema)).truthy();
    if (statement.kind != Kind::kSet) return;
    if (reach_.host.empty()) sets_.emplace_back(statement.sql, statement.names);
    if (!own_pins_) pins_ = &own_pins_.emplace(server_.pins);
    own_pins_->follow(statement);
    for (const std::string& name : statement.names) {
      (reach_.host.empty() ? channel_ : lines_[reach_.host].channel)->release_setting(name);
      if (name == "session_timezone") zone_ = ask("select timezone()").as_string();
    }
  }

  Server& server_;
  bool (*stopped_)();
  const std::string tag_ = random_uuid().substr(0, kTagSize);
  std::string zone_;
  std::string chosen_database_;
  std::atomic<bool> interrupted_ = false;
  std::atomic<bool> shielded_ = false;
  std::unique_ptr<Channel> channel_;
  std::optional<Authorship> authorship_;
  const Pins* pins_ = &server_.pins;
  /// This session's own pins, which replace the server's shared ones at the first `set`.
  std::optional<Pins> own_pins_;

  // Where statements go on a cluster.
  Reach reach_;
  bool pinned_ = false;
  std::map<std::string, Line> lines_;                  ///< The sessions on other hosts, by address.
  std::vector<std::pair<std::string, Strings>> sets_;  ///< The `set` statements so far, and what each names.
};

}  // namespace

std::unique_ptr<Connection> connect(Server& server, bool (*stopped)()) {
  return std::make_unique<ClickHouseConnection>(server, stopped);
}

}  // namespace flowstone::clickhouse
