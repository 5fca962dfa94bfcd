#include "engine/duckdb/file_hashes.h"

#define XXH_INLINE_ALL
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <deque>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/threads.h"

namespace flowstone::duckdb {
namespace {

/// A database's file starts with three headers.
constexpr std::int64_t kFirstBlock = std::int64_t{3} * 4096;
constexpr std::size_t kBlocksForThread = 32;
constexpr std::int64_t kPiece = std::int64_t{256} * 1024;
/// The coarsest times that a file system keeps.
constexpr Instant kTimeGrain = 2'000'000;

struct stat status_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    throw Doubt(fmt::format("{} is no ordinary file", path));
  return status;
}

std::vector<std::uint64_t> hash_pieces(int file, std::int64_t size, const std::vector<std::int64_t>& offsets) {
  std::vector<std::uint64_t> hashes(offsets.size());
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  const auto work = [&] {
    std::string bytes(size, '\0');
    for (std::size_t i = next++; i < offsets.size() && !failed && !interrupted(); i = next++) {
      const ssize_t count = pread(file, bytes.data(), bytes.size(), offsets[i]);
      if (count <= 0) failed = true;
      if (count > 0) hashes[i] = XXH3_64bits(bytes.data(), count);
    }
  };
  {
    std::deque<Thread> helpers;
    while (helpers.size() + 1 < std::min(core_count(), offsets.size() / kBlocksForThread)) helpers.emplace_back(work);
    work();
  }
  check_interrupt();
  if (failed) throw Doubt("a file could not be read");
  return hashes;
}

}  // namespace

FileHashes::~FileHashes() {
  for (const auto& [id, file] : held_) close(file);
}

int FileHashes::hold(const std::string& path) {
  const struct stat status = status_of(path);
  const std::lock_guard lock(mutex_);
  const std::pair id(status.st_dev, status.st_ino);
  if (const auto found = held_.find(id); found != held_.end()) return found->second;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) throw Doubt(fmt::format("{} could not be opened", path));
  return held_[id] = file;
}

std::vector<std::uint64_t> FileHashes::of_blocks(int file, std::int64_t block_size,
                                                 const std::vector<std::int64_t>& ids) {
  std::vector<std::int64_t> offsets;
  offsets.reserve(ids.size());
  for (const std::int64_t id : ids) offsets.push_back(kFirstBlock + (id * block_size));
  return hash_pieces(file, block_size, offsets);
}

Proof FileHashes::prove(const Strings& paths) {
  const Instant start = now();
  std::string text;
  bool is_fresh = false;
  for (const std::string& path : paths) {
    const struct stat status = status_of(path);
    // Unlike the time of its last write, the time of a file's last change cannot be set back.
    text += fmt::format("{}\n{} {} {}.{} {}.{}\n", path, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                        status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    is_fresh |= start - (status.st_ctim.tv_sec * 1'000'000) - (status.st_ctim.tv_nsec / 1000) < kTimeGrain;
  }
  if (is_fresh) return {.digest = digest(paths)};
  return {.layout = quick_hash(text)};
}

std::uint64_t FileHashes::digest(const Strings& paths) {
  std::uint64_t total = 0;
  for (const std::string& path : paths) {
    const struct stat status = status_of(path);
    if (const std::lock_guard lock(mutex_); held_.contains({status.st_dev, status.st_ino}))
      throw Doubt(fmt::format("{} is an open database", path));
    std::vector<std::int64_t> offsets;
    for (std::int64_t offset = 0; offset < status.st_size; offset += kPiece) offsets.push_back(offset);
    const std::unique_ptr<FILE, int (*)(FILE*)> file(fopen(path.c_str(), "re"), fclose);
    if (!file) throw Doubt(fmt::format("{} could not be opened", path));
    const std::vector<std::uint64_t> hashes = hash_pieces(fileno(file.get()), kPiece, offsets);
    total = XXH3_64bits_withSeed(path.data(), path.size(), total);
    if (!hashes.empty()) total = XXH3_64bits_withSeed(hashes.data(), hashes.size() * sizeof(std::uint64_t), total);
  }
  return total;
}

std::string quick_hash(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace flowstone::duckdb
