// What follows `is` in a template.

#include "jinja/bigint.h"
#include "jinja/library/markup.h"
#include "jinja/library/sequences.h"
#include "jinja/library/tables.h"
#include "jinja/library/unicode.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

template <bool (*Passes)(const Value&)>
Value check(const Value& self, const Args& args) {
  args.expect_none("this test");
  return Passes(self);
}

template <Kind Wanted>
bool has_kind(const Value& value) {
  return value.kind() == Wanted;
}

template <bool Wanted>
bool is_flag(const Value& value) {
  return value.is_bool() && value.as_bool() == Wanted;
}

template <int Remainder>
bool has_parity(const Value& value) {
  return equal(binary(BinaryOp::kModulo, value, 2), Remainder);
}

template <bool (*Passes)(std::string_view)>
bool text_is(const Value& value) {
  return Passes(text_of(value).as_string());
}

bool is_string(const Value& value) { return value.is_string(); }

bool is_markup(const Value& value) { return value.is_markup(); }

template <const BuiltinIndex& (*Index)()>
bool is_name_in(const Value& value) {
  hash(value);  // Jinja looks the value up in a dict, which refuses a list.
  return is_string(value) && Index().find(text_of(value).as_string()) != nullptr;
}

bool is_defined(const Value& value) { return !value.is_undefined(); }

bool is_number(const Value& value) {
  return value.is_bool() || value.is_float() || is_integer(value) ||
         (value.is_object() && value.as_object().to_float());
}

bool is_callable(const Value& value) {
  return value.is_undefined() || (value.is_object() && value.as_object().callable());
}

template <bool (*Holds)(const Value&, const Value&)>
Value relate(const Value& self, const Args& args) {
  return Holds(self, args.bind("this test", {"other"})[0]);
}

template <Comparison How>
bool holds(const Value& a, const Value& b) {
  return compare(How, a, b);
}

bool same(const Value& a, const Value& b) { return a.same_as(b); }

Value divisibleby(const Value& self, const Args& args) {
  return equal(binary(BinaryOp::kModulo, self, args.bind("divisibleby", {"num"})[0]), 0);
}

Value is_in(const Value& self, const Args& args) { return contains(args.bind("in", {"seq"})[0], self); }

}  // namespace

Builtins tests() {
  static constexpr std::array kTable{
      builtin<check<is_defined>>("defined"),
      builtin<check<has_kind<Kind::kUndefined>>>("undefined"),
      builtin<check<has_kind<Kind::kNone>>>("none"),
      builtin<check<has_kind<Kind::kBool>>>("boolean"),
      builtin<check<has_kind<Kind::kFloat>>>("float"),
      builtin<check<is_flag<true>>>("true"),
      builtin<check<is_flag<false>>>("false"),
      builtin<check<is_integer>>("integer"),
      builtin<check<is_number>>("number"),
      builtin<check<is_string>>("string"),
      builtin<check<is_mapping>>("mapping"),
      builtin<check<is_sequence>>("sequence"),
      builtin<check<is_iterable>>("iterable"),
      builtin<check<is_callable>>("callable"),
      builtin<check<is_markup>>("escaped"),
      builtin<check<has_parity<1>>>("odd"),
      builtin<check<has_parity<0>>>("even"),
      builtin<check<text_is<unicode::is_lower_text>>>("lower"),
      builtin<check<text_is<unicode::is_upper_text>>>("upper"),
      builtin<check<is_name_in<all_filters>>>("filter"),
      builtin<check<is_name_in<all_tests>>>("test"),
      builtin<divisibleby>("divisibleby"),
      builtin<is_in>("in"),
      builtin<relate<same>>("sameas"),
      builtin<relate<holds<Comparison::kEqual>>>("=="),
      builtin<relate<holds<Comparison::kEqual>>>("eq"),
      builtin<relate<holds<Comparison::kEqual>>>("equalto"),
      builtin<relate<holds<Comparison::kNotEqual>>>("!="),
      builtin<relate<holds<Comparison::kNotEqual>>>("ne"),
      builtin<relate<holds<Comparison::kLess>>>("<"),
      builtin<relate<holds<Comparison::kLess>>>("lt"),
      builtin<relate<holds<Comparison::kLess>>>("lessthan"),
      builtin<relate<holds<Comparison::kGreater>>>(">"),
      builtin<relate<holds<Comparison::kGreater>>>("gt"),
      builtin<relate<holds<Comparison::kGreater>>>("greaterthan"),
      builtin<relate<holds<Comparison::kLessEqual>>>("<="),
      builtin<relate<holds<Comparison::kLessEqual>>>("le"),
      builtin<relate<holds<Comparison::kGreaterEqual>>>(">="),
      builtin<relate<holds<Comparison::kGreaterEqual>>>("ge"),
  };
  return kTable;
}

}  // namespace flowstone::jinja
