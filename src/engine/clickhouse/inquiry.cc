#include "engine/clickhouse/inquiry.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "engine/clickhouse/cells.h"
#include "engine/clickhouse/http_reply.h"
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

void wait_between_checks() { std::this_thread::sleep_for(std::chrono::duration<double>(kBetweenChecks)); }

}  // namespace

bool Inquiry::keep_waiting(double silence) {
  if (request_.stopped()) return keep_killing();
  const double timeout = profile_.send_receive_timeout;
  if (silence < timeout) misses_ = 0;
  if (silence < timeout || seconds_since(last_checked_) < (misses_ > 0 ? std::min(timeout, 1.0) : timeout)) return true;
  // One miss proves nothing: the statement may have just ended, with its reply on the way.
  misses_ = status() == Status::kRunning ? 0 : misses_ + 1;
  last_checked_ = now();
  return misses_ < 2;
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
    if (found == Status::kRunning) running = now();
    if (found != Status::kUnknown || refused_) {
      answered = now();
    } else if (seconds_since(answered) >= profile_.connect_timeout) {
      break;
    }
    if (found == Status::kNotRunning || refused_) {
      bool flushed = false;
      if (std::optional<Reply> reply = logged_outcome(flushed)) return reply;
      // A stop that came since the status was read has killed nothing yet, and the statement may have arrived since.
      if (stopped_at_ != 0 || seconds_since(running) >= (flushed ? kFlushedLogPatience : kLogPatience)) break;
    }
    wait_between_checks();
  }
  return std::nullopt;
}

Inquiry::Status Inquiry::status() {
  const auto listed = ask(fmt::format("select 1 from system.processes where query_id = '{}'", id_));
  if (!listed) return Status::kUnknown;
  return listed->rows.empty() ? Status::kNotRunning : Status::kRunning;
}

std::optional<Reply> Inquiry::logged_outcome(bool& flushed) {
  flushed = ask("system flush logs query_log") || ask("system flush logs");
  const auto logged =
      ask(fmt::format("select toString(type), written_rows, exception from system.query_log where event_date >= "
                      "yesterday() and query_id = '{}' and type != 'QueryStart'",
                      id_));
  if (!logged) return std::nullopt;
  doubt_ = "It is not running, and system.query_log has no record of its end.";
  if (logged->rows.empty() || logged->names.size() != 3) return std::nullopt;
  const jinja::Values& entry = logged->rows[0];
  if (jinja::to_string(entry[0]) != "QueryFinish") throw Error(ErrorKind::kDatabase, jinja::to_string(entry[2]));
  return Reply{"", entry[1].is_int() ? entry[1].as_int() : -1};
}

std::optional<QueryResult> Inquiry::ask(const std::string& sql) {
  if (!client_) client_ = make_http_client(profile_);
  const Instant start = now();
  const auto watcher = [&](double silence) {
    return request_.stopped() ? seconds_since(start) < kKillPatience : silence < profile_.connect_timeout;
  };
  Exchange exchange = client_->post({{"default_format", std::string(kReplyFormat)}}, sql, false, watcher);
  refused_ = false;
  try {
    if (const std::optional<Reply> reply = read_reply(exchange, profile_)) return read_table(reply->body, "");
    doubt_ = fmt::format("The server cannot be asked about it: {}.", exchange.failure);
  } catch (Error& error) {
    if (error_code(error.cause) == kNothingToKill) return QueryResult{};
    explain(error, sql, sql);
    // Without `Code: N.`, which callers would take for the statement's own.
    doubt_ = "The server cannot be asked about it: " + replace_all(error.cause, "Code: ", "error ");
    refused_ = true;
  }
  return std::nullopt;
}

}  // namespace flowstone::clickhouse
