#include "report/artifact.h"

#include <unistd.h>

#include <cerrno>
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

constexpr std::size_t kChunkMembers = 128;

}  // namespace

ArtifactWriter::ArtifactWriter(std::string path, std::string_view schema, const Invocation& invocation,
                               const Value& metadata)
    : path_(std::move(path)), draft_(fmt::format("{}.{}.tmp", path_, getpid())) {
  const Value varying = Value::dict({{"env", variables_with_prefix("DBT_ENV_CUSTOM_ENV_")}});
  varying.as_dict().update(metadata.as_dict());
  std::string rest;
  append_scrubbed_json(rest, varying);
  write_file(draft_, fmt::format(R"({{"metadata":{{"dbt_schema_version":"https://schemas.getdbt.com/dbt/{}.json",)"
                                 R"("dbt_version":"{}","generated_at":"{}","invocation_id":"{}",)"
                                 R"("invocation_started_at":"{}",{})",
                                 schema, kDbtVersion, iso_timestamp(now()), invocation.id,
                                 iso_timestamp(invocation.started_at), rest.substr(1)));
  file_.reset(std::fopen(draft_.c_str(), "abe"));
  if (!file_) fail();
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
  append_scrubbed_json(text, value);
  write(text);
}

void ArtifactWriter::add(std::string_view key, std::string_view brackets, std::size_t count, const Member& member) {
  write(fmt::format(",\"{}\":{}", key, brackets.front()));
  std::vector<std::optional<std::string>> chunks((count + kChunkMembers - 1) / kChunkMembers);
  std::size_t written = 0;
  std::mutex mutex;
  const auto add_chunk = [&](std::size_t chunk, std::size_t /*worker*/) {
    std::string text;
    for (std::size_t i = chunk * kChunkMembers; i < std::min(count, (chunk + 1) * kChunkMembers); ++i) {
      if (i > 0) text += ',';
      member(i, text);
    }
    const std::lock_guard lock(mutex);
    chunks[chunk] = std::move(text);
    for (; written < chunks.size() && chunks[written]; ++written) write(*std::exchange(chunks[written], std::nullopt));
  };
  if (interrupted()) {
    // parallel_for would refuse to start, and an interrupted run still owes its results.
    for (std::size_t chunk = 0; chunk < chunks.size(); ++chunk) add_chunk(chunk, 0);
  } else {
    parallel_for(chunks.size(), add_chunk);
  }
  write(brackets.substr(1));
}

void ArtifactWriter::commit() {
  write("}");
  if (std::fflush(file_.get()) != 0 || std::rename(draft_.c_str(), path_.c_str()) != 0) fail();
}

}  // namespace flowstone
