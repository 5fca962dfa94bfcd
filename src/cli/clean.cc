#include <algorithm>
#include <array>
#include <filesystem>

#include "cli/commands.h"
#include "jinja/ops.h"
#include "project/project.h"

namespace flowstone {
namespace {

namespace fs = std::filesystem;

/// Each setting that names folders of sources, with its default.
constexpr std::array<std::pair<std::string_view, std::string_view>, 11> kSourceSettings = {{
    {"model-paths", "models"},
    {"seed-paths", "seeds"},
    {"test-paths", "tests"},
    {"analysis-paths", "analyses"},
    {"macro-paths", "macros"},
    {"snapshot-paths", "snapshots"},
    {"function-paths", "functions"},
    {"docs-paths", ""},
    {"asset-paths", ""},
    {"source-paths", ""},
    {"data-paths", ""},
}};

/// With links followed, so that no spelling of a path hides what it is.
fs::path real_path(const fs::path& path) {
  std::error_code failure;
  const fs::path real = fs::weakly_canonical(path, failure);
  if (failure) throw runtime_error("Cannot resolve {}: {}.", path.string(), failure.message());
  return real.has_filename() ? real : real.parent_path();
}

/// A folder also encloses itself.
bool encloses(const fs::path& outer, const fs::path& inner) {
  return std::mismatch(outer.begin(), outer.end(), inner.begin(), inner.end()).first == outer.end();
}

Strings folders_of(const Value& settings, std::string_view key, std::string_view fallback) {
  if (!settings[key].is_nothing()) return texts_of(settings[key]);
  return fallback.empty() ? Strings() : Strings{std::string(fallback)};
}

void check_target(const Job& job, const Value& settings, const fs::path& root, const fs::path& target) {
  const auto refuse = [&](std::string_view what, std::string_view remedy = "") {
    return runtime_error("Flowstone will not clean {}: {}", what, target.string())
        .hint(fmt::format("Take it out of clean-targets in dbt_project.yml{}. Nothing was deleted.", remedy));
  };
  if (encloses(target, root)) throw refuse("the project itself");
  for (const auto& [key, fallback] : kSourceSettings) {
    for (const std::string& folder : folders_of(settings, key, fallback)) {
      if (encloses(target, real_path(root / folder))) throw refuse("the following source paths");
    }
  }
  if (!encloses(root, target) && job.is_on("clean_project_files_only")) {
    throw refuse("the following directories outside the project", ", or pass --no-clean-project-files-only");
  }
}

}  // namespace

Exit clean_command(const Job& job) {
  const Value settings = read_project_settings(job.invocation, job.log);
  const fs::path root = real_path(job.invocation.project_dir);
  std::string target_path = job.invocation.target_path;
  if (target_path.empty())
    target_path = settings["target-path"].truthy() ? jinja::to_string(settings["target-path"]) : "target";

  std::vector<fs::path> targets;
  for (const std::string& folder : folders_of(settings, "clean-targets", target_path)) {
    targets.push_back(real_path(root / folder));
    check_target(job, settings, root, targets.back());
  }
  for (const fs::path& target : targets) {
    std::error_code failure;
    if (fs::is_regular_file(target, failure)) {
      job.say("Note", fmt::format("Kept {}: only folders are cleaned", target.string()));
    } else if (fs::is_directory(target, failure)) {
      fs::remove_all(target, failure);
      if (failure) throw runtime_error("Cannot delete {}: {}.", target.string(), failure.message());
      job.say("ConfirmCleanPath", fmt::format("Cleaned {}/*", target.string()));
    }
  }
  job.say("FinishedCleanPaths", "Finished cleaning all paths.");
  return Exit::kSuccess;
}

}  // namespace flowstone
