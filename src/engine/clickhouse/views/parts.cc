#include "engine/clickhouse/views/parts.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace flowstone::clickhouse::views {
namespace {

/// Ranges of blocks that do not overlap.
class Ranges {
 public:
  void add(const Part& part) { first_by_last_[{part.partition, part.last}] = part.first; }

  bool overlap(const std::string& partition, std::int64_t first, std::int64_t last) const {
    const auto next = first_by_last_.lower_bound({partition, first});
    return next != first_by_last_.end() && next->first.first == partition && next->second <= last;
  }

 private:
  std::map<std::pair<std::string, std::int64_t>, std::int64_t> first_by_last_;
};

}  // namespace

std::optional<Parts> find_originals(const Parts& snapshot, Parts source) {
  using Content = std::pair<std::string, std::string>;
  std::map<Content, std::size_t> wanted;
  for (const Part& part : snapshot) ++wanted[{part.partition, part.hash}];
  std::map<Content, std::int64_t> widest;
  for (const Part& part : source) {
    std::int64_t& width = widest[{part.partition, part.hash}];
    width = std::max(width, part.last - part.first);
  }
  // A merged part goes before those that it was merged from, which may equal later inserts.
  std::ranges::sort(source, {}, [&](const Part& part) {
    return std::tuple(-widest[{part.partition, part.hash}], part.first, part.last);
  });
  Parts found;
  Ranges taken;
  for (const Part& part : source) {
    std::size_t& left = wanted[{part.partition, part.hash}];
    if (left == 0 || taken.overlap(part.partition, part.first, part.last)) continue;
    --left;
    taken.add(part);
    found.push_back(part);
  }
  return found.size() == snapshot.size() ? std::optional(found) : std::nullopt;
}

Division divide_inserts(const std::vector<NewPart>& written, const Parts& parts) {
  Ranges ranges;
  for (const Part& part : parts) ranges.add(part);
  Division division;
  for (const NewPart& part : written)
    (ranges.overlap(part.partition, part.block, part.block) ? division.inside : division.outside).insert(part.insert);
  return division;
}

}  // namespace flowstone::clickhouse::views
