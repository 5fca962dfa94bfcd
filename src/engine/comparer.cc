#include "engine/comparer.h"

namespace flowstone {

std::string with_type_word(std::string_view type, std::string_view from, std::string_view to, SqlSyntax syntax) {
  std::string result;
  const char* copied = type.data();
  for (const SqlToken& token : tokenize_sql(type, syntax)) {
    if (token.kind != SqlToken::Kind::kWord || token.text != from) continue;
    result.append(copied, token.text.data()).append(to);
    copied = token.text.data() + token.text.size();
  }
  return result.append(copied, type.data() + type.size());
}

}  // namespace flowstone
