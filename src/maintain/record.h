#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "maintain/slices.h"

// A record says that one definition, on inputs with these proofs, gave outputs with those. That stays true whatever
// happens later, so a record needs no transaction with the write that it describes, and an old one does no harm.
namespace flowstone::maintain {

inline constexpr int kFormat = 1;

struct Record {
  struct Item {
    std::string name;  ///< A hash of Watched::name, which may hold a secret.
    Proof proof;
    std::string slices;       ///< An id that the input's stored slices repeat, or "" if it has none.
    std::string unpatchable;  ///< Why it has none.
  };

  std::string definition;
  std::vector<Item> inputs;
  std::vector<Item> outputs;
  std::int64_t misses = 0;  ///< How many times in a row its slices have ended in a rebuild.
  std::int64_t rest = 0;    ///< For how many more rebuilds it keeps none.
};

std::string encode(const Record& record);
std::string encode(const Slices& slices, const std::string& id);
// Each throws an Error for a text that is damaged.
Record decode_record(std::string_view text);
/// It also throws if the slices have another id.
Slices decode_slices(std::string_view text, const std::string& id);

}  // namespace flowstone::maintain
