#include "project/settings.h"

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/version.h"
#include "context/base_context.h"
#include "context/yaml_render.h"
#include "jinja/ops.h"
#include "project/files.h"
#include "project/project.h"
#include "project/records.h"
#include "project/semver.h"

namespace flowstone {
namespace {

struct FolderKind {
  std::string_view kind;
  std::string_view fallback;
  std::string_view old_key;
};

constexpr std::array<FolderKind, 7> kFolderKinds{{
    {"model", "models", "source-paths"},
    {"seed", "seeds", "data-paths"},
    {"snapshot", "snapshots", ""},
    {"analysis", "analyses", ""},
    {"macro", "macros", ""},
    {"test", "tests", ""},
    {"function", "functions", ""},
}};

/// A package's macros are reached through its name, so it cannot be one that templates already have.
constexpr std::string_view kReservedNames =
    " adapter api column config context database dbt env env_var exceptions execute flags fromjson fromyaml graph "
    "invocation_id load_agate_table load_result log model modules post_hooks pre_hooks ref render return "
    "run_started_at schema source sql sql_now store_result store_raw_result target this tojson toyaml "
    "try_or_compiler_error var write ";

bool is_hook_key(const Value& key) {
  if (!key.is_string()) return false;
  const std::string_view name = trim(key.as_string().substr(key.as_string().starts_with('+') ? 1 : 0));
  return name == "pre-hook" || name == "post-hook" || name == "pre_hook" || name == "post_hook";
}

/// Hooks, vars and the query comment are rendered when they are used.
bool is_rendered_later(KeyPath path) {
  const std::string top = path.empty() ? "" : jinja::to_string(path[0]);
  return top == "vars" || top == "on-run-start" || top == "on-run-end" || top == "query-comment" ||
         std::ranges::any_of(path, is_hook_key);
}

void check_name(const YamlNode& node) {
  const std::string name = node.text();
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; };
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 || !std::ranges::all_of(name, allowed)) {
    throw node.error(fmt::format("'{}' is not a valid project name.", name))
        .hint("Use letters, digits and underscores, and do not start with a digit.");
  }
  if (contains(kReservedNames, " " + name + " ")) {
    throw node.error(fmt::format("Invalid project name: {} is a reserved word.", name)).hint("Choose another name.");
  }
}

void check_dbt_version(const YamlNode& project, bool enforce) {
  const YamlNode node = project["require-dbt-version"];
  const Strings requirements = node.value().is_string() ? split(node.text(), ',') : node.texts();
  try {
    const auto met = [](const std::string& requirement) { return version_meets(kDbtVersion, requirement); };
    if (std::ranges::all_of(requirements, met) || !enforce) return;
  } catch (Error& error) {
    throw std::move(error).at(node.place());
  }
  throw runtime_error(
      "This version of dbt is not supported with the '{}' package: it requires {}, and Flowstone "
      "follows dbt {}.",
      project["name"].text(), join(requirements, ", "), kDbtVersion)
      .at(node.place())
      .hint("Use another version of the package, or run again with --no-version-check.");
}

void refuse_both(const YamlNode& project, std::string_view old_key, std::string_view key) {
  if (!project[old_key].value().truthy() || !project[key].value().truthy()) return;
  throw project[old_key]
      .error(fmt::format("A project cannot have both '{}' and '{}' defined.", old_key, key))
      .hint(fmt::format("Keep only '{}'.", key));
}

void check_settings(const YamlNode& project, const Invocation& invocation) {
  check_name(project.require("name"));
  check_dbt_version(project, invocation.version_check);
  // clang-format off
  allow_keys(project, {
      "name", "version", "config-version", "profile", "project-root", "model-paths", "source-paths", "seed-paths",
      "data-paths", "snapshot-paths", "analysis-paths", "macro-paths", "test-paths", "function-paths", "docs-paths",
      "asset-paths", "osi-paths", "target-path", "log-path", "packages-install-path", "clean-targets", "quoting",
      "on-run-start", "on-run-end", "require-dbt-version", "dispatch", "models", "seeds", "snapshots", "analyses",
      "sources", "tests", "data_tests", "unit_tests", "metrics", "semantic-models", "saved-queries", "exposures",
      "functions", "vars", "packages", "query-comment", "restrict-access", "dbt-cloud", "flags"});
  // clang-format on
  for (const YamlNode& entry : project.entries()) {
    if (entry.key().ends_with("-paths") || entry.key() == "clean-targets") entry.texts();
    if (entry.key().ends_with("-path") || entry.key() == "profile") entry.text();
  }
  refuse_both(project, "tests", "data_tests");
  for (const FolderKind& kind : kFolderKinds) refuse_both(project, kind.old_key, fmt::format("{}-paths", kind.kind));
  for (const YamlNode& part : project["quoting"].entries()) part.flag(true);
  for (const YamlNode& rule : project["dispatch"].items()) {
    rule.require("macro_namespace").text();
    for (const YamlNode& package : rule.require("search_order").items()) package.text();
  }
  if (const YamlNode comment = project["query-comment"]; comment.value().is_dict()) {
    allow_keys(comment, {"comment", "append", "job-label"});
    comment["comment"].text();
    comment["append"].flag(false);
  } else if (comment.value().truthy()) {
    comment.text();
  }
  project["flags"].mapping();
  project["restrict-access"].flag(false);
}

