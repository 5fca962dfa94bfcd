#pragma once

#include <atomic>
#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "manifest/invocation.h"

namespace flowstone {

/// Writes one of dbt's JSON artifacts, key by key, without holding all of it. Readers see the old file until commit().
class ArtifactWriter {
 public:
  using Member = std::function<void(std::size_t index, std::size_t worker, std::string& out)>;

  /// `schema` is such as "manifest/v12". `metadata` is a dict of the keys that only this artifact has there.
  ArtifactWriter(std::string path, std::string_view schema, const Invocation& invocation, const jinja::Value& metadata);
  ArtifactWriter(const ArtifactWriter&) = delete;
  ArtifactWriter& operator=(const ArtifactWriter&) = delete;
  ~ArtifactWriter();

  void add(std::string_view key, const jinja::Value& value);
  /// Adds an object or an array, as `brackets` says. `member` appends the text of each member, and is called on every
  /// core, with a `worker` below core_count().
  void add(std::string_view key, std::string_view brackets, std::size_t count, const Member& member);
  // To add an object or an array in steps: open() it, call add_members() any number of times, and close() it.
  void open(std::string_view key, std::string_view brackets);
  void add_members(std::size_t count, const Member& member);
  void close();
  void commit();

  /// For a writer in the background of a run. The flag must outlive it.
  void use_one_core_while(const std::atomic<bool>& flag) { alone_ = &flag; }
  /// Whether what was written is still there. It can be deleted during a long run.
  bool is_intact() const;

 private:
  void write(std::string_view text);
  [[noreturn]] void fail() const;

  std::string path_;
  std::string draft_;
  std::vector<char> buffer_;  ///< The file's, which it must outlive.
  std::string closer_;
  bool has_members_ = false;
  const std::atomic<bool>* alone_ = nullptr;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace flowstone
