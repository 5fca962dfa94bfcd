#include "engine/clickhouse/formatted_query.h"

#include <algorithm>
#include <cctype>
#include <span>
#include <utility>
#include <vector>

#include "base/error.h"
#include "sql/tokens.h"

namespace flowstone::clickhouse {
namespace {

using sql::call;
using sql::Expression;
using sql::Expressions;
using sql::Input;
using sql::Query;
using Kind = Expression::Kind;
using Literal = Expression::Literal;

/// A token, or a pair of brackets with what they hold.
struct Piece {
  SqlToken token;
  std::vector<Piece> inside;
  bool may_be_keyword = true;

  bool is(std::string_view text) const { return may_be_keyword && token.text == text; }
  bool is_name() const {
    return token.kind == SqlToken::Kind::kQuotedName ||
           (token.kind == SqlToken::Kind::kWord && std::isdigit(static_cast<unsigned char>(token.text[0])) == 0);
  }
  std::string name() const { return spelling(token); }
};

using Pieces = std::span<const Piece>;
using Words = std::initializer_list<std::string_view>;

/// The server prints keywords in capitals, but does not quote a name such as `FINAL` or `ORDER`. `earlier` are the
/// pieces before the token, within the same brackets.
bool may_be_keyword(const SqlToken& token, Pieces earlier) {
  if (token.kind != SqlToken::Kind::kWord || earlier.empty()) return true;
  const Piece& last = earlier.back();
  // A whole float ends in a point too, but then a space follows.
  if (last.is(".")) return token.text.data() != last.token.text.data() + 1;
  if (token.text == "FROM" && last.is("DISTINCT")) return false;
  return !last.is("AS") && !last.is("FROM") && !last.is("JOIN");
}

std::vector<Piece> nest(const std::vector<SqlToken>& tokens, std::size_t& at, int depth) {
  sql::Nesting::check(depth);
  std::vector<Piece> pieces;
  while (at < tokens.size()) {
    const SqlToken& token = tokens[at++];
    if (token.is_symbol(')') || token.is_symbol(']')) break;
    pieces.push_back({.token = token, .may_be_keyword = may_be_keyword(token, pieces)});
    // A minus between two values has a space after it, and the sign of a number has none.
    if (token.is_symbol('-') && at < tokens.size() && tokens[at].text.data() == token.text.data() + 1 &&
        std::isdigit(static_cast<unsigned char>(tokens[at].text[0])) != 0)
      pieces.back().token.text = {token.text.data(), tokens[at++].text.size() + 1};
    if (token.is_symbol('(') || token.is_symbol('[')) pieces.back().inside = nest(tokens, at, depth + 1);
  }
  return pieces;
}

bool is_any(const Piece& piece, Words words) {
  return piece.may_be_keyword && std::ranges::find(words, piece.token.text) != words.end();
}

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

class Reader {
 public:
  explicit Reader(const Aggregates& aggregates) : aggregates_(aggregates) {}

  Query query(Pieces pieces) {
    std::vector<Query> selects;
    Strings operators;
    std::size_t start = 0;
    for (std::size_t i = 1; i + 1 < pieces.size(); ++i) {
      if (!is_any(pieces[i], {"UNION", "INTERSECT", "EXCEPT"})) continue;
      const std::size_t next = is_any(pieces[i + 1], {"ALL", "DISTINCT"}) ? i + 2 : i + 1;
      // `* EXCEPT (a)` starts no query.
      if (next == pieces.size() || !is_query(pieces.subspan(next, 1))) continue;
      operators.push_back(concat({pieces[i].token.text, " ", pieces[next - 1].token.text}));
      selects.push_back(query(pieces.subspan(start, i - start)));
      start = next;
    }
    if (selects.empty()) return !pieces.empty() && pieces[0].is("(") ? query(pieces[0].inside) : select(pieces);
    selects.push_back(query(pieces.subspan(start)));
    return combine(std::move(selects), operators, 0);
  }

