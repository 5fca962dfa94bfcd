#include "engine/clickhouse/inquiry.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "engine/clickhouse/cells.h"
#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/http_reply.h"
#include "engine/clickhouse/query_log.h"
#include "engine/clickhouse/server_error.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse {
namespace {

// All in seconds.
constexpr double kBetweenChecks = 0.2;
/// For a statement to end once it is killed, and for the server to answer meanwhile.
constexpr double kKillPatience = 3;
/// For a statement that is not running to show up in the log. Unless it is told to, the server writes that every 7.5 s.
constexpr double kFlushedLogPatience = 2;
constexpr double kLogPatience = 10;

/// How often in a row a silent statement is not found before its reply is given up.
constexpr int kMostMisses = 8;

void wait_between_checks() { std::this_thread::sleep_for(std::chrono::duration<double>(kBetweenChecks)); }

}  // namespace

bool Inquiry::keep_waiting(double silence) {
  if (request_.stopped()) return keep_killing();
  const double timeout = profile_.send_receive_timeout;
  if (silence < timeout) misses_ = 0;
  if (silence < timeout || seconds_since(last_checked_) < (misses_ > 0 ? std::min(timeout, 1.0) : timeout)) return true;
  // One miss proves nothing: the statement may have just ended with its reply on the way, or be on another replica.
  // A user who may not look waits for as long as the connection lasts.
  misses_ = is_running() || busy_ || refused_ ? 0 : misses_ + 1;
  if (misses_ > 0) client_.reset();
  last_checked_ = now();
  return misses_ < kMostMisses;
}

bool Inquiry::keep_killing() {
  if (stopped_at_ == 0) {
    stopped_at_ = now();
    last_checked_ = 0;
  }
  if (seconds_since(stopped_at_) >= kKillPatience) return false;
  if (seconds_since(last_checked_) < kBetweenChecks) return true;
  last_checked_ = now();
  return kill();  // More than once, since the first may get there before the statement does.
}

bool Inquiry::kill() { return ask(fmt::format("kill query where query_id = '{}' async", id_)).has_value(); }

void Inquiry::abandon() {
  while (keep_killing() && status() == Status::kRunning) wait_between_checks();
}

std::optional<Reply> Inquiry::outcome() {
  Instant answered = now();
  Instant running = answered;
  while (!request_.stopped() || keep_killing()) {
    const Status found = status();
    const bool may_not_look = refused_;
    if (found == Status::kRunning) running = now();
    if (found != Status::kUnknown || refused_) {
      answered = now();
    } else if (seconds_since(answered) >= std::max(profile_.connect_timeout, busy_ ? profile_.lock_timeout : 0)) {
      break;
    }
    if (found == Status::kNotRunning || may_not_look) {
      Logged logged = read_log();
      if (logged.reply) return std::move(logged.reply);
      if (logged.under_way && may_not_look) running = now();
      const double patience =
          std::max(logged.is_whole ? kFlushedLogPatience : kLogPatience, busy_ ? profile_.lock_timeout : 0);
      // A stop that came since the status was read has killed nothing yet, and the statement may have arrived since.
      if (stopped_at_ != 0 || seconds_since(running) >= patience) break;
      client_.reset();  // A load balancer may lead the next socket to the replica that has the statement.
    }
    wait_between_checks();
  }
  return std::nullopt;
}

Inquiry::Status Inquiry::status() {
  const auto listed = ask_all_hosts(fmt::format("select 1 from system.processes where query_id = '{}'", id_));
  if (!listed) return Status::kUnknown;
  return listed->rows.empty() ? Status::kNotRunning : Status::kRunning;
}

Inquiry::Logged Inquiry::read_log() {
  const bool flushed =
      std::ranges::any_of(flush_statements("query_log"), [&](const std::string& sql) { return ask(sql).has_value(); });
  Logged logged{.is_whole = flushed && cluster().empty()};
  // A start with no end says nothing if the server has been restarted since.
  const auto entries = ask_all_hosts(
      fmt::format("select toString(type) as stage, written_rows, exception from system.query_log where event_date >= "
                  "yesterday() and query_id = '{}' and (type != 'QueryStart' or event_time + uptime() + 1 >= now())",
                  id_));
  if (!entries) return logged;
  doubt_ = "It is not running, and system.query_log has no record of its end.";
  if (entries->names.size() != 3) return logged;
  for (const jinja::Values& entry : entries->rows) {
    const std::string stage = jinja::to_string(entry[0]);
    if (stage == "QueryStart") {
      logged.under_way = true;
    } else if (stage == "QueryFinish") {
      logged.reply = Reply{"", entry[1].is_int() ? entry[1].as_int() : -1};
    } else {
      throw Error(ErrorKind::kDatabase, jinja::to_string(entry[2]));
    }
  }
  return logged;
}

std::string Inquiry::cluster() const {
  // ClickHouse Cloud has all of a service's replicas under this name.
  return profile_.cluster.empty() && profile_.has_shared_databases() ? "default" : profile_.cluster;
}

std::optional<QueryResult> Inquiry::ask_all_hosts(const std::string& sql) {
  std::optional<QueryResult> here = ask(sql);
  if (!here || !here->rows.empty() || cluster().empty()) return here;
  std::optional<QueryResult> all =
      ask(fmt::format("select * from {} settings skip_unavailable_shards = 1", on_all_hosts(cluster(), sql)));
  refused_ = false;
  return all ? all : here;
}

std::optional<QueryResult> Inquiry::ask(const std::string& sql) {
  if (!client_) client_ = make_http_client(profile_);
  const Instant start = now();
  const auto watcher = [&](double silence) {
    return request_.stopped() ? seconds_since(start) < kKillPatience : silence < profile_.connect_timeout;
  };
  Settings parameters = {{"default_format", std::string(kReplyFormat)}};
  for (const Pin& pin : request_.inquiry_pins) parameters.emplace_back(pin.name, pin.value);
  Exchange exchange = client_->post(parameters, sql, false, watcher);
  refused_ = false;
  busy_ = is_busy(exchange, false);
  try {
    if (const std::optional<Reply> reply = read_reply(exchange, profile_)) return read_table(reply->body, "");
    doubt_ = fmt::format("The server cannot be asked about it: {}.", exchange.failure);
  } catch (Error& error) {
    if (error_code(error.cause) == kNothingToKill) return QueryResult{};
    explain(error, sql, sql);
    // Without `Code: N.`, which callers would take for the statement's own.
    doubt_ = "The server cannot be asked about it: " + replace_all(error.cause, "Code: ", "error ");
    refused_ = !busy_;
  }
  return std::nullopt;
}

}  // namespace flowstone::clickhouse
