#include "materialize/sql_change.h"

#include <algorithm>
#include <string>

#include "compile/advice.h"
#include "compile/first_sql_hash.h"
#include "compile/sql_hash.h"

namespace flowstone {
namespace {

/// LedgerEntry::logic is this number, and then a line for the model and one for each parent: the two parts of its hash,
/// and the parent's id. The first release wrote one bare hash.
constexpr std::string_view kVersion = "2\n";
/// The header's line has this in place of an id. A release that does not know it takes it for a parent that is gone.
constexpr std::string_view kHeader = "sql_header";

std::string encode(const SqlHashes& hashes) {
  std::string text = fmt::format("{}{} {} ", kVersion, hashes.own.shape, hashes.own.exact);
  for (const auto& [id, hash] : hashes.parents) text += fmt::format("\n{} {} {}", hash.shape, hash.exact, id);
  if (hashes.header) text += fmt::format("\n{} {} {}", hashes.header->shape, hashes.header->exact, kHeader);
  return text;
}

/// A parent that only one side has was a table at that time, or else the model's own query differs too.
bool differs(const SqlHashes& hashes, std::string_view encoded) {
  return std::ranges::any_of(split(encoded.substr(kVersion.size()), '\n'), [&](const std::string& line) {
    const Strings parts = split(line, ' ');
    if (parts.size() < 3) return false;
    const LogicHash stored{parts[0], parts[1]};
    const std::string id = line.substr(parts[0].size() + parts[1].size() + 2);
    if (id.empty()) return hashes.own.differs_from(stored);
    if (id == kHeader) return hashes.header && hashes.header->differs_from(stored);
    const auto parent = hashes.parents.find(id);
    return parent != hashes.parents.end() && parent->second.differs_from(stored);
  });
}

bool is_of_first_release(const LedgerEntry& entry) { return !entry.logic.empty() && !contains(entry.logic, "\n"); }

}  // namespace

LedgerEntry new_entry(Build& build) {
  const SqlHashes hashes = hash_sql(build.session, build.node);
  return {hashes.inputs, encode(hashes)};
}

bool sql_has_changed(Build& build, const LedgerEntry& entry) {
  if (is_silenced(build.node, kSqlChanged)) return false;
  if (is_of_first_release(entry)) {
    if (first_files_hash(build.session, build.node) == entry.files) return false;
    const std::string logic = first_logic_hash(build.session, build.node);
    return !logic.empty() && logic != entry.logic;
  }
  if (!entry.logic.starts_with(kVersion)) return false;
  const SqlHashes hashes = hash_sql(build.session, build.node);
  return hashes.inputs != entry.files && differs(hashes, entry.logic);
}

bool renew_hashes(Build& build, LedgerEntry& entry) {
  if (!is_of_first_release(entry) || first_logic_hash(build.session, build.node) != entry.logic) return false;
  const LedgerEntry fresh = new_entry(build);
  entry.files = fresh.files;
  entry.logic = fresh.logic;
  return true;
}

void report_sql_change(Build& build) {
  advise(
      build.events(), build.node, "IncrementalSqlChanged",
      fmt::format("The SQL of {0} has changed since {1} was last fully built, so its older rows still follow the old "
                  "logic. The change is in the model, a macro, a variable, or a view or ephemeral model that it "
                  "reads. `flowstone verify --select {2}` shows whether the rows differ, and --full-refresh rebuilds "
                  "them.",
                  build.node.describe(), build.relation.display(), build.node.name));
}

}  // namespace flowstone
