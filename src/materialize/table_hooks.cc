#include "materialize/table_hooks.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>
#include <string_view>

#include "base/text.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

/// In lower case and without spaces.
constexpr auto kStarts =
    std::to_array<std::string_view>({"optimizetable{{this}}", "deletefrom{{this}}", "update{{this}}",
                                     "altertable{{this}}delete", "altertable{{this}}update"});

}  // namespace

std::vector<std::size_t> hooks_on_own_rows(const jinja::Values& hooks) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < hooks.size(); ++i) {
    if (!hooks[i]["transaction"].truthy()) continue;
    std::string text = lower(jinja::to_string(hooks[i]["sql"]));
    std::erase_if(text, [](unsigned char c) { return std::isspace(c) != 0; });
    if (text.find(';') < text.size() - 1) break;
    if (text.starts_with("grant")) continue;
    if (std::ranges::none_of(kStarts, [&](std::string_view start) { return text.starts_with(start); })) break;
    found.push_back(i);
  }
  return found;
}

}  // namespace flowstone
