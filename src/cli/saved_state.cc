#include "cli/saved_state.h"

#include "base/files.h"
#include "base/version.h"
#include "context/context.h"
#include "context/event_time.h"
#include "jinja/json.h"
#include "jinja/ops.h"
#include "project/call_text.h"

namespace flowstone {
namespace {

using jinja::Kind;
using jinja::to_string;

struct Artifact {
  std::string_view file;
  std::string_view schema;
  int oldest = 0;  ///< The versions of the schema that can be read.
  int newest = 0;
  std::string_view writer;  ///< A command that writes it.
};

constexpr Artifact kManifest{"manifest.json", "manifest", 4, 12, "parse"};
constexpr Artifact kResults{"run_results.json", "run-results", 4, 6, "build"};
constexpr Artifact kSources{"sources.json", "sources", 3, 3, "source freshness"};

using Sections = std::initializer_list<std::pair<std::string_view, Kind>>;

void check_shape(const Value& content, const Artifact& artifact, Sections sections) {
  const std::string found = to_string(content["metadata"]["dbt_schema_version"]);
  bool known = false;
  for (int version = artifact.oldest; version <= artifact.newest; ++version) {
    known = known || found.ends_with(fmt::format("/{}/v{}.json", artifact.schema, version));
  }
  if (!known) {
    throw runtime_error("Expected a schema version from {}/v{} to v{}, but found '{}'.", artifact.schema,
                        artifact.oldest, artifact.newest, found);
  }
  for (const auto& [key, kind] : sections) {
    if (content[key].kind() != kind) throw runtime_error("Its `{}` is missing or of the wrong type.", key);
  }
}

Value read_artifact(const std::string& folder, const Artifact& artifact, Sections sections) {
  const std::string path = join_path(folder, artifact.file);
  const std::string advice = fmt::format("A command such as `{}` writes one into its target folder.", artifact.writer);
  if (!is_file(path)) throw runtime_error("Could not find {} in '{}'.", artifact.file, folder).hint(advice);
  const std::string text = read_file(path);
  try {
    Value content = jinja::from_json(text);
    check_shape(content, artifact, sections);
    return content;
  } catch (const Error& error) {
    if (error.kind == ErrorKind::kInterrupted) throw;
    throw runtime_error("Cannot read {}. {}", path, error.cause).hint(advice);
  }
}

LoadTimes read_load_times(const std::string& folder) {
  const Value content = read_artifact(folder, kSources, {{"results", Kind::kList}});
  LoadTimes times;
  for (const Value& row : content["results"].as_list()) {
    const Value& written = row["max_loaded_at"];
    if (written.is_nothing()) continue;
    const std::optional<Instant> time = read_instant(written);
    if (!time) {
      throw runtime_error("Cannot read {}. {} is no timestamp.", join_path(folder, kSources.file),
                          jinja::repr(written));
    }
    times[to_string(row["unique_id"])] = *time;
  }
  return times;
}

/// Other versions of dbt record the arguments of `config()` in other forms, so they are read again from the code.
void reread_config_calls(const Value& manifest) {
  for (const auto& [id, node] : manifest["nodes"].as_dict()) {
    const Value& config = node["unrendered_config"];
    const std::string test = to_string(node["test_metadata"]["name"]);
    if (!config.is_dict() || !config.truthy() || test == "unique" || test == "not_null") continue;
    const Value arguments = unrendered_call(to_string(node["raw_code"]));
    if (arguments.is_dict()) config.as_dict().update(arguments.as_dict());
  }
}

}  // namespace

Value read_run_results(const std::string& folder) {
  return read_artifact(folder, kResults, {{"results", Kind::kList}, {"args", Kind::kDict}});
}

SavedState::SavedState(const Job& job, Runtime& runtime, std::string_view flag)
    : runtime_(runtime),
      folder_(absolute_path(join_path(job.invocation.project_dir, job.text(flag)))),
      target_folder_(absolute_path(join_path(job.invocation.project_dir, runtime.target_path))) {
  if (folder_ != target_folder_) return;
  job.log.emit({"WarnStateTargetEqual", Level::kWarn,
                fmt::format("The state and target directories are the same: '{}'. This run overwrites its own state.",
                            job.text(flag))});
}

const Value& SavedState::manifest() {
  if (manifest_.is_dict()) return manifest_;
  manifest_ = read_artifact(folder_, kManifest, {{"nodes", Kind::kDict}, {"macros", Kind::kDict}});
  const Value& unrendered = runtime_.invocation.args["state_modified_compare_more_unrendered_values"];
  if (to_string(manifest_["metadata"]["dbt_version"]) != kDbtVersion &&
      (unrendered.is_absent() || unrendered.truthy())) {
    reread_config_calls(manifest_);
  }
  return manifest_;
}

const Value& SavedState::results() {
  if (results_.is_none()) results_ = read_run_results(folder_);
  return results_["results"];
}

LoadTimes SavedState::earlier_load_times() { return read_load_times(folder_); }

LoadTimes SavedState::current_load_times() { return read_load_times(target_folder_); }

Strings SavedState::enforced_constraints() {
  return texts_of(Context(runtime_, nullptr, runtime_.manifest.root().name).call_macro("_enforced_constraints", {}));
}

}  // namespace flowstone
