// The names that every template has.

#include "base/error.h"
#include "jinja/builtins.h"
#include "jinja/library/arguments.h"
#include "jinja/library/markup.h"
#include "jinja/library/range.h"
#include "jinja/library/sequences.h"
#include "jinja/library/strings.h"
#include "jinja/library/tables.h"
#include "jinja/library/unicode.h"
#include "jinja/limits.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

Value make_dict(const Args& args) {
  const auto [source] = Args{args.positional, {}}.bind("dict", {"mapping"}, 0);
  Value made = source.is_absent() ? Value::dict() : to_dict(source);
  for (const Keyword& keyword : args.keywords) made.as_dict().set_key(keyword.name, keyword.value);
  return made;
}

/// `dict` itself, which also has `fromkeys`.
class DictType final : public Object {
 public:
  std::string_view type_name() const override { return "type"; }
  std::string repr() const override { return "<class 'dict'>"; }
  Method method(std::string_view name) const override {
    return name == "fromkeys" ? find_builtin_method(Value::dict(), name) : nullptr;
  }
  bool callable() const override { return true; }
  Value call(Vm& /*vm*/, const Args& args) override { return make_dict(args); }
};

class Namespace final : public Object {
 public:
  explicit Namespace(const Args& args) : attributes_(make_dict(args)) {}

  void set(const Value& name, Value value) { attributes_.as_dict().set_key(name, std::move(value)); }

  std::string_view type_name() const override { return "Namespace"; }
  std::string repr() const override { return fmt::format("<Namespace {}>", jinja::repr(attributes_)); }
  Value attribute(std::string_view name) const override { return attributes_[name]; }

 private:
  Value attributes_;
};

class Cycler final : public Object {
 public:
  explicit Cycler(const Args& args) : items_(args.positional.begin(), args.positional.end()) {
    expect_no_keywords(args, "cycler");
    if (items_.empty()) throw compilation_error("cycler() needs at least one item");
  }

  std::string_view type_name() const override { return "Cycler"; }
  Method method(std::string_view name) const override {
    return name == "next" ? builtin<next>(name).method : name == "reset" ? builtin<reset>(name).method : nullptr;
  }
  Value attribute(std::string_view name) const override {
    if (name == "current") return items_[position_];
    if (name == "items") return Value::tuple(items_);
    return name == "pos" ? Value(position_) : Value::absent();
  }

 private:
  static Value next(const Value& self, const Args& args) {
    args.expect_none("next");
    Cycler& cycler = *self.as<Cycler>();
    return cycler.items_[std::exchange(cycler.position_, (cycler.position_ + 1) % cycler.items_.size())];
  }

  static Value reset(const Value& self, const Args& args) {
    args.expect_none("reset");
    self.as<Cycler>()->position_ = 0;
    return {};
  }

  Values items_;
  std::size_t position_ = 0;
};

Value make_joiner(const Args& args) {
  const Value separator = value_or(args.bind("joiner", {"sep"}, 0)[0], ", ");
  return make_function("joiner", [separator, next = Value("")](Vm& /*vm*/, const Args& given) mutable {
    given.expect_none("a joiner");
    return std::exchange(next, separator);
  });
}

void append_filler(std::string& out, std::size_t words) {
  static const Pieces vocabulary = split_words(
      "lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor incididunt ut labore et dolore "
      "magna aliqua enim ad minim veniam quis nostrud exercitation ullamco laboris nisi aliquip ex ea commodo");
  constexpr std::size_t kWordsPerSentence = 12;
  for (std::size_t i = 0; i < words; ++i) {
    const std::string_view word = vocabulary[random_below(vocabulary.size())];
    const bool opens = i % kWordsPerSentence == 0;
    if (i > 0) out += opens ? ". " : " ";
    append_checked(out, unicode::change_case(word, opens ? unicode::Case::kCapitalized : unicode::Case::kLower));
  }
  out += '.';
}

Value lipsum(const Args& args) {
  const auto [n, html, min, max] = args.bind("lipsum", {"n", "html", "min", "max"}, 0);
  const std::size_t paragraphs = size_or(n, 5, "n");
  const std::size_t fewest = size_or(min, 20, "min");
  const std::size_t most = size_or(max, 100, "max");
  if (fewest >= most) throw compilation_error("lipsum() needs min to be below max");
  check_item_count(saturating_product(paragraphs, most));
  const bool tagged = flag_or(html, true);
  std::string out;
  for (std::size_t i = 0; i < paragraphs; ++i) {
    if (i > 0) out += tagged ? "\n" : "\n\n";
    if (tagged) out += "<p>";
    append_filler(out, fewest + random_below(most - fewest));
    if (tagged) out += "</p>";
  }
  return tagged ? make_markup(out) : out;
}

template <typename T>
Value construct(const Args& args) {
  return Value::make<T>(args);
}

template <Value (*Call)(const Args&)>
std::pair<std::string_view, Value> function(std::string_view name) {
  return {name, make_function(name, [](Vm& /*vm*/, const Args& args) { return Call(args); })};
}

}  // namespace

Value find_builtin_global(std::string_view name) {
  // Never freed: threads may still look names up while the process exits.
  static const Value* const globals = new Value(Value::dict({
      function<make_range>("range"),
      {"dict", Value::make<DictType>()},
      function<construct<Namespace>>("namespace"),
      function<construct<Cycler>>("cycler"),
      function<make_joiner>("joiner"),
      function<lipsum>("lipsum"),
  }));
  return (*globals)[name];
}

void assign_namespace(const Value& target, const Value& name, Value value) {
  auto* space = target.as<Namespace>();
  if (space == nullptr) {
    throw compilation_error("cannot assign attribute on non-namespace object")
        .hint("Make the object with namespace(), or change a dict with update().");
  }
  space->set(name, std::move(value));
}

}  // namespace flowstone::jinja
