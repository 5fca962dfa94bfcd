#include "check/deletes.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "check/rules.h"
#include "check/trace.h"

namespace flowstone::check {
namespace {

/// Reads one statement from left to right.
class Statement {
 public:
  Statement(std::string_view sql, SqlSyntax syntax) : tokens_(tokenize_sql(sql, syntax)) {}

  /// "" unless it deletes rows of the table.
  std::string probe(const Strings& table, bool is_default_schema) {
    const bool truncates = take({"truncate"});
    const bool alters = take({"alter"});
    if (!truncates && !alters && !take({"delete", "from"})) return "";
    take({"table"});
    take({"if", "exists"});
    const Strings path = take_path();
    if (path.empty() || path.back() != table.back()) return "";
    if (path.size() == 1 ? !is_default_schema : path[path.size() - 2] != table.front()) return "";
    std::string alias(tokens_[at_ - 1].text);
    if (take({"on", "cluster"})) ++at_;
    const bool has_alias =
        !truncates && !alters && at_ < tokens_.size() && !is_at({"where", "using", "in", "settings", "returning"});
    if (has_alias) {
      take({"as"});
      alias = take_until({"where", "using"});
    }
    const std::string condition = truncates ? "true" : (alters ? alteration() : selection());
    return condition.empty() ? "" : fmt::format("select ({}) from {} as {}", condition, kResult, alias);
  }

 private:
  using Words = std::initializer_list<std::string_view>;

  std::string alteration() {
    if (take({"delete"})) return selection();
    if (!take({"drop", "partition"})) return "";
    if (take({"all"})) return "true";
    take({"id"});
    return fmt::format("{} = ({})", kDroppedPartition, take_until({"settings"}));
  }

  std::string selection() {
    if (take({"in", "partition"})) return "";
    const std::string others = take({"using"}) ? take_until({"where"}) : "";
    if (!take({"where"})) return "true";
    const std::string condition = take_until({"settings", "returning"});
    return others.empty() ? condition : fmt::format("exists (select 1 from {} where {})", others, condition);
  }

  bool is_at(Words words) const {
    return tokens_[at_].depth == 0 &&
           std::ranges::any_of(words, [&](std::string_view word) { return tokens_[at_].is_word(word); });
  }

  /// Steps over these words if they come next.
  bool take(Words words) {
    std::size_t next = at_;
    for (const std::string_view word : words) {
      if (next >= tokens_.size() || !tokens_[next++].is_word(word)) return false;
    }
    at_ = next;
    return true;
  }

  Strings take_path() {
    Strings path;
    while (at_ < tokens_.size() && tokens_[at_].kind != SqlToken::Kind::kSymbol) {
      path.push_back(lower(tokens_[at_++].name()));
      if (at_ + 1 >= tokens_.size() || !tokens_[at_].is_symbol('.')) break;
      ++at_;
    }
    return path;
  }

  /// The text before the first of these words that is outside brackets.
  std::string take_until(Words words) {
    const std::size_t start = at_;
    while (at_ < tokens_.size() && !is_at(words)) ++at_;
    if (start >= at_) return "";
    const std::string_view last = tokens_[at_ - 1].text;
    return {tokens_[start].text.data(), last.data() + last.size()};
  }

  std::vector<SqlToken> tokens_;
  std::size_t at_ = 0;
};

}  // namespace

Strings delete_probes(std::string_view sql, SqlSyntax syntax, const Strings& table, bool is_default_schema) {
  Strings probes;
  for (const std::string_view statement : split_statements(sql, syntax)) {
    std::string probe = Statement(statement, syntax).probe(table, is_default_schema);
    if (!probe.empty()) probes.push_back(std::move(probe));
  }
  return probes;
}

}  // namespace flowstone::check
