#include "engine/clickhouse/formatted_query.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <span>

#include "engine/clickhouse/dialect.h"

namespace flowstone::clickhouse {
namespace {

using outline::Expression;
using outline::Expressions;
using outline::Input;
using outline::Query;
using Kind = Expression::Kind;

/// A token, or a pair of brackets with what they hold.
struct Piece {
  SqlToken token;
  std::vector<Piece> inside;

  bool is(std::string_view text) const { return token.text == text; }
  bool is_name() const {
    return token.kind == SqlToken::Kind::kQuotedName ||
           (token.kind == SqlToken::Kind::kWord && std::isdigit(static_cast<unsigned char>(token.text[0])) == 0);
  }
  std::string name() const { return lower(token.name()); }
};

using Pieces = std::span<const Piece>;
using Words = std::initializer_list<std::string_view>;

std::vector<Piece> nest(const std::vector<SqlToken>& tokens, std::size_t& at, int depth) {
  if (depth > outline::kMaxDepth)
    throw compilation_error("Its brackets are nested more than {} deep.", outline::kMaxDepth);
  std::vector<Piece> pieces;
  while (at < tokens.size()) {
    const SqlToken& token = tokens[at++];
    if (token.is_symbol(')') || token.is_symbol(']')) break;
    pieces.push_back({token});
    // A minus between two values has a space after it, and the sign of a number has none.
    if (token.is_symbol('-') && at < tokens.size() && tokens[at].text.data() == token.text.data() + 1 &&
        std::isdigit(static_cast<unsigned char>(tokens[at].text[0])) != 0)
      pieces.back().token.text = {token.text.data(), tokens[at++].text.size() + 1};
    if (token.is_symbol('(') || token.is_symbol('[')) pieces.back().inside = nest(tokens, at, depth + 1);
  }
  return pieces;
}

bool is_any(const Piece& piece, Words words) { return std::ranges::find(words, piece.token.text) != words.end(); }

/// The place of the first of these words, or the size.
std::size_t find(Pieces pieces, Words words) {
  return std::ranges::find_if(pieces, [&](const Piece& piece) { return is_any(piece, words); }) - pieces.begin();
}

Pieces before(Pieces pieces, Words words) { return pieces.first(find(pieces, words)); }
Pieces after(Pieces pieces, Words words) { return pieces.subspan(std::min(find(pieces, words) + 1, pieces.size())); }
bool has(Pieces pieces, Words words) { return find(pieces, words) < pieces.size(); }

std::vector<Pieces> cut(Pieces pieces, Words words) {
  std::vector<Pieces> parts;
  for (; !pieces.empty(); pieces = after(pieces, words)) {
    if (const Pieces part = before(pieces, words); !part.empty()) parts.push_back(part);
  }
  return parts;
}

bool is_query(Pieces pieces) {
  return !pieces.empty() && (is_any(pieces[0], {"SELECT", "WITH"}) ||
                             (pieces[0].is("(") && has(pieces, {"UNION", "INTERSECT", "EXCEPT"})) ||
                             (pieces.size() == 1 && pieces[0].is("(") && is_query(pieces[0].inside)));
}

Strings names(Pieces pieces) {
  Strings out;
  for (const Piece& piece : pieces) {
    if (piece.is_name()) out.push_back(piece.name());
  }
  return out;
}

Expression call(std::string name, Expressions arguments) {
  return {.kind = Kind::kCall, .name = std::move(name), .arguments = std::move(arguments)};
}

class Reader {
 public:
  explicit Reader(const Strings& aggregates) : aggregates_(aggregates) {}

  Query query(Pieces pieces) {
    Query out;
    std::vector<Pieces> parts;
    std::size_t start = 0;
    for (std::size_t i = 1; i + 1 < pieces.size(); ++i) {
      if (!is_any(pieces[i], {"UNION", "INTERSECT", "EXCEPT"})) continue;
      const std::size_t next = is_any(pieces[i + 1], {"ALL", "DISTINCT"}) ? i + 2 : i + 1;
      // `* EXCEPT (a)` starts no query.
      if (next == pieces.size() || !is_query(pieces.subspan(next, 1))) continue;
      out.subtracts = pieces[i].is("EXCEPT");
      parts.push_back(pieces.subspan(start, i - start));
      start = next;
    }
    if (parts.empty()) return !pieces.empty() && pieces[0].is("(") ? query(pieces[0].inside) : select(pieces);
    parts.push_back(pieces.subspan(start));
    for (const Pieces part : parts) out.branches.push_back(query(part));
    // The `with` of the first branch serves them all.
    out.ctes.swap(out.branches[0].ctes);
    out.scalars.swap(out.branches[0].scalars);
    return out;
  }

