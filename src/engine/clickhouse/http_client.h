#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "engine/clickhouse/profile.h"

namespace flowstone::clickhouse {

/// What came of one request.
struct Exchange {
  bool sent = false;                           ///< If false, no byte of it left this machine.
  int status = 0;                              ///< 0 if no reply began.
  std::map<std::string, std::string> headers;  ///< By their names in lower case. The last of each is kept.
  std::string body;
  double retry_after = 0;  ///< The seconds that `Retry-After` asks for.
  std::string failure;     ///< Why the reply is missing or incomplete; "" if it is whole.
  std::string next_step;   ///< Set for a failure that another try would not mend.

  std::string_view header(const std::string& name) const;
};

/// Is called many times a second, with the seconds since a byte last moved. False abandons the request.
using Watcher = std::function<bool(double silence)>;

/// One socket to the profile's server, opened when it is needed and kept open. One thread uses it at a time.
/// It never sends a request twice, and follows no redirect.
class HttpClient {
 public:
  virtual ~HttpClient() = default;

  /// A `sticky` request takes the socket however long that was idle, to reach the same server behind a load balancer.
  virtual Exchange post(const Settings& parameters, std::string_view body, bool sticky, const Watcher& watcher) = 0;
};

/// Loads libcurl on the first call.
std::unique_ptr<HttpClient> make_http_client(const Profile& profile);

}  // namespace flowstone::clickhouse