 private:
  Query select(Pieces pieces) {
    if (!has(pieces, {"SELECT"})) throw compilation_error("It is not one query.");
    Query out;
    const Pieces with = after(before(pieces, {"SELECT"}), {"WITH"});
    for (const Pieces entry : cut(has(with, {"RECURSIVE"}) ? after(with, {"RECURSIVE"}) : with, {","}))
      add_with(entry, out);

    for (pieces = pieces.subspan(find(pieces, {"SELECT"})); !pieces.empty();) {
      const Pieces body = before(pieces.subspan(1), {"FROM", "PREWHERE", "WHERE", "GROUP", "HAVING", "WINDOW",
                                                     "QUALIFY", "ORDER", "LIMIT", "SETTINGS"});
      add_clause(pieces[0].token.text, body, out);
      pieces = pieces.subspan(body.size() + 1);
    }
    return out;
  }

  void add_with(Pieces entry, Query& out) {
    if (!entry.back().is("(")) return out.with.push_back({.name = entry.back().name(), .value = list(entry)});
    out.with.push_back({.name = entry[0].name(),
                        .columns = entry.size() > 1 ? names(entry[1].inside) : Strings{},
                        .query = sql::list_of(query(entry.back().inside))});
  }

  void add_clause(std::string_view keyword, Pieces body, Query& out) {
    const Pieces keys = before(after(body, {"BY"}), {"WITH"});
    if (keyword == "SELECT") {
      out.distinct = !body.empty() && body[0].is("DISTINCT");
      out.columns = list(body.subspan(out.distinct ? 1 : 0));
    } else if (keyword == "FROM") {
      sql::Nesting::check(std::ranges::count_if(body, [](const Piece& piece) { return is_any(piece, {"JOIN", ","}); }));
      Strings join_words;
      for (const Pieces entry : cut(body, {"JOIN", ","})) add_input(entry, join_words, out);
    } else if (keyword == "PREWHERE" || keyword == "WHERE") {
      out.where.push_back(expression(body));
    } else if (keyword == "GROUP") {
      out.group_all = has(keys, {"ALL"});
      if (!out.group_all) out.group = list(keys);
    } else if (keyword == "HAVING" || keyword == "QUALIFY") {
      (keyword == "HAVING" ? out.having : out.qualify) = list(body);
    } else if (keyword == "WINDOW") {
      for (const Pieces entry : cut(body, {","})) {
        out.windows.push_back(window(entry.back().inside));
        out.windows.back().name = entry[0].name();
      }
    } else if (keyword == "ORDER" && !has(body, {"FILL"})) {
      out.order = order(keys);
    } else if (keyword == "LIMIT") {
      (keys.empty() ? out.limit : out.first_by) = list(keys.empty() ? body.last(body.empty() ? 0 : 1) : keys);
    }
  }

  /// `entry` is a part of `from`, and ends with the words for the kind of the next join. `join_words` are those of the
  /// entry before it, and are replaced by its own.
  void add_input(Pieces entry, Strings& join_words, Query& out) {
    const std::size_t end = find(entry, {"GLOBAL", "ANY", "ALL", "ASOF", "SEMI", "ANTI", "INNER", "LEFT", "RIGHT",
                                         "FULL", "CROSS", "PASTE", "ARRAY", "NATURAL"});
    const Strings words = join_words.empty() ? Strings{"COMMA"} : join_words;
    // The commas after an array join list more arrays.
    const bool is_array = words.back() == "ARRAY";
    if (!is_array || end < entry.size()) join_words = names(entry.subspan(end));
    entry = entry.first(end);
    if (is_array) return add_array(entry, words, out);
    const Pieces table = before(entry, {"AS", "FINAL", "SAMPLE", "ON", "USING"});
    if (table.empty()) return;
    const Pieces alias = after(before(entry, {"ON", "USING"}), {"AS"});
    Input input{.kind = Input::Kind::kFunction, .alias = alias.empty() ? "" : alias[0].name()};
    if (table[0].is("(")) {
      input.kind = Input::Kind::kQuery;
      input.query.push_back(query(table[0].inside));
    } else if (!table.back().is("(")) {
      input.kind = Input::Kind::kTable;
      input.path = names(table);
    } else {
      input.values.push_back(expression(table));
    }
    if (out.from.empty()) return out.from.push_back(std::move(input));
    sql::Join& join = add_join(out, std::move(input), words);
    if (has(entry, {"ON"})) join.on.push_back(expression(after(entry, {"ON"})));
    if (has(entry, {"USING"})) join.shared = names(entry.back().inside);
  }

