#include "materialize/seed/text.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/error.h"

namespace flowstone {

SeedText::SeedText(const std::string& path, std::string shown, std::size_t window)
    : file_(std::fopen(path.c_str(), "rbe"), std::fclose), shown_(std::move(shown)), window_(window) {
  struct stat status {};
  if (!file_ || fstat(fileno(file_.get()), &status) != 0)
    throw runtime_error("Cannot read {}: {}.", path, std::generic_category().message(errno));
  size_ = static_cast<std::size_t>(status.st_size);
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string head;
  read(0, kByteOrderMark.size(), head);
  if (head == kByteOrderMark) start_ = head.size();
  size_ -= start_;
}

void SeedText::read(std::size_t offset, std::size_t count, std::string& into) const {
  into.resize(std::min(count, size_ - std::min(offset, size_)));
  if (fseeko(file_.get(), static_cast<off_t>(start_ + offset), SEEK_SET) != 0 ||
      std::fread(into.data(), 1, into.size(), file_.get()) != into.size())
    throw runtime_error("The seed could not be read to its end.")
        .at({shown_})
        .hint("If it was being written, run again.");
}

Place SeedText::place_at(std::size_t offset) const {
  constexpr std::size_t kRestOfLine = 4096;
  Source source{shown_};
  read(0, offset + kRestOfLine, source.text);
  return source.place_at(offset);
}

}  // namespace flowstone
