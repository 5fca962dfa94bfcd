#include "engine/clickhouse/http.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

#include "base/hash.h"
#include "engine/clickhouse/http_reply.h"
#include "engine/clickhouse/inquiry.h"
#include "engine/clickhouse/progress_format.h"
#include "engine/clickhouse/server_error.h"

namespace flowstone::clickhouse {
namespace {

constexpr int kSessionIsLocked = 373;
constexpr int kInvalidSessionTimeout = 374;
/// The session timeout to ask for, which is the longest that a server allows by default.
constexpr int kSessionSeconds = 3600;
/// A session stays locked for a moment after the end of a statement whose reply was lost.
constexpr double kLockedSessionSeconds = 5;
constexpr double kFirstRetrySeconds = 0.25;
constexpr double kLongestRetrySeconds = 4;
constexpr double kClosingSeconds = 1;
/// A read that was lost after this long is taken to have met an idle timeout, even if the server has given it up.
constexpr double kSureIdleTimeout = 5;
/// A read that was lost after this long, while the server still works on it, is taken to have met an idle timeout.
constexpr double kShortestIdleTimeout = 0.4;
constexpr int kUnknownFormat = 73;

Error interruption() { return {ErrorKind::kInterrupted, "The statement was interrupted."}; }

void pause(double seconds, const Request& request) {
  for (const Instant start = now(); seconds_since(start) < seconds;) {
    if (request.stopped()) throw interruption();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

class HttpTransport final : public Transport {
 public:
  HttpTransport(const Profile& profile, Events& events, std::string session_suffix)
      : profile(profile), events(events), session_suffix(std::move(session_suffix)) {}

  Settings preferred_settings() const override {
    return profile.compression ? Settings{{"enable_http_compression", "1"}} : Settings{};
  }

  std::unique_ptr<Channel> open(const std::string& tag, const Settings& settings) override;

  void give_back(std::unique_ptr<HttpClient> client) {
    const std::lock_guard lock(mutex_);
    if (profile.reuse_connections) idle_.push_back(std::move(client));
  }

  const Profile& profile;
  Events& events;
  const std::string session_suffix;

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<HttpClient>> idle_;
};

/// The server's session starts with the first statement that leaves something in it. Most nodes never need one.
class HttpChannel final : public Channel {
 public:
  HttpChannel(HttpTransport& transport, std::unique_ptr<HttpClient> client, std::string tag, Settings settings)
      : transport_(transport),
        profile_(transport.profile),
        client_(std::move(client)),
        tag_(std::move(tag)),
        session_(tag_ + transport.session_suffix),
        settings_(std::move(settings)) {
    // The server buffers the reply so that an error cannot appear among its rows, even on a server that does not frame
    // errors.
    const auto buffers = [](const auto& setting) { return setting.first == "wait_end_of_query"; };
    if (std::ranges::none_of(settings_, buffers)) settings_.emplace_back("wait_end_of_query", "1");
  }

  ~HttpChannel() override {
    try {
      if (in_session_) close_session();
      transport_.give_back(std::move(client_));
    } catch (const std::exception&) {
      // The session expires by itself.
    }
  }

  Reply send(const Request& request) override {
    for (const Instant start = now();;) {
      try {
        Reply reply = send_with_retries(request);
        in_session_ = in_session_ || request.keeps_state;
        return reply;
      } catch (const Error& error) {
        // The server gives both of these errors before it reads the statement, so sending it again is safe.
        if (error_code(error.cause) == kInvalidSessionTimeout && shorten_session(error.cause)) continue;
        if (!in_session_ || error_code(error.cause) != kSessionIsLocked || seconds_since(start) > kLockedSessionSeconds)
          throw;
        pause(kFirstRetrySeconds, request);
      }
    }
  }

  void release_setting(std::string_view name) override {
    std::erase_if(settings_, [&](const auto& setting) { return setting.first == name; });
  }

 private:
  /// The state of the attempts at one statement.
  struct Tries {
    int retries = 0;  ///< How many retries are left.
    double wait = kFirstRetrySeconds;
    double waited_while_busy = 0;
    bool with_progress = false;  ///< Whether the reply is asked for in kProgressFormat.
  };

  Reply send_with_retries(const Request& request) {
    for (Tries tries{profile_.retries};;) {
      const std::string id = tag_ + random_uuid().substr(kTagSize);
      const Instant start = now();
      Inquiry inquiry(profile_, request, id);
      Exchange exchange =
          client_->post(parameters(request, id, tries.with_progress), request.data.empty() ? request.sql : request.data,
                        in_session_, [&](double silence) { return inquiry.keep_waiting(silence); });
      if (tries.with_progress && exchange.header("x-clickhouse-exception-code") == std::to_string(kUnknownFormat))
        throw too_long_for_proxy();
      if (is_busy(exchange, request.writes) && !request.stopped() && wait_while_busy(exchange, request, tries)) {
        // Only a proxy's 503 leaves open whether the read has started.
        if (!is_busy(exchange, true)) inquiry.kill();
        continue;
      }
      std::optional<Reply> reply = read_reply(exchange, profile_);
      if (!reply && request.stopped()) {
        if (exchange.sent) inquiry.abandon();
        throw interruption();
      }
      if (reply && tries.with_progress) reply->body = from_progress_format(reply->body);
      if (!reply && exchange.sent && request.writes) reply = recover(inquiry, exchange, id);
      if (reply) return {std::move(reply->body), reply->written_rows, id};

      // A read cannot be followed as a write is, since its rows are lost with the connection.
      const double seconds = seconds_since(start);
      const bool outlasted = exchange.sent && !tries.with_progress && !request.own_format &&
                             (seconds >= kSureIdleTimeout || (seconds >= kShortestIdleTimeout && inquiry.is_running()));
      if (exchange.sent) inquiry.kill();
      if (!outlasted && (tries.retries-- == 0 || !exchange.next_step.empty())) throw no_reply(exchange);
      tries.with_progress = tries.with_progress || outlasted;
      transport_.events.emit({"AdapterEventDebug", Level::kDebug, fmt::format("Trying again: {}.", exchange.failure)});
      pause(next_wait(tries), request);
    }
  }

  static double next_wait(Tries& tries) {
    return std::exchange(tries.wait, std::min(tries.wait * 2, kLongestRetrySeconds));
  }

  /// Waits before the next attempt at a busy server. Returns false if the time allowed for that is over.
  bool wait_while_busy(const Exchange& exchange, const Request& request, Tries& tries) {
    const double seconds = std::max(next_wait(tries), exchange.retry_after);
    if (profile_.retries == 0 || tries.waited_while_busy + seconds > profile_.lock_timeout) return false;
    transport_.events.emit({"AdapterEventInfo", tries.waited_while_busy == 0 ? Level::kInfo : Level::kDebug,
                            fmt::format("{} is busy. Trying again in {:g} s.", profile_.address(), seconds)});
    tries.waited_while_busy += seconds;
    pause(seconds, request);
    return true;
  }

  Error too_long_for_proxy() const {
    return Error(ErrorKind::kDatabase,
                 fmt::format("The connection to ClickHouse at {} was lost during a long read, and this server is too "
                             "old to keep it alive.",
                             profile_.address()))
        .hint("Raise the idle timeout of the proxy or load balancer on the way.");
  }

  /// A write of which the server has no trace is not sent again: it may still be on its way, or on another replica.
  Reply recover(Inquiry& inquiry, const Exchange& exchange, const std::string& id) {
    transport_.events.emit(
        {"AdapterEventInfo", Level::kInfo,
         fmt::format("Lost the reply to query {} ({}). Asking the server what became of it.", id, exchange.failure)});
    if (std::optional<Reply> reply = inquiry.outcome()) return *reply;
    throw Error(ErrorKind::kDatabase,
                fmt::format("The connection to ClickHouse at {} was lost during a write: {}.\nThe outcome of query {} "
                            "is unknown, so it was not sent again. {}",
                            profile_.address(), exchange.failure, id, inquiry.doubt()))
        .hint(
            "Run again once the server answers. If the statement was a hook's or a macro's, first check whether it "
            "took effect.");
  }

  Error no_reply(const Exchange& exchange) const {
    Error error(ErrorKind::kDatabase,
                fmt::format("{} ClickHouse at {}: {}.", exchange.sent ? "No whole reply from" : "Cannot connect to",
                            profile_.address(), exchange.failure));
    error.next_step = exchange.next_step;
    if (error.next_step.empty()) {
      error.next_step =
          fmt::format("Check that the server is running, and that `host`, `port`{} in the profile are right.",
                      profile_.secure ? ", `secure` and `client_cert`" : " and `secure`");
    }
    return error;
  }

  Settings parameters(const Request& request, const std::string& id, bool with_progress) const {
    Settings all = {{"query_id", id}, {"default_format", std::string(with_progress ? kProgressFormat : kReplyFormat)}};
    if (!request.database.empty()) all.emplace_back("database", request.database);
    if (!request.data.empty()) all.emplace_back("query", fmt::format("{} format {}", request.sql, kDataFormat));
    if (in_session_ || request.keeps_state) {
      all.insert(all.end(), {{"session_id", session_}, {"session_timeout", std::to_string(session_seconds_)}});
    }
    if (in_session_)
      // A session that has expired must fail the statement, and not silently start again.
      all.emplace_back("session_check", "1");
    all.insert(all.end(), settings_.begin(), settings_.end());
    const auto put = [&](std::string_view name, std::string_view value) {
      std::erase_if(all, [&](const auto& setting) { return setting.first == name; });
      all.emplace_back(name, value);
    };
    for (const Pin& pin : request.pins) put(pin.name, pin.value);
    if (with_progress) put("wait_end_of_query", "0");
    return all;
  }

  bool shorten_session(const std::string& message) {
    constexpr std::string_view kMark = "max_session_timeout: ";
    const std::size_t at = message.find(kMark);
    const int allowed = at == std::string::npos ? 0 : std::atoi(message.c_str() + at + kMark.size());
    if (allowed <= 0 || allowed >= session_seconds_) return false;
    session_seconds_ = allowed;
    return true;
  }

  void close_session() {
    const Settings closing = {
        {"query_id", tag_ + random_uuid().substr(kTagSize)}, {"session_id", session_}, {"close_session", "1"}};
    const Instant start = now();
    client_->post(closing, "select 1", true, [&](double) { return seconds_since(start) < kClosingSeconds; });
  }

  HttpTransport& transport_;
  const Profile& profile_;
  std::unique_ptr<HttpClient> client_;
  std::string tag_;
  std::string session_;
  Settings settings_;
  bool in_session_ = false;
  int session_seconds_ = kSessionSeconds;
};

std::unique_ptr<Channel> HttpTransport::open(const std::string& tag, const Settings& settings) {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) idle_.push_back(make_http_client(profile));
  std::unique_ptr<HttpClient> client = std::move(idle_.back());
  idle_.pop_back();
  return std::make_unique<HttpChannel>(*this, std::move(client), tag, settings);
}

}  // namespace

std::unique_ptr<Transport> open_http(const Profile& profile, Events& events, std::string session_suffix) {
  return std::make_unique<HttpTransport>(profile, events, std::move(session_suffix));
}

}  // namespace flowstone::clickhouse
