#pragma once

#include "jinja/object.h"

namespace flowstone::jinja {

/// A set or a view of a dict: it has a length and items, but takes no subscript.
class Collection : public Object {
 public:
  /// False of a dict's values, which may repeat. The operations below and the methods of sets are for the others.
  virtual bool is_set_like() const { return true; }

  bool equals(const Value& other) const override;
  std::size_t hash() const override;
  /// By inclusion. Throws if neither includes the other, which an order of three outcomes cannot express.
  std::optional<int> compare(const Value& other) const override;
  Value binary(BinaryOp op, const Value& other, bool reflected) const override;
};

/// The method `isdisjoint`, of any Collection.
Value is_disjoint(const Value& self, const Args& args);
bool is_set(const Value& value);

}  // namespace flowstone::jinja
