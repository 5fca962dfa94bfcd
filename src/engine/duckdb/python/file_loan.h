#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/text.h"

namespace flowstone::duckdb {

/// Lets a child process read the files that this one has open for writing. The process's own lock on each file becomes
/// a shared one and then an exclusive one again, with no moment between in which another writer could get it. This
/// process must not write to them meanwhile.
///
/// Closing any descriptor of a file ends that lock, so this must be destroyed after the databases are closed.
class FileLoan {
 public:
  FileLoan() = default;
  FileLoan(const FileLoan&) = delete;
  FileLoan& operator=(const FileLoan&) = delete;
  ~FileLoan();

  void lend(const std::string& path);
  /// Gives the reader that still holds one of the files, or nothing once all are back.
  std::optional<std::string> take_back();

 private:
  std::map<std::string, int> descriptors_;
  Strings lent_;
};

}  // namespace flowstone::duckdb
