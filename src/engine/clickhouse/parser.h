#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include "engine/clickhouse/grammar.h"
#include "engine/connection.h"

namespace flowstone::clickhouse {

/// Has the server parse queries. Any thread may call it.
class Parser {
 public:
  /// Only a server of version 26.11 or later gives a tree that can be printed.
  sql::Tree parse(Executor& db, std::string_view query);

 private:
  enum class Form : std::uint8_t { kUnknown, kJson, kFormatted };

  /// The query as JSON if the server can give that, or else as the server formats it.
  std::string server_form(Executor& db, std::string_view query);
  const Aggregates& aggregates(Executor& db);

  std::atomic<Form> form_ = Form::kUnknown;  ///< The best that the server can give.
  std::mutex mutex_;
  Aggregates aggregates_;  ///< Asked for once, when a query first needs them.
};

std::string print_query(Executor& db, std::string_view serialized);

}  // namespace flowstone::clickhouse
