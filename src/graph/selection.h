#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "jinja/value.h"

// The syntax of `--select`, `--exclude` and selectors.yml.
namespace flowstone {

/// Which tests come along with the nodes that they test.
enum class Indirect : std::uint8_t {
  kEager,      ///< Selects the tests with any parent selected.
  kCautious,   ///< Selects the tests with every parent selected.
  kBuildable,  ///< Selects the tests whose parents are each selected, or an ancestor of a selected node.
  kEmpty,
};

Indirect parse_indirect(std::string_view name);

/// One term, such as `2+config.meta.team:sales+`.
struct Criterion {
  std::string method;
  Strings arguments;   ///< What follows the method, after dots.
  jinja::Value value;  ///< A string, unless selectors.yml gave another scalar.
  std::size_t parents = 0;
  std::size_t children = 0;
  bool childrens_parents = false;
};

struct Selection {
  enum class Kind : std::uint8_t { kEverything, kCriterion, kUnion, kIntersection, kDifference };

  Kind kind = Kind::kEverything;
  Indirect indirect = Indirect::kEager;
  Criterion criterion;
  std::vector<Selection> parts;  ///< A difference is the first without the others.
  std::string word;              ///< As typed on the command line. Such a part is expected to match something.
};

/// Spaces make unions, and commas intersections. No `select` means everything.
Selection parse_selection(const Strings& select, const Strings& exclude, Indirect indirect);
/// The `definition` of an entry of selectors.yml.
Selection parse_selector_definition(const jinja::Value& definition, Indirect indirect);

}  // namespace flowstone
