#include "engine/clickhouse/native_port.h"

#include <utility>

#include "base/interrupt.h"
#include "engine/clickhouse/http_client.h"
#include "engine/clickhouse/http_reply.h"
#include "engine/clickhouse/server_codes.h"

namespace flowstone::clickhouse {
namespace {

/// The native port and the one for HTTP(S).
std::pair<int, int> usual_ports(const Profile& profile) {
  return profile.secure ? std::pair(9440, 8443) : std::pair(9000, 8123);
}

int find_port(Profile profile) {
  profile.password.clear();
  const Exchange exchange = make_http_client(profile)->post(
      {}, "select 1", false, [&](double silence) { return silence < profile.connect_timeout && !interrupted(); });
  // The native port answers a request for HTTP with the number of the plain port, also over TLS.
  if (const int named = http_port_in(exchange); named > 0 && !profile.secure) return named;
  const bool speaks_http = exchange.status == 200 || !exchange.header("x-clickhouse-exception-code").empty();
  // Where nothing listens on a port of the user's choosing, nothing says that the usual one leads to that server.
  const bool is_unknown = !exchange.sent && profile.port != usual_ports(profile).first;
  return speaks_http || is_unknown ? profile.port : usual_ports(profile).second;
}

}  // namespace

Profile over_http(const Profile& native) {
  Profile profile = native;
  profile.port = find_port(native);
  profile.native = false;
  for (std::string& address : profile.cluster_hosts) {
    if (at_address(native, address).port == native.port)
      address = fmt::format("{}:{}", at_address(native, address).host, profile.port);
  }
  return profile;
}

void check_same_server(Executor& db, const Profile& native, const Profile& http) {
  if (native.port == http.port || usual_ports(native) == std::pair(native.port, http.port)) return;
  // Behind a container's mapping of ports, the number that the server gives may lead to another server.
  try {
    const auto rows = db.lookup(fmt::format("select getServerPort('tcp_port{}')", native.secure ? "_secure" : ""));
    if (rows.at(0).at(0).as_int() == native.port) return;
  } catch (const Error& error) {
    if (!is_refusal(error)) throw;
  }
  throw runtime_error("The server at {} does not have the native port {}, so it may not be the one that is meant.",
                      http.address(), native.port)
      .hint("Set `driver: http`, and as `port` the one that leads to the server's HTTP(S) interface.");
}

}  // namespace flowstone::clickhouse
