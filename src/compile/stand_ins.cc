#include "compile/stand_ins.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <optional>
#include <vector>

#include "base/error.h"
#include "context/event_time.h"
#include "context/results.h"
#include "jinja/modules.h"
#include "jinja/modules/fixed_clock.h"
#include "jinja/ops.h"
#include "sql/tokens.h"

namespace flowstone {
namespace {

constexpr Instant kSecond = 1'000'000;
constexpr Instant kHour = 3600 * kSecond;
constexpr Instant kDay = 24 * kHour;

/// 2066-08-28 12:34:56. It is a Saturday late in a month, so no usual lookback ends on a Monday or on a first.
constexpr Instant kClock = (3'050'179'200 + 45'296) * kSecond;
/// Fetched times lie 400 years apart, after which the calendar repeats.
constexpr Instant kTimeStep = 146'097 * kDay;
constexpr Instant kTimeReach = 1100 * kDay;
constexpr std::int64_t kFirstNumber = 7'300'000'000'000'000;
constexpr std::int64_t kNumberStep = 10'000'000'000'000;
/// Times end with the year 9999.
constexpr std::size_t kMaxCells = 19;

enum class Cells : std::uint8_t { kNumbers, kTimes, kNone };

/// The query with each column of its result alone, and the names of those columns. Empty for any other statement.
std::pair<Strings, Strings> by_column(std::string_view sql, SqlSyntax syntax) {
  const std::vector<SqlToken> tokens = tokenize_sql(sql, syntax);
  if (tokens.empty() || !(tokens[0].is_word("select") || tokens[0].is_word("with"))) return {};
  const auto find = [&](auto from, std::string_view word) {
    return std::find_if(from, tokens.end(), [&](const SqlToken& t) { return t.depth == 0 && t.is_word(word); });
  };
  const auto select = find(tokens.begin(), "select");
  if (select == tokens.end()) return {};
  const auto from = find(select, "from");
  const std::size_t start = select->text.data() + select->text.size() - sql.data();
  const std::size_t end = from == tokens.end() ? sql.size() : from->text.data() - sql.data();
  Strings queries;
  Strings names;
  for (const std::string& column : split_list(sql.substr(start, end - start), syntax)) {
    queries.push_back(concat({sql.substr(0, start), " ", column, " ", sql.substr(end)}));
    const SqlToken last = tokenize_sql(column, syntax).back();
    names.push_back(last.kind == SqlToken::Kind::kSymbol || last.kind == SqlToken::Kind::kString ? column
                                                                                                 : last.name());
  }
  return {queries, names};
}

std::optional<std::int64_t> read_number(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// Also of `20660828` and `206608`, as partitions are named.
std::optional<Instant> read_time(std::string_view text) {
  if ((text.size() == 6 || text.size() == 8) && read_number(text)) {
    return read_instant(
        fmt::format("{}-{}-{}", text.substr(0, 4), text.substr(4, 2), text.size() == 8 ? text.substr(6) : "01"));
  }
  return text.size() >= 10 && text[4] == '-' && text[7] == '-' ? read_instant(text) : std::nullopt;
}

/// The SQL that makes `time` of the value `sql`, whose stand-in was `origin`.
std::string time_sql(std::string_view sql, Instant origin, Instant time) {
  const Instant step = time % kDay == 0 ? kDay : (time % kHour == 0 ? kHour : kSecond);
  const Instant seconds = ((time / step) - (origin / step)) * step / kSecond;
  std::string moved = fmt::format("({} {} interval {} second)", sql, seconds < 0 ? '-' : '+', std::abs(seconds));
  if (step == kSecond) return moved;
  if (step == kHour) return fmt::format("date_trunc('hour', {})", moved);
  const std::chrono::sys_days day{std::chrono::days(time / kDay)};
  if (std::chrono::year_month_day(day).day() == std::chrono::day(1))
    return fmt::format("date_trunc('month', {})", moved);
  if (std::chrono::weekday(day) == std::chrono::Monday) return fmt::format("date_trunc('week', {})", moved);
  return fmt::format("cast({} as date)", moved);
}

class StandIns {
 public:
  StandIns(SqlSyntax syntax, Cells cells) : syntax_(syntax), cells_(cells) {}

  Rehearsal run(const PreparedRender& render) {
    const jinja::FixedClock clock(kClock);
    Rehearsal out{.sql = explain(render([&](Context& context) { prepare(context); }))};
    out.has_stand_ins = has_clock_ || has_cell_;
    for (const std::string& statement : statements_) out.statements.push_back(explain(statement));
    return out;
  }

  /// Whether the template fetched values, and none of them came through.
  bool lost_its_cells() const { return !queries_.empty() && !has_cell_; }

 private:
  void prepare(Context& context) {
    context.set("run_started_at", jinja::make_datetime(kClock, "UTC"));
    context.set("invocation_id", "00000000-0000-0000-0000-000000000000");
    if (cells_ == Cells::kNone) return;
    context.set("execute", true);
    context.assign(Value::interned("statement"),
                   jinja::make_function("statement", [this](jinja::Vm& vm, const jinja::Args& args) -> Value {
                     const Value name = args.positional.empty() ? args.keyword("name") : args.positional[0];
                     const Value table = answer(jinja::to_string(vm.call(args.keyword("caller"), jinja::Args{})));
                     if (!name.is_nothing()) store_result(Context::of(vm), name, response_value("OK", {}, {}), table);
                     return "";
                   }));
  }

  /// One row of stand-ins.
  Value answer(const std::string& sql) {
    statements_.push_back(sql);
    auto [queries, names] = by_column(without_terminator(sql, syntax_), syntax_);
    TableData data{.names = std::move(names), .rows = {{}}};
    for (std::string& query : queries) {
      const auto place = static_cast<std::int64_t>(std::min(queries_.size(), kMaxCells - 1));
      const bool is_time = cells_ == Cells::kTimes;
      data.types.push_back(is_time ? CellType::kDateTime : CellType::kInteger);
      data.rows[0].push_back(is_time ? jinja::make_datetime(kClock + ((place + 1) * kTimeStep))
                                     : Value(kFirstNumber + (place * kNumberStep)));
      queries_.push_back(std::move(query));
    }
    return make_table(std::move(data), [](std::string_view) {});
  }

  std::string explain(const std::string& sql) {
    std::string out;
    std::size_t done = 0;
    const std::vector<SqlToken> tokens = tokenize_sql(sql, syntax_);
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const std::string_view text = tokens[i].text;
      const bool is_string = tokens[i].kind == SqlToken::Kind::kString && text.size() > 2;
      const std::string meaning = meaning_of(is_string ? text.substr(1, text.size() - 2) : text);
      if (meaning.empty()) continue;
      // The type of `date '...'` can stand only before a literal.
      const auto follows = [&](std::string_view type) { return i > 0 && tokens[i - 1].is_word(type); };
      const bool is_typed = follows("date") || follows("timestamp") || follows("timestamptz");
      const std::size_t start = (is_typed ? tokens[i - 1].text : text).data() - sql.data();
      out.append(sql, done, start - done).append(follows("date") ? fmt::format("cast({} as date)", meaning) : meaning);
      done = text.data() + text.size() - sql.data();
    }
    return out.append(sql, done);
  }

  /// "" for a literal that comes from no stand-in.
  std::string meaning_of(std::string_view literal) {
    if (const std::optional<std::int64_t> number = read_number(literal); number && *number > kFirstNumber / 2) {
      const std::int64_t place = (*number - kFirstNumber + (kNumberStep / 2)) / kNumberStep;
      const std::int64_t added = *number - kFirstNumber - (place * kNumberStep);
      const std::string cell = std::abs(added) < kNumberStep / 2 ? cell_sql(place) : "";
      return cell.empty() ? "" : fmt::format("({} {} {})", cell, added < 0 ? '-' : '+', std::abs(added));
    }
    const std::optional<Instant> time = read_time(literal);
    if (!time) return "";
    const std::int64_t place = (*time - kClock + (kTimeStep / 2)) / kTimeStep;
    const Instant origin = kClock + (place * kTimeStep);
    if (std::abs(*time - origin) > kTimeReach) return "";
    has_clock_ |= place == 0;
    const std::string sql = place == 0 ? "now()" : cell_sql(place - 1);
    return sql.empty() ? "" : time_sql(sql, origin, *time);
  }

  std::string cell_sql(std::int64_t place) {
    if (place < 0 || static_cast<std::size_t>(place) >= std::min(queries_.size(), kMaxCells - 1)) return "";
    has_cell_ = true;
    return fmt::format("{}(({}))", kFetched, queries_[place]);
  }

  SqlSyntax syntax_;
  Cells cells_;
  Strings statements_;
  Strings queries_;  ///< For each cell that was given out, the query for its value.
  bool has_clock_ = false;
  bool has_cell_ = false;
};

}  // namespace

Rehearsal rehearse(SqlSyntax syntax, const PreparedRender& render) {
  std::optional<Rehearsal> first;
  for (const Cells cells : {Cells::kNumbers, Cells::kTimes}) {
    StandIns stand_ins(syntax, cells);
    Rehearsal tried = stand_ins.run(render);
    if (tried.sql.empty() && tried.statements.empty()) break;
    if (tried.sql.empty()) continue;
    if (!stand_ins.lost_its_cells()) return tried;
    if (!first) first = std::move(tried);
  }
  return first ? std::move(*first) : StandIns(syntax, Cells::kNone).run(render);
}

}  // namespace flowstone
