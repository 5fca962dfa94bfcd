#include "context/bindings.h"

#include <cmath>

#include "base/error.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::Value;

std::string literal_of(const Value& value, const Dialect& dialect) {
  jinja::expect_defined(value);
  if (value.is_none()) return "null";
  if (value.is_bool()) return value.as_bool() ? "true" : "false";
  if (value.is_list_or_tuple()) {
    Strings items;
    // deep_copy() throws for a list that contains itself.
    const Value list = jinja::deep_copy(value);
    for (const Value& item : list.as_list()) items.push_back(literal_of(item, dialect));
    return "[" + join(items, ", ") + "]";
  }
  std::string text = jinja::to_string(value);
  const std::optional<double> number = value.is_float()    ? value.as_float()
                                       : value.is_object() ? value.as_object().to_float()
                                                           : std::nullopt;
  if (!value.is_int() && !(number && std::isfinite(*number))) return dialect.literal(text);
  // After a minus sign, another would start a comment.
  return text.starts_with('-') ? " " + text : text;
}

}  // namespace

std::string bind_values(std::string_view sql, std::string_view marker, const jinja::Values& values,
                        const Dialect& dialect) {
  std::string bound;
  std::size_t copied = 0;
  std::size_t markers = 0;
  for (const SqlToken& token : tokenize_sql(sql, dialect.traits().syntax)) {
    const auto at = static_cast<std::size_t>(token.text.data() - sql.data());
    if (token.kind != SqlToken::Kind::kSymbol || at < copied || !sql.substr(at).starts_with(marker)) continue;
    if (++markers > values.size()) continue;
    bound.append(sql.substr(copied, at - copied)).append(literal_of(values[markers - 1], dialect));
    copied = at + marker.size();
  }
  if (markers != values.size()) {
    throw compilation_error("adapter.add_query() was given {} for a statement with {}.",
                            count_of(values.size(), "binding"), count_of(markers, "placeholder"))
        .hint(fmt::format("Write one `{}` for each.", marker));
  }
  return bound.append(sql.substr(copied));
}

}  // namespace flowstone
