// The filters that read a whole sequence at once.

#include <algorithm>

#include "base/error.h"
#include "jinja/library/arguments.h"
#include "jinja/library/sequences.h"
#include "jinja/library/set.h"
#include "jinja/library/strings.h"
#include "jinja/library/tables.h"
#include "jinja/limits.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

/// What `groupby` yields: a tuple whose two items are also called `grouper` and `list`.
class Group final : public Object {
 public:
  Group(const Value& grouper, const Value& items) : pair_(Value::tuple({grouper, items})) {}

  std::string_view type_name() const override { return "tuple"; }
  std::string repr() const override { return jinja::repr(pair_); }
  Value attribute(std::string_view name) const override {
    return name == "grouper" ? item(0) : name == "list" ? item(1) : Value::absent();
  }
  Value item(const Value& key) const override {
    const auto position = position_in(key, 2);
    return position ? pair_.as_list()[*position] : Value::absent();
  }
  std::optional<std::size_t> length() const override { return 2; }
  Value iterate() const override { return pair_; }
  bool equals(const Value& other) const override { return equal(pair_, plain(other)); }
  std::size_t hash() const override { return jinja::hash(pair_); }
  std::optional<int> compare(const Value& other) const override {
    return equals(other) ? 0 : less(pair_, plain(other)) ? -1 : 1;
  }

 private:
  static const Value& plain(const Value& value) {
    const Group* group = value.as<Group>();
    return group != nullptr ? group->pair_ : value;
  }

  Value pair_;
};

Value no_item(std::string_view which) {
  return Value::undefined(fmt::format("No {} item, sequence was empty.", which));
}

std::size_t expect_length(const Value& value) {
  const auto size = length(value);
  if (size) return *size;
  throw compilation_error("object of type '{}' has no len()", type_name(value))
      .hint(is_iterable(value) ? "Put `| list` before the filter." : "");
}

Value length_of(const Value& self, const Args& args) {
  args.expect_none("length");
  return expect_length(self);
}

Value list(const Value& self, const Args& args) {
  args.expect_none("list");
  return Value::list(to_values(self));
}

Value first(const Value& self, const Args& args) {
  args.expect_none("first");
  Value item = Cursor(self).next();
  return item.is_absent() ? no_item("first") : item;
}

Value last(const Value& self, const Args& args) {
  args.expect_none("last");
  if (is_set(self)) throw compilation_error("'set' object is not reversible");
  if (expect_length(self) == 0) return no_item("last");
  if (self.is_list_or_tuple() || self.is_string()) return get_item(self, -1);
  const Values items = to_values(self);
  return items.empty() ? no_item("last") : items.back();
}

Value random(const Value& self, const Args& args) {
  args.expect_none("random");
  const std::size_t size = expect_length(self);
  if (size == 0) return no_item("random");
  Value item = get_item(self, random_below(size));
  if (item.is_undefined()) throw compilation_error("random() needs a sequence, not '{}'", type_name(self));
  return item;
}

Value reverse(const Value& self, const Args& args) {
  args.expect_none("reverse");
  if (self.is_string()) return get_slice(self, {}, {}, -1);
  Values items = to_values(self);
  std::ranges::reverse(items);
  const Value reversed = Value::list(std::move(items));
  return length(self) && !is_set(self) ? make_iterator(reversed) : reversed;
}

Value join(const Value& self, const Args& args) {
  const auto [d, attribute] = args.bind("join", {"d", "attribute"}, 0);
  const std::string between = to_string(d);
  const Picker picker(attribute);
  std::string out;
  std::string_view separator;
  for_each_item(self, [&](const Value& item) {
    out += std::exchange(separator, between);
    append_string(out, picker.pick(item));
    check_string_size(out.size());
  });
  return out;
}

