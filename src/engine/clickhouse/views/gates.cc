#include "engine/clickhouse/views/gates.h"

#include <algorithm>
#include <cmath>

#include "base/clock.h"
#include "engine/clickhouse/features.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/views/fill.h"

namespace flowstone::clickhouse::views {
namespace {

constexpr int kDivisionByZero = 153;
/// How long the server has to put a gate in place once it has accepted it. It gets longer where lateness would be
/// costly: while rows arrive, and a second try would not mend it.
constexpr double kShortSlack = 0.3;
constexpr double kLongSlack = 1;
constexpr double kFirstLead = 0.25;  ///< For the statement to get there.
constexpr int kTries = 6;
/// An insert has its start time a moment before `system.processes` shows it.
constexpr double kGraceSeconds = 0.2;
constexpr std::string_view kComment = "flowstone gate";

}  // namespace

void Gates::set(const std::string& name, const Cut& cut, std::int64_t lag, std::string_view query,
                std::string_view comparison, const Install& install) {
  const double slack = change_.idle || change_.can_repeat() ? kShortSlack : kLongSlack;
  const double margin = slack + static_cast<double>(lag);
  const std::string ending = join_setting(server_, query);
  const auto statement = [&](std::int64_t time, std::string_view guard) {
    const Gated gated = cut.gate(query, comparison, time);
    return install(gated.query,
                   fmt::format("{} and {}{}", gated.condition.empty() ? "1" : gated.condition, guard, ending));
  };

  // A statement that one replica refused as too late would still have been run by another, so it gets more time in
  // place of a guard.
  if (is_on_cluster(server_) || server_.replicates(change_.target.database) ||
      !server_.db.has(feature::kParallelWith)) {
    const double more = change_.idle ? ddl_seconds() : (2 * slack) + (4 * ddl_seconds());
    server_.db.run(statement(choose(name, margin + more), "1"));
    return journal_.note(name + " set", std::to_string(server_.milliseconds() / 1000));
  }
  server_.with_settings(Value::dict({{"log_comment", kComment}}), [&] {
    for (int tries = 1;; ++tries) {
      const std::int64_t time = choose(name, margin + std::ldexp(kFirstLead, tries - 1));
      // The server works out constants as it checks a view. So the division fails this statement if it comes too late,
      // and no other, since no other has this comment.
      const std::string in_time =
          fmt::format("intDiv(1, getSetting('log_comment') != '{}' or toFloat64(now64(3)) < {:.3f})", kComment,
                      static_cast<double>(time) - margin);
      try {
        return journal_.run_with_receipt(statement(time, in_time), name + " set");
      } catch (const Error& error) {
        if (!has_code(error, kDivisionByZero) || tries == kTries) throw;
      }
    }
  });
}

bool Gates::is_in(const std::string& name, const Table& view) {
  const std::string gate = fmt::format("toDateTime({})", journal_.number(name));
  if (!journal_.facts().contains(name) || journal_.facts().contains(name + " set")) return contains(view.query, gate);
  // A run that takes over kills the dead run's statement, which may then have been done without its receipt.
  const std::string each = fmt::format(
      "select metadata_modification_time as at, position(as_select, {}) > 0 as has from system.tables where {}",
      literal(gate), view.name.located());
  const jinja::Values row =
      server_.db.lookup("select max(has), min(has), toInt64(max(at)) from " + server_.everywhere(each)).at(0);
  if (!row[0].truthy()) return false;
  // A gate that failed on some hosts never gets in place, so each row after its time is in doubt.
  journal_.note(name + " set", std::to_string(row[1].truthy() ? row[2].as_int() : Period().until - 1));
  return true;
}

bool Gates::was_late(const std::string& name, const Cut& cut, std::int64_t lag) const {
  const std::int64_t time = journal_.number(name);
  const std::int64_t set_at = journal_.number(name + " set") + lag;
  return time != 0 && set_at >= time && cut.count_missed({time, set_at + 1}) > 0;
}

void Gates::await() const {
  std::int64_t last = 0;
  for (std::size_t i = 0; i < std::max(change_.feeds.size(), change_.retired.size()); ++i)
    last = std::max({last, journal_.number(fact_name("close", i)), journal_.number(fact_name("open", i))});
  for (double left = 0; (left = static_cast<double>(last + change_.lag()) + kGraceSeconds - server_.clock()) > 0;)
    pause(std::min(left, 1.0));
}

std::int64_t Gates::choose(const std::string& name, double seconds_ahead) {
  const auto time = static_cast<std::int64_t>(std::ceil(server_.clock() + seconds_ahead));
  journal_.note(name, std::to_string(time));
  return time;
}

double Gates::ddl_seconds() {
  if (change_.idle && ddl_seconds_ > 0) return ddl_seconds_;
  // The first waits for whatever is ahead in the queue, and the second is timed.
  const std::string harmless =
      fmt::format("alter table {} modify comment {}", journal_.name().sql(), literal(journal_.comment()));
  server_.db.run(harmless);
  const Instant start = now();
  server_.db.run(harmless);
  return ddl_seconds_ = seconds_since(start);
}

}  // namespace flowstone::clickhouse::views
