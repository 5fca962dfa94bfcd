#include "engine/table_names.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

namespace flowstone {
namespace {

class Mentions {
 public:
  Mentions(std::string_view sql, const Dialect& dialect, const Relation& table)
      : sql_(sql), dialect_(dialect), table_(table), tokens_(tokenize_sql(sql, dialect.traits().syntax)) {}

  /// `replace` gets the index of each token that spells the table's name, and of the first part of that name. It gives
  /// the text for those tokens, or nothing to keep them.
  template <typename Replace>
  std::string rewrite(const Replace& replace) const {
    Splice out(sql_);
    for (std::size_t last = 0; last < tokens_.size(); ++last) {
      const std::optional<std::size_t> first = start_of(last);
      const std::optional<std::string> text = first ? replace(*first, last) : std::nullopt;
      if (text) out.replace({tokens_[*first].text.data(), tokens_[last].end()}, *text);
    }
    return out.text();
  }

  bool is_symbol(std::size_t at, char symbol) const { return at < tokens_.size() && tokens_[at].is_symbol(symbol); }
  bool is_word(std::size_t at, std::string_view word) const { return at < tokens_.size() && tokens_[at].is_word(word); }

  bool has_alias(std::size_t last) const { return last + 1 < tokens_.size() && tokens_[last + 1].starts_alias(); }

  /// Whether the test holds of the index of some token that spells the table's name.
  template <typename Test>
  bool any(const Test& test) const {
    for (std::size_t at = 0; at < tokens_.size(); ++at) {
      if (spells(at, table_.identifier) && test(at)) return true;
    }
    return false;
  }

 private:
  bool spells(std::size_t at, std::string_view name) const {
    return tokens_[at].is_name() && dialect_.same_name(tokens_[at].name(), name);
  }

  std::optional<std::size_t> start_of(std::size_t last) const {
    if (!spells(last, table_.identifier)) return std::nullopt;
    std::size_t first = last;
    for (const std::string& part : {table_.schema, table_.database}) {
      if (first < 2 || !is_symbol(first - 1, '.')) break;
      if (!spells(first - 2, part)) return std::nullopt;
      first -= 2;
    }
    return first;
  }

  std::string_view sql_;
  const Dialect& dialect_;
  const Relation& table_;
  std::vector<SqlToken> tokens_;
};

}  // namespace

std::string with_stand_in(std::string_view sql, const Dialect& dialect, const Relation& table, const Relation& stand_in,
                          bool bare) {
  const Mentions found(sql, dialect, table);
  const bool is_cte =
      found.any([&](std::size_t at) { return found.is_word(at + 1, "as") && found.is_symbol(at + 2, '('); });
  const bool qualifies_columns = found.any([&](std::size_t at) { return found.is_symbol(at + 1, '.'); });
  const std::string name = dialect.quote(table.identifier);
  return found.rewrite([&](std::size_t first, std::size_t last) -> std::optional<std::string> {
    if (found.is_symbol(last + 1, '.')) return first < last ? std::optional(name) : std::nullopt;
    const bool is_read = first > 0 && (found.is_word(first - 1, "from") || found.is_word(first - 1, "join"));
    if (first == last && (!bare || is_cte || !is_read)) return std::nullopt;
    const bool needs_alias =
        qualifies_columns && (is_read || found.is_symbol(first - 1, ',')) && !found.has_alias(last);
    return needs_alias ? stand_in.render() + " as " + name : stand_in.render();
  });
}

std::string without_schema_on_columns(std::string_view sql, const Dialect& dialect, const Relation& table) {
  const Mentions found(sql, dialect, table);
  return found.rewrite([&](std::size_t first, std::size_t last) {
    return first < last && found.is_symbol(last + 1, '.') ? std::optional(dialect.quote(table.identifier))
                                                          : std::nullopt;
  });
}

}  // namespace flowstone
