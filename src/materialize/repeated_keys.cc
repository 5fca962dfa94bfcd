#include "materialize/repeated_keys.h"

#include <fmt/core.h>

#include "jinja/ops.h"

namespace flowstone {

std::string repeated_keys(Executor& db, const Dialect& dialect, std::string_view rows, const Key& key) {
  constexpr int kSampleKeys = 5;
  Strings texts;
  for (const KeyPart& part : key) texts.push_back(dialect.to_text(part.sql));
  std::string samples;
  for (const jinja::Values& row :
       db.lookup(fmt::format("select count(*), {0} from {1} group by {2} having count(*) > 1 order by {2} limit {3}",
                             join(texts, ", "), rows, key_sql(key), kSampleKeys))) {
    Strings parts;
    for (std::size_t i = 0; i < key.size(); ++i) {
      parts.push_back(fmt::format("{} = {}", key[i].is_column() ? key[i].name : key[i].sql,
                                  row[i + 1].is_none() ? "NULL" : jinja::to_string(row[i + 1])));
    }
    samples += fmt::format("\n  {} ({} rows)", join(parts, ", "), row[0].as_int());
  }
  return samples;
}

}  // namespace flowstone
