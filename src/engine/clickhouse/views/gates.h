#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "engine/clickhouse/views/cut.h"

// A gate is a condition in a view that compares each insert's start, or each row's boundary, with a whole second just
// ahead. The journal has that time under the gate's name, and under `<name> set` a time by which the gate was in place.
namespace flowstone::clickhouse::views {

class Gates {
 public:
  /// Gives the statement that installs a query with a condition on its rows.
  using Install = std::function<std::string(std::string_view query, std::string_view condition)>;

  Gates(Server& server, Journal& journal, const Change& change) : server_(server), journal_(journal), change_(change) {}

  /// `lag` is how long an insert that has already picked its views can go on giving its rows later times.
  void set(const std::string& name, const Cut& cut, std::int64_t lag, std::string_view query,
           std::string_view comparison, const Install& install);
  /// Whether an earlier run has installed the gate in the view. If so, the journal then has its receipt.
  bool is_in(const std::string& name, const Table& view);
  /// Whether inserts began between the gate's time and its being in place, so that it cannot be told which way they
  /// went.
  bool was_late(const std::string& name, const Cut& cut, std::int64_t lag) const;
  /// Waits until the time of each gate has passed.
  void await() const;

 private:
  std::int64_t choose(const std::string& name, double seconds_ahead);
  /// How long DDL now takes to reach every host. Where no rows arrive, it is timed once for all gates.
  double ddl_seconds();

  Server& server_;
  Journal& journal_;
  const Change& change_;
  double ddl_seconds_ = 0;
};

inline std::string fact_name(std::string_view what, std::size_t index) { return fmt::format("{} {}", what, index); }

}  // namespace flowstone::clickhouse::views
