#include "context/outlook.h"

#include <algorithm>
#include <mutex>

#include "context/runtime.h"
#include "sql/references.h"

namespace flowstone {
namespace {

using Tokens = std::vector<SqlToken>;

std::string cte_name(std::size_t index) { return fmt::format("_flowstone_foreseen_{}", index); }

std::string on_one_line(std::string_view sql, SqlSyntax syntax) {
  std::string line;
  const char* last = nullptr;
  for (const SqlToken& token : tokenize_sql(sql, syntax)) {
    if (last != nullptr && last != token.text.data()) line += ' ';
    line += token.text;
    last = token.end();
  }
  return line;
}

/// The first token after `at` that ends the condition which starts there.
std::size_t end_of_condition(const Tokens& tokens, std::size_t at) {
  const int depth = tokens[at].depth;
  constexpr std::string_view kClauses = "where group having window qualify order limit settings union intersect except";
  const auto ends = [&](const SqlToken& token) {
    return token.depth < depth || (token.depth == depth && token.is_one_of(kClauses));
  };
  return std::find_if(tokens.begin() + static_cast<std::ptrdiff_t>(at) + 1, tokens.end(), ends) - tokens.begin();
}

/// Only a table takes a `prewhere`.
std::string without_prewhere(std::string sql) {
  for (;;) {
    const Tokens tokens = tokenize_sql(sql, SqlSyntax::kBackslashes);
    const auto found = std::ranges::find_if(tokens, [](const SqlToken& token) { return token.is_word("prewhere"); });
    if (found == tokens.end()) return sql;
    Splice out(sql);
    out.replace(found->text, "where (");
    std::size_t end = end_of_condition(tokens, found - tokens.begin());
    if (end < tokens.size() && tokens[end].is_word("where") && tokens[end].depth == found->depth) {
      out.replace(tokens[end].text, ") and (");
      end = end_of_condition(tokens, end);
    }
    out.replace(tokens[end - 1].text.substr(tokens[end - 1].text.size()), ")");
    sql = out.text();
  }
}

}  // namespace

/// The tokens from `first` to `last` spell a foreseen relation's name.
struct Outlook::Mention {
  std::size_t first;
  std::size_t last;
  std::size_t index;
};

Outlook::Outlook(Runtime& runtime) : runtime_(runtime), dialect_(runtime.engine.dialect()) { runtime_.outlook = this; }

Outlook::~Outlook() {
  runtime_.outlook = nullptr;
  runtime_.catalog.forget_all();
}

std::vector<Outlook::Mention> Outlook::mentions(const Tokens& tokens) const {
  std::vector<Mention> found;
  std::optional<std::set<const char*>> read;  // Where the names start that stand in a table's place.
  const auto is_read = [&](std::size_t first) {
    if (!read) {
      read.emplace();
      for (const sql::Reference& reference : sql::references_in(tokens)) read->insert(reference.text.data());
    }
    return read->contains(tokens[first].text.data());
  };
  for (std::size_t last = 0; last < tokens.size() && !by_name_.empty(); ++last) {
    const auto named = tokens[last].is_name() ? by_name_.find(lower(tokens[last].name())) : by_name_.end();
    // A name before a bracket is a function's.
    if (named == by_name_.end() || (last + 1 < tokens.size() && tokens[last + 1].is_symbol('('))) continue;
    std::size_t first = last;
    while (first >= 2 && tokens[first - 1].is_symbol('.') && tokens[first - 2].is_name()) first -= 2;
    const std::size_t parts = ((last - first) / 2) + 1;
    const std::size_t whole = dialect_.traits().databases ? 3 : 2;
    if (parts > whole || (parts < whole && !is_read(first))) continue;
    const auto spells = [&](std::size_t back, std::string_view part, std::string_view usual) {
      return dialect_.same_name(back < parts ? tokens[last - (2 * back)].name() : std::string(usual), part);
    };
    for (std::size_t left = named->second.size(); left > 0; --left) {
      const std::size_t index = named->second[left - 1];
      const Relation& relation = stand_ins_[index].relation;
      if (!spells(0, relation.identifier, "") || !spells(1, relation.schema, runtime_.engine.schema()) ||
          (whole == 3 && !spells(2, relation.database, runtime_.engine.database())))
        continue;
      found.push_back({first, last, index});
      break;
    }
  }
  return found;
}

template <typename SourceOf>
std::string Outlook::rewritten(std::string_view sql, const SourceOf& source_of) const {
  const SqlSyntax syntax = dialect_.traits().syntax;
  const Tokens tokens = tokenize_sql(sql, syntax);
  const std::vector<Mention> found = mentions(tokens);
  Splice out(sql);
  for (const auto& [first, last, index] : found) {
    const std::string source = source_of(index);
    if (source.empty()) continue;
    const std::string_view text(tokens[first].text.data(), tokens[last].end());
    const auto follows = [&, first = first](std::string_view words) {
      return first > 0 && tokens[first - 1].is_one_of(words);
    };
    std::size_t next = last + 1;
    if (next < tokens.size() && tokens[next].is_symbol('.')) {
      out.replace(text, tokens[last].text);
    } else if (follows("in describe desc table summarize")) {
      out.replace(text, fmt::format("(select * from {})", source));
    } else if (next < tokens.size() && tokens[next].starts_alias()) {
      out.replace(text, source);
      next += tokens[next].is_word("as") ? 2 : 1;
    } else {
      out.replace(text, concat({source, " as ", tokens[last].text}));
    }
    if (next < tokens.size() && tokens[next].is_word("final")) out.replace(tokens[next].text, "");
  }
  return found.empty() || syntax == SqlSyntax::kStandard ? out.text() : without_prewhere(out.text());
}

void Outlook::foresee(const Relation& relation, Columns columns, std::string_view query, bool has_them) {
  StandIn stand_in{relation, std::move(columns), has_them};
  const std::lock_guard lock(mutex_);
  stand_in.query = rewritten(on_one_line(query, dialect_.traits().syntax), [&](std::size_t index) {
    stand_in.reads.insert(index);
    return cte_name(index);
  });
  by_name_[lower(relation.identifier)].push_back(stand_ins_.size());
  stand_ins_.push_back(std::move(stand_in));
}

bool Outlook::is_read_by(std::string_view sql) const {
  const std::shared_lock lock(mutex_);
  return !by_name_.empty() && !mentions(tokenize_sql(sql, dialect_.traits().syntax)).empty();
}

/// Each stand-in above it is one CTE, so that the text does not double with each level of the graph.
std::string Outlook::source(std::size_t index, bool only_binds) const {
  const auto is_empty = [&](const StandIn& stand_in) {
    return stand_in.query.empty() || (only_binds && !stand_in.columns.empty());
  };
  if (only_binds && stand_ins_[index].has_them) return "";
  if (is_empty(stand_ins_[index])) return concat({"(", dialect_.no_rows(stand_ins_[index].columns), ")"});
  Strings ctes;
  for (std::set<std::size_t> open = {index}; !open.empty();) {
    const std::size_t next = open.extract(std::prev(open.end())).value();
    const StandIn& stand_in = stand_ins_[next];
    if (!is_empty(stand_in)) open.insert(stand_in.reads.begin(), stand_in.reads.end());
    ctes.push_back(fmt::format("{} as ({})", cte_name(next),
                               is_empty(stand_in) ? dialect_.no_rows(stand_in.columns) : stand_in.query));
  }
  std::ranges::reverse(ctes);
  return fmt::format("(with {} select * from {})", join(ctes, ", "), cte_name(index));
}

/// What lasts no longer than the connection or the process is no write.
bool Outlook::writes(const Tokens& tokens) const {
  const auto is_word = [&](std::size_t at, std::string_view words) {
    return at < tokens.size() && tokens[at].is_one_of(words);
  };
  if (is_word(0, "create")) return !is_word(is_word(1, "or") ? 3 : 1, "temp temporary");
  if (is_word(0, "drop")) return !is_word(1, "temporary");
  // Any other command has the database open for writing, and a file that it attached would be made, and would stay.
  if (is_word(0, "attach")) return !dialect_.traits().databases || !runtime_.invocation.only_reads();
  if (is_word(0, "pragma")) return !is_word(1, "table_info show show_tables database_list version");
  constexpr std::string_view kReading =
      "select with from values table describe desc show summarize explain exists check pivot unpivot set reset use "
      "install load";
  if (!tokens[0].is_symbol('(') && !is_word(0, kReading)) return true;
  for (std::size_t at = 1; at + 1 < tokens.size(); ++at) {
    const SqlToken& before = tokens[at - 1];
    const bool may_start = before.is_symbol('(') || before.is_symbol(')') || before.is_one_of("explain analyze");
    if (!may_start) continue;
    if (is_word(at, "insert merge") && is_word(at + 1, "into or")) return true;
    if (is_word(at, "delete") && is_word(at + 1, "from")) return true;
    if (is_word(at, "update create copy") && tokens[at + 1].starts_alias() && !is_word(at + 1, "from as")) return true;
  }
  return false;
}

QueryResult Outlook::remembered(const std::string& key, const std::function<QueryResult()>& ask) {
  if (const std::shared_lock lock(mutex_); answers_.contains(key)) return answers_.at(key);
  QueryResult answer = ask();
  const std::lock_guard lock(mutex_);
  return answers_[key] = std::move(answer);
}

std::string Outlook::pass(std::string_view sql, Strings* withheld) const {
  const SqlSyntax syntax = dialect_.traits().syntax;
  const std::shared_lock lock(mutex_);
  Splice out(sql);
  bool sends = false;
  for (const std::string_view statement : split_statements(sql, syntax)) {
    const Tokens tokens = tokenize_sql(statement, syntax);
    if (withheld != nullptr && writes(tokens)) {
      if (!tokens[0].is_one_of("begin start commit end rollback")) withheld->emplace_back(statement);
      out.replace(statement, std::string(std::ranges::count(statement, '\n'), '\n'));
      continue;
    }
    sends = true;
    // The values of a pivot's rows are the names of its columns.
    const bool only_binds =
        tokens[0].is_one_of("describe desc") &&
        std::ranges::none_of(tokens, [](const SqlToken& token) { return token.is_one_of("pivot pivot_wider"); });
    if (!by_name_.empty() && !tokens[0].is_one_of("check exists show"))
      out.replace(statement, rewritten(statement, [&](std::size_t index) { return source(index, only_binds); }));
  }
  return sends ? out.text() : "";
}

}  // namespace flowstone
