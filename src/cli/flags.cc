#include "cli/flags.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "jinja/ops.h"
#include "yaml/yaml.h"

namespace flowstone {
namespace {

using jinja::Value;

bool has_word(std::string_view list, std::string_view word) {
  return contains(fmt::format(" {} ", list), fmt::format(" {} ", word));
}

[[noreturn]] void refuse(std::string_view origin, std::string_view reason) {
  throw UsageError(fmt::format("Invalid value for '{}': {}", origin, trim(reason)));
}

Value parse_switch(std::string_view text, std::string_view origin) {
  const std::string word = lower(trim(text));
  if (has_word("1 true t yes y on", word)) return true;
  if (has_word("0 false f no n off", word)) return false;
  refuse(origin, fmt::format("'{}' is not a valid boolean. Use true or false.", text));
}

Value parse_number(std::string_view text, std::string_view origin) {
  int number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (failure != std::errc() || end != text.data() + text.size()) {
    refuse(origin, fmt::format("'{}' is not a valid integer.", text));
  }
  return number;
}

Value parse_mapping(std::string_view text, std::string_view origin) {
  Value value;
  try {
    value = Yaml(make_source(std::string(origin), std::string(text))).value();
  } catch (const Error& error) {
    refuse(origin, fmt::format("String '{}' is not valid YAML: {}", text, error.cause));
  }
  if (value.is_none()) return Value::dict();
  if (value.is_dict()) return value;
  refuse(origin, fmt::format("The argument must be a YAML dictionary, such as '{{key: value}}', but was of type '{}'.",
                             jinja::type_name(value)));
}

std::string parse_choice(std::string_view text, std::string_view choices, std::string_view origin) {
  if (choices.empty()) return std::string(text);
  const Strings allowed = words_of(choices);
  if (std::ranges::count(allowed, lower(text)) > 0) return lower(text);
  refuse(origin, fmt::format("'{}' is not one of {}. {}", text, join(allowed, ", "), suggest(text, allowed)));
}

}  // namespace

Strings words_of(std::string_view text) {
  Strings words = split(text, ' ');
  std::erase(words, "");
  return words;
}

std::string Flag::key() const { return replace_all(name, "-", "_"); }

Strings Flag::variables() const {
  if (reach == FlagReach::kCommandLine) return {};
  return {"DBT_ENGINE_" + upper(key()), "DBT_" + upper(key())};
}

Strings Flag::spellings() const {
  Strings all = words_of(aliases);
  all.insert(all.begin(), fmt::format("--{}", name));
  return all;
}

bool Flag::applies_to(std::string_view command) const { return commands.empty() || has_word(commands, command); }

Value Flag::parse(std::string_view text, std::string_view origin) const {
  if (type == FlagType::kSwitch) return parse_switch(text, origin);
  if (type == FlagType::kNumber) return parse_number(trim(text), origin);
  if (type == FlagType::kYaml) return parse_mapping(text, origin);
  if (type == FlagType::kText) return parse_choice(text, choices, origin);
  Strings words = words_of(text);
  // `--select "$EMPTY"` must not come to mean everything.
  if (words.empty()) refuse(origin, "it is empty.");
  for (std::string& word : words) word = parse_choice(word, choices, origin);
  return Value::list_of(words);
}

Value Flag::default_value() const {
  if (!fallback.empty()) return parse(fallback, name);
  if (type == FlagType::kSwitch) return false;
  if (type == FlagType::kWords) return Value::list();
  return type == FlagType::kYaml ? Value::dict() : Value();
}

}  // namespace flowstone
