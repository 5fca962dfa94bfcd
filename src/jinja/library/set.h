#pragma once

#include <compare>

#include "jinja/object.h"

namespace flowstone::jinja {

/// A set or a view of a dict: it has a length and items, but takes no subscript.
class Collection : public Object {
 public:
  /// False for a dict's values, which may repeat. The operations in this file and the methods of sets apply only where
  /// it is true.
  virtual bool is_set_like() const { return true; }

  bool equals(const Value& other) const override;
  std::size_t hash() const override;
  Value binary(BinaryOp op, const Value& other, bool reflected) const override;
};

/// The method `isdisjoint`, of any Collection.
Value is_disjoint(const Value& self, const Args& args);
/// Orders two sets by inclusion, which Object::compare cannot express. Returns nothing unless both are like sets.
std::optional<std::partial_ordering> order_sets(const Value& a, const Value& b);
bool is_set(const Value& value);

}  // namespace flowstone::jinja
