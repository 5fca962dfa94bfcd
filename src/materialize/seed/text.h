#pragma once

#include <cstddef>
#include <cstdio>
#include <memory>
#include <string>

#include "base/source.h"

namespace flowstone {

/// The bytes of a seed's file, after any byte order mark. They are read a window at a time, so that a seed of any size
/// takes the same memory.
class SeedText {
 public:
  /// `shown` is the path for messages.
  SeedText(const std::string& path, std::string shown, std::size_t window = std::size_t{1} << 20U);

  const std::string& shown() const { return shown_; }
  std::size_t size() const { return size_; }
  std::size_t window() const { return window_; }
  /// Gives fewer bytes only at the end of the file. Throws if the file has become shorter.
  void read(std::size_t offset, std::size_t count, std::string& into) const;
  /// The line and column of an offset. It reads the file up to that offset, so use it only for messages.
  Place place_at(std::size_t offset) const;

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string shown_;
  std::size_t window_;
  std::size_t start_ = 0;
  std::size_t size_ = 0;
};

}  // namespace flowstone
