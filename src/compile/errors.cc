#include "compile/errors.h"

#include <algorithm>
#include <array>

namespace flowstone {
namespace {

/// How many characters of a template's line are literal text, if it could render as `output`; else 0.
std::size_t literal_match(std::string_view line, std::string_view output) {
  std::size_t matched = 0;
  for (bool anchored = true;; anchored = false) {
    const std::size_t open = std::min({line.find("{{"), line.find("{%"), line.find("{#")});
    const std::string_view piece = trim(line.substr(0, open));
    const std::size_t at = open == std::string_view::npos ? output.rfind(piece) : output.find(piece);
    if (at == std::string_view::npos || (anchored && at != 0 && !piece.empty())) return 0;
    output.remove_prefix(at + piece.size());
    matched += piece.size();
    if (open == std::string_view::npos) return output.empty() ? matched : 0;
    const std::size_t close = line.find(line[open + 1] == '{' ? "}}" : std::string{line[open + 1], '}'}, open + 2);
    if (close == std::string_view::npos) return matched;
    line.remove_prefix(close + 2);
  }
}

/// Where the query has the name or the function that an error with no place speaks of; npos unless that is plain.
std::size_t find_culprit(std::string_view query, std::string_view cause, SqlSyntax syntax) {
  const std::vector<SqlToken> words = tokenize_sql(cause.substr(0, cause.find('\n')), syntax);
  const auto mark = std::ranges::adjacent_find(words, [](const SqlToken& word, const SqlToken& next) {
    return word.is_one_of("identifier function name") && !next.is_one_of("identifier with") &&
           next.kind != SqlToken::Kind::kSymbol;
  });
  if (mark == words.end()) return std::string::npos;
  const std::string quoted =
      mark[1].is_name() ? mark[1].name() : std::string(mark[1].text.substr(1, mark[1].text.size() - 2));
  const std::string name = split(quoted, '.').back();
  constexpr auto kOperators = std::to_array<std::pair<std::string_view, char>>({{"plus", '+'},
                                                                                {"minus", '-'},
                                                                                {"multiply", '*'},
                                                                                {"divide", '/'},
                                                                                {"modulo", '%'},
                                                                                {"equals", '='},
                                                                                {"less", '<'},
                                                                                {"greater", '>'},
                                                                                {"lessOrEquals", '<'},
                                                                                {"greaterOrEquals", '>'}});
  const auto* const symbol = std::ranges::find(kOperators, name, &std::pair<std::string_view, char>::first);

  const std::vector<SqlToken> tokens = tokenize_sql(query, syntax);
  std::vector<std::size_t> found;
  for (std::size_t at = 1; at < tokens.size(); ++at) {
    const bool is_it = tokens[at].is_name() ? equal_ignoring_case(tokens[at].name(), name)
                                            : symbol != kOperators.end() && tokens[at].is_symbol(symbol->second);
    // A star after a word of SQL or a comma multiplies nothing.
    const SqlToken& before = tokens[at - 1];
    if (is_it && !before.is_word("as") &&
        (tokens[at].is_name() || (!before.is_one_of("select distinct") && !contains(",(.", before.text))))
      found.push_back(tokens[at].text.data() - query.data());
  }
  if (found.empty()) return std::string::npos;
  // Each use of an unknown name is wrong, but only some call of a function.
  const bool is_one_line = !contains(query.substr(found[0], found.back() - found[0]), "\n");
  return is_one_line || !mark->is_word("function") ? found[0] : std::string::npos;
}

void point_at_source(Error& error, const Session& session, const Node& node) {
  const std::string& sent = session.failed_sql();
  const std::string_view query = trim(session.dialect().trim_query(node.compiled.code));
  const std::size_t start = query.empty() ? std::string::npos : sent.find(query);
  if (start == std::string::npos) return;
  if (error.place.line == 0) {
    const std::size_t culprit = find_culprit(query, error.cause, session.dialect().traits().syntax);
    if (culprit == std::string::npos) return;
    error.place = Source{"", sent}.place_at(start + culprit);
  }

  const Source compiled{node.compiled.path, node.compiled.code};
  const int first = compiled.place_at(query.data() - node.compiled.code.data()).line;
  const int last = first + static_cast<int>(std::ranges::count(query, '\n'));
  const int line = error.place.line - Source{"", sent}.place_at(start).line + first;
  if (line < first) return;
  // A query that stops short is only found out at the bracket that we put after it.
  Place place = compiled.place_at_line(std::min(line, last), line > last ? 0 : error.place.column);
  if (const std::size_t at = error.place.excerpt.find(trim(place.excerpt));
      place.column > 0 && at != std::string::npos) {
    place.column += static_cast<int>(place.excerpt.find(trim(place.excerpt))) - static_cast<int>(at);
  }

  error.place = source_line(*node.source, compiled, place.line, place.column);
  for (const std::string& id : node.compiled.ephemeral) {
    if (!error.place.known())
      error.place = source_line(*session.runtime().manifest.find(id)->source, compiled, place.line, place.column);
  }
  error.next_step =
      error.place.known() ? fmt::format("The compiled query is in {}, line {}.", place.path, place.line) : "";
  if (!error.place.known()) error.place = std::move(place);
}

}  // namespace

Place source_line(const Source& source, const Source& output, int line, int column) {
  const Strings rendered = split(output.text, '\n');
  const std::string_view wanted = trim(rendered.at(line - 1));
  const Strings lines = split(source.text, '\n');
  std::vector<int> candidates;
  std::size_t best = 1;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::size_t score = literal_match(lines[i], wanted);
    if (score > best) candidates.clear();
    if (score >= best) candidates.push_back(static_cast<int>(i) + 1);
    best = std::max(best, score);
  }
  const auto same = [&](const std::string& text) { return trim(text) == wanted; };
  const bool paired = static_cast<std::size_t>(std::ranges::count_if(rendered, same)) == candidates.size();
  if (candidates.size() != 1 && !paired) return {};
  const int found = candidates[paired ? std::count_if(rendered.begin(), rendered.begin() + line - 1, same) : 0];
  const bool same_start =
      column > 0 && lines[found - 1].starts_with(std::string_view(rendered[line - 1]).substr(0, column));
  return source.place_at_line(found, same_start ? column : 0);
}

void on_node(Session& session, const Node& node, const std::function<void()>& work) {
  session.start_node(&node);
  try {
    work();
  } catch (Error& error) {
    session.rollback();
    session.release(true);
    if (error.subject.empty()) error.subject = node.describe();
    if (error.kind == ErrorKind::kInterrupted || error.place.known()) throw;
    if (error.kind == ErrorKind::kDatabase && node.source) point_at_source(error, session, node);
    if (!error.place.known()) error.place = node.is_generic_test() ? node.place : Place{node.place.path};
    throw;
  } catch (...) {
    session.rollback();
    session.release(true);
    throw;
  }
}

}  // namespace flowstone
