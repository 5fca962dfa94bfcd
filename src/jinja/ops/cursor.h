#pragma once

#include "jinja/object.h"

namespace flowstone::jinja {

/// A position in any iterable. As in Python, it sees items added to a list, and throws if a dict changes size.
class Cursor {
 public:
  /// Throws if the value is not iterable.
  explicit Cursor(const Value& iterable);

  /// The next item; absent at the end.
  Value next() {
    if (!source_.is_list_or_tuple()) return next_of_other();
    const Values& items = source_.as_list();
    if (position_ < items.size()) return items[position_++];
    position_ = ~std::size_t{0};  // Once the cursor has ended it stays ended, whatever is added to the list later.
    return Value::absent();
  }

 private:
  Value next_of_other();

  Value source_;  ///< If this is an object, it is an Iterator.
  std::size_t position_ = 0;
  std::size_t dict_size_ = 0;
};

}  // namespace flowstone::jinja
