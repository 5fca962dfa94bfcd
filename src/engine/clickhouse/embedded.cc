#include "engine/clickhouse/embedded.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <filesystem>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/files.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/held_views.h"
#include "engine/locked_database.h"
#include "engine/shared_library.h"

namespace flowstone::clickhouse {
namespace {

constexpr std::string_view kInMemory = ":memory:";

/// Each of the API's opaque pointer types.
using Handle = void*;

// The part of chDB's C API that is used, as chdb.h declares it.
// clang-format off
#define FLOWSTONE_CHDB_API(F) \
  F(const char*, version, void) \
  F(void, set_signal_handlers_enabled, int) \
  F(Handle*, connect, int, char**) \
  F(void, close_conn, Handle*) \
  F(Handle, query_n, Handle, const char*, std::size_t, const char*, std::size_t) \
  F(const char*, result_error, Handle) \
  F(char*, result_buffer, Handle) \
  F(std::size_t, result_length, Handle) \
  F(std::uint64_t, result_rows_written, Handle) \
  F(void, destroy_query_result, Handle) \
  F(Handle, stream_insert_n, Handle, const char*, std::size_t, const char*, std::size_t) \
  F(int, stream_append, Handle, const void*, std::size_t) \
  F(Handle, stream_done, Handle) \
  F(const char*, stream_insert_error, Handle) \
  F(void, destroy_insert_stream, Handle)
// clang-format on

struct Api {
#define FLOWSTONE_DECLARE(result, name, ...) result (*name)(__VA_ARGS__);  // NOLINT(bugprone-macro-parentheses)
  FLOWSTONE_CHDB_API(FLOWSTONE_DECLARE)
#undef FLOWSTONE_DECLARE
};

const Api& api() {
  static const Api loaded = [] {
    const SharedLibrary library(
        library_path("FLOWSTONE_CHDB_LIBRARY", "libchdb.so"), "embedded ClickHouse's library",
        "Run `make chdb` in Flowstone's checkout. Or take libchdb.so (26.7 or newer) from the npm package "
        "@chdb/lib-linux-x64-gnu, and put it beside the flowstone executable or name it in FLOWSTONE_CHDB_LIBRARY.");
    Api chdb{};
#define FLOWSTONE_LOAD(result, name, ...) library.find(chdb.name, "chdb_" #name);
    FLOWSTONE_CHDB_API(FLOWSTONE_LOAD)
#undef FLOWSTONE_LOAD
    chdb.set_signal_handlers_enabled(0);
    return chdb;
  }();
  return loaded;
}

using Owned = std::unique_ptr<void, void (*)(Handle)>;

Reply take_reply(Handle handle) {
  const Owned result(handle, api().destroy_query_result);
  if (!result) throw Error(ErrorKind::kDatabase, "Embedded ClickHouse failed and gave no reason.");
  if (const char* message = api().result_error(handle)) throw Error(ErrorKind::kDatabase, message);
  const std::size_t size = api().result_length(handle);
  return {size == 0 ? "" : std::string(api().result_buffer(handle), size),
          static_cast<std::int64_t>(api().result_rows_written(handle))};
}

/// One of chDB's connections. The first starts the engine, and the last to close stops it.
class Client {
 public:
  /// `config` is the path of a file, or "".
  Client(const std::string& folder, const std::string& config) {
    std::string program = "clickhouse";
    std::string path = "--path=" + folder;
    std::string config_file = "--config-file=" + config;
    std::array<char*, 3> arguments = {program.data(), path.data(), config_file.data()};
    handle_.reset(api().connect(folder == kInMemory ? 1 : config.empty() ? 2 : 3, arguments.data()));
    if (handle_) return;
    throw Error(ErrorKind::kDatabase, fmt::format("Embedded ClickHouse cannot open {}.", folder))
        .hint(
            "Its reason is on standard error. Check that `path` is a folder that you may write to, and that no newer "
            "ClickHouse made it.");
  }

  Reply query(std::string_view sql) {
    // chDB keeps the rows that a failed statement gave, and would put them in front of the next one's.
    if (std::exchange(failed_, false)) api().destroy_query_result(submit("select 1"));
    failed_ = true;
    Reply reply = take_reply(submit(sql));
    failed_ = false;
    return reply;
  }

  Reply insert(std::string_view sql, std::string_view data) {
    const Owned stream(api().stream_insert_n(*handle_, sql.data(), sql.size(), kDataFormat.data(), kDataFormat.size()),
                       api().destroy_insert_stream);
    if (api().stream_insert_error(stream.get()) == nullptr) api().stream_append(stream.get(), data.data(), data.size());
    if (const char* message = api().stream_insert_error(stream.get())) throw Error(ErrorKind::kDatabase, message);
    return take_reply(api().stream_done(stream.get()));
  }

 private:
  Handle submit(std::string_view sql) {
    return api().query_n(*handle_, sql.data(), sql.size(), kReplyFormat.data(), kReplyFormat.size());
  }

