#include <charconv>
#include <cstdlib>

#include "base/files.h"
#include "base/secrets.h"
#include "context/base_context.h"
#include "context/yaml_render.h"
#include "jinja/ops.h"
#include "project/files.h"
#include "project/project.h"
#include "project/project_secrets.h"

namespace flowstone {
namespace {

constexpr std::string_view kProfilesFile = "profiles.yml";
constexpr int kMostThreads = 4096;

/// The entry of this name, or an error that lists the names there are.
YamlNode choose(const YamlNode& choices, const std::string& name, std::string cause, std::string_view plural) {
  Strings names;
  for (const YamlNode& choice : choices.entries()) {
    if (choice.key() == name) return choice;
    if (choice.value().is_dict()) names.push_back(choice.key());
  }
  const std::string near = suggest(name, names);
  throw Error(ErrorKind::kRuntime, std::move(cause))
      .at(choices.place())
      .hint(fmt::format("{}{}The {} there are: {}.", near, near.empty() ? "" : " ", plural, join(names, ", ")));
}

/// Points at the line of dbt_project.yml that names the profile, if that is where the name is from.
YamlNode choose_profile(const Yaml& profiles, const std::string& name, const Invocation& invocation) {
  const YamlNode root = profiles.root();
  try {
    return choose(root, name, fmt::format("Could not find profile named '{}' in {}", name, root.place().path),
                  "profiles");
  } catch (Error& error) {
    if (error.kind != ErrorKind::kRuntime) throw;
    const Yaml project = read_yaml(join_path(invocation.project_dir, kProjectFile), std::string(kProjectFile));
    error.place = invocation.profile.empty() ? project.root()["profile"].place() : Place{};
    throw;
  }
}

int read_threads(const YamlNode& node) {
  if (!node.given()) return 1;
  const std::string text = jinja::to_string(node.value());
  int threads = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), threads).ptr;
  if (end == text.data() + text.size() && threads >= 1 && threads <= kMostThreads) return threads;
  throw node.expected(fmt::format("a whole number from 1 to {}", kMostThreads)).hint("For example: threads: 4");
}

/// With no space after its colon, or with too deep an indent, a password becomes a part of a key or of the value above
/// it, which messages would show.
void refuse_stray_password(const YamlNode& output, bool is_top = true) {
  for (const YamlNode& entry : output.value().is_list() && !is_top ? output.items() : output.entries()) {
    if (entry.value().is_dict() || entry.value().is_list()) refuse_stray_password(entry, false);
    if (without_credentials_in_line(entry.key()) != entry.key() && !entry.given())
      throw entry.error("This key has no space after its colon.").hint("Write it as `key: value`.");
    if (!is_top) continue;
    const std::string value = entry.value().is_string() && entry.key() != "password" && entry.key() != "path"
                                  ? std::string(entry.value().as_string())
                                  : "";
    for (const std::string_view stray : {" password:", " password ", " password="}) {
      if (!contains(" " + entry.key(), stray) && !contains(value, stray)) continue;
      throw entry.error("The key `password` is not set apart from the text around it.")
          .hint("Write `password: ...` with a space after the colon, and with the indent of the other keys.");
    }
  }
}

/// A password may hold `{{` by chance, so one that does not render is taken as it is.
YamlNode render_output(jinja::Vm& vm, const YamlNode& output) {
  refuse_stray_password(output);
  note_public_names(output);
  const auto is_literal_password = [&](KeyPath path) {
    if (path.size() != 1 || !jinja::equal(path[0], "password")) return false;
    const std::string password = jinja::to_string(output["password"].value());
    try {
      render_setting(vm, password);
      return false;
    } catch (const Error&) {
      return !contains(password, "env_var");
    }
  };
  return render_yaml(vm, output.with(output.mapping()), is_literal_password);
}

Yaml read_profiles(const Invocation& invocation, const std::string& profile_name) {
  const std::string folder = find_profiles_dir(invocation);
  const std::string path = join_path(folder, kProfilesFile);
  if (!is_file(path)) {
    throw runtime_error(
        "Could not find profile named '{}': Flowstone looked for a profiles.yml file in {}, and there is none.",
        profile_name, folder)
        .hint("Put a profiles.yml in the working folder or in ~/.dbt, or name its folder with --profiles-dir.");
  }
  Yaml profiles = read_yaml(path, path);
  if (!profiles.value().truthy()) {
    throw runtime_error("The profiles.yml file at {} is empty.", path)
        .hint(fmt::format("Add the profile '{}', with 'target' and 'outputs'.", profile_name));
  }
  return profiles;
}

}  // namespace

std::string find_profiles_dir(const Invocation& invocation) {
  if (!invocation.profiles_dir.empty()) return absolute_path(invocation.profiles_dir);
  const char* home = std::getenv("HOME");
  std::string personal = join_path(home == nullptr ? "/" : home, ".dbt");
  for (const std::string& folder : {absolute_path("."), personal, invocation.project_dir}) {
    if (is_file(join_path(folder, kProfilesFile))) return folder;
  }
  return personal;
}

Target read_target(const Invocation& invocation, const Value& settings, Events& events) {
  Target target;
  target.profile_name = invocation.profile;
  if (invocation.profile.empty() && !settings["profile"].is_nothing()) {
    target.profile_name = jinja::to_string(settings["profile"]);
  }
  if (target.profile_name.empty()) {
    throw runtime_error("No profile was specified for this project.")
        .hint("Add 'profile: NAME' to dbt_project.yml, or pass --profile NAME.");
  }
  const Yaml profiles = read_profiles(invocation, target.profile_name);
  const YamlNode profile = choose_profile(profiles, target.profile_name, invocation);
  BaseContext context(invocation, events, {.vars = invocation.vars, .secrets = true});
  target.name = invocation.target;
  if (target.name.empty()) {
    const YamlNode named = render_yaml(context.vm(), profile["target"]);
    target.name = named.given() ? jinja::to_string(named.value()) : "default";
  }
  const std::string no_target =
      fmt::format("The profile '{}' does not have a target named '{}'.", target.profile_name, target.name);
  const YamlNode output =
      render_output(context.vm(), choose(profile.require("outputs"), target.name, no_target, "targets"));
  target.type = output.require("type").text();
  target.threads = invocation.threads > 0 ? invocation.threads : read_threads(output["threads"]);
  target.settings = output.value();
  note_passwords_in_paths(target.settings);
  target.place = output.place();
  return target;
}

}  // namespace flowstone