  void add_array(Pieces entry, const Strings& words, Query& out) {
    if (out.from.empty() || out.from[0].kind != Input::Kind::kArrayJoin) {
      const sql::Join::Kind kind = words.front() == "LEFT" ? sql::Join::Kind::kLeft : sql::Join::Kind::kInner;
      Input repeated{.kind = Input::Kind::kArrayJoin, .inputs = std::exchange(out.from, {}), .join = {kind}};
      out.from.push_back(std::move(repeated));
    }
    out.from[0].values.push_back(expression(entry));
  }

  Expressions list(Pieces pieces) {
    Expressions out;
    for (const Pieces entry : cut(pieces, {","})) out.push_back(expression(entry));
    return out;
  }

  std::vector<sql::Sort> order(Pieces pieces) {
    std::vector<sql::Sort> out;
    for (const Pieces entry : cut(pieces, {","}))
      out.push_back({expression(before(entry, {"ASC", "DESC"})), has(entry, {"DESC"})});
    return out;
  }

  Expression expression(Pieces pieces) {
    Expression out = operation(before(pieces, {"AS"}));
    if (has(pieces, {"AS"})) out.alias = pieces.back().name();
    return out;
  }

  Expression operation(Pieces pieces) {
    if (pieces.empty()) return {};
    std::size_t head = 0;
    while (head + 2 < pieces.size() && pieces[head].is_name() && pieces[head + 1].is(".")) head += 2;
    if (pieces[head].is("*") || (pieces[head].is("COLUMNS") && head + 1 < pieces.size() && pieces[head + 1].is("(")))
      return star(pieces.first(head), pieces.subspan(head));
    if (pieces.size() > 3 && pieces[1].is("-") && pieces[2].is(">")) {
      Expressions parts = list(pieces[0].is("(") ? Pieces(pieces[0].inside) : pieces.first(1));
      parts.push_back(operation(pieces.subspan(3)));
      return {.kind = Kind::kLambda, .name = "lambda", .arguments = std::move(parts)};
    }
    if (has(pieces, {"OR"})) return call("or", operands(pieces, {"OR"}));
    if (has(pieces, {"AND"})) return call("and", operands(pieces, {"AND"}));
    if (pieces[0].is("NOT")) return call("not", sql::list_of(operand(pieces.subspan(1))));
    if (const Pieces rest = after(pieces, {"IS"}); rest.size() > 2 && rest[0].is("DISTINCT"))
      return call("is distinct from", sql::list_of(operation(before(pieces, {"IS"})), operation(rest.subspan(2))));
    const Words operators = {"=", "<", ">", "!", "+", "-", "*", "/", "%", "IN", "NOT", "GLOBAL", "LIKE", "ILIKE", "IS"};
    if (!has(pieces, operators)) return operand(pieces);
    std::string name;
    for (const Piece& piece : pieces)
      name += is_any(piece, operators) && !is_any(piece, {"NOT", "GLOBAL"}) ? lower(piece.token.text) : "";
    Expression out = call(name == "<=>" ? "=" : name, operands(pieces, operators));
    if (out.name == "is" && out.arguments.size() == 2 && out.arguments[1].name == "NULL") {
      out.name = "is null";
      out.arguments.pop_back();
    }
    if (has(pieces, {"NOT"})) return call("not", sql::list_of(std::move(out)));
    return out;
  }

  Expressions operands(Pieces pieces, Words operators) {
    Expressions out;
    for (const Pieces part : cut(pieces, operators)) out.push_back(operation(part));
    return out;
  }

