#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace flowstone::duckdb {

/// What becomes of the files that a folder holds already.
enum class OldFiles : std::uint8_t { kRefuse, kKeep, kRemove };

/// New files for a location on this machine. They are written beside it, and the old ones can be put back for as long
/// as this lives.
class StagedFiles {
 public:
  /// Whether the location is a file or folder of this machine, or may become one.
  static bool is_possible(const std::string& location);

  explicit StagedFiles(const std::string& location);
  StagedFiles(const StagedFiles&) = delete;
  StagedFiles& operator=(const StagedFiles&) = delete;
  ~StagedFiles();

  /// Where to write, as a file or a folder. It has the location's name, and each call empties it.
  std::string fresh_path();
  /// Moves what was written to the location. Each file is replaced in one step.
  void publish(OldFiles old_files);
  /// Takes back what publish() did, or the part of it that was done.
  void restore();

 private:
  void set_aside(const std::string& file, bool replaced);
  void move_in(const std::string& from, const std::string& to);

  std::string location_;
  std::string work_;
  std::string written_;
  std::vector<std::pair<std::string, std::string>> changed_;  ///< Each file, and where its old self is, or "".
  bool restoring_ = false;  ///< Stays true if restore() fails: the work folder has the only copy.
};

}  // namespace flowstone::duckdb
