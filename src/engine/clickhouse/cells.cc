#include "engine/clickhouse/cells.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "base/error.h"
#include "engine/clickhouse/types.h"
#include "jinja/bigint.h"
#include "jinja/json.h"
#include "jinja/modules.h"
#include "jinja/modules/zone.h"
#include "jinja/utf8.h"
#include "sql/tokens.h"

namespace flowstone::clickhouse {
namespace {

using jinja::Value;

/// A type that is nested deeper is read as text from there on.
constexpr int kDeepestType = 100;
constexpr std::int64_t kSecond = 1'000'000;

constexpr auto kAliases =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"Point", "Tuple(Float64, Float64)"},
                                                                  {"Ring", "Array(Point)"},
                                                                  {"LineString", "Array(Point)"},
                                                                  {"MultiLineString", "Array(LineString)"},
                                                                  {"Polygon", "Array(Ring)"},
                                                                  {"MultiPolygon", "Array(Polygon)"}});

std::string unescape(std::string_view text) {
  constexpr std::string_view kLetters = "bfnrt0";
  constexpr std::string_view kMeanings("\b\f\n\r\t\0", kLetters.size());
  std::string out;
  out.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool escape = text[at] == '\\' && at + 1 < text.size();
    const std::size_t letter = escape ? kLetters.find(text[++at]) : std::string_view::npos;
    out += letter == std::string_view::npos ? text[at] : kMeanings[letter];
  }
  return out;
}

/// Bytes that are no UTF-8 are given in hex, as by dbt's driver.
Value text_value(std::string_view bytes) {
  for (std::string_view rest = bytes; !rest.empty();) {
    const jinja::utf8::Character next = jinja::utf8::first(rest);
    if (next.code == jinja::utf8::kReplacement && !rest.starts_with("\uFFFD")) {
      std::string hex;
      for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
      return hex;
    }
    rest.remove_prefix(next.size);
  }
  return bytes;
}

/// The pieces between the separators, with no empty one after the last.
std::vector<std::string_view> pieces(std::string_view text, char separator) {
  std::vector<std::string_view> found;
  while (!text.empty()) {
    found.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(found.back().size() + 1, text.size()));
  }
  return found;
}

/// What stands between the brackets of `[a,b]`, `(a,b)` or `{a:b}`, split at its own commas and colons.
std::vector<std::string_view> members(std::string_view text) {
  std::vector<std::string_view> found;
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 1, start = 1; at < text.size() && text.size() > 2; ++at) {
    const char c = text[at];
    if (at + 1 == text.size() || (!quoted && depth == 0 && (c == ',' || c == ':'))) {
      found.push_back(text.substr(start, at - start));
      start = at + 1;
    } else if (quoted && c == '\\') {
      ++at;
    } else if (c == '\'') {
      quoted = !quoted;
    } else if (!quoted) {
      depth += static_cast<int>(c == '[' || c == '(' || c == '{') - static_cast<int>(c == ']' || c == ')' || c == '}');
    }
  }
  return found;
}

template <typename Number>
Value read_float(std::string_view text) {
  Number number = 0;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, number).ptr == end ? Value(static_cast<double>(number)) : Value::absent();
}

/// Microseconds since 1970 of "2026-01-31", "2026-01-31 09:05:00" or "2026-01-31 09:05:00.123".
std::optional<std::int64_t> read_clock(const std::string& text) {
  std::tm time{};
  const int fields = std::sscanf(text.c_str(), "%4d-%2d-%2d%*c%2d:%2d:%2d", &time.tm_year, &time.tm_mon, &time.tm_mday,
                                 &time.tm_hour, &time.tm_min, &time.tm_sec);
  if ((fields != 3 && fields != 6) || time.tm_year < 1) return std::nullopt;
  time.tm_year -= 1900;
  time.tm_mon -= 1;
  const std::size_t dot = text.find('.');
  std::string fraction = dot == std::string::npos ? "" : text.substr(dot + 1, text.find('Z') - dot - 1);
  fraction.resize(6, '0');
  return timegm(&time) * kSecond + std::atoi(fraction.c_str());
}

