#include "cli/setup.h"

#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/hash.h"
#include "cli/flags.h"
#include "jinja/ops.h"
#include "project/project.h"
#include "report/json_text.h"
#include "yaml/yaml.h"

namespace flowstone {
namespace {

using jinja::to_string;

/// A worker is a thread with a large stack and a connection. dbt's own advice stops at a few dozen.
constexpr int kMaxThreads = 4096;

std::string absolute_or_empty(const Value& path) { return path.truthy() ? absolute_path(to_string(path)) : ""; }

void check_range(const Value& args, std::string_view key, std::int64_t least, std::int64_t most) {
  const Value& value = args[key];
  if (!value.is_int() || (value.as_int() >= least && value.as_int() <= most)) return;
  throw UsageError(fmt::format("Invalid value for '--{}': {} is not between {} and {}.", replace_all(key, "_", "-"),
                               value.as_int(), least, most));
}

void fill(Invocation& invocation, const Value& given) {
  const Value args = with_defaults(given, invocation.command);
  check_range(args, "threads", 0, kMaxThreads);
  check_range(args, "printer_width", 0, 1000);
  check_range(args, "log_file_max_bytes", 0, std::numeric_limits<int>::max());
  invocation.args = args;
  invocation.project_dir = absolute_or_empty(args["project_dir"]);
  if (invocation.project_dir.empty()) invocation.project_dir = find_project_dir(absolute_path("."));
  invocation.profiles_dir = absolute_or_empty(args["profiles_dir"]);
  invocation.profile = to_string(args["profile"]);
  invocation.target = to_string(args["target"]);
  invocation.target_path = to_string(args["target_path"]);
  invocation.vars = args["vars"];
  invocation.threads = args["threads"].is_int() ? static_cast<int>(args["threads"].as_int()) : 0;
  if (args["single_threaded"].truthy()) invocation.threads = 1;
  invocation.full_refresh = args["full_refresh"].truthy();
  invocation.empty = args["empty"].truthy();
  invocation.store_failures = args["store_failures"].truthy();
  invocation.version_check = args["version_check"].truthy();
}

/// Before `flags:`, dbt had the same keys under `config:` in profiles.yml. What is wrong with that file is reported
/// when the command reads it.
Value peek_at_profile_flags(const Invocation& invocation) {
  try {
    const std::string path = join_path(find_profiles_dir(invocation), "profiles.yml");
    return Yaml(make_source(path, read_text_file(path))).value()["config"];
  } catch (const Error&) {
    return {};
  }
}

std::optional<Level> level_named(const Value& name) {
  const Strings names = {"debug", "info", "warn", "error"};
  const auto found = std::ranges::find(names, name.as_string());
  return found == names.end() ? std::nullopt : std::optional(static_cast<Level>(found - names.begin()));
}

LogFormat format_named(const Value& name, LogFormat fallback) {
  if (name.as_string() == "default") return fallback;
  if (name.as_string() == "json") return LogFormat::kJson;
  return name.as_string() == "debug" ? LogFormat::kDebug : LogFormat::kText;
}

bool is_colour_terminal() {
  const Value variables = variables_with_prefix("");
  return isatty(STDOUT_FILENO) != 0 && !variables["NO_COLOR"].truthy() && !jinja::equal(variables["TERM"], "dumb");
}

LogSettings log_settings(const Invocation& invocation, bool keeps_file) {
  const Value& args = invocation.args;
  LogSettings settings{
      .invocation_id = invocation.id,
      .terminal = {level_named(args["log_level"]), format_named(args["log_format"], LogFormat::kText),
                   args["use_colors"].truthy()},
      .file = {keeps_file ? level_named(args["log_level_file"]) : std::nullopt,
               format_named(args["log_format_file"], LogFormat::kDebug), args["use_colors_file"].truthy()},
      .file_path = join_path(args["log_path"].as_string(), "dbt.log"),
      .file_max_bytes = static_cast<std::size_t>(args["log_file_max_bytes"].as_int()),
      .warnings = {args["warn_error"].truthy(), args["warn_error_options"]},
      .print = args["print"].truthy()};
  for (LogStyle* style : {&settings.terminal, &settings.file}) {
    if (style->level && args["debug"].truthy()) style->level = Level::kDebug;
  }
  // These answers are files for another program, which a line of news would spoil.
  const std::string output = to_string(args["output"]);
  const bool is_file = invocation.command == "plan"
                           ? output != "text"
                           : invocation.command == "list" && (output == "mermaid" || output == "dot");
  const bool quiet =
      args["quiet"].truthy() || is_file || invocation.command == "lineage" || invocation.command == "completions";
  if (settings.terminal.level && quiet) settings.terminal.level = Level::kError;
  settings.live = settings.terminal.colours && settings.terminal.level == Level::kInfo &&
                  settings.terminal.format == LogFormat::kText && is_colour_terminal();
  return settings;
}

}  // namespace

Value peek_at_project(const Invocation& invocation) {
  try {
    Log nowhere({});
    return read_project_settings(invocation, nowhere);
  } catch (const Error&) {
    return {};
  }
}

Setup make_setup(const Command& command, const CommandLine& line, const Strings& typed) {
  const Value variables = variables_with_prefix("");
  Value given = jinja::to_dict(line.flags);
  add_environment_flags(given, command.which(), variables);
  Invocation invocation{.id = random_uuid(), .started_at = now(), .command = std::string(command.which())};
  fill(invocation, given);

  const bool reads_project = command.name != "init" && command.name != "completions";
  if (reads_project && !is_folder(invocation.project_dir)) {
    throw UsageError(
        fmt::format("Invalid value for '--project-dir': Path '{}' does not exist.", invocation.project_dir));
  }
  const bool in_project = reads_project && is_file(join_path(invocation.project_dir, "dbt_project.yml"));
  const Value settings = in_project ? peek_at_project(invocation) : Value();
  const Value project_flags = settings["flags"].truthy() ? settings["flags"] : peek_at_profile_flags(invocation);
  add_project_flags(given, command.which(), project_flags);
  if (given["use_colors"].is_absent()) given.as_dict().set("use_colors", is_colour_terminal());
  fill(invocation, given);

  jinja::Dict& args = invocation.args.as_dict();
  if (project_flags.is_dict()) {
    // dbt's behaviour switches, which only the project can set.
    for (const auto& [key, value] : project_flags.as_dict()) {
      if (key.is_string() && value.is_bool() && !args.contains(key.as_string())) args.set_key(key, value);
    }
  }
  std::string log_path = absolute_or_empty(given["log_path"]);
  const bool keeps_file = in_project || !log_path.empty();
  if (log_path.empty()) {
    log_path =
        join_path(invocation.project_dir, settings["log-path"].truthy() ? to_string(settings["log-path"]) : "logs");
  }
  args.set("log_path", log_path);
  args.set("project_dir", invocation.project_dir);
  args.set("profiles_dir", find_profiles_dir(invocation));
  args.set("which", command.which());
  args.set("invocation_command", "flowstone " + join(typed, " "));
  if (!line.operands.empty()) args.set(command.name == "init" ? "project_name" : "macro", line.operands.front());
  return {invocation, log_settings(invocation, keeps_file)};
}

}  // namespace flowstone
