#include <algorithm>

#include "base/error.h"
#include "jinja/library/arguments.h"
#include "jinja/library/sequences.h"
#include "jinja/library/tables.h"
#include "jinja/limits.h"
#include "jinja/ops.h"
#include "jinja/vm.h"

namespace flowstone::jinja {
namespace {

auto matching(const Value& wanted) {
  return [&wanted](const Value& item) { return item.same_as(wanted) || equal(item, wanted); };
}

Values::iterator at(Values& items, std::size_t position) {
  return items.begin() + static_cast<std::ptrdiff_t>(std::min(position, items.size()));
}

Values::iterator locate(const Value& wanted, Values::iterator from, Values::iterator to) {
  const auto found = std::find_if(std::min(from, to), to, matching(wanted));
  if (found == to) throw compilation_error("{} is not in the list", repr(wanted));
  return found;
}

Value index(const Value& self, const Args& args) {
  const auto [value, start, stop] = args.bind("index", {"value", "start", "stop"}, 1);
  Values& items = self.as_list();
  const std::size_t size = items.size();
  return locate(value, at(items, bound_or(start, 0, size)), at(items, bound_or(stop, size, size))) - items.begin();
}

Value count(const Value& self, const Args& args) {
  const auto [value] = args.bind("count", {"value"});
  return std::ranges::count_if(self.as_list(), matching(value));
}

Value append(const Value& self, const Args& args) {
  auto [value] = args.bind("append", {"object"});
  check_item_count(self.as_list().size() + 1);
  self.as_list().push_back(std::move(value));
  return {};
}

Value extend(const Value& self, const Args& args) {
  const Values added = to_values(args.bind("extend", {"iterable"})[0]);
  Values& items = self.as_list();
  check_item_count(items.size() + added.size());
  items.insert(items.end(), added.begin(), added.end());
  return {};
}

Value insert(const Value& self, const Args& args) {
  const auto [position, value] = args.bind("insert", {"index", "object"});
  Values& items = self.as_list();
  check_item_count(items.size() + 1);
  const auto added = items.insert(at(items, bound_or(expect_int(position, "the index"), 0, items.size())), value);
  spend_work((items.end() - added) * sizeof(Value));
  return {};
}

Value pop(const Value& self, const Args& args) {
  const auto [given] = args.bind("pop", {"index"}, 0);
  Values& items = self.as_list();
  const auto position = position_in(int_or(given, -1, "the index"), items.size());
  if (!position) throw compilation_error("{}", items.empty() ? "pop from empty list" : "pop index out of range");
  Value removed = std::move(items[*position]);
  items.erase(at(items, *position));
  spend_work((items.size() - *position) * sizeof(Value));
  return removed;
}

Value remove(const Value& self, const Args& args) {
  const auto [value] = args.bind("remove", {"value"});
  Values& items = self.as_list();
  items.erase(locate(value, items.begin(), items.end()));
  return {};
}

Value clear(const Value& self, const Args& args) {
  args.expect_none("clear");
  self.as_list().clear();
  return {};
}

Value copy(const Value& self, const Args& args) {
  args.expect_none("copy");
  return Value::list(self.as_list());
}

Value reverse(const Value& self, const Args& args) {
  args.expect_none("reverse");
  std::ranges::reverse(self.as_list());
  return {};
}

Value sort(Vm& vm, const Value& self, const Args& args) {
  if (!args.positional.empty()) throw compilation_error("sort() takes no positional arguments");
  const auto [key, descending] = args.bind("sort", {"key", "reverse"}, 0);
  // Sort a copy, since the key may be a macro that changes the list.
  const Values items = self.as_list();
  Values keys = items;
  if (is_given(key)) {
    for (Value& item : keys) item = vm.call(key, {item});
  }
  if (self.as_list().size() != items.size()) throw compilation_error("list modified during sort");
  self.as_list() = sort_by_keys(items, keys, descending.truthy());
  return {};
}

}  // namespace

Builtins tuple_methods() {
  static constexpr std::array kTable{builtin<index>("index"), builtin<count>("count")};
  return kTable;
}

Builtins list_methods() {
  static constexpr std::array kTable{
      builtin<append>("append"), builtin<extend>("extend"),   builtin<insert>("insert"),
      builtin<pop>("pop"),       builtin<remove>("remove"),   builtin<clear>("clear"),
      builtin<copy>("copy"),     builtin<reverse>("reverse"), Builtin{"sort", nullptr, sort},
  };
  return kTable;
}

}  // namespace flowstone::jinja
