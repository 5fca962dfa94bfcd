#include "manifest/relation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace flowstone {

bool is_plain_name(std::string_view name) {
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

std::string quote_name(std::string_view name, char quote_character) {
  std::string out(1, quote_character);
  for (const char c : name) {
    if (c == quote_character || (c == '\\' && quote_character == '`')) out += c;
    out += c;
  }
  out += quote_character;
  return out;
}

std::string Relation::render() const {
  if (!external.empty()) return external;
  std::string out;
  const auto add = [&](const std::string& part, bool included, bool quoted) {
    if (!included || part.empty()) return;
    if (!out.empty()) out += '.';
    out += quoted ? quote_name(part, quote_character) : part;
  };
  add(database, include.database, quote.database);
  add(schema, include.schema, quote.schema);
  add(identifier, include.identifier, quote.identifier);
  return out;
}

std::string Relation::str() const {
  if (!limit) return filter.empty() ? render() : fmt::format("(select * from {} where {})", render(), filter);
  const std::string condition = *limit == 0 ? "false" : filter;
  return fmt::format("(select * from {} {}limit {})", render(), condition.empty() ? "" : "where " + condition + " ",
                     *limit);
}

std::string Relation::display() const { return schema.empty() ? identifier : schema + "." + identifier; }

Relation Relation::as(std::string_view new_type) const {
  Relation other = *this;
  other.type = new_type;
  return other;
}

Relation Relation::sibling(std::string name) const {
  Relation other = *this;
  other.identifier = std::move(name);
  return other;
}

}  // namespace flowstone
