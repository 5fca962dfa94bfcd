#pragma once

#include <string>

#include "engine/node_build.h"
#include "engine/watcher.h"

namespace flowstone::clickhouse {

/// A quick hash of 64 bits, which is never NULL.
std::string row_hash(const Columns& columns);

/// A chunk is a part. The first chunk of a proof stands for the table itself, and has its UUID as the id.
class HouseSlicer final : public Slicer {
 public:
  /// The user's settings, as `;name=value`. Call it before any other thread uses the slicer.
  void note_settings(std::string settings) { settings_ = std::move(settings); }

  void check(Database& db, const Watched& table, const jinja::Value& config, bool is_own) override;
  std::string ordinal(std::string_view value, std::string_view type) const override;
  std::string between(std::string_view value, std::string_view type, std::int64_t low,
                      std::int64_t high) const override;
  std::string shifted(std::string_view number, int bits) const override;
  std::string fingerprint(const Columns& columns) const override;
  std::string restricted(std::string query, const Watched& table, std::string_view condition) const override;
  std::vector<Chunk> chunks(Database& db, const Watched& table, const Proof& proof, const SliceKey& key,
                            const std::vector<Chunk>& known) override;
  std::optional<Strings> arrivals(const Proof& earlier, const Proof& later) const override;

 private:
  std::string settings_;
};

/// Makes the draft from hard links to the table's parts, and replaces its rows that meet the condition. Gives how many
/// rows the query had.
std::int64_t fill_patched_draft(NodeBuild& build, const Relation& draft, const std::string& condition,
                                const std::string& query);

}  // namespace flowstone::clickhouse
