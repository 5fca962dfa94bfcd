#include "jinja/library/set.h"

#include <algorithm>

#include "base/error.h"
#include "jinja/builtins.h"
#include "jinja/library/arguments.h"
#include "jinja/library/sequences.h"
#include "jinja/library/tables.h"
#include "jinja/limits.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

class Set final : public Collection {
 public:
  std::string_view type_name() const override { return "set"; }
  Method method(std::string_view name) const override;
  std::optional<std::size_t> length() const override { return members.size(); }
  std::optional<bool> contains(const Value& needle) const override { return members.find_key(needle) != nullptr; }

  std::string repr() const override {
    if (members.empty()) return "set()";
    std::string text = jinja::repr(iterate());
    text.front() = '{';
    text.back() = '}';
    return text;
  }

  Value iterate() const override {
    Values items;
    items.reserve(members.size());
    for (const Dict::Entry& entry : members) items.push_back(entry.key);
    return Value::list(std::move(items));
  }

  Dict members;  ///< The set's members are this dict's keys.
};

Dict& members_of(const Value& set) { return set.as<Set>()->members; }

void insert(const Value& set, const Value& item) {
  Dict& members = members_of(set);
  members.set_key(item, {});
  check_item_count(members.size());
}

/// The items of `a` that are in `b`, or those that are not.
template <bool Shared>
Value keep(const Value& a, const Value& b) {
  const Value others = make_set(b);
  Value kept = Value::make<Set>();
  for_each_item(a, [&](const Value& item) {
    if (contains(others, item) == Shared) insert(kept, item);
  });
  return kept;
}

void insert_all(const Value& set, const Value& iterable) {
  for_each_item(iterable, [&set](const Value& item) { insert(set, item); });
}

Value either(const Value& a, const Value& b) {
  Value all = make_set(a);
  insert_all(all, b);
  return all;
}

Value only_one(const Value& a, const Value& b) {
  const Value others = make_set(b);
  return either(keep<false>(a, others), keep<false>(others, a));
}

bool is_subset(const Value& a, const Value& b) {
  return std::ranges::all_of(to_values(a), [&b](const Value& item) { return contains(b, item); });
}

template <Value (*Combine)(const Value&, const Value&)>
Value combined(const Value& self, const Args& args) {
  expect_no_keywords(args, "a set operation");
  Value result = args.positional.empty() ? make_set(self) : self;
  for (const Value& other : args.positional) result = Combine(result, other);
  return result;
}

template <Value (*Combine)(const Value&, const Value&)>
Value combine_in_place(const Value& self, const Args& args) {
  const Value result = combined<Combine>(self, args);
  members_of(self).clear();
  members_of(self).update(members_of(result));
  return {};
}

Value update(const Value& self, const Args& args) {
  expect_no_keywords(args, "update");
  for (const Value& other : args.positional) insert_all(self, other);
  return {};
}

Value add(const Value& self, const Args& args) {
  insert(self, args.bind("add", {"item"})[0]);
  return {};
}

Value discard(const Value& self, const Args& args) {
  members_of(self).erase_key(args.bind("discard", {"item"})[0]);
  return {};
}

Value remove(const Value& self, const Args& args) {
  const auto [item] = args.bind("remove", {"item"});
  if (members_of(self).erase_key(item).is_absent()) throw compilation_error("{} is not in the set", repr(item));
  return {};
}

Value pop(const Value& self, const Args& args) {
  args.expect_none("pop");
  Dict& members = members_of(self);
  if (members.empty()) throw compilation_error("pop from an empty set");
  Value item = members.front().key;
  members.erase_key(item);
  return item;
}

Value clear(const Value& self, const Args& args) {
  args.expect_none("clear");
  members_of(self).clear();
  return {};
}

Value copy(const Value& self, const Args& args) {
  args.expect_none("copy");
  return make_set(self);
}

Value issubset(const Value& self, const Args& args) {
  return is_subset(self, make_set(args.bind("issubset", {"other"})[0]));
}

Value issuperset(const Value& self, const Args& args) { return is_subset(args.bind("issuperset", {"other"})[0], self); }

Method Set::method(std::string_view name) const {
  static constexpr std::array kTable{
      builtin<add>("add"),
      builtin<discard>("discard"),
      builtin<remove>("remove"),
      builtin<pop>("pop"),
      builtin<clear>("clear"),
      builtin<copy>("copy"),
      builtin<update>("update"),
      builtin<issubset>("issubset"),
      builtin<issuperset>("issuperset"),
      builtin<is_disjoint>("isdisjoint"),
      builtin<combined<either>>("union"),
      builtin<combined<keep<true>>>("intersection"),
      builtin<combined<keep<false>>>("difference"),
      builtin<combined<only_one>>("symmetric_difference"),
      builtin<combine_in_place<keep<true>>>("intersection_update"),
      builtin<combine_in_place<keep<false>>>("difference_update"),
      builtin<combine_in_place<only_one>>("symmetric_difference_update"),
  };
  static const BuiltinIndex index{kTable};
  return index.method(name);
}

bool set_like(const Value& value) {
  const Collection* collection = value.as<Collection>();
  return collection != nullptr && collection->is_set_like();
}

}  // namespace

bool Collection::equals(const Value& other) const {
  if (!is_set_like() || !set_like(other)) return Object::equals(other);
  return length() == other.as_object().length() && is_subset(Value::share(*this), other);
}

std::size_t Collection::hash() const {
  if (is_set_like()) throw compilation_error("unhashable type: '{}'", type_name());
  return Object::hash();
}

Value Collection::binary(BinaryOp op, const Value& other, bool reflected) const {
  const Value self = Value::share(*this);
  if (op != BinaryOp::kSubtract || !is_set_like()) return Value::absent();
  if (is_set(self) && !set_like(other)) return Value::absent();
  return reflected ? keep<false>(other, self) : keep<false>(self, other);
}

Value is_disjoint(const Value& self, const Args& args) {
  const Values others = to_values(args.bind("isdisjoint", {"other"})[0]);
  return std::ranges::none_of(others, [&self](const Value& item) { return contains(self, item); });
}

std::optional<std::partial_ordering> order_sets(const Value& a, const Value& b) {
  if (!set_like(a) || !set_like(b)) return std::nullopt;
  if (!is_subset(a, b)) return is_subset(b, a) ? std::partial_ordering::greater : std::partial_ordering::unordered;
  return length(a) == length(b) ? std::partial_ordering::equivalent : std::partial_ordering::less;
}

bool is_set(const Value& value) { return value.as<Set>() != nullptr; }

Value make_set(const Value& iterable) {
  Value set = Value::make<Set>();
  insert_all(set, iterable);
  return set;
}

}  // namespace flowstone::jinja
