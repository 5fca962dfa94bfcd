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
/// How much of a query id is the tag of its connection.
inline constexpr std::size_t kTagSize = 24;

/// A setting that holds for one statement, over the channel's own.
struct Pin {
  std::string_view name;
  std::string value;
  std::string otherwise;  ///< The value that the channel has without it, as SQL.

  bool operator==(const Pin&) const = default;
};

/// One statement.
struct Request {
  std::string_view sql;
  std::string_view data;      ///< If there is any, `sql` is `insert into <table>`, and these are rows in kDataFormat.
  std::string_view database;  ///< The default one, or "" for the user's.
  bool writes = false;        ///< Whether running it twice could do harm.
  bool keeps_state = false;   ///< Whether later statements of the channel may depend on it.
  bool own_format = false;    ///< Whether it names the format of its reply.
  std::span<const Pin> pins;
  std::span<const Pin> inquiry_pins;  ///< For the questions about it that go to system tables.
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
  /// How many bytes it puts in front of each statement. The positions in ClickHouse's messages count them.
  virtual int preamble_size() const { return 0; }
  /// Says that a `set` statement gave this setting a value, which from now on wins over the one it was opened with.
  virtual void release_setting(std::string_view /*name*/) {}
  /// Another thread calls it, over and over, once Request::stopped is true.
  virtual void interrupt() {}
};

class Transport {
 public:
  virtual ~Transport() = default;

  /// Settings that it works best with, where the server lets them be changed.
  virtual Settings preferred_settings() const = 0;
  /// Cheap, and any thread may call it. Channels must be destroyed before the transport.
  virtual std::unique_ptr<Channel> open(const std::string& tag, const Settings& settings) = 0;
};

}  // namespace flowstone::clickhouse
