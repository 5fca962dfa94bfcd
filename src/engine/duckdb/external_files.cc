#include "engine/duckdb/external_files.h"

#include <filesystem>
#include <system_error>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace flowstone::duckdb {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kWorkName = ".flowstone_tmp";

template <typename Work>
void on_files(const std::string& location, Work work) {
  try {
    work();
  } catch (const fs::filesystem_error& error) {
    throw runtime_error("Cannot write the files of {}: {} ({}).", location, error.code().message(),
                        error.path1().string());
  }
}

/// Follows no link, since what is behind one is not the model's to remove.
Strings files_at(const std::string& location, const std::string& except) {
  if (is_file(location)) return {location};
  Strings files;
  if (!is_folder(location)) return files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(location)) {
    if (!entry.is_directory() && !entry.path().string().starts_with(except + "/")) files.push_back(entry.path());
  }
  return files;
}

}  // namespace

bool StagedFiles::is_possible(const std::string& location) {
  if (contains(location, "://") || location.starts_with('~')) return false;
  std::error_code unknown;
  return !fs::is_other(location, unknown);
}

StagedFiles::StagedFiles(const std::string& location) {
  on_files(location, [&] {
    const fs::path path = fs::weakly_canonical(absolute_path(location));
    location_ = path;
    // A folder may be a file system of its own, and files are moved only within one.
    work_ = fs::is_directory(path) ? path / kWorkName
                                   : path.parent_path() / fmt::format(".{}{}", path.filename().string(), kWorkName);
    written_ = fs::path(work_) / "new" / fs::path(absolute_path(location)).filename();
  });
}

StagedFiles::~StagedFiles() {
  std::error_code left_for_the_next_run;
  if (!restoring_) fs::remove_all(work_, left_for_the_next_run);
}

std::string StagedFiles::fresh_path() {
  on_files(location_, [&] {
    fs::remove_all(work_);
    fs::create_directories(fs::path(written_).parent_path());
  });
  return written_;
}

void StagedFiles::publish(OldFiles old_files) {
  on_files(location_, [&] {
    if (!is_folder(written_)) {
      if (is_folder(location_)) throw runtime_error("Cannot write the file {}, which is a folder.", location_);
      return move_in(written_, location_);
    }
    const Strings old = files_at(location_, work_);
    if (!old.empty() && (old_files == OldFiles::kRefuse || (old_files == OldFiles::kKeep && is_file(location_)))) {
      throw runtime_error("{} {}.", location_, is_file(location_) ? "is a file, and not a folder" : "is not empty")
          .hint(
              "Add `overwrite: true` to the model's `options` to replace all that is there, or "
              "`overwrite_or_ignore: true` to replace only the files that are written again.");
    }
    for (const std::string& file : old_files == OldFiles::kRemove ? old : Strings{}) set_aside(file, false);
    for (const std::string& file : list_files(written_)) move_in(join_path(written_, file), join_path(location_, file));
  });
}

void StagedFiles::restore() {
  restoring_ = true;
  on_files(location_, [&] {
    for (; !changed_.empty(); changed_.pop_back()) {
      const auto& [file, old] = changed_.back();
      if (old.empty() || is_folder(file)) fs::remove_all(file);
      if (!old.empty()) fs::rename(old, file);
    }
  });
  restoring_ = false;
}

void StagedFiles::set_aside(const std::string& file, bool replaced) {
  const std::string old = fmt::format("{}/old_{}", work_, changed_.size());
  // A second name keeps the file there for its readers until the new one takes its place. Not every mount has links.
  std::error_code no_link;
  if (replaced) fs::create_hard_link(file, old, no_link);
  if (!replaced || no_link) fs::rename(file, old);
  changed_.emplace_back(file, old);
}

void StagedFiles::move_in(const std::string& from, const std::string& to) {
  fs::create_directories(fs::path(to).parent_path());
  const bool replaces = is_file(to);
  if (replaces) set_aside(to, true);
  fs::rename(from, to);
  if (!replaces) changed_.emplace_back(to, "");
}

}  // namespace flowstone::duckdb
