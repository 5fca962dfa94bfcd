#include "base/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "base/error.h"

namespace flowstone {
namespace {

namespace fs = std::filesystem;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

Error file_error(std::string_view action, const std::string& path,
                 std::error_code code = {errno, std::generic_category()}) {
  return runtime_error("Cannot {} {}: {}.", action, path, code.message());
}

void walk(const fs::path& folder, const std::string& prefix, std::vector<fs::path>& ancestors, Strings& found) {
  std::error_code code;
  const fs::path real = fs::canonical(folder, code);
  if (std::ranges::find(ancestors, real) != ancestors.end()) return;
  ancestors.push_back(real);
  const fs::directory_iterator entries(folder, code);
  if (code) throw file_error("list", folder.string(), code);
  for (const fs::directory_entry& entry : entries) {
    const std::string& path = entry.path().native();
    std::string name = prefix + (path.c_str() + path.rfind('/') + 1);
    if (entry.is_directory(code)) {
      walk(entry.path(), name + "/", ancestors, found);
    } else if (entry.is_regular_file(code)) {
      found.push_back(std::move(name));
    }
  }
  ancestors.pop_back();
}

}  // namespace

std::string read_file(const std::string& path) {
  const File file(std::fopen(path.c_str(), "rbe"), std::fclose);
  struct stat status {};
  if (!file || fstat(fileno(file.get()), &status) != 0) throw file_error("read", path);
  std::setbuf(file.get(), nullptr);  // Read at once, without a second fstat or a copy.
  std::string text(static_cast<std::size_t>(status.st_size), '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (std::ferror(file.get()) != 0) throw file_error("read", path);
  return text;
}

std::string read_text_file(const std::string& path) {
  std::string text = read_file(path);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return contains(text, "\r\n") ? replace_all(text, "\r\n", "\n") : text;
}

void write_file(const std::string& path, std::string_view text) {
  File file(std::fopen(path.c_str(), "wbe"), std::fclose);
  if (!file && errno == ENOENT) {
    std::error_code ignored;  // The second attempt to open reports the reason.
    fs::create_directories(fs::path(path).parent_path(), ignored);
    file.reset(std::fopen(path.c_str(), "wbe"));
  }
  if (!file || std::fwrite(text.data(), 1, text.size(), file.get()) != text.size() || std::fflush(file.get()) != 0) {
    throw file_error("write", path);
  }
}

void replace_file(const std::string& path, std::string_view text) {
  const std::string draft = fmt::format("{}.{}.tmp", path, getpid());
  write_file(draft, text);
  if (std::rename(draft.c_str(), path.c_str()) != 0) throw file_error("write", path);
}

bool is_file(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::string join_path(std::string_view head, std::string_view tail) {
  if (head.empty() || tail.starts_with('/')) return std::string(tail);
  return concat({head, head.ends_with('/') ? "" : "/", tail});
}

std::string absolute_path(const std::string& path) {
  std::string text = fs::absolute(path.empty() ? "." : path).lexically_normal().string();
  if (text.size() > 1 && text.ends_with('/')) text.pop_back();
  return text;
}

Strings list_files(const std::string& folder) {
  Strings found;
  std::vector<fs::path> ancestors;
  if (is_folder(folder)) walk(folder, "", ancestors, found);
  std::ranges::sort(found);
  return found;
}

}  // namespace flowstone
