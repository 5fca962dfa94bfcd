#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

namespace flowstone {

/// A buffered file that is appended to. When it is full it becomes `NAME.1`, and five such are kept.
/// A write that fails is dropped: a full disk under the log must not stop a run half way. Not thread-safe.
class LogFile {
 public:
  /// Throws if the file cannot be made. A `max_bytes` of 0 sets no limit.
  LogFile(std::string path, std::size_t max_bytes);

  void write(std::string_view text);
  void flush();

 private:
  void open();
  void rotate();

  std::string path_;
  std::size_t max_bytes_;
  std::size_t size_ = 0;
  std::string buffer_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace flowstone
