#include <algorithm>
#include <iterator>

#include "base/files.h"
#include "base/hash.h"
#include "jinja/ops.h"
#include "project/declarations.h"
#include "project/records.h"
#include "project/settle.h"

namespace flowstone {
namespace {

/// Blank lines are left out. A line of `""` is not blank: it is how one column holds an empty cell.
std::vector<Strings> split_csv(std::string_view text, char delimiter) {
  std::vector<Strings> rows{{""}};
  bool quoted = false;
  bool blank = true;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    std::string& cell = rows.back().back();
    const bool ends_line = (c == '\n' || c == '\r') && !quoted;
    if (ends_line && blank) continue;
    blank = ends_line;
    if (c == '"' && quoted && text.substr(at + 1, 1) == "\"") {
      cell += text[at++];
    } else if (c == '"' && (quoted || cell.empty())) {
      quoted = !quoted;
    } else if (c == delimiter && !quoted) {
      rows.back().emplace_back();
    } else if (ends_line) {
      rows.push_back({""});
    } else {
      cell += c;
    }
  }
  if (blank) rows.pop_back();
  return rows;
}

/// As in dbt, the cells past the header's are kept under the key None. They fail the test when it runs.
Value csv_rows(std::string_view text, bool blank_is_null, char delimiter = ',') {
  const std::vector<Strings> lines = split_csv(text, delimiter);
  Value rows = Value::list();
  for (std::size_t i = 1; i < lines.size(); ++i) {
    jinja::Dict& row = rows.as_list().emplace_back(Value::dict()).as_dict();
    for (std::size_t j = 0; j < lines[0].size(); ++j) {
      const bool is_null = j >= lines[i].size() || (blank_is_null && lines[i][j].empty());
      row.set(lines[0][j], is_null ? Value() : Value(lines[i][j]));
    }
    if (lines[i].size() > lines[0].size())
      row.set_key({}, Value::list_of({lines[i].begin() + std::ssize(lines[0]), lines[i].end()}));
  }
  return rows;
}

/// Reads the `given` and `expect` of one unit test.
struct Fixtures {
  std::string file_text(const YamlNode& name) const {
    Strings names;
    for (const ProjectFile& file : files) {
      if (file.package != &package) continue;
      if (names.emplace_back(file.stem()) == name.text()) return std::string(trim(file.read()->text));
    }
    const std::string near = suggest(name.text(), names);
    throw name.error(fmt::format("File not found for fixture '{}'.", name.text()))
        .hint(near.empty() ? "Put a .csv or .sql file of that name in tests/fixtures/." : near);
  }

  Value seed_rows(const YamlNode& given) const {
    const std::optional<Need> need = read_need(given["input"].text(), given.place());
    const Node* seed = need ? manifest.resolve_ref(need->target, package.name) : nullptr;
    if (seed == nullptr || seed->type != ResourceType::kSeed) {
      throw given.error("Unable to find seed: only a seed can be given without rows.").hint("Add 'rows' or 'fixture'.");
    }
    const std::string& root = manifest.find_package(seed->package_name)->root;
    const std::string delimiter = jinja::to_string(seed->config["delimiter"]);
    return csv_rows(read_text_file(join_path(root, seed->original_file_path)), false,
                    delimiter.size() == 1 ? delimiter[0] : ',');
  }

  Value rows(const YamlNode& given, const std::string& format) const {
    const YamlNode written = given["rows"];
    if (format != "dict") {
      const std::string text = given["fixture"].given() ? file_text(given["fixture"]) : given.require("rows").text();
      return format == "sql" ? Value(text) : csv_rows(text, true);
    }
    if (!written.given() && !given["fixture"].given()) return seed_rows(given);
    Value all = Value::list();
    for (const YamlNode& row : given.require("rows").items()) all.as_list().push_back(row.mapping());
    return all;
  }

  /// The first row without nulls goes to the front, where it decides the types of the columns.
  Value read(const YamlNode& given, bool is_input) const {
    const std::string format = given["format"].given() ? given["format"].one_of({"dict", "csv", "sql"}) : "dict";
    const Value all = rows(given, format);
    const auto is_whole = [](const Value& row) {
      return std::ranges::none_of(row.as_dict(), [](const auto& cell) { return cell.value.is_none(); });
    };
    if (all.is_list()) {
      const auto whole = std::ranges::find_if(all.as_list(), is_whole);
      if (whole != all.as_list().end()) std::swap(*whole, all.as_list().front());
    }
    return overlay(is_input ? record({{"input", given.require("input").text()}}) : Value(),
                   record({{"rows", all}, {"format", format}, {"fixture", or_none(given["fixture"].value())}}));
  }

