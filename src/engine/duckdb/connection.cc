#include "engine/duckdb/connection.h"

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "engine/duckdb/cells.h"
#include "engine/query_comment.h"
#include "sql/tokens.h"

namespace flowstone::duckdb {
namespace {

/// Where in the SQL an error lies, from the `LINE 3: text` and the line of carets that end DuckDB's message.
Place locate(std::string_view note, std::string_view sql) {
  const Strings lines = split(note, '\n');
  std::size_t start = lines[0].find(": ") + 2;
  std::string_view shown = std::string_view(lines[0]).substr(std::min(start, lines[0].size()));
  if (shown.starts_with("...")) {
    shown.remove_prefix(3);
    start += 3;
  }
  if (shown.ends_with("...")) shown.remove_suffix(3);

  const Source statement{"", std::string(sql)};
  Place place = statement.place_at_line(std::atoi(lines[0].c_str() + lines[0].find(' ')));
  if (!contains(place.excerpt, shown)) {  // The number may count from the start of one statement among several.
    if (!contains(sql, shown)) return {};
    place = statement.place_at(sql.find(shown));
  }
  const std::size_t caret = lines.size() > 1 ? lines[1].find('^') : std::string::npos;
  const bool exact = caret != std::string::npos && caret >= start && contains(place.excerpt, shown);
  place.column = exact ? static_cast<int>(place.excerpt.find(shown) + caret - start) + 1 : 0;
  return place;
}

/// DuckDB's own excerpt is dropped: it is cut to a width, and half of a secret cannot be scrubbed.
Error query_error(Result& result, std::string_view sql) {
  if (api().result_error_type(&result) == kInterruptError)
    return {ErrorKind::kInterrupted, "The statement was interrupted."};
  const char* reported = api().result_error(&result);
  const std::string_view message = reported != nullptr ? reported : "DuckDB failed and gave no reason.";
  constexpr std::string_view kMark = "\n\nLINE ";
  const std::size_t mark = message.rfind(kMark);
  Error error(ErrorKind::kDatabase, std::string(message.substr(0, mark)));
  if (mark != std::string_view::npos) error.place = locate(message.substr(mark + 2), sql);
  if (needs_newer_format(error)) {
    error.cause = split(error.cause, '\n').front();
    error.next_step =
        "To move the file to a format that DuckDB 1.x cannot open, add `config_options: "
        "{storage_compatibility_version: latest}` to the profile.";
  }
  return error;
}

bool is_query(std::string_view statement) {
  const std::string_view text = trim(statement);
  return sql::has_word("select with describe", lower(text.substr(0, text.find_first_of(" \n"))));
}

class DuckConnection final : public CommentedConnection {
 public:
  explicit DuckConnection(Connections::Line line) : handle_(std::move(line.handle)), opened_(line.opened) {}

  DuckConnection(const DuckConnection&) = delete;
  DuckConnection& operator=(const DuckConnection&) = delete;
  ~DuckConnection() override {
    if (reuser_ != nullptr) reuser_->take_back({std::move(handle_), opened_});
    handle_.reset();
    in_transaction_ = false;
    end_effects();
  }

  void start(WriteLog& log, Connections& reuser) {
    log_ = &log;
    reuser_ = &reuser;
  }

  QueryResult execute(std::string_view sql, Fetch fetch) override {
    if (contains(sql, std::string_view("\0", 1))) {
      throw Error(ErrorKind::kDatabase, "The SQL holds a NUL byte, at which DuckDB would stop reading it.")
          .hint("Remove it. If the file is UTF-16, save it as UTF-8.");
    }
    // Of several statements, DuckDB answers with the first that has rows, where dbt gives the last one's.
    if (fetch == Fetch::kRows) {
      if (const auto statements = split_statements(sql, SqlSyntax::kStandard); statements.size() > 1) {
        const auto last = static_cast<std::size_t>(statements.back().data() - sql.data());
        execute(sql.substr(0, last), Fetch::kNothing);
        sql.remove_prefix(last);
      }
    }
    Result result{};
    const std::unique_ptr<Result, void (*)(Result*)> guard(&result, api().destroy_result);
    // DuckDB drops a comment in front from the statement's text, but not from the positions of its errors.
    const std::string sent = comment.add_to(sql, true);
    if (log_ != nullptr && fetch != Fetch::kLookup) begin_effects(sql);
    const bool failed = api().query(handle_.get(), sent.c_str(), &result) != 0;
    const bool open = transaction_open_after(sql, in_transaction_);
    // After a failure it is not known how many statements ran, and a needless rollback is harmless.
    in_transaction_ = open || (failed && (in_transaction_ || contains(lower(sql), "begin")));
    if (failed && api().result_error(&result) != nullptr &&
        contains(api().result_error(&result), "no transaction is active"))
      in_transaction_ = false;
    if (failed || fetch == Fetch::kNothing || !effects_.empty() || !is_query(sql)) reuser_ = nullptr;
    end_effects();
    if (failed) throw query_error(result, sent);
    QueryResult out = read(result, fetch);
    if (api().result_error(&result) != nullptr) throw query_error(result, sent);
    return out;
  }