  std::unique_ptr<Handle, void (*)(Handle*)> handle_{nullptr, api().close_conn};
  bool failed_ = false;
};

/// The lock of `flock` on a file or a folder, if it is free. What does not exist is free.
class FileLock {
 public:
  explicit FileLock(const std::string& path) : file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    busy_ = file_ >= 0 && flock(file_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock() {
    if (file_ >= 0) close(file_);
  }

  bool busy() const { return busy_; }

 private:
  int file_;
  bool busy_ = false;
};

class EmbeddedTransport final : public Transport {
 public:
  EmbeddedTransport(const Profile& profile, Events& events) : folder_(profile.path) {
    api();
    if (folder_ != kInMemory) {
      folder_ = absolute_path(folder_);
      std::error_code failure;
      std::filesystem::create_directories(folder_, failure);
      if (failure) {
        throw runtime_error("Cannot make the folder {}: {}.", folder_, failure.message())
            .hint("Set `path` to a folder that you may write to.");
      }
      open_when_free(events, profile.lock_timeout, [this] { return try_lock(); });
      config_ = config_that_holds_views(folder_);
    }
    control_ = std::make_unique<Client>(folder_, config_);
    if (config_.empty()) return;
    held_.emplace([this](std::string_view sql) { return control_->query(sql).body; });
  }

  /// On a server `1 + 1` is no statement.
  Settings preferred_settings() const override { return {{"implicit_select", "0"}}; }
  std::unique_ptr<Channel> open(const std::string& tag, const Settings& settings) override;

  void kill(const std::string& preamble) {
    const std::lock_guard lock(mutex_);
    control_->query(fmt::format("kill query where startsWith(query, {}) async", literal(preamble)));
  }

  void follow(std::string_view sql) {
    if (!held_) return;
    const std::lock_guard lock(mutex_);
    held_->follow(sql);
  }

  bool holds_views() const { return held_.has_value(); }
  const std::string& config() const { return config_; }

 private:
  /// chDB locks the file `status`, and reports a failure only on standard error. Flowstone's runs first lock the
  /// folder, so that one run's check of that file cannot make another run's start fail.
  std::optional<std::string> try_lock() {
    lock_.emplace(folder_);
    if (!lock_->busy() && !FileLock(join_path(folder_, "status")).busy()) return std::nullopt;
    lock_.reset();
    return fmt::format("Another process has {} open.", folder_);
  }

  std::string folder_;
  std::string config_;
  std::optional<FileLock> lock_;
  std::mutex mutex_;
  std::unique_ptr<Client> control_;
  std::optional<HeldViews> held_;
};

class EmbeddedChannel final : public Channel {
 public:
  EmbeddedChannel(EmbeddedTransport& transport, const std::string& folder, const std::string& tag,
                  const Settings& settings)
      : transport_(transport), preamble_("/* " + tag + " */ "), client_(folder, transport.config()) {
    for (const auto& [name, value] : settings)
      setup_ += fmt::format("{} {} = {}", setup_.empty() ? "set" : ",", name, literal(value));
  }

  Reply send(const Request& request) override {
    if (!setup_.empty()) client_.query(setup_);
    setup_.clear();
    apply(request.pins);
    if (const std::string_view wanted = request.database.empty() ? "default" : request.database; wanted != database_) {
      client_.query("use " + quote(wanted));
      database_ = wanted;
    }
    busy_ = true;
    const auto finish = [](std::atomic<bool>* busy) { *busy = false; };
    const std::unique_ptr<std::atomic<bool>, decltype(finish)> guard(&busy_, finish);
    if (!request.data.empty()) return client_.insert(request.sql, request.data);
    Reply reply = client_.query(preamble_ + std::string(request.sql));
    if (!request.writes || !transport_.holds_views()) return reply;
    if (const std::string start = HeldViews::start_after(request.sql); !start.empty()) client_.query(start);
    transport_.follow(request.sql);
    return reply;
  }

  int preamble_size() const override { return static_cast<int>(preamble_.size()); }

  void interrupt() override {
    try {
      if (busy_) transport_.kill(preamble_);
    } catch (const Error&) {
      // A failure is harmless, because interrupt() is called again for as long as the statement runs.
    }
  }

 private:
  /// chDB takes no settings for one statement, so the session's are changed, and changed back for the next.
  void apply(std::span<const Pin> pins) {
    Strings changes;
    for (const Pin& old : applied_) {
      if (std::ranges::find(pins, old.name, &Pin::name) == pins.end())
        changes.push_back(fmt::format("{} = {}", old.name, old.otherwise));
    }
    for (const Pin& pin : pins) {
      if (std::ranges::find(applied_, pin) == applied_.end())
        changes.push_back(fmt::format("{} = {}", pin.name, literal(pin.value)));
    }
    if (changes.empty()) return;
    client_.query("set " + join(changes, ", "));
    applied_.assign(pins.begin(), pins.end());
  }

  EmbeddedTransport& transport_;
  std::string preamble_;  ///< chDB chooses the query ids, so statements are known by a comment.
  Client client_;
  std::string setup_;  ///< Runs before the first statement, so that its errors are that statement's.
  std::vector<Pin> applied_;
  std::string database_ = "default";
  std::atomic<bool> busy_ = false;
};

std::unique_ptr<Channel> EmbeddedTransport::open(const std::string& tag, const Settings& settings) {
  return std::make_unique<EmbeddedChannel>(*this, folder_, tag, settings);
}

}  // namespace

std::string embedded_version() { return api().version(); }

std::unique_ptr<Transport> open_embedded(const Profile& profile, Events& events) {
  return std::make_unique<EmbeddedTransport>(profile, events);
}

}  // namespace flowstone::clickhouse
