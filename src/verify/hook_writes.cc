#include "verify/hook_writes.h"

#include <algorithm>
#include <cctype>
#include <iterator>
#include <utility>

#include "base/error.h"
#include "compile/dry_render.h"
#include "context/context.h"
#include "jinja/ops.h"
#include "manifest/model_config.h"
#include "verify/written_tables.h"

namespace flowstone::verify {
namespace {

Strings split_words(std::string_view text) {
  Strings words(1);
  for (const char c : text) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_') {
      words.back() += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

bool has(const Strings& words, std::string_view word) { return std::ranges::find(words, word) != words.end(); }

/// The places of the words that follow `delete from` and its like, in code whose branches may not all be taken.
std::vector<std::size_t> after_write_verbs(const Strings& words) {
  constexpr std::size_t kLongestName = 10;
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i + 2 < words.size(); ++i) {
    const auto is_followed_by = [&](std::string_view word) {
      const auto end = words.begin() + static_cast<std::ptrdiff_t>(std::min(i + kLongestName, words.size()));
      return std::find(words.begin() + static_cast<std::ptrdiff_t>(i) + 2, end, word) != end;
    };
    const std::string pair = words[i] + " " + words[i + 1];
    if (contains("|delete from|insert into|merge into|replace into|truncate table|", "|" + pair + "|") ||
        (pair == "alter table" &&
         (is_followed_by("update") || is_followed_by("delete") || is_followed_by("partition")))) {
      places.push_back(i + 2);
    } else if (pair == "truncate this" || (words[i] == "update" && is_followed_by("set"))) {
      places.push_back(i + 1);
    }
  }
  return places;
}

/// Whether the last part of the name at the start of this template text is computed, and not by `ref` or `source`.
bool is_computed(std::string_view text) {
  text = trim(text);
  std::size_t end = 0;
  while (end < text.size() && std::isspace(static_cast<unsigned char>(text[end])) == 0 && text[end] != ';')
    end = text.substr(end).starts_with("{{") ? std::min(text.find("}}", end), text.size()) : end + 1;
  const std::string_view name = text.substr(0, end);
  if (contains(name, "ref(") || contains(name, "source(")) return false;
  // A string may end here, to be joined with the name, or have a place for it.
  return name == "'" || name == "\"" || name.ends_with("%s") || name.ends_with('}') || name.ends_with("}\"") ||
         name.ends_with("}`");
}

bool changes_a_computed_table(std::string_view code) {
  const std::string text = lower(code);
  for (const std::string_view verb : {"update ", "delete from ", "truncate ", "truncate table ", "alter table "}) {
    for (std::size_t at = text.find(verb); at != std::string::npos; at = text.find(verb, at + 1)) {
      constexpr std::size_t kReach = 200;
      const std::string_view rest = std::string_view(text).substr(at + verb.size(), kReach);
      const Strings words = split_words(rest);
      const bool changes = verb == "update " ? has(words, "set")
                           : verb == "alter table "
                               ? has(words, "update") || has(words, "delete") || has(words, "partition")
                               : true;
      if (changes && is_computed(rest)) return true;
    }
  }
  return false;
}

/// What some code sends, as far as rendering it with no database shows.
struct Rehearsal {
  Strings statements;
  bool has_asked = false;  ///< Whether it sent a query, on whose answer the rest may depend.
  bool is_whole = true;    ///< Whether it was rendered to its end.
};

void rehearse(Runtime& runtime, const Node& node, const std::string& code, bool is_sql, bool incremental,
              Rehearsal& rehearsal) {
  DryContext context(runtime, node, incremental ? Mode::kIncrement : Mode::kFirstBuild);
  context.set("execute", true);
  // `run_query` goes through this too.
  context.assign(Value::interned("statement"),
                 jinja::make_function("statement", [&rehearsal](jinja::Vm& vm, const jinja::Args& args) -> Value {
                   for (const auto& [name, value] : args.keywords) {
                     if (name.as_string() == "caller")
                       rehearsal.statements.push_back(jinja::to_string(vm.call(value, {})));
                   }
                   return "";
                 }));
  const std::size_t known = rehearsal.statements.size();
  try {
    std::string text = context.render_text(code, node.place.path);
    for (std::size_t i = known; i < rehearsal.statements.size(); ++i)
      rehearsal.has_asked |= contains("|select|with|", "|" + split_words(rehearsal.statements[i]).front() + "|");
    if (is_sql) rehearsal.statements.push_back(std::move(text));
  } catch (const Error& error) {
    if (error.kind == ErrorKind::kInterrupted) throw;
    rehearsal.is_whole = false;
  }
}

}  // namespace

bool HookWrites::Code::writes(const Node& model, const Relation& table) const {
  const std::string own = lower(table.identifier);
  // A package's macros have many words, and know the names of its own models only.
  const auto is_named = [&](const std::string& word) {
    return unseen && (unseen->own_words.contains(word) ||
                      (unseen->packages.contains(model.package_name) && has(unseen->words, word)));
  };
  return may_write_any || is_named(own) || is_named(lower(model.name)) ||
         std::ranges::any_of(tables, [&](const Strings& path) {
           // On a cluster, the rows are in a table of their own on each shard.
           return (path.back() == own || path.back() == own + "_local") &&
                  (path.size() == 1 || equal_ignoring_case(path[path.size() - 2], table.schema) ||
                   (path.size() == 2 && equal_ignoring_case(path[0], table.database)));
         });
}

HookWrites::Text HookWrites::text_of(const Runtime& runtime, const std::string& code) {
  if (macros_.empty()) {
    for (const Macro& macro : runtime.manifest.macros) {
      if (macro.package_name == kBuiltinPackage) continue;
      const std::string name = lower(macro.name);
      const std::size_t prefix = name.find("__");
      macros_.emplace(name, &macro);
      // `adapter.dispatch` spells the name without its prefix.
      if (prefix != std::string::npos) macros_.emplace(name.substr(prefix + 2), &macro);
    }
  }
  Text text;
  const auto add = [&](std::string_view part, const std::string& package) {
    const Strings words = split_words(part);
    text.words.insert(text.words.end(), words.begin(), words.end());
    if (package == runtime.manifest.root().name) {
      text.own_words.insert(words.begin(), words.end());
      text.writes_computed_name |= changes_a_computed_table(part);
    } else {
      text.packages.insert(package);
    }
    text.branches |= has(words, "endif") || has(words, "endfor") || has(words, "else");
  };
  add(code, runtime.manifest.root().name);
  std::set<const Macro*> seen;
  for (std::size_t i = 0; i < text.words.size(); ++i) {
    const auto [first, last] = macros_.equal_range(text.words[i]);
    for (auto entry = first; entry != last; ++entry) {
      const Macro& macro = *entry->second;
      if (seen.insert(&macro).second)
        add(std::string_view(macro.source->text).substr(macro.begin, macro.end - macro.begin), macro.package_name);
    }
  }
  return text;
}

HookWrites::Code HookWrites::examine(Runtime& runtime, const Node& node, const std::string& code, bool is_sql) {
  Code piece;
  Text text = text_of(runtime, code);
  const Strings& words = text.words;
  const bool sends = has(words, "run_query") || has(words, "statement") || has(words, "execute");
  if (!is_sql && !sends) return piece;
  Rehearsal rehearsal;
  rehearse(runtime, node, code, is_sql, true, rehearsal);
  if (has(words, "is_incremental")) rehearse(runtime, node, code, is_sql, false, rehearsal);
  for (const std::string& sql : rehearsal.statements)
    std::ranges::move(tables_written(sql, runtime.engine.dialect().traits().syntax), std::back_inserter(piece.tables));
  // The hooks that a template configures are examined by themselves.
  if (is_sql ? rehearsal.is_whole && !text.branches && !sends : has(words, "pre_hook") || has(words, "post_hook"))
    return piece;
  const bool was_seen = !piece.tables.empty() && rehearsal.is_whole && !rehearsal.has_asked;

  // A branch that is not taken today may have been on another day.
  const Strings own = {lower(node.schema), lower(node.alias)};
  const std::vector<std::size_t> places = after_write_verbs(words);
  for (const std::size_t at : places) {
    const std::string next = at + 1 < words.size() ? words[at + 1] : "";
    // `{{ this }}_log` and `{{ this.schema }}.log` are other tables.
    if (words[at] == "this" && !next.starts_with('_') &&
        !contains(" schema database name identifier table ", " " + next + " "))
      piece.tables.push_back(own);
    if (words[at] == "ref" && !next.empty()) piece.tables.push_back({next});
  }
  if (places.empty() || was_seen || !is_sql) return piece;
  piece.may_write_any =
      text.writes_computed_name && text.own_words.contains("endfor") && !text.own_words.contains("this");
  if (text.own_words.contains("this")) piece.tables.push_back(own);
  piece.unseen = std::move(text);
  return piece;
}

std::vector<HookWrites::Code> HookWrites::in_template(Runtime& runtime, const Node& node) {
  std::vector<Code> found;
  if (node.type == ResourceType::kModel && node.is_template) {
    found.push_back(examine(runtime, node, node.source->text, false));
    found.back().name = "the template of " + node.name;
  }
  if (const std::string header = ModelConfig(node).sql_header; !header.empty()) {
    found.push_back(examine(runtime, node, header, true));
    found.back().name = "the `sql_header` of " + node.name;
  }
  return found;
}

bool HookWrites::writes_while_rendering(Session& session, const Node& model) {
  const std::lock_guard lock(mutex_);
  const Session::TemplateScope scope(&session);
  return std::ranges::any_of(in_template(session.runtime(), model), [&](const Code& piece) {
    return piece.writes(model, session.runtime().relation_of(model));
  });
}

std::string HookWrites::consumed_by(Session& session, const Node& model, std::string_view query) {
  const Strings hooks = ModelConfig(model).post_hooks;
  if (hooks.empty()) return "";
  const std::lock_guard lock(mutex_);
  const Session::TemplateScope scope(&session);
  std::set<std::string> names;
  for (const SqlToken& token : tokenize_sql(query, session.dialect().traits().syntax)) {
    if (token.is_name()) names.insert(lower(token.name()));
  }
  for (const std::string& hook : hooks) {
    const Code piece = examine(session.runtime(), model, hook, true);
    for (const Strings& path : piece.tables) {
      if (names.contains(path.back())) return path.back();
    }
  }
  return "";
}

std::string HookWrites::of(Session& session, const Node& model, const Relation& table) {
  const std::lock_guard lock(mutex_);
  Runtime& runtime = session.runtime();
  if (!std::exchange(has_examined_, true)) {
    const Session::TemplateScope scope(&session);
    const auto add = [&](const Node& node, const std::string& code, std::string name) {
      all_.push_back(examine(runtime, node, code, true));
      all_.back().name = std::move(name);
    };
    for (const Node& node : runtime.manifest.nodes) {
      if (node.type == ResourceType::kOperation && node.source != nullptr)
        add(node, node.source->text, fmt::format("an {} hook of {}", join(node.tags, " "), node.package_name));
      const ModelConfig config(node);
      for (const std::string& hook : config.pre_hooks) add(node, hook, "a pre-hook of " + node.name);
      for (const std::string& hook : config.post_hooks) add(node, hook, "a post-hook of " + node.name);
      std::ranges::move(in_template(runtime, node), std::back_inserter(all_));
    }
    std::erase_if(all_, [](const Code& piece) { return piece.tables.empty() && !piece.unseen; });
  }
  const auto found = std::ranges::find_if(all_, [&](const Code& piece) { return piece.writes(model, table); });
  return found == all_.end() ? "" : found->name;
}

}  // namespace flowstone::verify
