#include "project/files.h"

#include <fnmatch.h>
#include <utf8proc.h>

#include <algorithm>
#include <unordered_set>

#include "base/files.h"
#include "base/hash.h"
#include "jinja/utf8.h"
#include "project/records.h"

namespace flowstone {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view without_jinja_extension(std::string_view name) {
  const bool has_one = name.ends_with(".j2") || name.ends_with(".jinja") || name.ends_with(".jinja2");
  return has_one ? name.substr(0, name.rfind('.')) : name;
}

Strings make_fqn(const Settings& package, std::string_view path, std::initializer_list<std::string_view> names) {
  Strings fqn;
  fqn.reserve(1 + std::ranges::count(path, '/') + names.size());
  fqn.push_back(package.name);
  for (std::size_t slash = path.find('/'); slash != kNone; slash = path.find('/')) {
    fqn.emplace_back(path.substr(0, slash));
    path.remove_prefix(slash + 1);
  }
  fqn.insert(fqn.end(), names.begin(), names.end());
  return fqn;
}

std::string_view without_dot_slash(std::string_view path) {
  while (path.starts_with("./")) path.remove_prefix(2);
  return path;
}

/// Whether the path matches the pattern, in which `**` stands for any number of parts.
bool matches(const Strings& pattern, const Strings& path) {
  std::size_t at = 0;
  std::size_t star = kNone;
  std::size_t resume = 0;
  for (std::size_t i = 0; i < path.size();) {
    if (at < pattern.size() && pattern[at] == "**") {
      star = at++;
      resume = i;
    } else if (at < pattern.size() && fnmatch(pattern[at].c_str(), path[i].c_str(), 0) == 0) {
      ++at;
      ++i;
    } else if (star != kNone) {
      at = star + 1;
      i = ++resume;
    } else {
      return false;
    }
  }
  return std::all_of(pattern.begin() + at, pattern.end(), [](const std::string& part) { return part == "**"; });
}

std::size_t first_invalid_byte(std::string_view text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  if (jinja::utf8::is_ascii(text)) return kNone;
  for (std::size_t at = 0; at < text.size();) {
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t size = bytes[at] < 0x80 ? 1 : utf8proc_iterate(bytes + at, text.size() - at, &character);
    if (size <= 0) return at;
    at += size;
  }
  return kNone;
}

std::string read_if_present(const std::string& path) { return is_file(path) ? read_text_file(path) : ""; }

}  // namespace

std::string find_upwards(const std::string& start, std::string_view name) {
  for (std::string folder = absolute_path(start);; folder = absolute_path(join_path(folder, ".."))) {
    if (is_file(join_path(folder, name))) return folder;
    if (folder == "/") return "";
  }
}

SourcePtr read_source(const std::string& path, std::string shown) {
  SourcePtr source = make_source(std::move(shown), read_text_file(path));
  if (const std::size_t at = first_invalid_byte(source->text); at != kNone) {
    Place place = source->place_at(at);
    place.excerpt.resize(place.column - 1);
    throw parsing_error("The file is not UTF-8 text.").at(place).hint("Save it with the encoding UTF-8.");
  }
  return source;
}

Yaml read_yaml(const std::string& path, std::string shown) {
  return is_file(path) ? Yaml(read_source(path, std::move(shown))) : Yaml();
}

Value checksum_value(std::string_view text) {
  std::string words(trim(text));
  // Each run of white space becomes one space. The loop has no branch, which the CPU would mispredict at the end of
  // each word.
  char* to = words.data();
  bool after_space = false;
  for (const char c : words) {
    const bool is_space = c == ' ' || (c >= '\t' && c <= '\r');
    *to = is_space ? ' ' : c;
    to += is_space && after_space ? 0 : 1;
    after_space = is_space;
  }
  words.resize(to - words.data());
  return record({{"name", Value::interned("sha256")}, {"checksum", sha256(words)}});
}

std::string ProjectFile::absolute() const { return join_path(package->root, original_file_path); }

SourcePtr ProjectFile::read() const { return read_source(absolute(), package->shown(original_file_path)); }

std::string ProjectFile::stem() const {
  const std::string_view name = without_jinja_extension(file_name(path));
  return std::string(name.substr(0, name.rfind('.')));
}

Strings ProjectFile::fqn(std::initializer_list<std::string_view> names) const {
  return make_fqn(*package, path, names);
}

Strings ProjectFile::test_fqn(std::initializer_list<std::string_view> names) const {
  const std::string_view whole = without_dot_slash(original_file_path);
  return make_fqn(*package, whole.substr(whole.find('/') + 1), names);
}

IgnoreRules::IgnoreRules(std::string_view text) {
  for (const std::string& line : split(text, '\n')) {
    std::string_view pattern = trim(line);
    if (pattern.find_first_not_of("!/") == kNone || pattern.starts_with('#')) continue;
    Rule& rule = rules_.emplace_back();
    rule.keeps = pattern.starts_with('!');
    pattern.remove_prefix(rule.keeps ? 1 : 0);
    const bool anchored = pattern.find('/') < pattern.size() - 1;
    rule.parts = split(pattern.substr(pattern.starts_with('/') ? 1 : 0), '/');
    if (!anchored) rule.parts.insert(rule.parts.begin(), "**");
    // A pattern that matches a folder matches all below it, and one that ends in a slash matches only that.
    if (rule.parts.back().empty()) rule.parts.back() = "*";
    rule.parts.emplace_back("**");
  }
}

bool IgnoreRules::ignores(std::string_view path) const {
  if (rules_.empty()) return false;
  const Strings parts = split(without_dot_slash(path), '/');
  const auto last =
      std::find_if(rules_.rbegin(), rules_.rend(), [&](const Rule& rule) { return matches(rule.parts, parts); });
  return last != rules_.rend() && !last->keeps;
}

FileFinder::FileFinder(const Settings& package, bool jinja_extensions)
    : package_(package),
      jinja_extensions_(jinja_extensions),
      ignore_(read_if_present(join_path(package.root, ".dbtignore"))) {}

std::vector<ProjectFile> FileFinder::find(const Strings& folders, std::initializer_list<std::string_view> extensions) {
  std::vector<ProjectFile> files;
  std::unordered_set<std::string> seen;
  for (const std::string& folder : folders) {
    const auto [listing, is_new] = listings_.try_emplace(folder);
    if (is_new) listing->second = list_files(join_path(package_.root, folder));
    for (const std::string& path : listing->second) {
      const std::string_view name = file_name(path);
      const auto has_extension = [&](std::string_view extension) {
        const bool is_template = jinja_extensions_ && (extension == ".sql" || extension == ".md");
        const std::string_view rest = is_template ? without_jinja_extension(name) : name;
        return equal_ignoring_case(rest.substr(std::min(rest.rfind('.'), rest.size())), extension);
      };
      if (contains(".#~", name.substr(0, 1)) || !std::ranges::any_of(extensions, has_extension)) continue;
      std::string original = join_path(folder, path);
      if (ignore_.ignores(original) || (folders.size() > 1 && !seen.insert(original).second)) continue;
      files.push_back({&package_, path, std::move(original)});
    }
  }
  return files;
}

}  // namespace flowstone
