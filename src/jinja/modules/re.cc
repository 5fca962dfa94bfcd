// The `re` module and its Pattern objects.
#include <algorithm>

#include "base/error.h"
#include "jinja/limits.h"
#include "jinja/modules/match.h"
#include "jinja/ops.h"
#include "jinja/utf8.h"
#include "jinja/vm.h"

namespace flowstone::jinja {
namespace {

Value to_pattern(const Value& pattern, const Value& flags) {
  const std::int64_t bits = int_or(flags, "flags", 0);
  if (pattern.as<Pattern>() == nullptr) {
    expect_string(pattern, "pattern");
    return Value::make<Pattern>(pattern, static_cast<std::uint32_t>(bits));
  }
  if (bits != 0) throw compilation_error("cannot process flags argument with a compiled pattern");
  return pattern;
}

/// The position of a character's index, clamped to the text.
Position position_of(std::string_view text, std::int64_t character) {
  Position position;
  for (; position.byte < text.size() && static_cast<std::int64_t>(position.character) < character;
       ++position.character) {
    position.byte += utf8::first(text.substr(position.byte)).size;
  }
  return position;
}

Search make_search(const Value& pattern, const Value& string, const Value& pos = 0,
                   const Value& endpos = Value::absent()) {
  const std::string_view text = expect_string(string, "string");
  const std::size_t end = endpos.is_absent() ? text.size() : position_of(text, expect_int(endpos, "endpos")).byte;
  return {pattern, string, position_of(text, int_or(pos, "pos", 0)), end};
}

/// The arguments of a search, which is a method if `self` is a Pattern and otherwise a function of the module.
Search bind_search(const Value& self, const Args& args, std::string_view function) {
  if (self.as<Pattern>() != nullptr) {
    const auto [string, pos, endpos] = args.bind(function, {"string", "pos", "endpos"}, 1);
    return make_search(self, string, pos, endpos);
  }
  const auto [pattern, string, flags] = args.bind(function, {"pattern", "string", "flags"}, 2);
  return make_search(to_pattern(pattern, flags), string);
}

template <Anchor kAnchor>
Value find_first(Vm& /*vm*/, const Value& self, const Args& args) {
  const Search search = bind_search(self, args,
                                    kAnchor == Anchor::kNone    ? "search"
                                    : kAnchor == Anchor::kStart ? "match"
                                                                : "fullmatch");
  Scanner scanner = search.scan();
  return scanner.next(kAnchor) ? make_match(search, scanner.spans(), search.begin) : Value();
}

void push(Values& items, Value item) {
  check_item_count(items.size() + 1);
  items.push_back(std::move(item));
}

Value findall(Vm& /*vm*/, const Value& self, const Args& args) {
  const Search search = bind_search(self, args, "findall");
  const std::string_view text = search.string.as_string();
  Values found;
  std::size_t bytes = 0;
  for (Scanner scanner = search.scan(); scanner.next();) {
    const std::vector<Span>& spans = scanner.spans();
    Values groups;
    for (std::size_t i = spans.size() == 1 ? 0 : 1; i < spans.size(); ++i) {
      check_string_size(bytes += spans[i].in(text).size());
      groups.emplace_back(spans[i].in(text));
    }
    push(found, groups.size() == 1 ? groups[0] : Value::tuple(std::move(groups)));
  }
  return Value::list(std::move(found));
}

Value finditer(Vm& /*vm*/, const Value& self, const Args& args) {
  const Search search = bind_search(self, args, "finditer");
  Values matches;
  Position position = search.begin;
  for (Scanner scanner = search.scan(); scanner.next();) {
    position = position.moved_to(scanner.spans()[0].begin, search.string.as_string());
    push(matches, make_match(search, scanner.spans(), position));
  }
  return make_iterator(Value::list(std::move(matches)));
}

/// Python's `count` and `maxsplit`: 0 is no limit, and a negative number allows nothing.
bool below_limit(std::int64_t done, std::int64_t limit) { return limit == 0 || done < limit; }

/// The new text and the number of replacements.
Value substitute(Vm& vm, const Search& search, const Value& repl, std::int64_t limit) {
  const std::string_view text = search.string.as_string();
  std::optional<Replacement> replacement;
  if (!repl.is_object() || !repl.as_object().callable())
    replacement.emplace(expect_string(repl, "repl"), search.compiled());
  std::string out;
  std::size_t copied = 0;
  std::int64_t count = 0;
  Position position;
  for (Scanner scanner = search.scan(); below_limit(count, limit) && scanner.next(); ++count) {
    const Span whole = scanner.spans()[0];
    out += text.substr(copied, whole.begin - copied);
    copied = whole.end;
    if (replacement) {
      replacement->append(out, text, scanner.spans());
      continue;
    }
    position = position.moved_to(whole.begin, text);
    const Value result = vm.call(repl, {make_match(search, scanner.spans(), position)});
    if (!result.is_none()) out += expect_string(result, "the result of repl");
    check_string_size(out.size());
  }
  out += text.substr(copied);
  return Value::tuple({out, count});
}

Value bind_substitute(Vm& vm, const Value& self, const Args& args, std::string_view function) {
  if (self.as<Pattern>() != nullptr) {
    const auto [repl, string, count] = args.bind(function, {"repl", "string", "count"}, 2);
    return substitute(vm, make_search(self, string), repl, int_or(count, "count", 0));
  }
  const auto [pattern, repl, string, count, flags] =
      args.bind(function, {"pattern", "repl", "string", "count", "flags"}, 3);
  return substitute(vm, make_search(to_pattern(pattern, flags), string), repl, int_or(count, "count", 0));
}

Value sub(Vm& vm, const Value& self, const Args& args) { return bind_substitute(vm, self, args, "sub").as_list()[0]; }
Value subn(Vm& vm, const Value& self, const Args& args) { return bind_substitute(vm, self, args, "subn"); }

Value split_text(const Search& search, std::int64_t limit) {
  const std::string_view text = search.string.as_string();
  Values pieces;
  std::size_t copied = 0;
  std::size_t bytes = 0;
  std::int64_t count = 0;
  for (Scanner scanner = search.scan(); below_limit(count, limit) && scanner.next(); ++count) {
    const std::vector<Span>& spans = scanner.spans();
    push(pieces, text.substr(copied, spans[0].begin - copied));
    for (std::size_t i = 1; i < spans.size(); ++i) {
      check_string_size(bytes += spans[i].in(text).size());
      push(pieces, spans[i].matched() ? Value(spans[i].in(text)) : Value());
    }
    copied = spans[0].end;
  }
  push(pieces, text.substr(copied));
  return Value::list(std::move(pieces));
}

Value split_method(Vm& /*vm*/, const Value& self, const Args& args) {
  if (self.as<Pattern>() != nullptr) {
    const auto [string, limit] = args.bind("split", {"string", "maxsplit"}, 1);
    return split_text(make_search(self, string), int_or(limit, "maxsplit", 0));
  }
  const auto [pattern, string, limit, flags] = args.bind("split", {"pattern", "string", "maxsplit", "flags"}, 2);
  return split_text(make_search(to_pattern(pattern, flags), string), int_or(limit, "maxsplit", 0));
}

Value compile_pattern(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto [pattern, flags] = args.bind("compile", {"pattern", "flags"}, 1);
  return to_pattern(pattern, flags);
}

Value escape(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto [pattern] = args.bind("escape", {"pattern"});
  const std::string escaped = escape_regex(expect_string(pattern, "pattern"));
  check_string_size(escaped.size());
  return escaped;
}

/// A template cannot observe the cache, so there is nothing to do.
Value purge(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  args.expect_none("purge");
  return {};
}

/// The first kPatternMethods of these are also the methods of a Pattern.
constexpr std::size_t kPatternMethods = 8;
constexpr NamedMethod kFunctions[] = {
    {"match", find_first<Anchor::kStart>},
    {"fullmatch", find_first<Anchor::kBoth>},
    {"search", find_first<Anchor::kNone>},
    {"sub", sub},
    {"subn", subn},
    {"split", split_method},
    {"findall", findall},
    {"finditer", finditer},
    {"compile", compile_pattern},
    {"escape", escape},
    {"purge", purge},
};

template <std::uint32_t kFlag>
Value flag() {
  return kFlag;
}

/// The long names come first, in the order in which a Pattern shows them.
constexpr std::size_t kShownFlags = 5;
constexpr Member kFlags[] = {
    {"IGNORECASE", flag<kIgnoreCase>},
    {"MULTILINE", flag<kMultiline>},
    {"DOTALL", flag<kDotAll>},
    {"VERBOSE", flag<kVerbose>},
    {"ASCII", flag<kAscii>},
    {"UNICODE", flag<kUnicode>},
    {"LOCALE", flag<kLocale>},
    {"NOFLAG", flag<0>},
    {"I", flag<kIgnoreCase>},
    {"M", flag<kMultiline>},
    {"S", flag<kDotAll>},
    {"X", flag<kVerbose>},
    {"A", flag<kAscii>},
    {"U", flag<kUnicode>},
    {"L", flag<kLocale>},
};

}  // namespace

std::optional<std::size_t> Pattern::find_group(const Value& group) const {
  const Strings& names = syntax_->group_names;
  std::size_t number = names.size();
  if (group.is_int() || group.is_bool()) number = static_cast<std::size_t>(group.as_int());
  if (group.is_string() && group.truthy()) number = std::ranges::find(names, group.as_string()) - names.begin();
  return number < names.size() ? std::optional(number) : std::nullopt;
}

std::size_t Pattern::group_number(const Value& group) const {
  if (const std::optional<std::size_t> number = find_group(group)) return *number;
  throw compilation_error("no such group: {} in the regular expression {}", jinja::repr(group), jinja::repr(source_));
}

std::string Pattern::repr() const {
  Strings names;
  for (const Member& each : std::span(kFlags).first(kShownFlags)) {
    if ((syntax_->flags & each.make().as_int()) != 0) names.push_back(fmt::format("re.{}", each.name));
  }
  const Value shown = get_slice(jinja::repr(source_), {}, 200, {});
  return fmt::format("re.compile({}{}{})", shown.as_string(), names.empty() ? "" : ", ", join(names, "|"));
}

Method Pattern::method(std::string_view name) const {
  return find_method(std::span(kFunctions).first(kPatternMethods), name);
}

Value Pattern::attribute(std::string_view name) const {
  const Strings& names = syntax_->group_names;
  if (name == "pattern") return source_;
  if (name == "flags") return syntax_->flags;
  if (name == "groups") return names.size() - 1;
  if (name != "groupindex") return Value::absent();
  Value numbers = Value::dict();
  for (std::size_t i = 1; i < names.size(); ++i) {
    if (!names[i].empty()) numbers.as_dict().set(names[i], i);
  }
  return numbers;
}

bool Pattern::equals(const Value& other) const {
  const auto* that = other.as<Pattern>();
  return that != nullptr && that->syntax_->flags == syntax_->flags && equal(that->source_, source_);
}

const ModuleSpec& re_module() {
  static constexpr ModuleSpec kSpec{"re", kFunctions, kFlags};
  return kSpec;
}

}  // namespace flowstone::jinja
