#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/dialect.h"
#include "manifest/model_config.h"
#include "materialize/seed/cell.h"
#include "materialize/seed/file.h"

namespace flowstone {

/// Where the loaders of dbt's adapters read one file differently. Projects rely on what theirs does.
struct SeedHabits {
  bool single_quotes = false;  ///< A file with no double quotes may have single ones.
  bool short_rows = false;     ///< A row may lack its last cells.
  /// Text loses the spaces around it, unless it holds a comma, a quote or a line break, and `\N` is NULL.
  bool trimmed_text = false;
};

struct SeedColumn {
  std::size_t position = 0;  ///< In the file's rows.
  std::string name;
  std::string declared;  ///< The type that `column_types` gives, or "".
  SeedType inferred = SeedType::kText;
  bool is_text = true;
  bool has_null = false;
  Readings spelling = 0;  ///< For respell().
};

/// How a seed will be loaded, decided from every row.
struct SeedPlan {
  std::vector<SeedColumn> columns;
  bool blank_rows = false;     ///< Whether a row of blank cells is a row of NULLs, or no row.
  bool single_quotes = false;  ///< Whether `'a'` is the cell `a`.
  bool trimmed_text = false;   ///< As in SeedHabits.
  Strings notes;               ///< For the log: each column kept as text, and all else that is not read as it stands.
  Strings warnings;

  /// Calls `visit` with each row's offset in the file and its cells, one for each column, as SQL can cast them.
  void each_row(const SeedFile& file, const std::function<void(std::size_t, TextRow)>& visit) const;
};

/// Throws where a declared date cannot be read in just one way.
SeedPlan plan_seed(const SeedFile& file, const ModelConfig::Seed& config, const Dialect& dialect, SeedHabits habits);

}  // namespace flowstone