  Expression star(Pieces qualifier, Pieces pieces) {
    const Pieces replaced = after(pieces, {"REPLACE"});
    Expression out{.kind = Kind::kStar, .path = names(qualifier)};
    if (!replaced.empty()) out.arguments = list(replaced[0].inside);
    if (pieces[0].is("COLUMNS")) out.picks = list(pieces[1].inside);
    if (const Pieces dropped = after(pieces, {"EXCEPT"}); !dropped.empty())
      out.dropped = list(dropped[0].is("(") ? Pieces(dropped[0].inside) : dropped.first(1));
    if (std::erase_if(out.dropped, [](const Expression& entry) { return entry.kind != Kind::kColumn; }) > 0)
      out.picks.push_back({.kind = Kind::kUnknown});
    if (!out.picks.empty()) out.source.extras.emplace_back("pattern");
    if (has(pieces, {"APPLY"})) out.source.extras.emplace_back("ColumnsApplyTransformer");
    return out;
  }

  Expression operand(Pieces pieces) {
    if (pieces.empty()) return {};
    const Piece& first = pieces[0];
    if (pieces.size() > 1 && pieces.back().is("["))
      return call("arrayElement",
                  sql::list_of(operand(pieces.first(pieces.size() - 1)), operation(pieces.back().inside)));
    // The server prints tupleElement(t, 2) as `t.2`. A float has a point too, but starts with a digit.
    if (pieces.size() > 2 && pieces[pieces.size() - 2].is(".") && !pieces.back().is_name() &&
        (first.is_name() || first.is("(")))
      return call("tupleElement", sql::list_of(operand(pieces.first(pieces.size() - 2)), operand(pieces.last(1))));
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
      return {.name = std::string(first.token.text.substr(1, first.token.text.size() - 2)),
              .literal = Literal::kString};
    if (!first.is_name())
      return {.name = first.name(), .literal = pieces.size() == 1 ? Literal::kInteger : Literal::kOther};
    if (is_any(first, {"NULL", "true", "false"}))
      return {.name = first.name(), .literal = first.is("NULL") ? Literal::kNull : Literal::kBoolean};
    return pieces.size() > 1 && pieces[1].is("(") ? function(pieces) : sql::column(names(pieces));
  }

  Expression function(Pieces pieces) {
    // Parameters come in brackets of their own, before the arguments.
    const Piece& arguments = pieces[pieces.size() > 2 && pieces[2].is("(") ? 2 : 1];
    Expression out = call(pieces[0].name(), list(arguments.inside));
    if (has(pieces, {"OVER"})) {
      out.over.push_back(window(pieces.back().is("(") ? Pieces(pieces.back().inside) : pieces.last(1)));
    } else {
      out.aggregate = is_aggregate(out.name, aggregates_);
    }
    return out;
  }

  sql::Window window(Pieces spec) {
    spec = before(spec, {"ROWS", "RANGE", "GROUPS"});
    return {.base = spec.empty() || is_any(spec[0], {"PARTITION", "ORDER"}) ? "" : spec[0].name(),
            .partition = list(after(before(spec, {"ORDER"}), {"BY"})),
            .order = order(after(after(spec, {"ORDER"}), {"BY"}))};
  }

  const Aggregates& aggregates_;
};

}  // namespace

std::string spelling(const SqlToken& token) {
  if (token.kind != SqlToken::Kind::kQuotedName) return std::string(token.text);
  constexpr std::string_view kEscapes = "bfnrt";
  constexpr std::string_view kEscaped = "\b\f\n\r\t";
  std::string name;
  for (std::size_t at = 1; at + 1 < token.text.size(); ++at) {
    const bool escapes = token.text[at] == '\\';
    if (escapes || token.text[at] == token.text[0]) ++at;
    const std::size_t special = escapes ? kEscapes.find(token.text[at]) : std::string_view::npos;
    name += special == std::string_view::npos ? token.text[at] : kEscaped[special];
  }
  return name;
}

Query read_formatted(std::string_view text, const Aggregates& aggregates) {
  std::size_t at = 0;
  const std::vector<Piece> pieces = nest(tokenize_sql(text, SqlSyntax::kBackslashes), at, 0);
  return Reader(aggregates).query(pieces);
}

}  // namespace flowstone::clickhouse
