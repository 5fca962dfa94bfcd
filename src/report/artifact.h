#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "manifest/invocation.h"

namespace flowstone {

/// Writes one of dbt's JSON artifacts, key by key, without holding all of it. Readers see the old file until commit().
class ArtifactWriter {
 public:
  using Member = std::function<void(std::size_t index, std::string& out)>;

  /// `schema` is such as "manifest/v12". `metadata` is a dict of the keys that only this artifact has there.
  ArtifactWriter(std::string path, std::string_view schema, const Invocation& invocation, const jinja::Value& metadata);
  ArtifactWriter(const ArtifactWriter&) = delete;
  ArtifactWriter& operator=(const ArtifactWriter&) = delete;
  ~ArtifactWriter();

  void add(std::string_view key, const jinja::Value& value);
  /// Adds an object or an array, as `brackets` says. `member` appends the text of each member, and is called on every
  /// core.
  void add(std::string_view key, std::string_view brackets, std::size_t count, const Member& member);
  void commit();

 private:
  void write(std::string_view text);
  [[noreturn]] void fail() const;

  std::string path_;
  std::string draft_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace flowstone
