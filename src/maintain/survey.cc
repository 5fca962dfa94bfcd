#include "maintain/survey.h"

#include <fmt/core.h>

#include <algorithm>

namespace flowstone::maintain {
namespace {

using sql::Expression;
using sql::Input;
using sql::Query;

/// These give or read columns that the query does not name.
constexpr std::string_view kColumnMakers = "columns unnest untuple apply filename file_row_number file_index";
/// A tree that cannot be printed may have dropped these.
constexpr std::string_view kUnmodelled =
    "final array rollup cube totals grouping fill except settings offset fetch top interpolate pivot recursive";

/// What is known of the rows of a query or an input.
struct Seen {
  InputSet reads;
  bool is_open = false;  ///< Whether a star has brought it columns of an input that may be named nowhere.

  void add(const Seen& other) {
    reads.insert(other.reads.begin(), other.reads.end());
    is_open |= other.is_open;
  }
};

using Ctes = std::map<std::string, Seen>;

class Surveyor {
 public:
  Surveyor(Database& db, Watcher& watcher) : db_(db), watcher_(watcher) {}

  Survey of_query(std::string_view query) {
    reads_all_ |= statement(query).is_open;
    return finish();
  }

  Survey of_relation(const Relation& relation) {
    Input input;
    for (const std::string& part : {relation.database, relation.schema, relation.identifier}) {
      if (!part.empty()) input.path.push_back(part);
    }
    const sql::Tree none;
    Statement own{none};
    statement_ = &own;
    named(input, {});
    reads_all_ = true;
    out_.meanings.erase(&input);
    return finish();
  }

 private:
  /// The query or the view that is being walked.
  struct Statement {
    const sql::Tree& tree;
    std::size_t selects = 0;
    std::set<std::string> ctes;
    std::set<std::string> bare_tables;
  };

  Survey finish() {
    for (Watched& input : out_.inputs) {
      if (!reads_all_ && !input.is_opaque) input.words = words_;
    }
    return std::move(out_);
  }

  void refuse_patch(std::string why) {
    if (out_.unpatchable.empty()) out_.unpatchable = std::move(why);
  }

  std::string fold(std::string_view name) const {
    return db_.dialect().traits().case_sensitive ? std::string(name) : lower(name);
  }

  Seen statement(std::string_view text) {
    const sql::Nesting nesting(depth_);
    const std::vector<SqlToken> tokens = tokenize_sql(text, db_.dialect().traits().syntax);
    watcher_.check_words(db_, tokens);
    const sql::Tree& tree = out_.trees.emplace_back(db_.inspector().parse(db_, text));
    out_.text.append(text).push_back('\0');
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      if (!tokens[at].is_name()) continue;
      const std::string& word = *words_.insert(lower(tokens[at].name())).first;
      if (tokens[at].is_one_of("sample tablesample") && at + 1 < tokens.size() &&
          (tokens[at + 1].is_symbol('(') || (tokens[at + 1].is_name() && !is_plain_name(tokens[at + 1].text)) ||
           tokens[at + 1].is_one_of("reservoir bernoulli system")))
        throw Doubt("it reads a sample");
      if (sql::has_word(kColumnMakers, word) || (!tree.loss.empty() && sql::has_word(kUnmodelled, word))) {
        refuse_patch(fmt::format("Flowstone does not follow rows through `{}`", word));
        reads_all_ = true;
      }
    }
    Statement own{tree};
    Statement* const outer = std::exchange(statement_, &own);
    Seen seen = query(tree.query, {});
    statement_ = outer;
    if (own.selects < watcher_.count_selects(tokens, tree)) throw Doubt("it has a subquery in an unusual place");
    for (const std::string& name : own.bare_tables) {
      if (own.ctes.contains(name)) throw Doubt(fmt::format("`{}` names both a CTE and a table", name));
    }
    return seen;
  }

  Seen query(const Query& query, const Ctes& outer) {
    if (query.kind == Query::Kind::kUnknown) throw unknown(query.unknown);
    check_extras(query.source);
    Seen aside;
    Ctes own;
    if (!query.with.empty()) own = define(query, outer, aside);
    const Ctes& ctes = query.with.empty() ? outer : own;
    Seen seen;
    for (const Query& branch : query.branches) seen.add(this->query(branch, ctes));
    if (query.branches.empty()) {
      ++statement_->selects;
      seen = select(query, ctes, aside);
    }
    sorts(query.order, ctes, aside);
    for (const sql::Expressions* list : {&query.limit, &query.offset, &query.first_by}) each(*list, ctes, aside);
    // Rows are compared whole there, or their columns are matched by place.
    reads_all_ |= seen.is_open && (!query.branches.empty() || query.distinct || query.group_all ||
                                   !query.group.empty() || !query.order.empty() || !query.first_by.empty());
    seen.reads.insert(aside.reads.begin(), aside.reads.end());
    out_.reads[&query] = {seen.reads, aside.reads};
    return seen;
  }

