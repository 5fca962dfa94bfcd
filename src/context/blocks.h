#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "manifest/macro.h"

namespace flowstone {

/// A top-level `{% tag name ... %}...{% endtag %}` of a file. The numbers are offsets into its text.
struct Block {
  std::string_view tag;
  std::string_view name;
  std::size_t begin = 0;
  std::size_t body_begin = 0;
  std::size_t body_end = 0;
  std::size_t end = 0;
};

/// Finds the blocks with these tags by pattern, as dbt does before Jinja sees a file: what lies between them need not
/// be valid. The views point into the source.
std::vector<Block> find_blocks(const Source& source, std::span<const std::string_view> tags);

/// Appends the file's macros, generic tests and materializations, uncompiled.
void add_macros(std::deque<Macro>& macros, const SourcePtr& source, std::string_view package_name,
                std::string_view original_file_path);
/// Appends the macros of macros/, which are compiled into the executable: the common ones, and those of this engine.
void add_builtin_macros(std::deque<Macro>& macros, std::string_view engine_type);

}  // namespace flowstone
