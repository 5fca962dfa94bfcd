#include "engine/clickhouse/http_reply.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/text.h"
#include "engine/clickhouse/server_error.h"

namespace flowstone::clickhouse {
namespace {

constexpr std::size_t kNowhere = std::string::npos;
constexpr auto kMetLater = std::to_array<std::string_view>(
    {"for table", "Received from", "while pushing", "While executing", "There was an error on", "mutation"});

std::int64_t number_after(std::string_view text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  return at == kNowhere ? -1 : std::atoll(std::string(text.substr(at + mark.size(), 20)).c_str());
}

/// ClickHouse's message, or "". Once it has sent a 200, it puts that at the end of the body: in a frame that holds a
/// random tag, or, on older servers, bare.
std::string server_message(const Exchange& exchange) {
  const std::string& body = exchange.body;
  if (const std::string_view tag = exchange.header("x-clickhouse-exception-tag"); !tag.empty()) {
    const std::string opening = fmt::format("__exception__\r\n{}\r\n", tag);
    if (const std::size_t at = body.find(opening); at != kNowhere) {
      const std::string framed = body.substr(at + opening.size());
      return framed.substr(0, framed.rfind('\n', framed.rfind(fmt::format(" {}\r\n", tag))));
    }
  }
  const std::string_view code = exchange.header("x-clickhouse-exception-code");
  if (!code.empty()) {
    const std::string start = fmt::format("Code: {}.", code);
    const std::size_t at = body.find(start);
    return at == kNowhere ? start + " " + body.substr(0, 1000) : body.substr(at);
  }
  return error_code(body) != 0 && contains(body.substr(0, 40), "Exception: ") ? body : "";
}

[[noreturn]] void refuse_stranger(const Exchange& exchange, const Profile& profile) {
  if (contains(exchange.body, "is for clickhouse-client")) {
    const int port = http_port_in(exchange);
    throw Error(ErrorKind::kDatabase,
                fmt::format("{} is for ClickHouse's native protocol, and Flowstone speaks HTTP.", profile.address()))
        .hint(port > 0 && !profile.secure
                  ? fmt::format("Set `port: {}` in the profile.", port)
                  : fmt::format("Set the server's HTTP(S) port, which by default is `port: {}`.",
                                profile.secure ? 8443 : 8123));
  }
  const bool redirect = exchange.status / 100 == 3;
  // The body is not shown: a proxy's page may quote the request's headers.
  throw Error(ErrorKind::kDatabase,
              fmt::format("{} answered with HTTP status {}, {}.", profile.address(), exchange.status,
                          redirect ? "a redirect, which is not followed" : "and not as ClickHouse does"))
      .hint("Check `host`, `port`, `secure`, `user` and `password` in the profile, and any proxy on the way.");
}

}  // namespace

int http_port_in(const Exchange& exchange) {
  return static_cast<int>(number_after(exchange.body, "You must use port "));
}

bool is_busy(const Exchange& exchange, bool writes) {
  constexpr int kTooManyQueries = 202;
  constexpr int kServerOverloaded = 745;
  const std::string message = server_message(exchange);
  // A proxy also answers 503 when it has lost the server in mid-statement.
  if (message.empty()) return exchange.status == 429 || (exchange.status == 503 && !writes);
  const int code = error_code(message);
  if (code != kTooManyQueries && code != kServerOverloaded) return false;
  // The server checks its own limits before it starts. Those of a table, a view or another host are met later.
  const auto says = [&](std::string_view words) { return contains(message, words); };
  return !writes || std::ranges::none_of(kMetLater, says);
}

std::optional<Reply> read_reply(Exchange& exchange, const Profile& profile) {
  if (std::string message = server_message(exchange); !message.empty())
    throw Error(ErrorKind::kDatabase, std::move(message));
  if (exchange.status == 429) {
    throw Error(
        ErrorKind::kDatabase,
        fmt::format("{} is busy: it answered with HTTP status 429, and the statement did not run.", profile.address()))
        .hint("Run again later or with fewer `threads`, or raise `lock_timeout` in the profile.");
  }
  // A load balancer gives these when it stops waiting, whatever the server goes on to do.
  if (exchange.status == 408 || exchange.status >= 500) {
    exchange.failure = fmt::format("HTTP status {} from a proxy", exchange.status);
  } else if (exchange.status >= 300) {
    refuse_stranger(exchange, profile);
  }
  if (!exchange.failure.empty()) return std::nullopt;
  return Reply{std::move(exchange.body), number_after(exchange.header("x-clickhouse-summary"), R"("written_rows":")")};
}

}  // namespace flowstone::clickhouse