/// Reads the cells of one type.
class Reader {
 public:
  Reader(std::string_view type, const std::string& zone, int depth = 0) {
    type = base_type(type);
    for (const auto& [alias, meaning] : kAliases) type = type == alias ? meaning : type;
    const std::size_t open = type.find('(');
    name_ = depth < kDeepestType ? type.substr(0, open) : "String";
    const Strings arguments = open == std::string_view::npos
                                  ? Strings{}
                                  : split_list(type.substr(open + 1, type.size() - open - 2), SqlSyntax::kBackslashes);
    if (name_ == "SimpleAggregateFunction" && !arguments.empty()) {
      *this = Reader(arguments.back(), zone, depth + 1);
    } else if (name_ == "Nested") {
      *this = Reader("Array(Tuple(" + join(arguments, ", ") + "))", zone, depth + 1);
    } else if (is_composite()) {
      for (const std::string& argument : arguments) add_member(argument, zone, depth + 1);
    } else if (name_ == "Decimal" && arguments.size() == 2) {
      scale_ = std::clamp(std::atoi(arguments[1].c_str()), 0, 76);
    } else if (name_.starts_with("DateTime")) {
      const bool own = !arguments.empty() && arguments.back().starts_with('\'');
      set_zone(own ? replace_all(arguments.back(), "'", "") : zone);
    }
  }

  Value read_cell(std::string_view text) const {
    if (text == "\\N") return {};
    return is_composite() ? composite(text) : scalar(unescape(text));
  }

  bool may_be_empty() const { return contains("|String|Enum8|Enum16|Dynamic|Variant|", "|" + name_ + "|"); }

 private:
  bool is_composite() const { return name_ == "Array" || name_ == "Tuple" || name_ == "Map"; }

  void add_member(std::string_view text, const std::string& zone, int depth) {
    const std::vector<SqlToken> tokens = tokenize_sql(text, SqlSyntax::kBackslashes);
    if (tokens.size() > 1 && tokens[1].kind == SqlToken::Kind::kWord) {
      member_names_.push_back(unescape(tokens[0].name()));
      text.remove_prefix(tokens[1].text.data() - text.data());
    }
    members_.emplace_back(text, zone, depth);
  }

  /// A moment in UTC is given with no zone.
  void set_zone(const std::string& name) {
    if (contains("||UTC|Etc/UTC|UCT|Etc/UCT|GMT|Etc/GMT|Universal|Etc/Universal|Zulu|Etc/Zulu|", "|" + name + "|"))
      return;
    zone_ = jinja::named_zone(name);
    zone_name_ = name;
  }

  Value read_member(std::string_view text) const {
    if (text == "NULL") return {};
    if (is_composite()) return composite(text);
    return scalar(text.size() >= 2 && text[0] == '\'' ? unescape(text.substr(1, text.size() - 2)) : std::string(text));
  }

  Value composite(std::string_view text) const {
    const std::vector<std::string_view> parts = members(text);
    const bool fits = members_.empty() ? parts.empty() : parts.size() % members_.size() == 0;
    if (!fits) return text_value(text);
    jinja::Values items;
    for (std::size_t i = 0; i < parts.size(); ++i) items.push_back(members_[i % members_.size()].read_member(parts[i]));
    if (name_ == "Array") return Value::list(std::move(items));
    if (name_ == "Tuple" && (items.empty() || member_names_.size() != items.size()))
      return Value::tuple(std::move(items));
    Value out = Value::dict();
    for (std::size_t i = 0; i < member_names_.size() && i < items.size(); ++i)
      out.as_dict().set(member_names_[i], items[i]);
    for (std::size_t i = 0; name_ == "Map" && i + 1 < items.size(); i += 2) {
      const bool hashable = !items[i].is_list() && !items[i].is_dict();
      out.as_dict().set_key(hashable ? items[i] : text_value(parts[i]), items[i + 1]);
    }
    return out;
  }

