#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "engine/watcher.h"

namespace flowstone::duckdb {

/// Reads the files of open databases, and the files that queries read. Any thread may call it.
///
/// Closing any descriptor of a file ends the process's lock on it. So this keeps those of databases open, and must be
/// destroyed after the databases are closed.
class FileHashes {
 public:
  FileHashes() = default;
  FileHashes(const FileHashes&) = delete;
  FileHashes& operator=(const FileHashes&) = delete;
  ~FileHashes();

  /// Keeps a database's file open from now on, and gives its descriptor.
  int hold(const std::string& path);
  /// A hash of all bytes of each block. DuckDB's own checksums miss values that have changed places.
  static std::vector<std::uint64_t> of_blocks(int file, std::int64_t block_size, const std::vector<std::int64_t>& ids);

  /// It has a digest in place of a layout if a file changed so lately that a further change could keep its times.
  Proof prove(const Strings& paths);
  std::uint64_t digest(const Strings& paths);

 private:
  std::mutex mutex_;
  std::map<std::pair<dev_t, ino_t>, int> held_;
};

/// A hash of 128 bits in hex, for texts that no attacker chooses.
std::string quick_hash(std::string_view text);

}  // namespace flowstone::duckdb
