#include "compile/first_sql_hash.h"

#include <cctype>
#include <map>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "base/hash.h"
#include "compile/dry_render.h"
#include "compile/sql_hash.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

/// The text of the model and its ephemeral parents, and the project's vars. Those of `--vars` belong to one run.
std::string own_text(const Runtime& runtime, const Node& model) {
  std::string text;
  std::vector<const Node*> nodes = {&model};
  std::unordered_set<const Node*> seen;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    text += nodes[i]->source->text;
    for (const std::string& id : nodes[i]->depends_on) {
      const Node* parent = runtime.manifest.find(id);
      if (parent != nullptr && parent->is_ephemeral() && seen.insert(parent).second) nodes.push_back(parent);
    }
  }
  return text;
}

std::string vars_text(const Runtime& runtime, const Node& model) {
  std::string text;
  for (const auto& [name, value] : runtime.manifest.find_package(model.package_name)->vars.as_dict()) {
    if (runtime.invocation.vars.as_dict().find_key(name) == nullptr)
      text += fmt::format("\n{}: {}", jinja::to_string(name), jinja::to_string(value));
  }
  return text;
}

struct Sources {
  explicit Sources(Runtime& runtime, const Node& model)
      : macros(ProjectMacros::of(runtime)), text(own_text(runtime, model) + vars_text(runtime, model)) {}

  std::string hash() const { return sha256(text + macros.hash); }
  bool spell(std::string_view word) const { return has_word(text, word) || has_word(macros.text, word); }

  static bool has_word(std::string_view text, std::string_view word) {
    const auto apart = [&](std::size_t at) {
      return at >= text.size() || std::isalnum(static_cast<unsigned char>(text[at])) == 0;
    };
    for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
      if (apart(at - 1) && apart(at + word.size())) return true;
    }
    return false;
  }

  const ProjectMacros& macros;
  std::string text;
};

}  // namespace

std::string first_files_hash(Session& session, const Node& model) { return Sources(session.runtime(), model).hash(); }

// A token that has a digit and is spelled in no file, as a time or an id would be, does not count.
std::string first_logic_hash(Session& session, const Node& model) {
  const Sources sources(session.runtime(), model);
  const std::string query = dry_render(session, model, Mode::kFirstBuild);
  if (query.empty()) return "";
  std::string tokens;
  std::map<std::string_view, bool> counts;
  for (const SqlToken& token : tokenize_sql(query, session.dialect().traits().syntax)) {
    const bool quoted = token.kind == SqlToken::Kind::kString || token.kind == SqlToken::Kind::kQuotedName;
    const std::string_view inner = quoted ? token.text.substr(1, token.text.size() - 2) : token.text;
    const auto [known, first] = counts.try_emplace(inner);
    if (first) known->second = inner.find_first_of("0123456789") == std::string_view::npos || sources.spell(inner);
    tokens.append(!known->second ? "?" : (quoted ? std::string(token.text) : lower(token.text))).push_back(' ');
  }
  return sha256(tokens);
}

}  // namespace flowstone