  Value scalar(const std::string& text) const {
    const Value value = typed(text);
    return value.is_absent() ? text_value(text) : value;
  }

  /// The cell as a typed value; absent if it is to stay text.
  Value typed(const std::string& text) const {
    if (name_.starts_with("Int") || name_.starts_with("UInt")) return jinja::parse_integer(text, 10);
    if (name_ == "Float64") return read_float<double>(text);
    if (name_ == "Float32" || name_ == "BFloat16") return read_float<float>(text);
    if (name_ == "Bool" && (text == "true" || text == "false")) return text == "true";
    if (name_ == "Decimal") return decimal(text);
    if (name_.starts_with("Date")) return moment(text);
    return name_ == "JSON" ? jinja::from_json(text) : Value::absent();
  }

  /// The server leaves out the zeros at the end.
  Value decimal(const std::string& text) const {
    const std::size_t dot = text.find('.');
    const std::size_t places = dot == std::string::npos ? 0 : text.size() - dot - 1;
    if (places >= scale_) return jinja::make_decimal(text);
    return jinja::make_decimal(text + (places == 0 ? "." : "") + std::string(scale_ - places, '0'));
  }

  Value moment(const std::string& text) const {
    const std::optional<std::int64_t> clock = read_clock(text);
    if (!clock) return Value::absent();
    if (!name_.starts_with("DateTime")) return jinja::make_date(*clock / (86'400 * kSecond));
    // With `date_time_output_format = 'iso'` the text is in UTC, and says so.
    if (zone_.is_none() || text.ends_with('Z')) return jinja::make_datetime(*clock, zone_name_);
    return zone_.as<jinja::Zone>()->localize(*clock, true);
  }

  std::string name_;
  std::vector<Reader> members_;
  Strings member_names_;
  std::size_t scale_ = 0;
  std::string zone_name_;
  Value zone_;
};

}  // namespace

QueryResult read_table(std::string_view reply, const std::string& zone) {
  const std::vector<std::string_view> lines = pieces(reply, '\n');
  if (lines.size() < 2) return read_lines(reply);
  QueryResult result;
  std::vector<Reader> readers;
  for (const std::string_view name : pieces(lines[0], '\t'))
    result.names.emplace_back(text_value(unescape(name)).as_string());
  for (const std::string_view type : pieces(lines[1], '\t')) readers.emplace_back(unescape(type), zone);
  if (readers.size() != result.names.size()) return read_lines(reply);
  // Totals and extremes follow an empty line, which can be a row only where that is one empty text.
  const bool empty_is_row = readers.size() == 1 && readers[0].may_be_empty();
  for (std::size_t at = 2; at < lines.size() && (empty_is_row || !lines[at].empty()); ++at) {
    std::vector<std::string_view> cells = pieces(lines[at], '\t');
    cells.resize(readers.size());
    jinja::Values& row = result.rows.emplace_back();
    for (std::size_t i = 0; i < cells.size(); ++i) row.push_back(readers[i].read_cell(cells[i]));
  }
  return result;
}

QueryResult read_lines(std::string_view reply) {
  QueryResult result;
  if (!reply.empty()) result.names = {"result"};
  for (const std::string_view line : pieces(reply, '\n')) result.rows.push_back({text_value(line)});
  return result;
}

void encode_row(std::string& out, TextRow row) {
  for (const auto& cell : row) {
    out += cell ? '\0' : '\1';
    if (!cell) continue;
    std::size_t size = cell->size();
    for (; size >= 0x80; size >>= 7U) out += static_cast<char>(size | 0x80U);
    out += static_cast<char>(size);
    out += *cell;
  }
}

}  // namespace flowstone::clickhouse
