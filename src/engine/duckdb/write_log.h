#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "manifest/relation.h"

namespace flowstone::duckdb {

/// What a statement may change.
struct Effect {
  enum class Kind : std::uint8_t { kRows, kDefinition, kSettings, kFunctions, kAnything };

  Kind kind;
  Strings path;  ///< For the first two kinds: the table's or view's name as it was written, in lower case.
};

/// It errs on the side of more: a statement that it does not know may change anything.
std::vector<Effect> effects_of(std::string_view statements);

/// The writes of this process, which is the only one that can write to a file that it has open. Any thread may call it.
class WriteLog {
 public:
  using Moment = std::uint64_t;

  /// Call it before the statements are sent.
  void begin(const std::vector<Effect>& effects);
  /// Call it when their transaction has ended, in either way.
  void end(const std::vector<Effect>& effects);

  /// From now on, begin() throws this.
  void forbid(Error why);

  Moment now();
  /// How many transactions that may have changed the relation have ended since then, or are open.
  std::size_t writes_since(const Relation& relation, Moment moment);
  /// Whether what a name means may have changed since then. `path` is in lower case, and may lack its first parts.
  bool was_defined_since(const Strings& path, Moment moment);
  bool has_changed_since(Effect::Kind kind, Moment moment);

 private:
  struct Entry {
    Effect effect;
    int open = 0;
    std::vector<Moment> ends;

    bool is_after(Moment moment) const { return open > 0 || (!ends.empty() && ends.back() > moment); }
  };

  Entry& entry_of(const Effect& effect);

  std::mutex mutex_;
  Moment clock_ = 0;
  std::optional<Error> refusal_;
  std::map<std::string, std::vector<Entry>> entries_;  ///< By the last part of the path, or "".
};

/// Whether two names, of which either may lack its first parts, can mean the same relation.
bool may_be_same(const Strings& a, const Strings& b);
Strings path_of(const Relation& relation);

}  // namespace flowstone::duckdb
