#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

// Which inserts a snapshot of a MergeTree table holds. Each insert gets a block number in each partition that it
// writes to, and a part's name gives the range of the blocks that were merged into it. Nothing here reaches a server.
namespace flowstone::clickhouse::views {

struct Part {
  std::string partition;
  std::string hash;  ///< Of its files. A snapshot's part has the hash of the source's, but numbers of its own.
  std::int64_t first = 0;
  std::int64_t last = 0;

  bool operator==(const Part&) const = default;
};
using Parts = std::vector<Part>;

/// For each part of the snapshot, the one among the source's that it was linked from; nothing if one is not found.
/// Of parts with equal contents, which stand for each other, it takes the earliest.
std::optional<Parts> find_originals(const Parts& snapshot, Parts source);

/// A part that an insert wrote to the source.
struct NewPart {
  std::string partition;
  std::int64_t block = 0;
  std::string insert;  ///< Its query id.
};

struct Division {
  std::set<std::string> inside;   ///< The inserts that have a block in one of the parts.
  std::set<std::string> outside;  ///< Those that have a block in none. An insert may be in both.
};

Division divide_inserts(const std::vector<NewPart>& written, const Parts& parts);

}  // namespace flowstone::clickhouse::views
