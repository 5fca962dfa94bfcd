#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "engine/clickhouse/profile.h"

namespace flowstone::clickhouse {

/// The outcome of one HTTP request.
struct Exchange {
  bool sent = false;  ///< If false, no byte of the request left this machine.
  int status = 0;     ///< 0 if no reply began.
  /// The reply's headers by lower-case name. Of a repeated header, the last is kept.
  std::map<std::string, std::string> headers;
  std::string body;
  double retry_after = 0;  ///< The seconds that `Retry-After` asks for.
  std::string failure;     ///< Why the reply is missing or incomplete; "" if it is whole.
  std::string next_step;   ///< Advice for the user. It is set only for a failure that a retry would not fix.

  std::string_view header(const std::string& name) const;
};

/// A callback that runs many times a second, with the seconds since a byte last moved. If it returns false, the request
/// is abandoned.
using Watcher = std::function<bool(double silence)>;

/// One socket to the profile's server, opened when it is needed and kept open. One thread uses it at a time.
/// It never sends a request twice, and follows no redirect.
class HttpClient {
 public:
  virtual ~HttpClient() = default;

  /// Sends one request. A `sticky` request reuses the socket however long it was idle, so that it reaches the same
  /// server behind a load balancer.
  virtual Exchange post(const Settings& parameters, std::string_view body, bool sticky, const Watcher& watcher) = 0;
};

/// Loads libcurl on the first call.
std::unique_ptr<HttpClient> make_http_client(const Profile& profile);

}  // namespace flowstone::clickhouse
