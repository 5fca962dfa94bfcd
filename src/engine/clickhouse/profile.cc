#include "engine/clickhouse/profile.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <limits>

#include "base/text.h"
#include "engine/settings.h"
#include "manifest/relation.h"

namespace flowstone::clickhouse {
namespace {

using jinja::Value;

constexpr int kLargestInteger = std::numeric_limits<int>::max();
/// A timeout is at least a millisecond, and at most what a clock in microseconds can add.
constexpr double kShortestTimeout = 0.001;
constexpr double kLongestTimeout = 1e6;

/// Over HTTP these are no settings: they would change who runs what, or put a password in the URL.
constexpr auto kReservedSettings =
    std::to_array<std::string_view>({"user", "password", "query", "query_id", "database", "default_format"});

Settings read_custom_settings(const Value& settings) {
  Settings custom;
  for (const auto& [name, value] : entries_at(settings, "custom_settings")) {
    if (name == "session_id") continue;  // Each connection has its own, as under dbt.
    if (!is_plain_name(name) || std::ranges::find(kReservedSettings, name) != kReservedSettings.end()) {
      throw runtime_error("`custom_settings` cannot set `{}`.", name)
          .hint("It takes the names that `system.settings` lists.");
    }
    custom.emplace_back(name, value.is_bool() ? std::to_string(value.as_int()) : text_of(value));
  }
  return custom;
}

/// An IPv6 address gets the brackets that a URL needs.
std::string host_at(const Value& settings, std::string_view key, std::string_view fallback) {
  const std::string host = settings[key].truthy() ? text_of(settings[key]) : std::string(fallback);
  const auto colons = std::ranges::count(host, ':');
  const auto is_allowed = [](unsigned char c) {
    return c > ' ' && std::string_view("/@?#\\").find(static_cast<char>(c)) == std::string_view::npos;
  };
  if (colons == 1 || !std::ranges::all_of(host, is_allowed)) {
    throw runtime_error("`{}` must be a bare host name or address.", key)
        .hint("Give the rest as `port`, `secure`, `user` and `password`.");
  }
  return colons > 1 && !host.starts_with('[') ? "[" + host + "]" : host;
}

double timeout_at(const Value& settings, std::string_view key, double fallback) {
  const double seconds = seconds_at(settings, key, fallback);
  return seconds == 0 ? kLongestTimeout : std::clamp(seconds, kShortestTimeout, kLongestTimeout);
}

void read_address(const Value& settings, Profile& profile) {
  const std::string driver = text_or(settings["driver"], "");
  if (!driver.empty() && driver != "http" && driver != "native") {
    throw runtime_error("`driver` is '{}', which is no driver of ClickHouse's.", driver)
        .hint("Set it to http, or leave it out.");
  }
  profile.host = host_at(settings, "host", "localhost");
  profile.secure = flag_at(settings, "secure");
  profile.port = integer_at(settings, "port", 0, 65535);
  profile.native = driver.empty() ? profile.port == 9000 || profile.port == 9440 : driver == "native";
  if (profile.port == 0 && profile.native) profile.port = profile.secure ? 9440 : 9000;
  if (profile.port == 0) profile.port = profile.secure ? 8443 : 8123;
}

void read_identity(const Value& settings, Profile& profile) {
  profile.user = text_or(settings["user"], "default");
  if (std::ranges::any_of(profile.user, [](unsigned char c) { return std::iscntrl(c) != 0; })) {
    throw runtime_error("`user` holds a line break or another control character.");
  }
  profile.password = text_or(settings["password"], "");
  const std::string verify = text_or(settings["verify"], "");
  if (verify.find_first_of("/.") != std::string::npos) {
    profile.ca_file = verify;
  } else if (!verify.empty()) {  // An empty variable must not turn the check off.
    profile.verify = flag_at(settings, "verify");
  }
  profile.client_cert = text_or(settings["client_cert"], "");
  profile.client_cert_key = text_or(settings["client_cert_key"], "");
  profile.server_host_name = host_at(settings, "server_host_name", "");
}

void read_socket_options(const Value& settings, Profile& profile) {
  profile.retries = integer_at(settings, "retries", profile.retries, kLargestInteger);
  profile.connect_timeout = timeout_at(settings, "connect_timeout", profile.connect_timeout);
  profile.send_receive_timeout = timeout_at(settings, "send_receive_timeout", profile.send_receive_timeout);
  profile.compression =
      settings["compression"].truthy() && !equal_ignoring_case(text_of(settings["compression"]), "false");
  profile.reuse_connections = flag_at(settings, "reuse_connections", true);
  if (const Value& times = settings["tcp_keepalive"]; times.is_list()) {
    if (times.as_list().size() != 3)
      throw runtime_error("`tcp_keepalive` must be true, false or [idle, interval, probes].");
    const auto seconds = [&](std::size_t at) {
      return integer_at(Value::dict({{"tcp_keepalive", times.as_list()[at]}}), "tcp_keepalive", 0, 32767);
    };
    profile.keepalive_idle = seconds(0);
    profile.keepalive_interval = seconds(1);
  }
}

void read_cluster(const Value& settings, Profile& profile) {
  profile.cluster = trim(text_or(settings["cluster"], ""));
  profile.cluster_mode = flag_at(settings, "cluster_mode");
  // A Replicated database has a cluster with the database's name.
  if (profile.cluster.empty() && profile.cluster_mode && profile.has_replicated_databases())
    profile.cluster = profile.schema;
  profile.allow_automatic_deduplication = flag_at(settings, "allow_automatic_deduplication");
  const std::string suffix = settings["local_suffix"].is_absent() ? "local" : text_or(settings["local_suffix"], "");
  profile.local_suffix = suffix.empty() || suffix.starts_with('_') ? suffix : "_" + suffix;
  const std::string prefix = text_or(settings["local_db_prefix"], "");
  profile.local_db_prefix = prefix.empty() || prefix.ends_with('_') ? prefix : prefix + "_";
  for (const Value& entry : list_at(settings, "cluster_hosts")) {
    const std::string text = text_of(entry);
    const std::size_t colon = text.ends_with(']') ? std::string::npos : text.rfind(':');
    const auto part = [](const std::string& piece) { return Value::dict({{"cluster_hosts", piece}}); };
    const int port =
        colon == std::string::npos ? profile.port : integer_at(part(text.substr(colon + 1)), "cluster_hosts", 0, 65535);
    profile.cluster_hosts.push_back(
        fmt::format("{}:{}", host_at(part(text.substr(0, colon)), "cluster_hosts", profile.host), port));
  }
}

Profile read_settings(const Value& settings) {
  Profile profile;
  if (settings["path"].truthy() && settings["host"].truthy()) {
    throw runtime_error("It has both `path` and `host`.")
        .hint("Keep `host` for a server, or `path` for an embedded database.");
  }
  profile.path = text_or(settings["path"], "");
  profile.schema = settings["schema"].truthy() ? text_of(settings["schema"]) : "default";
  if (settings["database"].truthy() && text_of(settings["database"]) != profile.schema) {
    throw runtime_error("`database` is '{}' and `schema` is '{}', but ClickHouse has only one level of them.",
                        text_of(settings["database"]), profile.schema)
        .hint("`database` must be omitted or have the same value as `schema`.");
  }
  profile.database_engine = text_or(settings["database_engine"], "");
  profile.custom_settings = read_custom_settings(settings);
  profile.use_lw_deletes = flag_at(settings, "use_lw_deletes");
  profile.lock_timeout = seconds_at(settings, "lock_timeout", profile.lock_timeout);
  read_address(settings, profile);
  read_cluster(settings, profile);
  read_identity(settings, profile);
  read_socket_options(settings, profile);
  return profile;
}

Value show(const Value& settings, const Profile& profile) {
  const auto given = [&](std::string_view key) { return masked(settings[key]); };
  const auto seconds = [](double value) {
    return value <= kLargestInteger && value == static_cast<int>(value) ? Value(static_cast<int>(value)) : Value(value);
  };
  Value shown = Value::dict({
      {"driver", given("driver")},
      {"host", text_or(settings["host"], "localhost")},
      {"port", settings["port"].truthy() ? Value(profile.port) : Value()},
      {"user", profile.user},
      {"database", ""},
      {"schema", profile.schema},
      {"retries", profile.retries},
      {"cluster", given("cluster")},
      {"database_engine", given("database_engine")},
      {"cluster_mode", flag_at(settings, "cluster_mode")},
      {"secure", profile.secure},
      {"verify", profile.ca_file.empty() ? Value(profile.verify) : Value(profile.ca_file)},
      {"client_cert", given("client_cert")},
      {"client_cert_key", given("client_cert_key")},
      {"connect_timeout", seconds(seconds_at(settings, "connect_timeout", profile.connect_timeout))},
      {"send_receive_timeout", seconds(seconds_at(settings, "send_receive_timeout", profile.send_receive_timeout))},
      {"sync_request_timeout", seconds(seconds_at(settings, "sync_request_timeout", 5))},
      {"compress_block_size", integer_at(settings, "compress_block_size", 1 << 20, kLargestInteger)},
      {"compression", text_or(settings["compression"], "")},
      {"check_exchange", flag_at(settings, "check_exchange", true)},
      {"custom_settings", given("custom_settings")},
      {"use_lw_deletes", profile.use_lw_deletes},
      {"allow_automatic_deduplication", flag_at(settings, "allow_automatic_deduplication")},
      {"tcp_keepalive",
       settings["tcp_keepalive"].is_list() ? given("tcp_keepalive") : Value(flag_at(settings, "tcp_keepalive"))},
      {"reuse_connections", profile.reuse_connections},
      {"server_host_name", given("server_host_name")},
  });
  for (const std::string_view key : {"local_suffix", "local_db_prefix"}) {
    if (!settings[key].is_absent()) shown.as_dict().set(key, given(key));
  }
  if (profile.embedded()) shown.as_dict().set("path", profile.path);
  return shown;
}

}  // namespace

Profile read_profile(const Target& target) { return read_target(target, read_settings); }

Profile at_address(Profile profile, const std::string& address) {
  const std::size_t colon = address.rfind(':');
  profile.host = address.substr(0, colon);
  profile.port = std::stoi(address.substr(colon + 1));
  return profile;
}

void check_connectable(const Profile& profile) {
  if (!profile.cluster.empty() && profile.embedded()) {
    throw runtime_error("An embedded database cannot be part of a `cluster`.").hint("Use a target without it.");
  }
}

Value public_settings(const Target& target, const Profile& profile) {
  return read_target(target, [&](const Value& settings) { return show(settings, profile); });
}

}  // namespace flowstone::clickhouse
