#include "project/project_secrets.h"

#include <algorithm>
#include <cstddef>

#include "base/secrets.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

void hide(const Value& password) {
  if (!password.is_nothing()) add_password(jinja::to_string(password));
}

/// The password in a URL, with the `:` before it and the `@` after it. With those, it matches only in an address, and
/// not in SQL that has the same word.
std::string_view password_in(std::string_view url) {
  const std::size_t scheme = url.find("://");
  if (scheme == std::string_view::npos) return {};
  const std::string_view authority = url.substr(scheme + 3, url.find('/', scheme + 3) - scheme - 3);
  const std::size_t at = authority.rfind('@');
  const std::size_t colon = authority.find(':');
  return at != std::string_view::npos && colon < at ? authority.substr(colon, at - colon + 1) : std::string_view();
}

/// Adds to the secrets the password in a connection string such as `host=db password=x`, `md:shop?motherduck_token=x`
/// or `postgres://me:x@db/shop`.
void hide_in_connection_string(const Value& path) {
  if (!path.is_string()) return;
  add_password(password_in(path.as_string()));
  for (std::string_view rest = path.as_string(); contains(rest, "=");) {
    const std::string_view before = rest.substr(0, rest.find('='));
    rest.remove_prefix(before.size() + 1);
    const std::string_view key = before.substr(before.find_last_of(" ?&;/:") + 1);
    const std::size_t end = rest.starts_with('\'') ? rest.find('\'', 1) : rest.find_first_of(" &;");
    // The secret includes its key, since a password such as `postgres` can also be a word of the project's SQL.
    if (names_credential(key)) add_password(concat({key, "=", rest.substr(0, end)}));
  }
}

/// Adds to the secrets each string that a Jinja expression at the start of the text may give, such as both strings of
/// `'a' if x else 'b'`, and the fallback of `env_var('X', 'b')`. Names, keys and operands of comparisons are left out.
void hide_literals(std::string_view code) {
  int depth = 0;
  int lookup_depth = 0;  // The bracket depth of the subscript or `in` list that is being skipped.
  for (std::size_t at = 0; at < code.size() && depth >= 0 && (depth > 0 || code[at] != ','); ++at) {
    const char c = code[at];
    const std::string_view before = trim(code.substr(0, at));
    if (c == '(' || c == '[' || c == '{') {
      ++depth;
      if (lookup_depth == 0 && (c == '[' || before.ends_with(" in"))) lookup_depth = depth;
    } else if (c == ')' || c == ']' || c == '}') {
      if (depth-- == lookup_depth) lookup_depth = 0;
    } else if (c == '\'' || c == '"') {
      const std::size_t start = ++at;
      while (at < code.size() && code[at] != c) at += code[at] == '\\' ? 2 : 1;
      if (at >= code.size()) return;
      const std::string_view after = trim(code.substr(at + 1));
      const auto precedes = [&](std::string_view sign) { return before.ends_with(sign); };
      const auto follows = [&](std::string_view sign) { return after.starts_with(sign); };
      const bool is_value = lookup_depth == 0 && !precedes("(") &&
                            std::ranges::none_of(Strings{"==", "!="}, precedes) &&
                            std::ranges::none_of(Strings{"==", "!=", ":", "in ", "not in "}, follows);
      if (is_value) add_password(code.substr(start, at - start));
    }
  }
}

void hide_passwords_in_code(std::string_view code) {
  constexpr std::string_view kKey = "password";
  constexpr std::size_t kNone = std::string_view::npos;
  const std::string text = lower(code);
  for (std::size_t at = text.find(kKey); at != kNone; at = text.find(kKey, at + 1)) {
    const std::size_t sign = text.find_first_not_of("'\" ", at + kKey.size());
    if (sign == kNone || (text[sign] != ':' && text[sign] != '=') || text[sign + 1] == '=') continue;
    // The position after the last `a` or `b`, or 0 if there is neither.
    const auto last = [&](const char* a, const char* b) {
      return std::max(text.rfind(a, at) + 1, text.rfind(b, at) + 1);
    };
    if (last("{{", "{%") > last("}}", "%}")) hide_literals(code.substr(sign + 1));
  }
}

void publish(const Value& written) {
  if (written.is_string() && !contains(written.as_string(), kSecretPrefix)) add_public_name(written.as_string());
}

}  // namespace

void note_password(std::string_view key, const Value& value) {
  if (key == "url" && value.is_string()) add_password(password_in(value.as_string()));
  if (!value.is_dict()) return;
  for (const auto& [name, setting] : value.as_dict()) {
    if (key == "connection_overrides" && equal_ignoring_case(jinja::to_string(name), "password")) hide(setting);
  }
  hide(value["aws_secret_access_key"]);
}

void note_passwords_in_paths(const Value& target) {
  hide_in_connection_string(target["path"]);
  if (!target["attach"].is_list()) return;
  for (const Value& attached : target["attach"].as_list()) hide_in_connection_string(attached["path"]);
}

void note_passwords_in_code(const Manifest& manifest) {
  constexpr std::string_view kConfig = "connection_overrides";
  bool is_used = false;
  for (const Node& node : manifest.nodes) {
    if (node.type != ResourceType::kModel || !node.source || !contains(node.source->text, kConfig)) continue;
    is_used = true;
    hide_passwords_in_code(node.source->text);
  }
  if (!is_used) return;
  for (const Macro& macro : manifest.macros) {
    if (macro.package_name != kBuiltinPackage && macro.source)
      hide_passwords_in_code(std::string_view(macro.source->text).substr(macro.begin, macro.end - macro.begin));
  }
}

void note_public_names(const YamlNode& unrendered_output) {
  const Value& output = unrendered_output.value();
  publish(unrendered_output.key());
  publish(output["database"]);
  publish(output["schema"].is_nothing() ? Value("main default") : output["schema"]);
  // A DuckDB file gives its name to the database. The rest of a path may be a connection string.
  const std::string path = output["path"].is_nothing() ? "memory" : jinja::to_string(output["path"]);
  if (path.find_first_of("=@{") == std::string::npos) publish(path.substr(path.rfind('/') + 1));
}

void note_public_names(const Manifest& manifest) {
  if (!has_secrets()) return;
  for (const Package& package : manifest.packages) add_public_name(package.name);
  for (const Node& node : manifest.nodes) {
    // The id of a generic test is made from its arguments, which are free text.
    if (node.is_generic_test()) continue;
    add_public_name(node.unique_id);
    add_public_name(node.original_file_path);
    for (const std::string_view key : {"database", "schema", "alias"}) {
      if (jinja::equal(node.fields["unrendered_config"][key], node.config[key])) publish(node.config[key]);
    }
    if (jinja::equal(node.fields["unrendered_schema"], node.schema)) publish(node.schema);
  }
}

}  // namespace flowstone
