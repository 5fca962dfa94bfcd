#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "engine/clickhouse/profile.h"

// How statements reach ClickHouse: over HTTP, or in this process.
namespace flowstone::clickhouse {

inline constexpr std::string_view kReplyFormat = "TabSeparatedWithNamesAndTypes";
inline constexpr std::string_view kDataFormat = "RowBinary";
/// How many leading characters of a query id are the tag of its connection.
inline constexpr std::size_t kTagSize = 24;

/// A setting that applies to one statement, and overrides the channel's own value.
struct Pin {
  std::string_view name;
  std::string value;
  std::string otherwise;  ///< The value that the channel has without this pin, as SQL.

  bool operator==(const Pin&) const = default;
};

/// One statement.
struct Request {
  std::string_view sql;
  std::string_view data;      ///< Rows in kDataFormat. If there are any, `sql` is `insert into <table>`.
  std::string_view database;  ///< The default database, or "" for the user's own default.
  bool writes = false;        ///< Whether running the statement twice could do harm.
  bool keeps_state = false;   ///< Whether later statements of the channel may depend on this one.
  bool own_format = false;    ///< Whether the statement names the format of its reply.
  std::span<const Pin> pins;
  /// The pins for the queries that ask system tables what became of this statement.
  std::span<const Pin> inquiry_pins;
  std::function<bool()> stopped = [] { return false; };
};

struct Reply {
  std::string body;  ///< In kReplyFormat, unless the statement names another.
  std::int64_t written_rows = -1;
  std::string query_id;
};

/// One session.
class Channel {
 public:
  virtual ~Channel() = default;

  /// Throws an Error of kind kDatabase or kInterrupted. ClickHouse's own messages are left as it wrote them.
  virtual Reply send(const Request& request) = 0;
  /// How many bytes the channel puts in front of each statement. The positions in ClickHouse's messages include them.
  virtual int preamble_size() const { return 0; }
  /// Records that a `set` statement gave this setting a value. From now on that value overrides the one that the
  /// channel was opened with.
  virtual void release_setting(std::string_view /*name*/) {}
  /// Stops the running statement. Another thread calls it repeatedly once Request::stopped is true.
  virtual void interrupt() {}
};

class Transport {
 public:
  virtual ~Transport() = default;

  /// The settings that this transport works best with. They apply only where the server lets them be changed.
  virtual Settings preferred_settings() const = 0;
  /// Opens a session. It is cheap, and any thread may call it. Channels must be destroyed before the transport.
  virtual std::unique_ptr<Channel> open(const std::string& tag, const Settings& settings) = 0;
};

}  // namespace flowstone::clickhouse
