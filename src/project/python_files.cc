#include <cctype>

#include "project/call_text.h"
#include "project/code_files.h"
#include "project/parse_context.h"
#include "project/records.h"
#include "project/settle.h"

namespace flowstone {
namespace {

/// The position after the comment, string, name or other character at `at`.
std::size_t skip_token(std::string_view code, std::size_t at) {
  const std::string_view three = code.substr(at, 3);
  if (three == R"(""")" || three == "'''") return std::min(code.find(three, at + 3), code.size()) + 3;
  if (code[at] == '"' || code[at] == '\'') return skip_string(code, at);
  if (code[at] == '#') return code.find('\n', at);
  std::size_t end = at;
  while (end < code.size() && (std::isalnum(static_cast<unsigned char>(code[end])) != 0 || code[end] == '_')) ++end;
  return std::max(end, at + 1);
}

/// dbt's manifest lists the keys that a model reads, with their defaults.
void note_key(ParseContext& context, std::string_view function, const CallText& call, const Place& place) {
  const std::optional<LiteralArgs> args = literal_args(call);
  if (!args || args->positional.empty()) return;
  const std::string stem = function == "config.get" ? "config_keys_" : "meta_keys_";
  std::vector<jinja::Keyword> lists;
  for (const auto& [name, item] : {std::pair(stem + "used", args->positional[0]),
                                   {stem + "defaults", args->positional.size() > 1 ? args->positional[1] : Value()}}) {
    const Value& earlier = context.draft().own.calls[name];
    lists.push_back({name, Value::list(earlier.is_list() ? earlier.as_list() : jinja::Values())});
    lists.back().value.as_list().push_back(item);
  }
  context.configure({{}, lists}, place);
}

void take_call(ParseContext& context, const CallText& call, const Place& place) {
  const std::string_view function = call.name.substr(call.name.find('.') + 1);
  if (function == "config.get" || function == "config.meta_get") return note_key(context, function, call, place);
  if (function != "ref" && function != "source" && function != "config") return;
  try {
    const std::optional<LiteralArgs> args = literal_args(call);
    if (!args) {
      throw parsing_error("The arguments of {}() must be literals.", call.name)
          .hint("They are read without running the code, so write the values in the call.");
    }
    if (function == "config") return call.arguments.empty() ? void() : context.configure(args->args(), place);
    context.draft().needs.push_back(make_need(function, args->args(), place));
  } catch (Error& error) {
    throw std::move(error).at(place);
  }
}

}  // namespace

void parse_python(Worker& worker, Draft& draft, SourcePtr source) {
  draft.set("language", "python");
  draft.node.source = std::move(source);
  if (draft.node.type == ResourceType::kModel) {
    draft.own.properties = YamlNode().with(record({{"materialized", "table"}}));
  }
  const std::string_view code = draft.node.source->text;
  try {
    prepare(worker, draft);
    ParseContext context(worker.parser.runtime, draft);
    for (std::size_t at = 0; at < code.size(); at = skip_token(code, at)) {
      if (!code.substr(at).starts_with("dbt.")) continue;
      if (const std::optional<CallText> call = read_call(code.substr(at), true)) {
        take_call(context, *call, draft.node.source->place_at(at));
      }
    }
  } catch (Error& error) {
    draft.blame(error);
    throw;
  }
}

}  // namespace flowstone