  Ctes define(const Query& query, Ctes ctes, Seen& aside) {
    for (const sql::Definition& definition : query.with) {
      if (definition.query.empty()) {
        Seen value;
        each(definition.value, ctes, value);
        if (!value.reads.empty()) refuse_patch("its `with` names the value of a subquery");
        out_.aliases.insert(lower(definition.name));
        aside.add(value);
        continue;
      }
      const std::string name = fold(definition.name);
      statement_->ctes.insert(name);
      if (ctes.contains(name)) refuse_patch(fmt::format("two of its CTEs have the name `{}`", name));
      if (definition.recursive) {
        refuse_patch("it has a recursive CTE");
        reads_all_ = true;
        // Outside of the branch that recurs, the name means what it did before.
        if (!ctes.contains(name)) check_no_table(definition.name);
        ctes.try_emplace(name);
      }
      Seen seen = this->query(definition.query[0], ctes);
      reads_all_ |= seen.is_open && !definition.columns.empty();
      ctes[name] = std::move(seen);
    }
    return ctes;
  }

  void check_no_table(const std::string& name) {
    try {
      watcher_.find(db_, statement_->tree, {.path = {name}});
    } catch (const Doubt&) {
      return;
    }
    throw Doubt(fmt::format("`{}` names both a CTE and a table", name));
  }

  Seen select(const Query& query, const Ctes& ctes, Seen& aside) {
    std::set<std::string> open_sides;
    std::swap(open_sides, open_sides_);
    open_sides_.insert(open_sides.begin(), open_sides.end());
    Seen seen;
    for (const Input& from : query.from) seen = input(from, ctes, aside);
    bool has_star = false;
    for (const Expression& entry : query.columns) {
      has_star |= entry.kind == Expression::Kind::kStar;
      parts(entry, ctes, aside);
    }
    reads_all_ |= has_star && seen.is_open && may_rename(query);
    for (const sql::Expressions* list : {&query.where, &query.group, &query.having, &query.qualify})
      each(*list, ctes, aside);
    for (const sql::Window& named : query.windows) window(named, ctes, aside);
    open_sides_ = std::move(open_sides);
    seen.is_open &= has_star;
    return seen;
  }

  /// Whether a star may give a column under a name that its input does not have, as the second of two namesakes gets.
  static bool may_rename(const Query& query) {
    const auto is_star = [](const Expression& entry) { return entry.kind == Expression::Kind::kStar; };
    const auto has_pattern = [&](const Expression& entry) { return is_star(entry) && !entry.source.extras.empty(); };
    return query.from[0].kind == Input::Kind::kJoin || std::ranges::count_if(query.columns, is_star) > 1 ||
           std::ranges::any_of(query.columns, has_pattern);
  }

  Seen input(const Input& input, const Ctes& ctes, Seen& aside) {
    using enum Input::Kind;
    if (input.kind == kUnknown) throw unknown(input.path.at(0));
    check_extras(input.source);
    Seen seen;
    if (input.kind == kTable || input.kind == kFunction) seen = named(input, ctes);
    for (const Query& inner : input.query) seen.add(query(inner, ctes));
    for (const Input& inner : input.inputs) seen.add(this->input(inner, ctes, aside));
    each(input.values, ctes, aside);
    each(input.join.on, ctes, aside);
    reads_all_ |= seen.is_open &&
                  (!input.columns.empty() || input.join.natural || input.kind == kPivot || input.kind == kUnpivot);
    const std::string& name = input.alias.empty() && !input.path.empty() ? input.path.back() : input.alias;
    if (seen.is_open) open_sides_.insert(name.empty() ? "unnamed_subquery" : lower(name));
    return seen;
  }

