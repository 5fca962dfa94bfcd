#include "base/secrets.h"

#include <unistd.h>

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace flowstone {
namespace {

std::vector<std::string> read_spellings() {
  std::vector<std::string> spellings;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (!variable.starts_with(kSecretPrefix)) continue;
    const std::string_view value = trim(variable.substr(variable.find('=') + 1));
    if (value.empty()) continue;
    const std::string escaped = replace_all(replace_all(value, "\\", "\\\\"), "\n", "\\n");
    spellings.insert(spellings.end(), {std::string(value), replace_all(value, "'", "''"), escaped,
                                       replace_all(escaped, "\"", "\\\""), replace_all(escaped, "'", "\\'")});
  }
  // Longest first, or a secret that contains another would be left partly showing.
  std::ranges::sort(spellings,
                    [](const auto& a, const auto& b) { return a.size() != b.size() ? a.size() > b.size() : a < b; });
  spellings.erase(std::unique(spellings.begin(), spellings.end()), spellings.end());
  return spellings;
}

}  // namespace

std::string scrub_secrets(std::string_view text) {
  static const std::vector<std::string> spellings = read_spellings();
  std::string out(text);
  for (const std::string& secret : spellings) out = replace_all(out, secret, "*****");
  return out;
}

}  // namespace flowstone
