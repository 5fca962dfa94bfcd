#include "project/generic_tests.h"

#include <algorithm>
#include <cctype>

#include "base/hash.h"
#include "context/test_kwargs.h"
#include "context/yaml_render.h"
#include "jinja/ops.h"
#include "project/call_text.h"
#include "project/columns.h"
#include "project/config_rules.h"
#include "project/parse_context.h"
#include "project/primary_key.h"
#include "project/records.h"
#include "project/settle.h"

namespace flowstone {
namespace {

/// The configs that may stand among a test's arguments, in the order in which its code lists them.
constexpr std::array<std::string_view, 15> kConfigKeys{
    "severity",   "tags",     "enabled",   "where",          "limit",
    "warn_if",    "error_if", "fail_calc", "store_failures", "store_failures_as",
    "sql_header", "meta",     "database",  "schema",         "alias"};
/// From this length on, a test's file and table get a shorter name with a hash in it.
constexpr std::size_t kLongName = 64;
constexpr std::size_t kKeptOfLongName = 30;
constexpr std::size_t kIdHashLength = 10;
constexpr std::size_t kUsualFields = 8;

/// One item of `data_tests`, taken apart.
struct Test {
  std::string space;
  std::string name;
  Value arguments = Value::dict();
  Value config = Value::dict();
  YamlNode body;
};

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

void read_name(Test& test, const YamlNode& item, std::string_view written) {
  const auto take_word = [&written] {
    const std::string_view word{written.begin(), std::ranges::find_if_not(written, is_word_character)};
    written.remove_prefix(word.size());
    return word;
  };
  test.name = take_word();
  if (written.starts_with('.')) {
    written.remove_prefix(1);
    test.space = std::exchange(test.name, take_word());
  }
  if (test.name.empty() || std::isdigit(static_cast<unsigned char>(test.name[0])) != 0) {
    throw item.error("This is not the name of a test.").hint("Write 'name' or 'package.name', such as not_null.");
  }
}

Test read_test(const YamlNode& item) {
  Test test;
  if (item.value().is_string()) {
    read_name(test, item, item.value().as_string());
    return test;
  }
  if (!item.value().is_dict()) throw item.expected("a test's name, or a mapping").hint("For example: - not_null");
  if (item["test_name"].given()) {
    read_name(test, item, item["test_name"].text());
    test.body = item;
  } else if (item.value().as_dict().size() == 1) {
    test.body = item.entries().front();
    read_name(test, item, test.body.key());
  } else {
    throw item.error(fmt::format("A test must have exactly one key, its name, but this has {}.", item.entries().size()))
        .hint("Indent its arguments and its config further than its name.");
  }
  test.arguments = jinja::to_dict(test.body.mapping());
  test.arguments.as_dict().erase("test_name");
  return test;
}

void take_config(Worker& worker, const Settings& package, Test& test) {
  jinja::Dict& arguments = test.arguments.as_dict();
  if (arguments.empty()) return;
  const Value nested = jinja::to_dict(test.body["config"].with(arguments.erase("config")).mapping());
  const auto take = [&](std::string_view key, const Value& given) {
    const YamlNode written = either(test.body["config"][key], test.body[key]).with(given);
    const Value value = given.is_string() ? render_yaml(worker.yaml_context(package).vm(), written).value() : given;
    if (!value.is_nothing()) test.config.as_dict().set(key, value);
  };
  for (const std::string_view key : kConfigKeys) {
    const Value beside = arguments.contains(key) ? arguments.erase(key) : Value::absent();
    if (beside.truthy() && nested.as_dict().contains(key)) {
      throw test.body[key]
          .error(fmt::format("Test cannot have the same key at the top-level and in config: '{}'.", key))
          .hint("Keep only the one under 'config'.");
    }
    const Value given = nested.as_dict().contains(key) ? nested.as_dict().erase(key) : beside;
    if (!given.is_nothing()) take(key, given);
  }
  for (const auto& [key, value] : nested.as_dict()) take(jinja::to_string(key), value);
}

std::string subject_call(const Need& need) {
  const RefTarget& target = need.target;
  if (need.type == ResourceType::kSource) return fmt::format("source('{}', '{}')", target.package, target.name);
  if (!target.version.truthy()) return concat({"ref('", target.name, "')"});
  return fmt::format("ref('{}', version='{}')", target.name, jinja::to_string(target.version));
}

std::vector<const jinja::Dict::Entry*> sorted_entries(const Value& dict) {
  std::vector<const jinja::Dict::Entry*> entries;
  entries.reserve(dict.as_dict().size());
  for (const jinja::Dict::Entry& entry : dict.as_dict()) entries.push_back(&entry);
  std::ranges::sort(entries, jinja::less, &jinja::Dict::Entry::key);
  return entries;
}

/// The values of the arguments in the order of their names, with `_` for each run of other characters than a name's.
std::string argument_words(const Value& arguments) {
  Strings words;
  const auto add = [&words](const Value& value) {
    std::string& word = words.emplace_back();
    bool in_gap = false;
    for (const char c : jinja::to_string(value)) {
      const bool was_in_gap = std::exchange(in_gap, !is_word_character(c));
      if (!in_gap || !was_in_gap) word += in_gap ? '_' : c;
    }
  };
  for (const jinja::Dict::Entry* argument : sorted_entries(arguments)) {
    if (argument->value.is_dict()) {
      for (const jinja::Dict::Entry& entry : argument->value.as_dict()) add(entry.value);
    } else {
      std::ranges::for_each(argument->value.is_list() ? argument->value.as_list() : jinja::Values{argument->value},
                            add);
    }
  }
  return join(words, "__");
}

/// Appends the text that the hash in a test's id is made from: Python's `repr` of the value, sorted at every depth and
/// with every leaf as text.
void append_canonical(std::string& out, const Value& value) {
  if (!value.is_dict() && !value.is_list()) {
    return jinja::append_repr(out, value.is_string() ? value : Value(jinja::to_string(value)));
  }
  out += value.is_dict() ? '{' : '[';
  std::string_view separator;
  if (value.is_list()) {
    for (const Value& item : value.as_list()) append_canonical(out.append(std::exchange(separator, ", ")), item);
  } else {
    for (const jinja::Dict::Entry* entry : sorted_entries(value)) {
      jinja::append_repr(out.append(std::exchange(separator, ", ")), entry->key);
      append_canonical(out.append(": "), entry->value);
    }
  }
  out += value.is_dict() ? '}' : ']';
}

std::string code_of(const Test& test) {
  Strings settings;
  for (const auto& [key, value] : test.config.as_dict()) {
    const std::string text = jinja::to_string(value);
    settings.push_back(value.is_string() ? fmt::format("{}=\"{}\"", key.as_string(), replace_all(text, "\"", "\\\""))
                                         : fmt::format("{}={}", key.as_string(), text));
  }
  return concat({"{{ ", test.space, test.space.empty() ? "" : ".", "test_", test.name,
                 "(**_dbt_generic_test_kwargs) }}",
                 settings.empty() ? "" : "{{ config(" + join(settings, ",") + ") }}"});
}

void set_code(Worker& worker, Node& node, const std::string& text) {
  SourcePtr& source = worker.test_code[{node.place.path, text}];
  if (!source) {
    source = make_source(node.place.path, text, 0);
    // Compile now, so that a config whose text is not valid Jinja fails during parsing even if nothing is rendered.
    jinja::compile(source);
  }
  node.source = source;
  node.is_template = true;
}

/// Adds the nodes that the arguments refer to, if those can be found without rendering the arguments.
bool read_plain_arguments(const Value& value, std::vector<Need>& needs) {
  if (value.is_list()) {
    return std::ranges::all_of(value.as_list(), [&](const Value& item) { return read_plain_arguments(item, needs); });
  }
  if (!value.is_string()) return !value.is_dict();
  if (!is_bare_call(value.as_string())) return !jinja::has_markup(value.as_string());
  std::optional<Need> need = read_need(value.as_string(), {});
  if (need) needs.push_back(std::move(*need));
  return need.has_value();
}

/// A built-in test with plain arguments needs no rendering to tell what it depends on.
bool read_builtin_test(Worker& worker, const TestSubject& subject, const Test& test, Draft& draft) {
  const bool takes_values = test.name == "accepted_values";
  if ((!takes_values && test.name != "relationships") || !worker.is_builtin("test_" + test.name, *draft.package) ||
      !worker.is_builtin("get_where_subquery", *draft.package)) {
    return false;
  }
  std::vector<Need> needs;
  for (const auto& [key, value] : test.arguments.as_dict()) {
    const std::string_view name = key.as_string();
    const bool is_known = takes_values ? name == "values" || name == "quote" : name == "to" || name == "field";
    if (name != "model" && name != "column_name" && !(is_known && read_plain_arguments(value, needs))) return false;
  }
  draft.needs = std::move(needs);
  Need& own = draft.needs.emplace_back(subject.need);
  if (own.target.version.truthy()) own.target.version = jinja::to_string(own.target.version);
  draft.node.depends_on_macros.emplace_back("macro.dbt.get_where_subquery");
  // This has the effect that calling the config() in the test's code would have.
  if (draft.own.calls.truthy()) merge_config_call(draft.own.calls.as_dict(), test.config.as_dict());
  return true;
}

void find_needs(Worker& worker, const TestSubject& subject, const Test& test, Draft& draft) {
  Parser& parser = worker.parser;
  Node& node = draft.node;
  const Macro* macro = find_test_macro(parser.runtime.macros, test.space, test.name, node.package_name);
  const bool is_builtin = macro != nullptr && macro->package_name == kBuiltinPackage;
  if (macro != nullptr) node.depends_on_macros.push_back(macro->unique_id());
  if (macro == nullptr) parser.met_unknown_test = true;
  if (is_builtin && (test.name == "unique" || test.name == "not_null")) return draft.needs.push_back(subject.need);
  if (!is_builtin || !read_builtin_test(worker, subject, test, draft)) {
    prepare(worker, draft);
    ParseContext context(parser.runtime, draft);
    if (!parser.flag("support_custom_ref_kwargs", false)) context.ignore_ref_overrides();
    add_test_kwargs(context, node);
    if (macro != nullptr) context.render(node.code());
    context.record_macros();
    for (Need& need : draft.needs) need.place = need.place.line > 0 ? need.place : Place{};
  }
  if (parser.flag("state_modified_compare_more_unrendered_values", true)) {
    draft.own.raw_calls = unrendered_call(node.source->text);
  }
}

/// Takes `name` out of the arguments. Gives the test's name, and the shorter one for its file and its table.
std::pair<std::string, std::string> take_names(const TestSubject& subject, Test& test) {
  if (test.arguments.as_dict().contains("name")) {
    const std::string name = test.body["name"].with(test.arguments.as_dict().erase("name")).text();
    return {name, name};
  }
  const std::string stem =
      concat({test.space, test.space.empty() ? "" : "_", subject.need.type == ResourceType::kSource ? "source_" : "",
              test.name, "_", subject.name});
  const std::string name = concat({stem, "_", argument_words(test.arguments)});
  if (name.size() < kLongName) return {name, name};
  const std::string short_name = stem.substr(0, kKeptOfLongName) + "_" + md5(name);
  if (test.config["alias"].is_absent()) put(test.config, "alias", short_name);
  return {name, short_name};
}

void gather_arguments(const Parser& parser, Test& test, const Value& column) {
  if (!column.is_none()) put(test.arguments, "column_name", column);
  if (test.arguments.as_dict().contains("arguments") && parser.flag("require_generic_test_arguments_property", true)) {
    test.arguments =
        overlay(test.arguments, test.body["arguments"].with(test.arguments.as_dict().erase("arguments")).mapping());
  }
  for (const auto& [key, value] : test.arguments.as_dict()) {
    if (key.is_string() && key.as_string() != "model") continue;
    throw test.body[jinja::to_string(key)]
        .error(fmt::format("A test cannot have an argument named {}.", jinja::repr(key)))
        .hint("The model is passed by itself, and the names of other arguments must be text.");
  }
}

void add_test(Worker& worker, const TestSubject& subject, const YamlNode& item, const Value& column, Strings tags,
              Drafts& drafts) {
  const ProjectFile& file = *subject.entry.file;
  Test test = read_test(item);
  gather_arguments(worker.parser, test, column);
  if (test.body.given()) take_config(worker, *file.package, test);
  const YamlNode description = test.body["description"].with(test.arguments.as_dict().erase("description"));
  const auto [name, short_name] = take_names(subject, test);
  put(test.arguments, "model", concat({"{{ get_where_subquery(", subject_call(subject.need), ") }}"}));
  const Value metadata =
      record({{"name", test.name}, {"kwargs", test.arguments}, {"namespace", text_or_none(test.space)}});

  Draft& draft = add_draft(drafts, ResourceType::kTest, file, name);
  Node& node = draft.node;
  std::string& identity = worker.scratch.assign(name);
  append_canonical(identity, metadata);
  const std::string hash = md5(identity);
  node.unique_id = concat({node.unique_id, ".", std::string_view(hash).substr(hash.size() - kIdHashLength)});
  node.fields.as_dict().reserve(kUsualFields);
  node.path = concat({short_name, ".sql"});
  node.fqn = file.test_fqn({name});
  node.place = item.place();
  add_missing(tags, either(test.body["config"]["tags"], test.body["tags"]).with(test.config["tags"]).texts());
  node.tags = sorted_set(std::move(tags));
  draft.set("test_metadata", metadata);
  draft.set("column_name", column);
  draft.set("file_key_name", concat({subject.entry.section, ".", subject.entry.name}));
  if (test.config.truthy()) draft.own = {.calls = jinja::to_dict(test.config), .call_place = node.place};
  try {
    set_code(worker, node, code_of(test));
    find_needs(worker, subject, test, draft);
    prepare(worker, draft);
    settle(worker, draft);
    if (description.given()) Describer{worker, *file.package, node.enabled()}.into(node.fields, description);
  } catch (Error& error) {
    if (error.place.line == 0) error.place = node.place;
    draft.blame(error);
    throw;
  }
  draft.record_needs();
  if (subject.attached == nullptr) return;
  draft.set("attached_node", subject.attached->unique_id);
  draft.set("group", or_none(subject.attached->fields["group"]));
}

std::vector<YamlNode> tests_of(const YamlNode& owner) {
  const YamlNode old_spelling = owner["tests"];
  if (!old_spelling.value().truthy()) return owner["data_tests"].items();
  if (!owner["data_tests"].given()) return old_spelling.items();
  throw old_spelling.error("Invalid test config: cannot have both 'tests' and 'data_tests' defined.")
      .hint("Put them all under 'data_tests'.");
}

}  // namespace

void add_tests(Worker& worker, const TestSubject& subject, const YamlNode& owner, const std::vector<YamlNode>& columns,
               Drafts& drafts) {
  for (const YamlNode& column : columns) {
    const std::vector<YamlNode> tests = tests_of(column);
    if (tests.empty()) continue;
    Value name = column["name"].value();
    if (column["quote"].flag(subject.quote_columns)) {
      name = quote_name(name.as_string(), worker.parser.runtime.make_relation("", "", "").quote_character);
    }
    Strings tags = subject.tags;
    add_missing(tags, tags_of(column));
    for (const YamlNode& item : tests) add_test(worker, subject, item, name, tags, drafts);
  }
  for (const YamlNode& item : tests_of(owner)) add_test(worker, subject, item, {}, subject.tags, drafts);
}

void add_entry_tests(Worker& worker, const Entry& entry, Drafts& drafts) {
  std::vector<YamlNode> versions = entry.section == "models" ? entry.node["versions"].items() : std::vector<YamlNode>{};
  if (versions.empty()) versions.emplace_back();
  for (std::size_t i = 0; i < versions.size(); ++i) {
    const YamlNode& version = versions[i];
    const Value v = or_none(version["v"].value());
    const Draft* described = entry.subjects[i];
    const bool attaches = described != nullptr && described->package == entry.file->package;
    const TestSubject subject{entry,
                              {ResourceType::kModel, {"", entry.name, v}},
                              v.truthy() ? entry.name + "_v" + jinja::to_string(v) : entry.name,
                              attaches ? &described->node : nullptr,
                              {},
                              entry.node["quote_columns"].flag(false)};
    const bool has_own_tests = version["data_tests"].given() || version["tests"].value().truthy();
    const std::size_t first = drafts.size();
    add_tests(worker, subject, has_own_tests ? version : entry.node, columns_of(entry.node, version), drafts);
    if (attaches) infer_primary_key(described->node, std::span(drafts).subspan(first));
  }
}

}  // namespace flowstone