  bool in_transaction() const override { return in_transaction_; }

  void append(const Relation& table, const TextRows& rows) override {
    const Api& duck = api();
    Handle appender = nullptr;
    const State created = duck.appender_create_ext(handle_.get(), "temp", "main", table.identifier.c_str(), &appender);
    const Owned<&Api::appender_destroy> guard(appender);
    const auto check = [&](State state) {
      if (state == 0) return;
      const Owned<&Api::destroy_error_data> failure(duck.appender_error_data(appender));
      const char* message = duck.error_data_message(failure.get());
      throw Error(ErrorKind::kDatabase, message != nullptr ? message : "DuckDB refused the rows.");
    };
    check(created);
    rows([&](TextRow row) {
      for (const auto& cell : row) {
        check(cell ? duck.append_varchar_length(appender, cell->data(), cell->size()) : duck.append_null(appender));
      }
      check(duck.appender_end_row(appender));
    });
    check(duck.appender_flush(appender));
  }

  void interrupt() override { api().interrupt(handle_.get()); }

 private:
  void begin_effects(std::string_view sql) {
    const std::vector<Effect> effects = effects_of(sql);
    if (effects.empty()) return;
    log_->begin(effects);
    effects_.insert(effects_.end(), effects.begin(), effects.end());
  }

  void end_effects() {
    if (!in_transaction_ && !effects_.empty()) log_->end(std::exchange(effects_, {}));
  }

  QueryResult read(Result& result, Fetch fetch) {
    QueryResult out;
    for (Index i = 0; i < api().column_count(&result); ++i) out.names.emplace_back(api().column_name(&result, i));
    const int statement = api().result_statement_type(result);
    const bool counted = statement != kSelectStatement && out.names == Strings{"Count"};
    if (fetch == Fetch::kNothing && !counted) {
      // The merge has a RETURNING clause, so its rows are counted.
      if (statement == kMergeStatement) out.rows_affected = count_rows(result);
      return out;
    }
    std::string zone;
    out.rows = read_rows(result, [&] {
      if (zone.empty()) zone = lookup("select current_setting('TimeZone')").at(0)[0].as_string();
      return zone;
    });
    if (counted && out.rows.size() == 1 && out.rows[0][0].is_int()) out.rows_affected = out.rows[0][0].as_int();
    return out;
  }

  static std::int64_t count_rows(Result& result) {
    Index count = 0;
    while (const Owned<&Api::destroy_data_chunk> chunk{api().fetch_chunk(result)})
      count += api().data_chunk_get_size(chunk.get());
    return static_cast<std::int64_t>(count);
  }

  Owned<&Api::disconnect> handle_;
  WriteLog::Moment opened_;
  Connections* reuser_ = nullptr;  ///< Null once a statement may have left something in the connection.
  bool in_transaction_ = false;
  WriteLog* log_ = nullptr;
  std::vector<Effect> effects_;  ///< Those of the open transaction.
};

}  // namespace

bool needs_newer_format(const Error& error) {
  return contains(error.cause, "supported in storage versions") ||
         contains(error.cause, "supported for storage versions");
}

std::unique_ptr<Connection> Connections::open(Handle database, const std::function<void(Connection&)>& set_up) {
  std::unique_ptr<DuckConnection> connection;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    // Setting a connection up also puts back the profile's settings for the whole database, which a hook may change.
    if (!log_.has_changed_since(Effect::Kind::kSettings, idle_.back().opened))
      connection = std::make_unique<DuckConnection>(std::move(idle_.back()));
    idle_.pop_back();
  }
  if (!connection) {
    Handle handle = nullptr;
    if (api().connect(database, &handle) != 0) throw Error(ErrorKind::kDatabase, "DuckDB refused a new connection.");
    connection = std::make_unique<DuckConnection>(Line{Owned<&Api::disconnect>(handle), log_.now()});
    set_up(*connection);
  }
  connection->start(log_, *this);
  return connection;
}

void Connections::take_back(Line line) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(line));
}

}  // namespace flowstone::duckdb
