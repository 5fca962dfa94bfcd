#include "report/artifact.h"

#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <mutex>
#include <optional>
#include <system_error>

#include "base/error.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/threads.h"
#include "base/version.h"
#include "report/json_text.h"

namespace flowstone {
namespace {

using jinja::Value;

constexpr std::size_t kChunkMembers = 64;
/// Writes of this size, each at a multiple of it, let the page cache take large pieces of memory.
constexpr std::size_t kBufferBytes = std::size_t{256} << 10U;

/// Removes the half-written artifacts of killed runs. If an old one was still in use, its run writes it again.
void remove_old_drafts(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  const std::string start = path.filename().string() + ".";
  const auto limit = fs::file_time_type::clock::now() - std::chrono::hours(1);
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(path.parent_path(), ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(start) && name.ends_with(".tmp") && entry.last_write_time(ignored) < limit)
      fs::remove(entry, ignored);
  }
}

}  // namespace

ArtifactWriter::ArtifactWriter(std::string path, std::string_view schema, const Invocation& invocation,
                               const Value& metadata)
    : path_(std::move(path)), draft_(fmt::format("{}.{}.tmp", path_, getpid())), buffer_(kBufferBytes) {
  remove_old_drafts(path_);
  const Value varying = Value::dict({{"env", variables_with_prefix("DBT_ENV_CUSTOM_ENV_")}});
  varying.as_dict().update(metadata.as_dict());
  std::string rest;
  append_scrubbed_json(rest, varying);
  write_file(draft_, "");
  file_.reset(std::fopen(draft_.c_str(), "abe"));
  if (!file_) fail();
  std::setvbuf(file_.get(), buffer_.data(), _IOFBF, buffer_.size());
  write(fmt::format(R"({{"metadata":{{"dbt_schema_version":"https://schemas.getdbt.com/dbt/{}.json",)"
                    R"("dbt_version":"{}","generated_at":"{}","invocation_id":"{}",)"
                    R"("invocation_started_at":"{}",{})",
                    schema, kDbtVersion, iso_timestamp(now()), invocation.id, iso_timestamp(invocation.started_at),
                    rest.substr(1)));
}

ArtifactWriter::~ArtifactWriter() { std::remove(draft_.c_str()); }

void ArtifactWriter::fail() const {
  throw runtime_error("Cannot write {}: {}.", path_, std::generic_category().message(errno));
}

void ArtifactWriter::write(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), file_.get()) != text.size()) fail();
}

void ArtifactWriter::add(std::string_view key, const Value& value) {
  std::string text = fmt::format(",\"{}\":", key);
  jinja::append_json(text, scrubbed(value, key), kArtifactStyle);
  write(text);
}

void ArtifactWriter::add(std::string_view key, std::string_view brackets, std::size_t count, const Member& member) {
  open(key, brackets);
  add_members(count, member);
  close();
}

void ArtifactWriter::open(std::string_view key, std::string_view brackets) {
  write(fmt::format(",\"{}\":{}", key, brackets.front()));
  closer_ = brackets.substr(1);
  has_members_ = false;
}

void ArtifactWriter::close() { write(closer_); }

bool ArtifactWriter::is_intact() const { return is_file(draft_); }

void ArtifactWriter::add_members(std::size_t count, const Member& member) {
  std::vector<std::optional<std::string>> chunks((count + kChunkMembers - 1) / kChunkMembers);
  std::size_t written = 0;
  std::mutex mutex;
  // Used again for each chunk that need not wait for an earlier one.
  struct alignas(64) Buffer {
    std::string text;
  };
  std::vector<Buffer> buffers(core_count());
  const auto add_chunk = [&](std::size_t chunk, std::size_t worker) {
    std::string& text = buffers[worker].text;
    text.clear();
    for (std::size_t i = chunk * kChunkMembers; i < std::min(count, (chunk + 1) * kChunkMembers); ++i) {
      if (i > 0 || has_members_) text += ',';
      member(i, worker, text);
    }
    const std::lock_guard lock(mutex);
    if (chunk != written) {
      chunks[chunk] = text;
      return;
    }
    write(text);
    while (++written < chunks.size() && chunks[written]) write(*std::exchange(chunks[written], std::nullopt));
  };
  // After an interrupt parallel_for would refuse to start, and the run still owes its results.
  std::size_t first = 0;
  while (first < chunks.size() && (interrupted() || (alone_ != nullptr && *alone_))) add_chunk(first++, 0);
  parallel_for(chunks.size() - first, [&](std::size_t chunk, std::size_t worker) { add_chunk(first + chunk, worker); });
  has_members_ = has_members_ || count > 0;
}

void ArtifactWriter::commit() {
  write("}");
  if (std::fflush(file_.get()) != 0 || std::rename(draft_.c_str(), path_.c_str()) != 0) fail();
}

}  // namespace flowstone
