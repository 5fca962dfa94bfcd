#include <algorithm>

#include "base/files.h"
#include "base/secrets.h"
#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/saved_state.h"
#include "cli/setup.h"
#include "jinja/json.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::to_string;

constexpr std::string_view kRetried = "build run seed snapshot test compile clone generate run-operation";
/// Flags that `retry` does not take over: they say where and how a process works, and not what it is to do.
constexpr std::string_view kNotInherited =
    "project_dir profiles_dir target_path log_path warn_error warn_error_options show quiet debug write_json";

bool is_among(std::string_view word, std::string_view words) { return std::ranges::count(words_of(words), word) > 0; }

std::string results_folder(const Job& job) {
  std::string folder = job.is_on("state") ? job.text("state") : job.invocation.target_path;
  if (folder.empty()) folder = to_string(peek_at_project(job.invocation)["target-path"]);
  if (folder.empty()) folder = "target";
  const std::string path = join_path(job.invocation.project_dir, folder);
  if (is_file(join_path(path, "run_results.json"))) return absolute_path(path);
  throw runtime_error("Could not find previous run in '{}' target directory.", folder)
      .hint("`retry` reads run_results.json. If that is in another folder, name it with --state.");
}

const Command& command_of(const Value& args) {
  const std::string which = to_string(args["which"]);
  const auto found = std::ranges::find(all_commands(), which, &Command::which);
  if (is_among(which, kRetried) && found != all_commands().end() && found->run != nullptr) return *found;
  throw runtime_error("The last command was `{}`, which cannot be retried.", which).hint("Run it again.");
}

/// A flag's value in run_results.json, as it would be typed.
std::string as_typed(const Value& value) {
  if (value.is_list()) return join(texts_of(value), " ");
  return value.is_dict() ? jinja::to_json(value) : to_string(value);
}

CommandLine line_for(const Job& job, const Command& command, const Value& args) {
  CommandLine line;
  for (const Flag& flag : all_flags()) {
    if (!flag.applies_to(command.which()) || flag.support != FlagSupport::kWorks) continue;
    const std::string key = flag.key();
    // The `--state` of `retry` is where the results are, and the earlier one is what to defer to.
    if (key != "state" && !job.flags[key].is_absent()) {
      line.flags.as_dict().set(key, job.flags[key]);
    } else if (!args[key].is_nothing() && !is_among(key, kNotInherited) && !as_typed(args[key]).empty()) {
      if (contains(as_typed(args[key]), kStars)) {
        throw runtime_error("The last run's --{} held a secret, which was not recorded.", flag.name)
            .hint(flag.applies_to("retry") ? "Give that flag again." : "Run that command again.");
      }
      line.flags.as_dict().set(key, flag.parse(as_typed(args[key]), key + " in run_results.json"));
    }
  }
  if (args["macro"].truthy()) line.operands.push_back(to_string(args["macro"]));
  return line;
}

Strings unfinished_nodes(const Job& job, const Value& results) {
  Strings statuses = {"error", "fail", "skipped", "runtime error", "partial success"};
  if (job.is_on("warn_error")) statuses.emplace_back("warn");
  Strings ids;
  for (const Value& result : results.as_list()) {
    if (std::ranges::count(statuses, to_string(result["status"])) > 0) ids.push_back(to_string(result["unique_id"]));
  }
  return ids;
}

Strings passed_tests(const Value& results) {
  Strings ids;
  for (const Value& result : results.as_list()) {
    const std::string status = to_string(result["status"]);
    const std::string id = to_string(result["unique_id"]);
    if (id.starts_with("test.") && (status == "pass" || status == "warn")) ids.push_back(id);
  }
  return ids;
}

/// A model none of whose batches succeeded is left out, since it may need its full refresh.
Value unfinished_batches(const Value& results) {
  Value batches = Value::dict();
  for (const Value& result : results.as_list()) {
    const Value& own = result["batch_results"];
    if (own["successful"].truthy() && own["failed"].truthy())
      batches.as_dict().set(to_string(result["unique_id"]), own);
  }
  return batches;
}

}  // namespace

Exit retry_command(const Job& job) {
  const Value earlier = read_run_results(results_folder(job));
  const Command& command = command_of(earlier["args"]);
  const Strings ids = unfinished_nodes(job, earlier["results"]);
  if (command.which() == "run-operation" && ids.empty()) {
    job.say("NothingToDo", "Nothing to do. The operation succeeded.");
    return Exit::kSuccess;
  }
  const CommandLine line = line_for(job, command, earlier["args"]);
  Invocation invocation = make_setup(command, line, {}).invocation;
  invocation.id = job.invocation.id;
  invocation.started_at = job.invocation.started_at;
  jinja::Dict& args = invocation.args.as_dict();
  args.set("invocation_command", job.text("invocation_command"));
  args.set("retry_batches", unfinished_batches(earlier["results"]));
  // A catalog of the failed nodes alone would replace the whole one.
  if (command.which() != "generate") args.set("retry_nodes", Value::list_of(ids));
  if (command.which() == "build") args.set("retry_passed_tests", Value::list_of(passed_tests(earlier["results"])));
  return command.run({invocation, job.log, line.operands.empty() ? "" : line.operands.front()});
}

}  // namespace flowstone
