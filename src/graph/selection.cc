#include "graph/selection.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "graph/graph.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using Kind = Selection::Kind;

constexpr std::string_view kDigits = "0123456789";

std::size_t parse_depth(std::string_view digits) {
  if (digits.find_first_not_of(kDigits) != std::string_view::npos) {
    throw runtime_error("The depth '{}' of a selector is not a whole number.", digits);
  }
  std::size_t depth = kAnyDepth;  // Stays if there are no digits, or more than fit.
  std::from_chars(digits.data(), digits.data() + digits.size(), depth);
  return depth;
}

std::string default_method(std::string_view value) {
  if (contains(value, "/")) return "path";
  const std::string name = lower(value);
  return name.ends_with(".sql") || name.ends_with(".py") || name.ends_with(".csv") ? "file" : "fqn";
}

bool is_method(std::string_view text) {
  return !text.empty() &&
         std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; });
}

Selection leaf(Criterion criterion, std::string_view method, Indirect indirect) {
  if (criterion.childrens_parents && criterion.children > 0) {
    throw runtime_error("Invalid node spec '{}': the \"@\" prefix and \"+\" suffix are incompatible.",
                        jinja::to_string(criterion.value))
        .hint("\"@\" already selects the children.");
  }
  criterion.arguments = split(method, '.');
  criterion.method = criterion.arguments.front();
  criterion.arguments.erase(criterion.arguments.begin());
  return {.kind = Kind::kCriterion, .indirect = indirect, .criterion = std::move(criterion)};
}

Selection parse_term(std::string_view text, Indirect indirect) {
  Criterion criterion;
  criterion.childrens_parents = text.starts_with('@');
  if (criterion.childrens_parents) text.remove_prefix(1);
  if (const std::size_t plus = text.find_first_not_of(kDigits); plus < text.size() && text[plus] == '+') {
    criterion.parents = parse_depth(text.substr(0, plus));
    text.remove_prefix(plus + 1);
  }
  if (const std::size_t plus = text.find_last_not_of(kDigits); plus < text.size() && text[plus] == '+') {
    criterion.children = parse_depth(text.substr(plus + 1));
    text = text.substr(0, plus);
  }
  const std::size_t colon = text.find(':');
  const bool has_method = colon < text.size() && is_method(text.substr(0, colon));
  criterion.value = has_method ? text.substr(colon + 1) : text;
  return leaf(std::move(criterion), has_method ? std::string(text.substr(0, colon)) : default_method(text), indirect);
}

Selection parse_words(const Strings& arguments, Indirect indirect) {
  Selection all{.kind = Kind::kUnion, .indirect = indirect};
  for (const std::string& argument : arguments) {
    for (const std::string& word : split(argument, ' ')) {
      if (word.empty()) continue;
      Selection terms{.kind = Kind::kIntersection, .indirect = indirect, .word = word};
      for (const std::string& term : split(word, ',')) terms.parts.push_back(parse_term(term, indirect));
      all.parts.push_back(std::move(terms));
    }
  }
  return all;
}

Selection difference(Selection kept, Selection dropped) {
  Selection result{.kind = Kind::kDifference};
  result.parts.push_back(std::move(kept));
  result.parts.push_back(std::move(dropped));
  return result;
}

/// Reads the list under `key`. An `exclude` among its items applies to the whole list.
Selection parse_group(const Value& definition, std::string_view key, Indirect indirect) {
  const Value& items = definition[key];
  if (!items.is_list()) throw runtime_error("The '{}' of a selector must be a list, not {}.", key, jinja::repr(items));
  Selection group{.kind = key == "intersection" ? Kind::kIntersection : Kind::kUnion};
  const Value* exclusion = nullptr;
  for (const Value& item : items.as_list()) {
    if (item["exclude"].is_absent() || !item["method"].is_absent()) {
      group.parts.push_back(parse_selector_definition(item, indirect));
    } else if (std::exchange(exclusion, &item) != nullptr) {
      throw runtime_error("The '{}' of a selector has multiple exclude entries.", key).hint("Merge them into one.");
    }
  }
  if (exclusion == nullptr) return group;
  return difference(std::move(group), parse_group(*exclusion, "exclude", indirect));
}

std::size_t read_depth(const Value& definition, const std::string& direction) {
  if (!definition[direction].truthy()) return 0;
  const Value& depth = definition[direction + "_depth"];
  return depth.truthy() ? parse_depth(jinja::to_string(depth)) : kAnyDepth;
}

Selection parse_full_form(const Value& definition, Indirect indirect) {
  const Value& own = definition["indirect_selection"];
  Selection term =
      leaf({.value = definition["value"],
            .parents = read_depth(definition, "parents"),
            .children = read_depth(definition, "children"),
            .childrens_parents = definition["childrens_parents"].truthy()},
           jinja::to_string(definition["method"]), own.is_nothing() ? indirect : parse_indirect(jinja::to_string(own)));
  if (definition["exclude"].is_absent()) return term;
  return difference(std::move(term), parse_group(definition, "exclude", indirect));
}

}  // namespace

Indirect parse_indirect(std::string_view name) {
  const Strings names = {"eager", "cautious", "buildable", "empty"};
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw runtime_error("'{}' is no kind of indirect selection.", name).hint("Use one of " + join(names, ", ") + ".");
  }
  return static_cast<Indirect>(found - names.begin());
}

Selection parse_selection(const Strings& select, const Strings& exclude, Indirect indirect) {
  Selection included = select.empty() ? Selection{} : parse_words(select, indirect);
  if (exclude.empty()) return included;
  return difference(std::move(included), parse_words(exclude, indirect));
}

Selection parse_selector_definition(const Value& definition, Indirect indirect) {
  if (definition.is_string()) return parse_term(definition.as_string(), indirect);
  for (const std::string_view key : {"union", "intersection"}) {
    if (!definition[key].is_absent()) return parse_group(definition, key, indirect);
  }
  if (!definition["method"].is_absent() && !definition["value"].is_absent()) {
    return parse_full_form(definition, indirect);
  }
  if (definition.is_dict() && definition.as_dict().size() == 1) {
    const jinja::Dict::Entry& entry = definition.as_dict().front();
    return leaf({.value = entry.value}, jinja::to_string(entry.key), indirect);
  }
  throw runtime_error("Cannot read the selector definition {}.", jinja::repr(definition))
      .hint("Write a string, one `method: value` pair, `method` and `value` keys, a `union` or an `intersection`.");
}

}  // namespace flowstone
