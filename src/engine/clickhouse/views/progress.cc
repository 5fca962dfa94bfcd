#include "engine/clickhouse/views/progress.h"

#include <chrono>
#include "engine/engine.h"

namespace flowstone::clickhouse::views {

Progress::Progress(Server& server, TableName view, TableName work)
    : server_(server), view_(std::move(view)), work_(std::move(work)) {
  thread_.emplace([this, host = server.db.reach().host] { watch(host); });
}

Progress::~Progress() {
  {
    const std::lock_guard lock(mutex_);
    done_ = true;
  }
  wake_.notify_all();
  thread_.reset();
}

void Progress::watch(const std::string& host) {
  constexpr std::chrono::seconds kLongestGap{30};
  std::unique_lock lock(mutex_);
  std::unique_ptr<Connection> db;
  for (std::chrono::seconds gap{2}; !wake_.wait_for(lock, gap, [this] { return done_; });
       gap = std::min(gap * 2, kLongestGap)) {
    try {
      if (!db) db = server_.build.engine().connect();
      db->set_reach({.host = host});
      for (const auto& row : db->lookup(fmt::format("select toInt64(read_rows), toInt64(total_rows_approx) from "
                                                    "system.processes where query_kind != 'Select' and "
                                                    "position(query, {}) > 0 limit 1",
                                                    literal(work_.sql())))) {
        const std::string total =
            row[1].as_int() >= row[0].as_int() ? fmt::format(" of about {}", row[1].as_int()) : "";
        server_.build.inform(fmt::format("Backfilling {}: {}{} rows read.", view_.display(), row[0].as_int(), total));
      }
    } catch (const Error&) {
      return;  // The backfill does not depend on being watched.
    }
  }
}

}  // namespace flowstone::clickhouse::views
