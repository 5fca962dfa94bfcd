#include "project/call_text.h"

#include <algorithm>
#include <cctype>
#include <string>

#include "base/text.h"
#include "jinja/builtins.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::Value;

constexpr std::size_t kNone = std::string_view::npos;

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }
bool is_quote(char c) { return c == '\'' || c == '"'; }

std::string_view leading_name(std::string_view text, bool with_dots) {
  const auto in_name = [with_dots](char c) { return is_name_character(c) || (with_dots && c == '.'); };
  return {text.begin(), std::ranges::find_if_not(text, in_name)};
}

std::string_view without_comment_lines(std::string_view text) {
  while ((text = trim(text)).starts_with('#')) text.remove_prefix(std::min(text.find('\n'), text.size()));
  return text;
}

void add_argument(CallText& call, std::string_view written) {
  const std::string_view text = without_comment_lines(written);
  if (text.empty()) return;
  const std::string_view name = leading_name(text, false);
  const std::string_view rest = trim(text.substr(name.size()));
  const bool has_keyword = !name.empty() && rest.starts_with('=') && !rest.starts_with("==");
  call.arguments.push_back({has_keyword ? name : "", has_keyword ? trim(rest.substr(1)) : text});
}

/// Removes the first token from the text: a string, a word, or punctuation.
std::string_view take_token(std::string_view& text) {
  std::size_t size =
      is_quote(text[0]) ? skip_string(text, 0) : std::max<std::size_t>(leading_name(text, true).size(), 1);
  if (contains("=!<>", text.substr(0, 1)) && text.substr(1, 1) == "=") size = 2;
  const std::string_view token = text.substr(0, size);
  text = trim(text.substr(token.size()));
  return token;
}

Value string_value(std::string_view token) {
  const std::string_view inside = token.substr(1, token.size() - 2);
  if (!contains(inside, "\\")) return inside;
  const Value value = jinja::parse_literal(replace_all(token, "\n", "\\n"));
  return value.is_string() ? value : Value(inside);
}

std::string respell(std::string_view token) {
  if (is_quote(token[0]) && token.size() > 1) return jinja::repr(string_value(token));
  if (token == "true" || token == "false" || token == "none") return upper(token.substr(0, 1)).append(token.substr(1));
  if (token == "," || token == ":" || token == "not") return std::string(token) + " ";
  const bool is_operator = token == "~" || token == "and" || token == "or" || token == "in" || token == "if" ||
                           token == "else" || token == "is" ||
                           contains(" == != <= >= < > ", " " + std::string(token) + " ");
  return is_operator ? " " + std::string(token) + " " : std::string(token);
}

/// The expression with Python's spelling and spacing.
Value unrendered_value(std::string_view expression) {
  if (expression.size() > 1 && is_quote(expression[0]) && skip_string(expression, 0) == expression.size()) {
    return string_value(expression);
  }
  std::string out;
  while (!expression.empty()) {
    const std::string_view token = take_token(expression);
    const bool trailing_comma = token == "," && expression.find_first_of("]})") == 0;
    if (!trailing_comma) out += respell(token);
  }
  return out;
}

bool is_simple_literal(std::string_view expression) {
  while (!expression.empty()) {
    const std::string_view token = take_token(expression);
    if (!is_quote(token[0]) && token != "True" && token != "False" && !contains("[]{},:", token)) return false;
  }
  return true;
}

bool is_static_call(const CallText& call) {
  const auto is_simple = [&](const CallText::Argument& argument) {
    if (call.name != "config") return is_simple_literal(argument.expression) || !argument.keyword.empty();
    return !argument.keyword.empty() && !argument.keyword.ends_with("_hook") && is_simple_literal(argument.expression);
  };
  return (call.name == "config" || call.name == "ref" || call.name == "source") &&
         std::ranges::all_of(call.arguments, is_simple);
}

/// The position of the next `{{` or `{%` that is not in a comment.
std::size_t next_markup(std::string_view code, std::size_t at) {
  while ((at = code.find('{', at)) != kNone && at + 1 < code.size()) {
    if (code[at + 1] == '{' || code[at + 1] == '%') return at;
    at = code[at + 1] == '#' ? code.find("#}", at) : at + 1;
  }
  return kNone;
}

std::optional<CallText> first_config_call(std::string_view code) {
  for (std::size_t at = 0; (at = next_markup(code, at)) != kNone;) {
    const std::string_view closer = code[at + 1] == '{' ? "}}" : "%}";
    for (at += 2; at < code.size() && !code.substr(at).starts_with(closer);) {
      const std::string_view name = leading_name(code.substr(at), true);
      if (name == "config") {
        if (std::optional<CallText> call = read_call(code.substr(at))) return call;
      }
      at = is_quote(code[at]) ? skip_string(code, at) : at + std::max<std::size_t>(name.size(), 1);
    }
  }
  return std::nullopt;
}

}  // namespace

std::size_t skip_string(std::string_view text, std::size_t quote) {
  std::size_t at = quote + 1;
  while (at < text.size() && text[at] != text[quote]) at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

std::optional<CallText> read_call(std::string_view text, bool python) {
  CallText call{leading_name(text, true)};
  std::size_t at = text.find_first_not_of(" \t\r\n", call.name.size());
  if (call.name.empty() || at == kNone || text[at] != '(') return std::nullopt;
  std::size_t start = ++at;
  for (int depth = 0; at < text.size();) {
    const char c = text[at];
    if (depth == 0 && (c == ',' || c == ')')) {
      add_argument(call, text.substr(start, at - start));
      call.size = start = at + 1;
      if (c == ')') return call;
    } else if (c == '(' || c == '[' || c == '{') {
      ++depth;
    } else if (c == ')' || c == ']' || c == '}') {
      --depth;
    }
    at = is_quote(c) ? skip_string(text, at) : python && c == '#' ? text.find('\n', at) : at + 1;
  }
  return std::nullopt;
}

std::optional<LiteralArgs> literal_args(const CallText& call) {
  LiteralArgs args;
  for (const CallText::Argument& argument : call.arguments) {
    Value value = jinja::parse_literal(argument.expression);
    if (value.is_absent()) return std::nullopt;
    if (argument.keyword.empty()) {
      args.positional.push_back(std::move(value));
    } else {
      args.keywords.push_back({argument.keyword, std::move(value)});
    }
  }
  return args;
}

Value unrendered_call(std::string_view code) {
  const std::optional<CallText> call = contains(code, "config(") ? first_config_call(code) : std::nullopt;
  if (!call) return {};
  Value values = Value::dict();
  for (const CallText::Argument& argument : call->arguments) {
    if (!argument.keyword.empty()) values.as_dict().set(argument.keyword, unrendered_value(argument.expression));
  }
  return values;
}

bool is_static_model(std::string_view code) {
  for (std::size_t at = next_markup(code, 0); at != kNone; at = next_markup(code, 0)) {
    if (code[at + 1] == '%') return false;
    code = trim(code.substr(at + 2));
    const std::optional<CallText> call = read_call(code);
    if (!call || !is_static_call(*call)) return false;
    code = trim(code.substr(call->size));
    if (!code.starts_with("}}")) return false;
  }
  return true;
}

}  // namespace flowstone
