// The filters that yield their items on demand, and once.

#include <algorithm>

#include "base/error.h"
#include "jinja/library/arguments.h"
#include "jinja/library/sequences.h"
#include "jinja/library/tables.h"
#include "jinja/limits.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

/// A filter or a test that is named by the first positional argument, with the other arguments kept for it.
class NamedCall {
 public:
  NamedCall(const BuiltinIndex& index, std::string_view sort, const Args& args)
      : positional_(args.positional.begin() + 1, args.positional.end()),
        keywords_(args.keywords.begin(), args.keywords.end()),
        name_(args.positional[0]),
        sort_(sort),
        index_(&index),
        callee_(name_.is_string() ? index.find(name_.as_string()) : nullptr) {}

  Value operator()(const Value& item) const {
    if (callee_ == nullptr) {
      throw compilation_error("No {} named {}", sort_, repr(name_)).hint(index_->suggest(to_string(name_)));
    }
    return callee_->pure(item, {positional_, keywords_});
  }

 private:
  Values positional_;
  std::vector<Keyword> keywords_;
  Value name_;
  std::string_view sort_;
  const BuiltinIndex* index_;
  const Builtin* callee_;
};

Value nothing() { return make_generator(Value::absent); }

template <typename Change>
Value mapped(const Value& source, Change change) {
  return make_generator([cursor = BoundedCursor(source), change = std::move(change)]() mutable {
    const Value item = cursor.next();
    return item.is_absent() ? item : change(item);
  });
}

template <typename Keeps>
Value filtered(const Value& source, Keeps keeps) {
  return make_generator([cursor = BoundedCursor(source), keeps = std::move(keeps)]() mutable {
    for (;;) {
      Value item = cursor.next();
      if (item.is_absent() || keeps(item)) return item;
    }
  });
}

Value map(const Value& self, const Args& args) {
  if (!self.truthy()) return nothing();
  if (!args.positional.empty()) return mapped(self, NamedCall(all_filters(), "filter", args));
  const auto [attribute, fallback] = args.bind("map", {"attribute", "default"}, 1);
  return mapped(self, [picker = Picker(attribute, fallback)](const Value& item) { return picker.pick(item); });
}

template <bool Wanted, bool ByAttribute>
Value select(const Value& self, const Args& args) {
  if (!self.truthy()) return nothing();
  if (ByAttribute && args.positional.empty()) throw compilation_error("Missing parameter for attribute name");
  Picker picker(ByAttribute ? args.positional[0] : Value());
  const Args rest{args.positional.subspan(ByAttribute ? 1 : 0), args.keywords};
  std::optional<NamedCall> test;
  if (!rest.positional.empty()) test.emplace(all_tests(), "test", rest);
  return filtered(self, [picker = std::move(picker), test = std::move(test)](const Value& item) {
    const Value subject = picker.pick(item);
    return (test ? (*test)(subject) : subject).truthy() == Wanted;
  });
}

Value unique(const Value& self, const Args& args) {
  const auto given = args.bind("unique", {"case_sensitive", "attribute"}, 0);
  return filtered(self,
                  [picker = Picker(given[1]), exact = given[0].truthy(), seen = Value::dict()](const Value& item) {
                    const std::size_t before = seen.as_dict().size();
                    seen.as_dict().set_key(picker.key(item, exact), {});
                    return seen.as_dict().size() > before;
                  });
}

Value items(const Value& self, const Args& args) {
  args.expect_none("items");
  return self.is_undefined() ? nothing() : make_iterator(Value::list(mapping_items(self)));
}

Value batch(const Value& self, const Args& args) {
  const auto given = args.bind("batch", {"linecount", "fill_with"}, 1);
  return make_generator([cursor = BoundedCursor(self), size = given[0], fill = given[1], row = Values()]() mutable {
    // As in Jinja, a row is known to be full only when the next item comes, so a size of 0 starts with an empty row.
    for (Value item; !(item = cursor.next()).is_absent(); row.push_back(item)) {
      if (equal(row.size(), size)) return Value::list(std::exchange(row, {item}));
    }
    if (row.empty()) return Value::absent();
    if (is_given(fill)) {
      const std::size_t full = std::max(row.size(), size_or(size, 0, "linecount"));
      check_item_count(full);
      row.resize(full, fill);
    }
    return Value::list(std::exchange(row, {}));
  });
}

/// Columns whose lengths differ by at most one, the longer first.
Value slice(const Value& self, const Args& args) {
  const auto given = args.bind("slice", {"slices", "fill_with"}, 1);
  if (expect_int(given[0], "slices") == 0) throw compilation_error("slice() cannot make 0 slices");
  return make_generator([all = to_values(self), count = size_or(given[0], 0, "slices"), fill = given[1],
                         made = std::size_t{0}, used = std::size_t{0}]() mutable {
    if (made == count) return Value::absent();
    const bool longer = made++ < all.size() % count;
    const auto part = std::span(all).subspan(used, all.size() / count + (longer ? 1 : 0));
    used += part.size();
    Values column(part.begin(), part.end());
    if (!longer && is_given(fill)) column.push_back(fill);
    return Value::list(std::move(column));
  });
}

}  // namespace

Builtins generator_filters() {
  static constexpr std::array kTable{
      builtin<map>("map"),
      builtin<select<true, false>>("select"),
      builtin<select<false, false>>("reject"),
      builtin<select<true, true>>("selectattr"),
      builtin<select<false, true>>("rejectattr"),
      builtin<unique>("unique"),
      builtin<items>("items"),
      builtin<batch>("batch"),
      builtin<slice>("slice"),
  };
  return kTable;
}

}  // namespace flowstone::jinja
