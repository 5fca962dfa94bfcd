#include "engine/clickhouse/connection.h"

#include "base/hash.h"
#include "engine/clickhouse/cells.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/server_error.h"
#include "engine/clickhouse/statement.h"

namespace flowstone::clickhouse {
namespace {

using Kind = Statement::Kind;

/// Appended rows are sent whenever this much has gathered.
constexpr std::size_t kBatchBytes = std::size_t{32} << 20U;

class ClickHouseConnection final : public Connection {
 public:
  ClickHouseConnection(Server& server, bool (*stopped)())
      : server_(server),
        stopped_(stopped),
        zone_(server.zone),
        channel_(server.transport->open(tag_, server.settings)) {}

  QueryResult execute(std::string_view sql, Fetch fetch) override {
    interrupted_ = false;
    const std::vector<Statement> statements = read_statements(sql);
    Reply reply;
    for (const Statement& statement : statements) {
      const bool keeps_state = statement.kind == Kind::kSet || statement.kind == Kind::kSessionObject;
      reply = send({.sql = statement.sql, .writes = statement.writes(), .keeps_state = keeps_state}, sql);
      follow(statement);
    }
    QueryResult result;
    if (statements.empty()) return result;
    if (fetch != Fetch::kNothing)
      result = statements.back().own_format ? read_lines(reply.body) : read_table(reply.body, zone_);
    if (statements.back().kind == Kind::kInsert) result.rows_affected = reply.written_rows;
    result.query_id = reply.query_id;
    return result;
  }

  void append(const Relation& table, const TextRows& rows) override {
    interrupted_ = false;
    const std::string insert = "insert into " + table.render();
    std::string batch;
    const auto flush = [&] {
      if (!batch.empty()) send({.sql = insert, .data = batch, .writes = true}, insert);
      batch.clear();
    };
    rows([&](TextRow row) {
      encode_row(batch, row);
      if (batch.size() >= kBatchBytes) flush();
    });
    flush();
  }

  bool in_transaction() const override { return false; }
  std::string tag() const override { return tag_; }
  void shield(bool shielded) override { shielded_ = shielded; }

  void interrupt() override {
    if (shielded_) return;
    interrupted_ = true;
    channel_->interrupt();
  }

 private:
  Reply send(Request request, std::string_view whole_sql) {
    request.database = !chosen_database_.empty() || !server_.schema_exists ? chosen_database_ : server_.schema;
    request.stopped = [this] { return !shielded_ && (interrupted_ || stopped_()); };
    try {
      if (request.stopped()) throw Error(ErrorKind::kInterrupted, "The statement was interrupted.");
      return channel_->send(request);
    } catch (Error& error) {
      if (error.kind == ErrorKind::kDatabase && request.stopped())
        throw Error(ErrorKind::kInterrupted, "The statement was interrupted.");
      explain(error, request.sql, whole_sql, channel_->preamble_size());
      throw;
    }
  }

  jinja::Value ask(const std::string& question) {
    return read_table(channel_->send({.sql = question}).body, zone_).rows.at(0).at(0);
  }

  /// Keeps up with what a statement did to the session.
  void follow(const Statement& statement) {
    if (statement.kind == Kind::kUse) chosen_database_ = statement.names.at(0);
    if (statement.kind == Kind::kDatabaseChange)
      server_.schema_exists = ask("exists database " + quote(server_.schema)).truthy();
    if (statement.kind != Kind::kSet) return;
    for (const std::string& name : statement.names) {
      channel_->release_setting(name);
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
};

}  // namespace

std::unique_ptr<Connection> connect(Server& server, bool (*stopped)()) {
  return std::make_unique<ClickHouseConnection>(server, stopped);
}

}  // namespace flowstone::clickhouse
