#include "engine/duckdb/profile.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "engine/duckdb/dialect.h"
#include "engine/settings.h"
#include "sql/tokens.h"

namespace flowstone::duckdb {
namespace {

using jinja::Value;

/// These need a file system in Python, a remote service or an extension repository of one's own.
constexpr std::array<std::string_view, 4> kUnsupportedKeys = {"filesystems", "remote", "flights",
                                                              "extension_repositories"};
/// The newest format that a DuckDB 1.x opens. Older ones lack VARIANT and GEOMETRY.
constexpr std::string_view kNewFileVersion = "v1.5.0";

std::string required_text(const Value& entry, std::string_view key, std::string_view list) {
  if (!entry[key].truthy()) throw runtime_error("Each entry of `{}` needs a `{}`.", list, key);
  return text_of(entry[key]);
}

/// The name under which DuckDB opens a path: its file name up to the first dot.
std::string database_name(std::string_view path) {
  if (path.empty() || path.starts_with(":memory:")) return "memory";
  const bool motherduck = path.starts_with("md:") || path.starts_with("motherduck:");
  if (motherduck || path.starts_with("ducklake:")) path.remove_prefix(path.rfind(':') + 1);
  if (motherduck || contains(path, "://")) path = path.substr(0, path.find('?'));
  path.remove_prefix(path.rfind('/') + 1);
  path.remove_prefix(std::min(path.find_first_not_of('.'), path.size()));
  path = path.substr(0, path.find('.'));
  return std::string(path.empty() && motherduck ? "my_db" : path);
}

std::string option_value(const Value& value) {
  Strings items;
  if (value.is_dict()) {
    for (const auto& entry : value.as_dict())
      items.push_back(literal(text_of(entry.key)) + ": " + literal(text_of(entry.value)));
    return "map {" + join(items, ", ") + "}";
  }
  if (!value.is_list()) return value.is_bool() || value.is_int() ? text_of(value) : literal(text_of(value));
  for (const Value& item : value.as_list()) items.push_back(literal(text_of(item)));
  return "[" + join(items, ", ") + "]";
}

SetupStep extension_step(const Value& entry) {
  const std::string name = entry.is_dict() ? required_text(entry, "name", "extensions") : text_of(entry);
  const std::string repository = text_or(entry["repo"], "");
  const std::string from =
      repository.empty() ? "" : " from " + (contains(repository, "/") ? literal(repository) : quote(repository));
  // DuckDB would download even an extension that it has built in.
  const std::string built_in =
      "select 1 from system.main.duckdb_extensions() where loaded and extension_name = " + literal(lower(name));
  return {"the extension " + name, fmt::format("install {0}{1}; load {0}", literal(name), from), built_in};
}

SetupStep secret_step(const Value& entry, std::size_t number) {
  required_text(entry, "type", "secrets");
  const std::string name = text_or(entry["name"], fmt::format("_dbt_secret_{}", number));
  Strings options;
  for (const auto& [key, value] : entry.as_dict()) {
    const std::string option = text_of(key);
    if (option == "name" || option == "persistent" || value.is_none()) continue;
    // The value is written as text, since a password may be all digits.
    options.push_back(quote(option) + " " + option_value(value.is_int() ? Value(text_of(value)) : value));
  }
  return {"the secret " + name,
          fmt::format("create or replace {}secret {} ({})", flag_at(entry, "persistent") ? "persistent " : "",
                      quote(name), join(options, ", "))};
}

std::string attached_name(const Value& entry) {
  const std::string name = text_or(entry["alias"], database_name(required_text(entry, "path", "attach")));
  return name.size() > 2 && name.starts_with('"') && name.ends_with('"') ? name.substr(1, name.size() - 2) : name;
}

/// A capability that the target, or an entry of `attach`, denies and building needs. A table is replaced by a drop and
/// a rename in one transaction.
std::string missing_capability(const Value& catalog) {
  for (const auto& [name, value] : entries_at(catalog, "capabilities")) {
    const bool needed = name == "supports_rename" || name == "supports_transactions" || name == "supports_drop_cascade";
    if (needed && value.is_bool() && !value.as_bool()) return name;
  }
  return "";
}

bool is_local_file(std::string_view path) { return !path.empty() && !contains(path, ":"); }

SetupStep attach_step(const Value& entry, std::size_t number, Access access, Profile& profile) {
  const std::string origin = fmt::format("entry {} of `attach`", number);
  const std::string path = required_text(entry, "path", "attach");
  const bool is_read_only = flag_at(entry, "read_only");
  const bool only_reads = access == Access::kReadOnly;
  if (only_reads && !is_read_only && (path == ":memory:" || (is_local_file(path) && !is_file(path))))
    return {origin, fmt::format("attach if not exists ':memory:' as {} (read_write)", quote(attached_name(entry)))};
  Strings options;
  for (const std::string_view key : {"type", "secret"}) {
    if (entry[key].truthy()) options.push_back(fmt::format("{} {}", key, literal(text_of(entry[key]))));
  }
  for (auto [key, value] : entries_at(entry, "options")) {
    if (entry[key].truthy())
      throw runtime_error("An entry of `attach` has `{}` both by itself and under `options`.", key);
    // dbt-duckdb lets a value come in quotes of its own.
    const std::string text = text_of(value);
    if (text.size() >= 2 && text.front() == text.back() && contains("'\"", text.substr(0, 1)))
      value = text.substr(1, text.size() - 2);
    options.push_back(quote(key) + " " + option_value(value));
  }
  const std::string given = lower(join(options, " "));
  if (is_read_only || (only_reads && is_local_file(path))) {
    options.emplace_back("read_only");
  } else if (is_local_file(path) && !entry["type"].truthy() && !contains(given, "type") && !contains(given, "read_") &&
             !contains(given, "storage_version") && !path.ends_with(".sqlite")) {
    const LocalFile& file = profile.files.emplace_back(
        LocalFile{attached_name(entry), path, options, !is_file(path), access == Access::kReadFirst && is_file(path)});
    if (file.is_shared) options.emplace_back("read_only");
    const std::string_view version = profile.storage_version.empty() ? kNewFileVersion : profile.storage_version;
    if (file.is_new) options.push_back("storage_version " + literal(version));
  }
  std::string sql = "attach if not exists " + literal(path);
  if (entry["alias"].truthy()) sql += " as " + quote(attached_name(entry));
  if (!options.empty()) sql += " (" + join(options, ", ") + ")";
  return {origin, sql};
}

std::vector<SetupStep> database_setup(const Value& settings, Access access, Profile& profile) {
  std::vector<SetupStep> steps;
  for (const Value& entry : list_at(settings, "extensions")) steps.push_back(extension_step(entry));
  jinja::Values secrets = list_at(settings, "secrets");
  if (const Value& provider = settings["use_credential_provider"]; provider.truthy()) {
    if (text_of(provider) != "aws") throw runtime_error("`use_credential_provider` can only be 'aws'.");
    secrets.push_back(Value::dict({{"type", "s3"}, {"provider", "credential_chain"}}));
  }
  for (std::size_t i = 0; i < secrets.size(); ++i) steps.push_back(secret_step(secrets[i], i + 1));
  const jinja::Values attached = list_at(settings, "attach");
  for (std::size_t i = 0; i < attached.size(); ++i) steps.push_back(attach_step(attached[i], i + 1, access, profile));
  return steps;
}

void open_for_reading(Profile& profile) {
  std::erase_if(profile.options, [](const auto& option) { return option.first == "access_mode"; });
  if (is_file(profile.path)) {
    profile.options.emplace_back("access_mode", "read_only");
    return;
  }
  const std::string name = quote(database_name(std::exchange(profile.path, ":memory:")));
  profile.database_setup.push_back({"the path", "attach if not exists ':memory:' as " + name});
  profile.connection_setup.push_back({"the path", "use " + name});
}

bool has_option(const Profile& profile, std::string_view name) {
  return std::ranges::any_of(profile.options,
                             [&](const auto& option) { return equal_ignoring_case(option.first, name); });
}

/// The file is attached to an instance in memory, so that it can be attached anew for writing, and so that what a
/// template attaches is writable.
void open_shared(Profile& profile, LocalFile& file) {
  file.is_shared = true;
  if (!has_option(profile, "temp_directory")) profile.options.emplace_back("temp_directory", file.path + ".tmp");
  profile.path = ":memory:";
  profile.database_setup.insert(profile.database_setup.begin(), {"the path", file.attach_sql({"read_only"})});
  profile.connection_setup.push_back({"the path", "use " + quote(file.name)});
}

void open_main_file(Profile& profile, Access access) {
  if (access == Access::kReadOnly) return open_for_reading(profile);
  LocalFile& file =
      profile.files.emplace_back(LocalFile{database_name(profile.path), profile.path, {}, !is_file(profile.path)});
  if (file.is_new && profile.storage_version.empty())
    profile.defaults.emplace_back("storage_compatibility_version", kNewFileVersion);
  const bool can_attach = !sql::has_word("memory main temp system", lower(file.name)) &&
                          !has_option(profile, "access_mode") && !has_option(profile, "enable_external_access");
  if (access == Access::kReadFirst && !file.is_new && can_attach) open_shared(profile, file);
}

std::string choose_database(const Value& settings, const std::string& path) {
  const std::string own = database_name(path);
  if (own.empty()) throw runtime_error("`path` names no file.").hint("Give it a name such as dev.duckdb.");
  std::string chosen = text_or(settings["database"], own);
  const auto is_chosen = [&](const Value& entry) { return attached_name(entry) == chosen; };
  if (chosen == own || std::ranges::any_of(list_at(settings, "attach"), is_chosen)) return chosen;
  throw runtime_error("`database` is '{}', but DuckDB names the database of this `path` '{}'.", chosen, own)
      .hint("Leave `database` out, or set it to that name or to the name of an attached database.");
}

Profile read_settings(const Value& settings, Access access) {
  for (const std::string_view key : kUnsupportedKeys) {
    if (settings[key].truthy())
      throw runtime_error("`{}` is not supported.", key).hint("Remove it, or use a target without it.");
  }
  Profile profile;
  profile.path = text_or(settings["path"], ":memory:");
  profile.database = choose_database(settings, profile.path);
  profile.schema = text_or(settings["schema"], "main");
  for (const auto& [key, value] : entries_at(settings, "config_options"))
    profile.options.emplace_back(key, text_of(value));
  if (settings["motherduck_token"].truthy())
    profile.options.emplace_back("motherduck_token", text_of(settings["motherduck_token"]));
  profile.lacks[lower(profile.database)] = missing_capability(settings);
  for (const Value& entry : list_at(settings, "attach"))
    profile.lacks[lower(attached_name(entry))] = missing_capability(entry);
  profile.storage_version = text_or(settings["config_options"]["storage_compatibility_version"], "");
  // DuckDB 2.0 refuses `x -> x + 1` by default, which is how most projects write a lambda.
  profile.defaults.emplace_back("lambda_syntax", "ENABLE_SINGLE_ARROW");
  profile.database_setup = database_setup(settings, access, profile);
  if (is_local_file(profile.path)) open_main_file(profile, access);
  // Once the file is made, this would only change the form in which DuckDB gives the parse of a query.
  const auto is_version = [](const auto& option) { return option.first == "storage_compatibility_version"; };
  if (std::ranges::any_of(profile.defaults, is_version) || std::ranges::any_of(profile.options, is_version)) {
    profile.database_setup.insert(profile.database_setup.begin(),
                                  {"the format", "set global storage_compatibility_version = 'latest'"});
  }
  for (const auto& [key, value] : entries_at(settings, "settings")) {
    profile.connection_setup.push_back(
        {"the setting " + key, fmt::format("set {} = {}", quote(key), option_value(value))});
  }
  profile.lock_timeout = seconds_at(settings, "lock_timeout", profile.lock_timeout);
  return profile;
}

}  // namespace

std::string LocalFile::attach_sql(const Strings& more) const {
  Strings all = options;
  all.insert(all.end(), more.begin(), more.end());
  return fmt::format("attach {} as {}{}", literal(path), quote(name), all.empty() ? "" : " (" + join(all, ", ") + ")");
}

Profile read_profile(const Target& target, Access access) {
  return read_target(target, [&](const Value& settings) { return read_settings(settings, access); });
}

Value public_settings(const Target& target, const Profile& profile) {
  Value shown = Value::dict({{"database", profile.database},
                             {"schema", profile.schema},
                             {"path", masked(text_or(target.settings["path"], ":memory:"))}});
  for (const std::string_view key : {"config_options", "extensions", "use_credential_provider", "attach", "filesystems",
                                     "plugins", "capabilities", "is_ducklake"}) {
    shown.as_dict().set(key, masked(target.settings[key]));
  }
  shown.as_dict().set("settings",
                      target.settings["settings"].is_dict() ? masked(target.settings["settings"]) : Value::dict());
  shown.as_dict().set("external_root", text_or(target.settings["external_root"], "."));
  shown.as_dict().set("disable_transactions", false);
  return shown;
}

}  // namespace flowstone::duckdb
