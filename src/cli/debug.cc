#include <functional>

#include "base/files.h"
#include "base/interrupt.h"
#include "cli/commands.h"
#include "cli/setup.h"
#include "jinja/ops.h"
#include "project/project.h"
#include "project/settings.h"
#include "report/colour.h"

namespace flowstone {
namespace {

/// Makes each check that it can, and keeps the failures for the end.
class Checks {
 public:
  explicit Checks(const Job& job) : job_(job) {}

  void say(std::string line) const { job_.say("DebugCmdOut", std::move(line)); }

  /// `step` names what is done, and `label` starts the line that gives the verdict.
  bool check(std::string_view step, std::string_view label, std::string_view good, std::string_view bad,
             const std::function<void()>& body) {
    try {
      body();
      say(fmt::format("  {} [{}]", label, paint(good, Colour::kGreen)));
      return true;
    } catch (const Error& error) {
      check_interrupt();
      say(fmt::format("  {} [{}]", label, paint(bad, Colour::kRed)));
      failures_.push_back(fmt::format("{} failed for the following reason:\n{}", step, error.render()));
      return false;
    }
  }

  bool check_file(std::string_view step, const std::string& folder, std::string_view name,
                  const std::function<void()>& body) {
    return check(step, fmt::format("{} file", name), "OK found and valid",
                 is_file(join_path(folder, name)) ? "ERROR invalid" : "ERROR not found", body);
  }

  Exit conclude() const {
    if (failures_.empty()) {
      job_.say("DebugCmdResult", paint("All checks passed!", Colour::kGreen));
      return Exit::kSuccess;
    }
    const std::string heading = paint(count_of(failures_.size(), "check") + " failed:", Colour::kRed);
    job_.log.emit({"DebugCmdResult", Level::kError, heading + "\n" + join(failures_, "\n\n")});
    return Exit::kFailure;
  }

 private:
  const Job& job_;
  Strings failures_;
};

void check_connection(Checks& checks, const Target& target, Engine& engine) {
  checks.say("Connection:");
  checks.say(fmt::format("  profile: {}, target: {}, adapter type: {}", target.profile_name, target.name, target.type));
  const Value settings = engine.public_settings();
  for (const auto& [key, value] : settings.as_dict()) {
    checks.say(fmt::format("  {}: {}", jinja::to_string(key), jinja::to_string(value)));
  }
  checks.check("Connecting", "Connection test:", "OK connection ok", "ERROR",
               [&] { engine.connect()->run("select 1"); });
}

}  // namespace

Exit debug_command(const Job& job) {
  const Invocation& invocation = job.invocation;
  const std::string profiles_dir = job.text("profiles_dir");
  if (job.is_on("config_dir")) {
    job.say("OpenCommand", "To view your profiles.yml file, look in " + profiles_dir);
    return Exit::kSuccess;
  }
  Checks checks(job);
  checks.say("Using profiles.yml file at " + join_path(profiles_dir, "profiles.yml"));
  checks.say("Using dbt_project.yml file at " + join_path(invocation.project_dir, "dbt_project.yml"));
  checks.say("Configuration:");
  Target target;
  std::unique_ptr<Engine> engine;
  const bool has_profile = checks.check_file("Profile loading", profiles_dir, "profiles.yml", [&] {
    target = read_target(invocation, peek_at_project(invocation), job.log);
    engine = make_engine(target, job.log);
  });
  if (job.is_on("connection")) {
    checks.say("Skipping steps before connection verification");
  } else {
    checks.check_file("Project loading", invocation.project_dir, "dbt_project.yml", [&] {
      if (has_profile) {
        read_root_settings(invocation, target_value(target, *engine), job.log);
      } else {
        read_project_settings(invocation, job.log);
      }
    });
  }
  if (has_profile) {
    check_connection(checks, target, *engine);
  } else {
    checks.say("Connection test skipped since no profile was found");
  }
  return checks.conclude();
}

}  // namespace flowstone
