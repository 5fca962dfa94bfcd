#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/clock.h"
#include "engine/clickhouse/http_client.h"
#include "engine/clickhouse/transport.h"
#include "engine/connection.h"

namespace flowstone::clickhouse {

/// Looks after one statement from the side, by its query id, on a socket of its own.
class Inquiry {
 public:
  Inquiry(const Profile& profile, const Request& request, std::string id)
      : profile_(profile), request_(request), id_(std::move(id)) {}

  /// A Watcher. It waits as long as the server lists the statement as running, and kills one that is stopped.
  bool keep_waiting(double silence);
  /// After its reply was lost: waits for its end, and gives its reply or throws its error. Nothing if the server cannot
  /// tell, and doubt() then says why.
  std::optional<Reply> outcome();
  bool is_running() { return status() == Status::kRunning; }
  /// Whether the server took the order.
  bool kill();
  /// For a stopped statement whose reply was lost: kills it and waits for its end, unless the time for that is over.
  void abandon();

  const std::string& doubt() const { return doubt_; }

 private:
  enum class Status : std::uint8_t { kRunning, kNotRunning, kUnknown };

  /// What `system.query_log` has of the statement.
  struct Logged {
    bool is_whole = false;   ///< Whether each host that may have run it has just written its log.
    bool under_way = false;  ///< Whether it has the start. That is no reply: the statement may yet fail.
    std::optional<Reply> reply;
  };

  Status status();
  bool keep_killing();
  /// Throws the statement's error, if the log has one.
  Logged read_log();
  /// The name under which the hosts behind the profile's address are known, or "".
  std::string cluster() const;
  /// Asks the other hosts if the one that is reached has no rows.
  std::optional<QueryResult> ask_all_hosts(const std::string& sql);
  /// Nothing if there is no answer, or an error. `refused_` and `busy_` tell which.
  std::optional<QueryResult> ask(const std::string& sql);

  const Profile& profile_;
  const Request& request_;
  std::string id_;
  std::unique_ptr<HttpClient> client_;
  Instant last_checked_ = 0;
  Instant stopped_at_ = 0;
  int misses_ = 0;
  bool refused_ = false;
  bool busy_ = false;
  std::string doubt_;
};

}  // namespace flowstone::clickhouse
