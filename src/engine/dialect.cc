#include "engine/dialect.h"

#include <algorithm>

#include "base/error.h"

namespace flowstone {

const Column* Dialect::find_column(const Columns& columns, std::string_view name) const {
  const bool exact = traits().case_sensitive;
  const auto found = std::ranges::find_if(
      columns, [&](const Column& c) { return exact ? c.name == name : equal_ignoring_case(c.name, name); });
  return found == columns.end() ? nullptr : &*found;
}

std::string Dialect::strategy_sql(std::string_view strategy, const Increment& /*increment*/) const {
  throw compilation_error("On this engine the strategy '{}' takes several steps, so no macro can give its SQL.",
                          strategy);
}

Relation Dialect::stage(Executor& /*db*/, const Relation& /*target*/, std::string_view /*query*/,
                        const jinja::Value& /*config*/) const {
  throw internal_error("An engine without transactions must define stage().");
}

void Dialect::rewrite(Executor& /*db*/, const Relation& /*table*/, const FillDraft& /*fill*/) const {
  throw internal_error("An engine without transactions must define rewrite().");
}

std::optional<std::string> Dialect::recover(Executor& /*db*/, const Relation& /*relation*/,
                                            Unfinished /*unfinished*/) const {
  return std::nullopt;
}

std::unique_ptr<Claim> Dialect::claim(Engine& /*engine*/, Events& /*events*/, const Relation& /*relation*/,
                                      const std::string& /*holder*/) const {
  return nullptr;
}

Strings column_names(const Columns& columns) {
  Strings names;
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

}  // namespace flowstone
