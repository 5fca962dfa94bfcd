#include <algorithm>
#include <filesystem>

#include "base/embedded.h"
#include "base/files.h"
#include "cli/commands.h"
#include "manifest/macro.h"

namespace flowstone {

/// The files of starter/.
std::span<const EmbeddedFile> starter_files();

namespace {

namespace fs = std::filesystem;

// As the starter's files have them.
constexpr std::string_view kNameMark = "starter_project";
constexpr std::string_view kProfileMark = "starter_profile";

void check_name(const std::string& name) {
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name.front())) != 0 || !std::ranges::all_of(name, fits) ||
      name == kBuiltinPackage) {
    throw runtime_error("'{}' is not a valid project name.", name)
        .hint("Use letters, digits and underscores, with no digit first. The name `dbt` is taken.");
  }
}

bool is_vacant(const std::string& path) {
  std::error_code ignored;
  return !fs::exists(fs::symlink_status(path, ignored)) || (is_folder(path) && fs::is_empty(path, ignored));
}

}  // namespace

Exit init_command(const Job& job) {
  const std::string& name = job.operand;
  check_name(name);
  if (!is_vacant(name)) {
    throw runtime_error("A project called {} already exists here, or a file of that name does.", name)
        .hint("Choose another name. Nothing was written.");
  }
  // A profile that the user names is one that they have.
  const bool own_profile = job.invocation.profile.empty();
  const std::string profile = own_profile ? name : replace_all(job.invocation.profile, "'", "''");
  for (const EmbeddedFile& file : starter_files()) {
    if (file.path == "profiles.yml" && (!own_profile || job.is_on("skip_profile_setup"))) continue;
    write_file(join_path(name, file.path), replace_all(replace_all(file.text, kNameMark, name), kProfileMark, profile));
  }
  job.say("ProjectCreated", fmt::format("Your new project \"{0}\" was created. Next: cd {0} && flowstone build", name));
  return Exit::kSuccess;
}

}  // namespace flowstone