Settings open_settings(const std::string& prefix, const Invocation& invocation) {
  Settings settings;
  settings.prefix = prefix;
  settings.root = absolute_path(join_path(invocation.project_dir, prefix));
  const std::string path = join_path(settings.root, kProjectFile);
  if (!is_file(path)) {
    throw runtime_error("No dbt_project.yml found at expected path {}", path)
        .hint(prefix.empty() ? "Run this inside a project, name one with --project-dir, or start one with `init`."
                             : "Each package needs one: install it again, or remove its folder.");
  }
  settings.yaml = read_yaml(path, settings.shown(kProjectFile));
  if (!settings.yaml.value().is_dict()) {
    throw settings.yaml.root().error("dbt_project.yml must be a mapping.").hint("It needs at least 'name: ...'.");
  }
  settings.vars = settings.yaml.root()["vars"];
  return settings;
}

/// Reads vars.yml, and returns what `var()` sees in the root's dbt_project.yml.
Value open_vars_file(Settings& root, const Invocation& invocation) {
  root.vars_yaml = read_yaml(join_path(root.root, "vars.yml"), "vars.yml");
  const YamlNode vars = root.vars_yaml.root()["vars"];
  if (!vars.mapping().truthy()) return invocation.vars;
  if (root.vars.value().truthy()) {
    throw root.vars.error("Variables cannot be defined in both vars.yml and dbt_project.yml.")
        .hint("Move them all into one of the two.");
  }
  root.vars = vars;
  return overlay(vars.value(), invocation.vars);
}

void render_settings(Settings& settings, const Invocation& invocation, const Value& vars, const Value& target,
                     Events& events) {
  BaseContext context(invocation, events, {.vars = vars});
  context.set("target", target);
  settings.rendered = render_yaml(context.vm(), settings.yaml.root(), is_rendered_later);
  check_settings(settings.rendered, invocation);
  settings.vars.mapping();
  settings.name = settings.rendered["name"].text();
}

}  // namespace

bool version_meets(std::string_view version, std::string_view requirement) {
  return Requirement(requirement).admits(Version(version));
}

Strings Settings::folders(std::string_view kind) const {
  const FolderKind& found = *std::ranges::find(kFolderKinds, kind, &FolderKind::kind);
  const YamlNode listed = either(rendered[fmt::format("{}-paths", kind)], rendered[found.old_key]);
  return listed.given() ? listed.texts() : Strings{std::string(found.fallback)};
}

Strings Settings::all_folders() const {
  Strings all;
  for (const FolderKind& kind : kFolderKinds) add_missing(all, folders(kind.kind));
  return all;
}

std::string Settings::shown(std::string_view path) const { return join_path(prefix, path); }

Settings read_root_settings(const Invocation& invocation, const Value& target, Events& events) {
  Settings root = open_settings("", invocation);
  render_settings(root, invocation, open_vars_file(root, invocation), target, events);
  return root;
}

Settings read_package_settings(const std::string& prefix, const Invocation& invocation, const Value& target,
                               Events& events) {
  Settings package = open_settings(prefix, invocation);
  render_settings(package, invocation, Value::dict(), target, events);
  return package;
}

Value package_vars(const Settings& package, const Settings& root, const Invocation& invocation) {
  Value vars = Value::dict();
  for (const Settings* from : {&package, &root}) {
    vars = overlay(overlay(vars, from->vars.value()), from->vars.value()[package.name]);
  }
  return overlay(vars, invocation.vars);
}

std::string find_project_dir(const std::string& start) {
  const std::string found = find_upwards(start, kProjectFile);
  return found.empty() ? start : found;
}

Value read_project_settings(const Invocation& invocation, Events& events) {
  Settings root = open_settings("", invocation);
  BaseContext context(invocation, events,
                      {.vars = open_vars_file(root, invocation), .missing_var_is_none = true, .vm = {true}});
  const auto needs_profile = [](KeyPath path) {
    const std::string top = jinja::to_string(path[0]);
    return top != "name" && top != "profile" && top != "flags" && top != "clean-targets" && !contains(top, "-path");
  };
  return render_yaml(context.vm(), root.yaml.root(), needs_profile).value();
}

}  // namespace flowstone
