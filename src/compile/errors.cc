#include "compile/errors.h"

#include <algorithm>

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

void point_at_source(Error& error, const Session& session, const Node& node) {
  const std::string& sent = session.failed_sql();
  const std::string_view query = trim(session.dialect().trim_query(node.compiled.code));
  const std::size_t start = query.empty() ? std::string::npos : sent.find(query);
  if (start == std::string::npos || error.place.line == 0) return;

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
