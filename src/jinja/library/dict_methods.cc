#include "base/error.h"
#include "jinja/library/arguments.h"
#include "jinja/library/sequences.h"
#include "jinja/library/set.h"
#include "jinja/library/tables.h"
#include "jinja/limits.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

enum class Part { kKeys, kValues, kItems };

/// Shows later changes of its dict, but a loop over it goes through the entries that were there at its start.
class View final : public Collection {
 public:
  View(Value dict, Part part) : dict_(std::move(dict)), part_(part) {}

  std::string_view type_name() const override {
    return part_ == Part::kKeys ? "dict_keys" : part_ == Part::kValues ? "dict_values" : "dict_items";
  }
  std::string repr() const override { return fmt::format("{}({})", type_name(), jinja::repr(iterate())); }
  bool is_set_like() const override { return part_ != Part::kValues; }
  std::optional<std::size_t> length() const override { return dict_.as_dict().size(); }

  Method method(std::string_view name) const override {
    return name == "isdisjoint" && is_set_like() ? builtin<is_disjoint>(name).method : nullptr;
  }

  Value iterate() const override {
    if (part_ == Part::kItems) return Value::list(mapping_items(dict_));
    Values items;
    items.reserve(dict_.as_dict().size());
    for (const auto& [key, value] : dict_.as_dict()) items.push_back(part_ == Part::kKeys ? key : value);
    return Value::list(std::move(items));
  }

  std::optional<bool> contains(const Value& needle) const override {
    if (part_ == Part::kValues) return std::nullopt;
    if (part_ == Part::kKeys) return jinja::contains(dict_, needle);
    if (!needle.is_tuple() || needle.as_list().size() != 2) return false;
    const Value found = mapping_entry(dict_, needle.as_list()[0]);
    return !found.is_absent() && equal(found, needle.as_list()[1]);
  }

 private:
  Value dict_;
  Part part_;
};

template <Part Shown>
Value view(const Value& self, const Args& args) {
  args.expect_none(Shown == Part::kKeys ? "keys" : Shown == Part::kValues ? "values" : "items");
  return Value::make<View>(self, Shown);
}

Value get(const Value& self, const Args& args) {
  const auto [key, fallback] = args.bind("get", {"key", "default"}, 1);
  const Value* found = self.as_dict().find_key(key);
  return found != nullptr ? *found : value_or(fallback, {});
}

Value setdefault(const Value& self, const Args& args) {
  const auto [key, fallback] = args.bind("setdefault", {"key", "default"}, 1);
  Dict& dict = self.as_dict();
  if (const Value* found = dict.find_key(key)) return *found;
  check_item_count(dict.size() + 1);
  dict.set_key(key, value_or(fallback, {}));
  return value_or(fallback, {});
}

Value pop(const Value& self, const Args& args) {
  const auto [key, fallback] = args.bind("pop", {"key", "default"}, 1);
  Value removed = value_or(self.as_dict().erase_key(key), fallback);
  if (removed.is_absent()) throw compilation_error("pop(): the dict has no key {}", repr(key));
  return removed;
}

Value popitem(const Value& self, const Args& args) {
  args.expect_none("popitem");
  Dict& dict = self.as_dict();
  if (dict.empty()) throw compilation_error("popitem(): dictionary is empty");
  const Value key = dict.back().key;
  return Value::tuple({key, dict.erase_key(key)});
}

Value update(const Value& self, const Args& args) {
  const auto [other] = Args{args.positional, {}}.bind("update", {"other"}, 0);
  Dict& dict = self.as_dict();
  if (!other.is_absent() && !other.same_as(self)) dict.update((other.is_dict() ? other : to_dict(other)).as_dict());
  for (const Keyword& keyword : args.keywords) dict.set_key(keyword.name, keyword.value);
  check_item_count(dict.size());
  return {};
}

Value clear(const Value& self, const Args& args) {
  args.expect_none("clear");
  self.as_dict().clear();
  return {};
}

Value copy(const Value& self, const Args& args) {
  args.expect_none("copy");
  return to_dict(self);
}

Value fromkeys(const Value& /*self*/, const Args& args) {
  const auto [iterable, value] = args.bind("fromkeys", {"iterable", "value"}, 1);
  Value made = Value::dict();
  for (const Value& key : to_values(iterable)) made.as_dict().set_key(key, value_or(value, {}));
  return made;
}

}  // namespace

Builtins dict_methods() {
  static constexpr std::array kTable{
      builtin<view<Part::kKeys>>("keys"),
      builtin<view<Part::kValues>>("values"),
      builtin<view<Part::kItems>>("items"),
      builtin<get>("get"),
      builtin<setdefault>("setdefault"),
      builtin<pop>("pop"),
      builtin<popitem>("popitem"),
      builtin<update>("update"),
      builtin<clear>("clear"),
      builtin<copy>("copy"),
      builtin<fromkeys>("fromkeys"),
  };
  return kTable;
}

}  // namespace flowstone::jinja
