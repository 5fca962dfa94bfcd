#include "report/log_file.h"

#include <cerrno>
#include <filesystem>

#include "base/error.h"

namespace flowstone {
namespace {

constexpr int kBackups = 5;
constexpr std::size_t kBufferBytes = std::size_t{64} << 10U;

}  // namespace

LogFile::LogFile(std::string path, std::size_t max_bytes)
    : path_(std::move(path)), max_bytes_(max_bytes), buffer_(kBufferBytes, '\0') {
  std::error_code ignored;  // Opening reports the reason.
  std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), ignored);
  open();
  if (!file_) throw runtime_error("Cannot write {}: {}.", path_, std::generic_category().message(errno));
}

void LogFile::open() {
  file_.reset(std::fopen(path_.c_str(), "abe"));
  if (!file_) return;
  std::setvbuf(file_.get(), buffer_.data(), _IOFBF, buffer_.size());
  std::error_code failure;
  size_ = std::filesystem::file_size(path_, failure);
  if (failure) max_bytes_ = 0;  // Not a regular file, so not ours to rename.
}

void LogFile::rotate() {
  file_.reset();
  for (int age = kBackups; age > 0; --age) {
    const std::string from = age == 1 ? path_ : fmt::format("{}.{}", path_, age - 1);
    std::rename(from.c_str(), fmt::format("{}.{}", path_, age).c_str());
  }
  open();
}

void LogFile::write(std::string_view text) {
  if (file_ && max_bytes_ > 0 && size_ > 0 && size_ + text.size() > max_bytes_) rotate();
  if (file_) size_ += std::fwrite(text.data(), 1, text.size(), file_.get());
}

void LogFile::flush() {
  if (file_) std::fflush(file_.get());
}

}  // namespace flowstone
