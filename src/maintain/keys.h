#pragma once

#include <string>
#include <vector>

#include "maintain/survey.h"

namespace flowstone::maintain {

/// The query's rows that have some value in the column `output` depend, of one input, only on the rows for which `key`
/// has that value. So a change to the input's other rows leaves them as they are.
struct KeyPair {
  std::string output;
  SliceKey key;  ///< With no type yet.
};

/// The keys of each input. `columns` has the columns of each. Throws a Doubt if no input can have one.
std::vector<std::vector<KeyPair>> find_keys(const Survey& survey, const std::vector<Columns>& columns,
                                            const Dialect& dialect);

}  // namespace flowstone::maintain
