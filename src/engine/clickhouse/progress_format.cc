#include "engine/clickhouse/progress_format.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "jinja/json.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse {
namespace {

using jinja::Value;

constexpr std::string_view kNull = "ᴺᵁᴸᴸ";

std::string escaped(std::string_view text) {
  return replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\t", "\\t"), "\n", "\\n");
}

bool is_any_of(std::string_view type, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return type.starts_with(start); });
}

std::string cell_text(std::string_view text, std::string_view type) {
  if (type.starts_with("SimpleAggregateFunction(")) type = trim(type.substr(type.find(',') + 1));
  if (text == kNull && is_any_of(type, {"Nullable(", "LowCardinality(Nullable(", "Variant(", "Dynamic"})) return "\\N";
  // The strings inside these are escaped already.
  return is_any_of(type, {"Array(", "Tuple(", "Map(", "Nested("}) ? std::string(text) : escaped(text);
}

}  // namespace

std::string from_progress_format(std::string_view reply) {
  std::string table;
  Strings types;
  for (const std::string& line : split(reply, '\n')) {
    if (trim(line).empty() || line.starts_with(R"({"progress")")) continue;
    // An older server ends the reply with its bare message.
    if (!line.starts_with('{')) throw Error(ErrorKind::kDatabase, std::string(reply.substr(reply.find(line))));
    const Value entry = jinja::from_json(line);
    if (entry["exception"].is_string()) throw Error(ErrorKind::kDatabase, jinja::to_string(entry["exception"]));
    Strings cells;
    if (entry["meta"].is_list()) {
      Strings written;
      for (const Value& column : entry["meta"].as_list()) {
        cells.push_back(escaped(jinja::to_string(column["name"])));
        written.push_back(escaped(types.emplace_back(jinja::to_string(column["type"]))));
      }
      table += join(cells, "\t") + "\n" + join(written, "\t") + "\n";
    } else if (entry["row"].is_list()) {
      for (const Value& cell : entry["row"].as_list())
        cells.push_back(cell_text(jinja::to_string(cell), cells.size() < types.size() ? types[cells.size()] : ""));
      table += join(cells, "\t") + "\n";
    }
  }
  if (table.empty() && !reply.empty()) throw Error(ErrorKind::kDatabase, "The reply ended before its first row.");
  return table;
}

}  // namespace flowstone::clickhouse
