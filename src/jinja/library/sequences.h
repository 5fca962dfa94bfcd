#pragma once

#include <functional>
#include <optional>

#include "jinja/limits.h"
#include "jinja/object.h"
#include "jinja/ops/cursor.h"

// Going through values, picking keys out of them and ordering them.
namespace flowstone::jinja {

/// A Cursor that throws once it has yielded too many items, so that an endless iterable cannot hang a filter.
class BoundedCursor {
 public:
  explicit BoundedCursor(const Value& iterable) : cursor_(iterable) {}

  Value next() {
    check_item_count(taken_++);
    spend_work(kWorkPerStep);
    return cursor_.next();
  }

 private:
  Cursor cursor_;
  std::size_t taken_ = 0;
};

template <typename Visit>
void for_each_item(const Value& iterable, Visit visit) {
  BoundedCursor cursor(iterable);
  for (Value item; !(item = cursor.next()).is_absent();) visit(item);
}

/// An Iterator over what `step` returns before its first absent value.
Value make_generator(std::function<Value()> step);
/// The entry of a dict or a mapping object, or absent.
Value mapping_entry(const Value& mapping, const Value& key);
/// The `(key, value)` tuples of a dict or a mapping object.
Values mapping_items(const Value& mapping);
/// Where an index points among `size` items, from the end if it is negative; nothing if it is outside or no integer.
std::optional<std::size_t> position_in(const Value& index, std::size_t size);
/// A random position among `size` items, of which there must be some.
std::size_t random_below(std::size_t size);
/// Whether the value has a length and takes a subscript.
bool is_sequence(const Value& value);

/// The `attribute` argument of a filter: `'a.0.b'` picks `item['a'][0]['b']`, and None picks the item itself.
class Picker {
 public:
  /// `fallback`, unless it is absent or None, replaces each undefined value along the path.
  explicit Picker(const Value& attribute, Value fallback = {});

  Value pick(Value item) const;
  /// The picked value as a key to compare by. A string is put in lower case unless `case_sensitive` is set.
  Value key(const Value& item, bool case_sensitive) const;

 private:
  Values path_;
  Value fallback_;
};

/// The items in the stable order of their keys. Keys without a consistent order, such as NaN, give some permutation.
Values sort_by_keys(const Values& items, const Values& keys, bool reverse = false);

}  // namespace flowstone::jinja
