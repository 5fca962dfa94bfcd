#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "manifest/target.h"

namespace flowstone::clickhouse {

/// Names of ClickHouse's settings, and their values as text.
using Settings = std::vector<std::pair<std::string, std::string>>;

/// A target of type `clickhouse`, checked.
struct Profile {
  std::string path;  ///< The folder of an embedded database; "" for a server.
  std::string schema;
  std::string database_engine;
  Settings custom_settings;
  bool use_lw_deletes = false;
  double lock_timeout = 60;

  std::string host;
  int port = 0;
  bool native = false;
  std::string user;
  std::string password;
  bool secure = false;
  bool verify = true;
  std::string ca_file;  ///< "" for the system's authorities.
  std::string client_cert;
  std::string client_cert_key;
  std::string server_host_name;
  int retries = 1;
  double connect_timeout = 10;
  double send_receive_timeout = 300;
  int keepalive_idle = 30;  ///< The seconds before the first TCP probe, and the seconds between later probes.
  int keepalive_interval = 30;
  bool compression = false;
  bool reuse_connections = true;

  std::string cluster;  ///< "" for one server.
  bool cluster_mode = false;
  Strings cluster_hosts;  ///< Each host as `host:port`. If the list is empty, the addresses are read from the cluster.
  std::string local_suffix;  ///< `local_suffix` and `local_db_prefix` include their underscore.
  std::string local_db_prefix;
  bool allow_automatic_deduplication = false;

  /// On ClickHouse Cloud every server has the same tables and rows.
  bool has_shared_databases() const { return database_engine.starts_with("Shared"); }
  bool has_replicated_databases() const { return database_engine.starts_with("Replicated"); }
  bool embedded() const { return !path.empty(); }
  std::string address() const { return host + ":" + std::to_string(port); }
};

Profile read_profile(const Target& target);
/// A copy of the profile that connects to another server of its cluster, at `host:port`.
Profile at_address(Profile profile, const std::string& address);
/// Throws for a profile that is good enough to parse with, but not to connect with.
void check_connectable(const Profile& profile);

/// The keys that dbt-clickhouse shows in `target`, with credentials masked.
jinja::Value public_settings(const Target& target, const Profile& profile);

}  // namespace flowstone::clickhouse