  Seen named(const Input& input, const Ctes& ctes) {
    if (input.path.size() == 1) {
      if (const auto cte = ctes.find(fold(input.path[0])); cte != ctes.end()) return cte->second;
      statement_->bare_tables.insert(fold(input.path[0]));
    }
    const std::string spelling = join(input.path, std::string_view("\0", 1));
    if (const auto known = found_.find(spelling); known != found_.end()) {
      out_.meanings[&input] = known->second.first;
      return known->second.second;
    }
    std::optional<Watched> watched = watcher_.find(db_, statement_->tree, input);
    if (!watched) return {};
    Survey::Meaning meaning{.is_opaque = watched->is_opaque};
    Seen seen;
    if (watched->kind == Watched::Kind::kView) {
      out_.text.append(watched->statement).push_back('\0');
      const std::size_t tree = out_.trees.size();
      seen = statement(db_.dialect().trim_query(watched->query));
      reads_all_ |= seen.is_open && watched->is_opaque;
      meaning.view = &out_.trees[tree].query;
      out_.views.push_back(std::move(*watched));
    } else {
      meaning.input = std::ranges::find(out_.inputs, watched->name, &Watched::name) - out_.inputs.begin();
      if (meaning.input == out_.inputs.size()) out_.inputs.push_back(std::move(*watched));
      seen = {{meaning.input}, true};
    }
    out_.meanings[&input] = meaning;
    if (!input.path.empty()) found_[spelling] = {meaning, seen};
    return seen;
  }

  void each(const sql::Expressions& list, const Ctes& ctes, Seen& aside) {
    for (const Expression& value : list) {
      if (!value.alias.empty()) out_.aliases.insert(lower(value.alias));
      reads_all_ |= value.kind == Expression::Kind::kStar;
      parts(value, ctes, aside);
    }
  }

  void parts(const Expression& value, const Ctes& ctes, Seen& aside) {
    using enum Expression::Kind;
    if (value.kind == kUnknown) throw unknown(value.name);
    // A side's name stands for its whole row.
    reads_all_ |= value.kind == kColumn &&
                  (value.literal == Expression::Literal::kInteger || open_sides_.contains(lower(value.name)));
    const std::string name = lower(value.name);
    if (value.kind == kCall && (name == "in" || name.ends_with(" in") || name.ends_with("nullin")) &&
        value.arguments.size() == 2 && value.arguments[1].kind == kColumn)
      throw Doubt(fmt::format("`in {}` may read a table", value.arguments[1].name));
    const bool counts_rows = name == "count" && value.arguments.size() == 1 && value.arguments[0].kind == kStar;
    if (!counts_rows) each(value.arguments, ctes, aside);
    each(value.filter, ctes, aside);
    sorts(value.order, ctes, aside);
    for (const sql::Window& over : value.over) window(over, ctes, aside);
    for (const Query& inner : value.query) {
      const Seen seen = query(inner, ctes);
      reads_all_ |= seen.is_open;
      aside.add(seen);
    }
  }

  void sorts(const std::vector<sql::Sort>& order, const Ctes& ctes, Seen& aside) {
    for (const sql::Sort& sort : order) parts(sort.value, ctes, aside);
  }

  void window(const sql::Window& window, const Ctes& ctes, Seen& aside) {
    each(window.partition, ctes, aside);
    sorts(window.order, ctes, aside);
    for (const sql::Frame& frame : window.frame) {
      each(frame.start.offset, ctes, aside);
      each(frame.end.offset, ctes, aside);
    }
  }

  static void check_extras(const sql::Source& source) {
    for (const std::string& extra : source.extras) {
      if (extra.starts_with("sample")) throw Doubt("it reads a sample");
      if (extra == "at_clause") throw Doubt("it reads an earlier version of a table");
    }
  }

  static Doubt unknown(std::string_view node) {
    return Doubt(fmt::format("it has what the database calls `{}`, which Flowstone cannot analyse", node));
  }

  Database& db_;
  Watcher& watcher_;
  Survey out_;
  Statement* statement_ = nullptr;
  int depth_ = 0;
  std::map<std::string, std::pair<Survey::Meaning, Seen>> found_;
  std::set<std::string> words_;
  std::set<std::string> open_sides_;  ///< Of the select that is being walked, and those around it.
  bool reads_all_ = false;            ///< Whether a column that is named nowhere may matter.
};

}  // namespace

Survey survey(Database& db, Watcher& watcher, std::string_view query) { return Surveyor(db, watcher).of_query(query); }

Survey survey(Database& db, Watcher& watcher, const Relation& relation) {
  return Surveyor(db, watcher).of_relation(relation);
}

}  // namespace flowstone::maintain