 private:
  Query select(Pieces pieces) {
    if (!has(pieces, {"SELECT"})) throw compilation_error("It is not one query.");
    Query out;
    const Pieces with = after(before(pieces, {"SELECT"}), {"WITH"});
    for (const Pieces entry : cut(has(with, {"RECURSIVE"}) ? after(with, {"RECURSIVE"}) : with, {","}))
      add_with(entry, out);

    std::multimap<std::string_view, Pieces> clauses;
    for (pieces = pieces.subspan(find(pieces, {"SELECT"})); !pieces.empty();) {
      const Pieces body = before(pieces.subspan(1), {"FROM", "PREWHERE", "WHERE", "GROUP", "HAVING", "WINDOW",
                                                     "QUALIFY", "ORDER", "LIMIT", "SETTINGS"});
      clauses.emplace(pieces[0].token.text, body);
      pieces = pieces.subspan(body.size() + 1);
    }
    auto outer = std::exchange(windows_, {});
    const auto named = clauses.find("WINDOW");
    for (const Pieces entry : cut(named == clauses.end() ? Pieces() : named->second, {","}))
      windows_[entry[0].name()] = entry.back().inside;
    for (const auto& [keyword, body] : clauses) add_clause(keyword, body, out);
    windows_ = std::move(outer);
    return out;
  }

  void add_with(Pieces entry, Query& out) {
    if (!entry.back().is("(")) return out.scalars.push_back(expression(entry));
    out.ctes.push_back({.alias = entry[0].name(), .columns = entry.size() > 1 ? names(entry[1].inside) : Strings{}});
    out.ctes.back().query.push_back(query(entry.back().inside));
  }

  void add_clause(std::string_view keyword, Pieces body, Query& out) {
    const Pieces keys = before(after(body, {"BY"}), {"WITH"});
    if (keyword == "SELECT") {
      out.distinct = !body.empty() && body[0].is("DISTINCT");
      out.columns = list(body.subspan(out.distinct ? 1 : 0));
    } else if (keyword == "FROM") {
      for (const Pieces entry : cut(body, {"JOIN", ","})) add_input(entry, body, out);
    } else if (keyword == "PREWHERE" || keyword == "WHERE") {
      out.where.push_back(expression(body));
    } else if (keyword == "GROUP") {
      out.group_all = has(keys, {"ALL"});
      if (!out.group_all) out.group = list(keys);
    } else if (keyword == "HAVING" || keyword == "QUALIFY") {
      (keyword == "HAVING" ? out.having : out.qualify) = list(body);
    } else if (keyword == "ORDER" && !has(body, {"FILL"})) {
      out.order = order(keys);
    } else if (keyword == "LIMIT") {
      out.limited = out.limited || keys.empty();
      if (!keys.empty()) out.first_by = list(keys);
    }
  }

  /// `entry` is a part of `from`. The words for the kind of the next join are at its end.
  void add_input(Pieces entry, Pieces from, Query& out) {
    const Pieces ahead = from.first(entry.data() - from.data());
    const auto last_join = std::find_if(ahead.rbegin(), ahead.rend(), [](const Piece& p) { return p.is("JOIN"); });
    const Pieces kind = ahead.first(ahead.rend() - last_join).last(std::min<std::size_t>(ahead.rend() - last_join, 3));
    if (has(kind, {"ARRAY"})) return;
    entry = before(entry, {"GLOBAL", "ANY", "ALL", "ASOF", "SEMI", "ANTI", "INNER", "LEFT", "RIGHT", "FULL", "CROSS",
                           "PASTE", "ARRAY", "NATURAL"});
    const Pieces table = before(entry, {"AS", "FINAL", "SAMPLE", "ON", "USING"});
    if (table.empty()) return;
    const Pieces alias = after(before(entry, {"ON", "USING"}), {"AS"});
    Input input{
        .alias = alias.empty() ? "" : alias[0].name(), .excludes = has(kind, {"ANTI"}), .probes = has(kind, {"SEMI"})};
    if (table[0].is("(")) input.query.push_back(query(table[0].inside));
    if (!table.back().is("(")) input.path = names(table);
    out.from.push_back(std::move(input));
    if (has(entry, {"ON"})) out.on.push_back(expression(after(entry, {"ON"})));
    if (has(entry, {"USING"})) std::ranges::move(names(entry.back().inside), std::back_inserter(out.shared));
  }

  Expressions list(Pieces pieces) {
    Expressions out;
    for (const Pieces entry : cut(pieces, {","})) out.push_back(expression(entry));
    return out;
  }

  Expressions order(Pieces pieces) {
    Expressions out;
    for (const Pieces entry : cut(pieces, {","})) {
      out.push_back(expression(before(entry, {"ASC", "DESC"})));
      out.back().descending = has(entry, {"DESC"});
    }
    return out;
  }

  Expression expression(Pieces pieces) {
    Expression out = operation(before(pieces, {"AS"}));
    if (has(pieces, {"AS"})) out.alias = pieces.back().name();
    return out;
  }