Value sum(const Value& self, const Args& args) {
  const auto [attribute, start] = args.bind("sum", {"attribute", "start"}, 0);
  if (start.is_string()) throw compilation_error("sum() can't sum strings").hint("Use the join filter.");
  const Picker picker(attribute);
  Value total = value_or(start, 0);
  for_each_item(self, [&](const Value& item) { total = binary(BinaryOp::kAdd, total, picker.pick(item)); });
  return total;
}

template <bool Largest>
Value extreme(const Value& self, const Args& args) {
  const auto given = args.bind(Largest ? "max" : "min", {"case_sensitive", "attribute"}, 0);
  const Picker picker(given[1]);
  Value best = Value::absent();
  Value best_key;
  for_each_item(self, [&](const Value& item) {
    Value key = picker.key(item, given[0].truthy());
    if (!best.is_absent() && !(Largest ? less(best_key, key) : less(key, best_key))) return;
    best = item;
    best_key = std::move(key);
  });
  return best.is_absent() ? no_item("aggregated") : best;
}

Values keys_of(const Values& items, const Picker& picker, bool case_sensitive) {
  Values keys;
  keys.reserve(items.size());
  for (const Value& item : items) keys.push_back(picker.key(item, case_sensitive));
  return keys;
}

Value sort(const Value& self, const Args& args) {
  const auto [descending, case_sensitive, attribute] = args.bind("sort", {"reverse", "case_sensitive", "attribute"}, 0);
  const Values items = to_values(self);
  // Each key is a list, even of one part, so that equal parts need no order: two None sort.
  Values keys(items.size());
  std::ranges::generate(keys, [] { return Value::list(); });
  const Pieces names = attribute.is_string() ? split_text(attribute.as_string(), ",") : Pieces{""};
  for (const std::string_view name : names) {
    const Picker picker(attribute.is_string() ? name : attribute);
    for (std::size_t i = 0; i < items.size(); ++i) {
      keys[i].as_list().push_back(picker.key(items[i], case_sensitive.truthy()));
    }
  }
  return Value::list(sort_by_keys(items, keys, descending.truthy()));
}

Value dictsort(const Value& self, const Args& args) {
  const auto [case_sensitive, by, descending] = args.bind("dictsort", {"case_sensitive", "by", "reverse"}, 0);
  const std::string_view part = text_or(by, "key", "by");
  if (part != "key" && part != "value") throw compilation_error(R"(You can only sort by either "key" or "value")");
  const Values items = mapping_items(self);
  const Values keys = keys_of(items, Picker(part == "key" ? 0 : 1), case_sensitive.truthy());
  return Value::list(sort_by_keys(items, keys, descending.truthy()));
}

Value groupby(const Value& self, const Args& args) {
  const auto [attribute, fallback, case_sensitive] =
      args.bind("groupby", {"attribute", "default", "case_sensitive"}, 1);
  const Picker picker(attribute, fallback);
  Values items = to_values(self);
  items = sort_by_keys(items, keys_of(items, picker, case_sensitive.truthy()));
  const Values keys = keys_of(items, picker, case_sensitive.truthy());
  Values groups;
  Value members;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i == 0 || !equal(keys[i], keys[i - 1])) {
      members = Value::list();
      groups.push_back(Value::make<Group>(picker.pick(items[i]), members));
    }
    members.as_list().push_back(items[i]);
  }
  return Value::list(std::move(groups));
}

}  // namespace

Builtins sequence_filters() {
  static constexpr std::array kTable{
      builtin<length_of>("length"),   builtin<length_of>("count"),   builtin<list>("list"),
      builtin<first>("first"),        builtin<last>("last"),         builtin<random>("random"),
      builtin<reverse>("reverse"),    builtin<join>("join"),         builtin<sum>("sum"),
      builtin<extreme<false>>("min"), builtin<extreme<true>>("max"), builtin<sort>("sort"),
      builtin<dictsort>("dictsort"),  builtin<groupby>("groupby"),
  };
  return kTable;
}

}  // namespace flowstone::jinja
