#include "jinja/library/tables.h"

#include "base/text.h"
#include "jinja/builtins.h"

namespace flowstone::jinja {

BuiltinIndex::BuiltinIndex(std::initializer_list<Builtins> tables) {
  for (const Builtins table : tables) {
    for (const Builtin& entry : table) slots_[slot_of(entry.name)] = &entry;
  }
}

std::size_t BuiltinIndex::slot_of(std::string_view name) const {
  const auto at = [name](std::size_t i) { return std::size_t{static_cast<unsigned char>(name[i])}; };
  std::size_t slot = (at(0) * 31 + at(name.size() / 2) * 11 + at(name.size() - 1) * 5 + name.size()) % kSlots;
  while (slots_[slot] != nullptr && slots_[slot]->name != name) slot = (slot + 1) % kSlots;
  return slot;
}

const Builtin* BuiltinIndex::find(std::string_view name) const {
  return name.empty() ? nullptr : slots_[slot_of(name)];
}

std::string BuiltinIndex::suggest(std::string_view name) const {
  Strings names;
  for (const Builtin* entry : slots_) {
    if (entry != nullptr) names.emplace_back(entry->name);
  }
  return flowstone::suggest(name, names);
}

const BuiltinIndex& all_filters() {
  static const BuiltinIndex index{text_filters(),     html_filters(),      number_filters(),
                                  sequence_filters(), generator_filters(), value_filters()};
  return index;
}

const BuiltinIndex& all_tests() {
  static const BuiltinIndex index{tests()};
  return index;
}

const BuiltinIndex& all_string_methods() {
  static const BuiltinIndex index{string_methods(), search_methods(), case_methods()};
  return index;
}

namespace {

template <Builtins (*... Tables)()>
Method method_in(std::string_view name) {
  static const BuiltinIndex index{Tables()...};
  return index.method(name);
}

}  // namespace

Method find_builtin_method(const Value& self, std::string_view name) {
  switch (self.kind()) {
    case Kind::kString:
      return all_string_methods().method(name);
    case Kind::kList:
      return method_in<list_methods, tuple_methods>(name);
    case Kind::kTuple:
      return method_in<tuple_methods>(name);
    case Kind::kDict:
      return method_in<dict_methods>(name);
    case Kind::kBool:
    case Kind::kInt:
      return method_in<int_methods>(name);
    case Kind::kFloat:
      return method_in<float_methods>(name);
    default:
      return nullptr;
  }
}

}  // namespace flowstone::jinja