  const Manifest& manifest;
  const Settings& package;
  const std::vector<ProjectFile>& files;
};

std::string fixture_repr(std::string_view type, const Value& fixture) {
  const std::string_view format = fixture["format"].as_string();
  return dataclass_repr(type, fixture, "format", "UnitTestFormat", format == "dict" ? "Dict" : upper(format));
}

/// The unit test's checksum, computed as dbt does, so that `state:modified` can compare the manifests of the two
/// programs.
std::string checksum_of(const Value& fields) {
  Strings inputs;
  std::string from_files;
  for (const Value& input : fields["given"].as_list()) {
    inputs.push_back(fixture_repr("UnitTestInputFixture", input));
    if (input["fixture"].truthy()) from_files += "-" + jinja::to_string(input["rows"]);
  }
  return sha256(fmt::format("{}-{}-[{}]-{}-{}{}", fields["model"].as_string(),
                            dataclass_repr("UnitTestNodeVersions", fields["versions"]), join(inputs, ", "),
                            fixture_repr("UnitTestOutputFixture", fields["expect"]),
                            dataclass_repr("UnitTestOverrides", fields["overrides"]), from_files));
}

Value read_fields(const YamlNode& given, const Fixtures& fixtures) {
  allow_keys(given, {"name", "model", "given", "expect", "description", "overrides", "config", "versions"});
  Value inputs = Value::list();
  for (const YamlNode& input : given["given"].items()) inputs.as_list().push_back(fixtures.read(input, true));
  Value fields = record({{"model", given.require("model").text()},
                         {"given", inputs},
                         {"expect", fixtures.read(given.require("expect"), false)},
                         {"description", given["description"].text()}});
  if (given["overrides"].given()) {
    put(fields, "overrides",
        shaped(given["overrides"], {{"macros", Value::dict()}, {"vars", Value::dict()}, {"env_vars", Value::dict()}}));
  }
  if (given["versions"].given()) put(fields, "versions", shaped(given["versions"], {{"include", {}}, {"exclude", {}}}));
  put(fields, "checksum", checksum_of(fields));
  return fields;
}

/// The versions of the model that the test applies to; none if it is disabled.
std::vector<const Node*> tested_models(const Manifest& manifest, const Entry& entry) {
  const YamlNode named = entry.node["model"];
  const std::string name = named.text();
  const std::string& package = entry.file->package->name;
  const Node* latest = manifest.resolve_ref({package, name, {}}, package);
  const Value included = entry.node["versions"]["include"].value();
  const Value excluded = entry.node["versions"]["exclude"].value();
  if (latest != nullptr && latest->fields["version"].is_nothing()) {
    if (!included.truthy() && !excluded.truthy()) return {latest};
    throw entry.node["versions"].error(fmt::format(
        "Unit test '{}' should not have a versions include or exclude when referencing non-versioned model '{}'.",
        entry.name, name));
  }
  const auto is_it = [&](const Node& node) {
    return node.is_refable() && node.name == name && node.package_name == package;
  };
  if (latest == nullptr && std::ranges::any_of(manifest.disabled, is_it)) return {};
  std::vector<const Node*> models;
  Strings names;
  for (const Node& node : manifest.nodes) {
    if (latest == nullptr && node.type == ResourceType::kModel) names.push_back(node.name);
    if (latest == nullptr || !is_it(node)) continue;
    const Value& version = node.fields["version"];
    if (excluded.truthy() ? !jinja::contains(excluded, version)
                          : !included.truthy() || jinja::contains(included, version)) {
      models.push_back(&node);
    }
  }
  if (!models.empty()) return models;
  throw named
      .error(fmt::format("Unable to find {}model '{}.{}' for unit test '{}'.",
                         latest == nullptr ? "" : "those versions of ", package, name, entry.name))
      .hint(suggest(name, names));
}

void check_incremental(const Entry& entry, const Node& model) {
  if (std::ranges::count(model.depends_on_macros, "macro.dbt.is_incremental") == 0) return;
  const Value incremental = entry.node["overrides"]["macros"]["is_incremental"].value();
  if (!incremental.is_nothing() && !incremental.is_bool()) {
    throw entry.node
        .error(fmt::format("Boolean override for 'is_incremental' must be provided for unit test '{}'.", entry.name))
        .hint("Write true or false, without quotes.");
  }
  const auto is_this = [](const YamlNode& input) { return input["input"].text() == "this"; };
  if (incremental.truthy() && std::ranges::none_of(entry.node["given"].items(), is_this)) {
    throw entry.node.error(fmt::format("Unit test '{}' for an incremental model must have a 'this' input.", entry.name))
        .hint("Add '- input: this' under 'given', with the rows that the table already holds.");
  }
}

}  // namespace

void add_unit_tests(Worker& worker, const Entry& entry, const std::vector<ProjectFile>& fixtures, Drafts& drafts) {
  const Manifest& manifest = worker.parser.runtime.manifest;
  const Value fields = read_fields(entry.node, {manifest, *entry.file->package, fixtures});
  const std::string_view model_name = fields["model"].as_string();
  std::vector<const Node*> models = tested_models(manifest, entry);
  if (models.empty()) models.push_back(nullptr);
  for (const Node* model : models) {
    Draft& draft = declare(drafts, ResourceType::kUnitTest, entry);
    Node& node = draft.node;
    node.unique_id = fmt::format("unit_test.{}.{}.{}", node.package_name, model_name, entry.name);
    node.fqn = entry.file->test_fqn({model_name, entry.name});
    node.fields = overlay(fields, {});
    configure(worker, draft);
    if (model == nullptr) draft.set_config("enabled", false);
    if (model == nullptr || !node.enabled()) return;
    check_incremental(entry, *model);
    node.depends_on.push_back(model->unique_id);
    node.schema = model->schema;
    if (const Value& version = model->fields["version"]; !version.is_nothing()) {
      node.unique_id += "_v" + jinja::to_string(version);
      draft.set("version", version);
    }
  }
}

}  // namespace flowstone
