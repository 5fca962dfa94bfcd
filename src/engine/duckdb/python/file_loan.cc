#include "engine/duckdb/python/file_loan.h"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include "base/error.h"

namespace flowstone::duckdb {
namespace {

/// DuckDB locks the whole file, with this kind of lock.
struct flock whole_file(short type) {
  struct flock lock {};
  lock.l_type = type;
  lock.l_whence = SEEK_SET;
  return lock;
}

}  // namespace

FileLoan::~FileLoan() {
  for (const auto& [path, file] : descriptors_) close(file);
}

void FileLoan::lend(const std::string& path) {
  const int file = descriptors_.contains(path) ? descriptors_[path] : open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (file >= 0) descriptors_[path] = file;
  struct flock lock = whole_file(F_RDLCK);
  if (file < 0 || fcntl(file, F_SETLK, &lock) != 0)
    throw runtime_error("Cannot share {} with Python: {}.", path, std::generic_category().message(errno));
  lent_.push_back(path);
}

std::optional<std::string> FileLoan::take_back() {
  for (; !lent_.empty(); lent_.pop_back()) {
    const int file = descriptors_[lent_.back()];
    struct flock lock = whole_file(F_WRLCK);
    if (fcntl(file, F_SETLK, &lock) == 0) continue;
    fcntl(file, F_GETLK, &lock);
    return fmt::format("Process {} opened {} for reading while a Python model ran.", lock.l_pid, lent_.back());
  }
  return std::nullopt;
}

}  // namespace flowstone::duckdb