  Expression operation(Pieces pieces) {
    if (pieces.empty()) return {};
    if (pieces[0].is("*") || (pieces.size() > 2 && pieces[1].is(".") && pieces[2].is("*"))) return star(pieces);
    if (has(pieces, {"OR"})) return call("or", operands(pieces, {"OR"}));
    if (has(pieces, {"AND"})) return call("and", operands(pieces, {"AND"}));
    if (pieces[0].is("NOT")) return call("not", {operand(pieces.subspan(1))});
    const Words operators = {"=", "<", ">", "!", "+", "-", "*", "/", "%", "IN", "NOT", "GLOBAL", "LIKE", "ILIKE", "IS"};
    if (!has(pieces, operators)) return operand(pieces);
    std::string name;
    for (const Piece& piece : pieces)
      name += is_any(piece, operators) && !is_any(piece, {"NOT", "GLOBAL"}) ? piece.name() : "";
    Expression out = call(name == "<=>" ? "=" : name, operands(pieces, operators));
    return has(pieces, {"NOT"}) ? call("not", {out}) : out;
  }

  Expressions operands(Pieces pieces, Words operators) {
    Expressions out;
    for (const Pieces part : cut(pieces, operators)) out.push_back(operation(part));
    return out;
  }

  Expression star(Pieces pieces) {
    const Pieces replaced = after(pieces, {"REPLACE"});
    return {.kind = Kind::kStar,
            .table = pieces[0].is("*") ? "" : pieces[0].name(),
            .arguments = replaced.empty() ? Expressions{} : list(replaced[0].inside)};
  }

  Expression operand(Pieces pieces) {
    if (pieces.empty()) return {};
    const Piece& first = pieces[0];
    if (first.is("(") && is_query(first.inside)) {
      Expression out{.kind = Kind::kQuery};
      out.query.push_back(query(first.inside));
      return out;
    }
    if (first.is("(") || first.is("[")) {
      Expressions inner = list(first.inside);
      return inner.size() == 1 ? std::move(inner[0]) : call("tuple", std::move(inner));
    }
    if (first.token.kind == SqlToken::Kind::kString)
      return {.name = lower(first.token.text.substr(1, first.token.text.size() - 2))};
    if (!first.is_name() || is_any(first, {"NULL", "true", "false"})) return {.name = first.name()};
    if (pieces.size() > 1 && pieces[1].is("(")) return function(pieces);
    const Strings path = names(pieces);
    return {.kind = Kind::kColumn, .name = path.back(), .table = path.size() > 1 ? path[path.size() - 2] : ""};
  }

  Expression function(Pieces pieces) {
    // Parameters come in brackets of their own, before the arguments.
    const Piece& arguments = pieces[pieces.size() > 2 && pieces[2].is("(") ? 2 : 1];
    Expression out = call(pieces[0].name(), list(arguments.inside));
    if (has(pieces, {"OVER"})) {
      out.kind = Kind::kWindow;
      add_window(pieces.back().is("(") ? Pieces(pieces.back().inside) : pieces.last(1), out, 0);
    } else {
      out.aggregate = is_aggregate(out.name);
    }
    return out;
  }

  void add_window(Pieces spec, Expression& out, std::size_t depth) {
    const auto named = spec.empty() || depth > windows_.size() ? windows_.end() : windows_.find(spec[0].name());
    if (named != windows_.end()) add_window(named->second, out, depth + 1);
    spec = before(spec, {"ROWS", "RANGE", "GROUPS"});
    if (has(spec, {"PARTITION"})) out.partition = list(after(before(spec, {"ORDER"}), {"BY"}));
    if (has(spec, {"ORDER"})) out.order = order(after(after(spec, {"ORDER"}), {"BY"}));
  }

  bool is_aggregate(std::string_view name) const {
    if (std::ranges::find(aggregates_, name) != aggregates_.end()) return true;
    const Words combinators = {"if",        "array",  "map",      "simplestate", "state",  "merge", "foreach",
                               "ordefault", "ornull", "distinct", "resample",    "argmin", "argmax"};
    const auto* suffix = std::ranges::find_if(combinators, [&](std::string_view c) { return name.ends_with(c); });
    return !aggregates_.empty() && suffix != combinators.end() &&
           is_aggregate(name.substr(0, name.size() - suffix->size()));
  }

  const Strings& aggregates_;
  std::map<std::string, Pieces> windows_;  ///< Those that the select being read names.
};

}  // namespace

outline::Query read_formatted(std::string_view text, const Strings& aggregates) {
  std::size_t at = 0;
  const std::vector<Piece> pieces = nest(tokenize_sql(text, SqlSyntax::kBackslashes), at, 0);
  return Reader(aggregates).query(pieces);
}

outline::Query Outliner::read(Executor& db, std::string_view query) {
  const jinja::Value text = db.lookup(fmt::format("select formatQuerySingleLine({})", literal(query))).at(0).at(0);
  if (!contains(text.as_string(), "GROUP BY ALL")) return read_formatted(text.as_string(), {});
  const std::lock_guard lock(mutex_);
  if (aggregates_.empty()) {
    for (const auto& row : db.lookup("select lower(name) from system.functions where is_aggregate"))
      aggregates_.emplace_back(row[0].as_string());
  }
  return read_formatted(text.as_string(), aggregates_);
}

}  // namespace flowstone::clickhouse
