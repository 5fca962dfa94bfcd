#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <string>

#include "base/source.h"
#include "jinja/value.h"

namespace flowstone {

/// The package of the built-in macros.
inline constexpr std::string_view kBuiltinPackage = "dbt";

/// A `macro`, `test` or `materialization` block.
struct Macro {
  /// The name includes dbt's prefix for its kind, as in `test_unique` and `materialization_table_default`.
  std::string name;
  std::string package_name;
  std::string original_file_path;  ///< Relative to the package.
  SourcePtr source;                ///< The whole file that defines the macro.
  std::size_t begin = 0;           ///< The offsets of the macro's block in `source`.
  std::size_t end = 0;
  /// A dict of the keys that a property file gave for manifest.json, or None.
  jinja::Value fields;

  std::string unique_id() const { return "macro." + package_name + "." + name; }
  /// The macro as a callable value. It is compiled on first use, from any thread. Throws if the block has a syntax
  /// error.
  const jinja::Value& callable() const;

  mutable std::mutex compiling;
  mutable std::atomic<bool> is_compiled = false;
  mutable jinja::Value compiled;
};

/// The macro as manifest.json has it. Its lists and dicts may be shared, so only read it.
jinja::Value macro_value(const Macro& macro);

}  // namespace flowstone
