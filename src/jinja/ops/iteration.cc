#include "base/error.h"
#include "base/interrupt.h"
#include "jinja/limits.h"
#include "jinja/ops.h"
#include "jinja/ops/cursor.h"
#include "jinja/utf8.h"

namespace flowstone::jinja {
namespace {

class CursorIterator final : public Iterator {
 public:
  explicit CursorIterator(const Value& iterable) : cursor_(iterable) {}
  Value next() override { return cursor_.next(); }

 private:
  Cursor cursor_;
};

}  // namespace

Cursor::Cursor(const Value& iterable) : source_(iterable.is_object() ? iterable.as_object().iterate() : iterable) {
  if (source_.is_object() ? source_.as<Iterator>() == nullptr : !is_iterable(source_)) {
    throw compilation_error("'{}' object is not iterable", type_name(iterable));
  }
  if (source_.is_dict()) dict_size_ = source_.as_dict().size();
}

Value Cursor::next_of_other() {
  if (source_.is_object()) {
    // Lazy filters can be stacked on each other without end, and each asks the one below.
    const DataNesting nesting;
    check_interrupt();
    return static_cast<Iterator&>(source_.as_object()).next();
  }
  if (source_.is_dict()) {
    if (source_.as_dict().size() != dict_size_) throw compilation_error("dictionary changed size during iteration");
    if (const Dict::Entry* entry = source_.as_dict().next(position_)) return entry->key;
  } else if (source_.is_string() && position_ < source_.as_text().size) {
    const std::string_view rest = source_.as_string().substr(position_);
    const std::size_t size = utf8::first(rest).size;
    position_ += size;
    return rest.substr(0, size);
  }
  return Value::absent();
}

std::optional<std::size_t> length(const Value& value) {
  if (value.is_list_or_tuple()) return value.as_list().size();
  if (value.is_string()) {
    const Text::Offsets& starts = value.as_text().starts();
    return starts.empty() ? value.as_text().size : starts.size() - 1;
  }
  if (value.is_dict()) return value.as_dict().size();
  if (value.is_undefined()) return 0;
  return value.is_object() ? value.as_object().length() : std::nullopt;
}

bool is_iterable(const Value& value) {
  if (value.is_object()) return !value.as_object().iterate().is_absent();
  return value.is_list_or_tuple() || value.is_string() || value.is_dict() || value.is_undefined();
}

bool is_mapping(const Value& value) { return value.is_dict() || (value.is_object() && value.as_object().is_mapping()); }

Values to_values(const Value& iterable) {
  if (iterable.is_list_or_tuple()) return iterable.as_list();
  Cursor cursor(iterable);
  Values items;
  for (Value item = cursor.next(); !item.is_absent(); item = cursor.next()) {
    check_item_count(items.size() + 1);
    items.push_back(std::move(item));
  }
  return items;
}

Value make_iterator(const Value& iterable) { return Value::make<CursorIterator>(iterable); }

}  // namespace flowstone::jinja
