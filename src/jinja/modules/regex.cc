#include "jinja/modules/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/error.h"
#include "base/interrupt.h"
#include "jinja/meter.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

/// Backtracking steps of one attempt to match: a fraction of a second, plus an allowance that grows with the subject.
constexpr std::size_t kMatchSteps = 20'000'000;
constexpr std::size_t kMatchStepsPerByte = 16;
/// The memory limit for the positions that one attempt to match may have to backtrack to.
constexpr std::size_t kMatchMemoryBytes = std::size_t{512} << 20U;
/// Below this size, generating machine code takes longer than interpreting. Above it, the interpreter's search for a
/// caseless first letter would rescan the rest of the subject at every match.
constexpr std::size_t kJitSubjectBytes = 4096;
constexpr std::size_t kCachedPatterns = 512;
constexpr std::size_t kWorkPerMatch = 30 * kWorkPerStep;
constexpr std::size_t kWorkPerByte = 16;

template <auto kFree>
struct Free {
  void operator()(auto* pointer) const { kFree(pointer); }
};

template <typename T, auto kFree>
using Owned = std::unique_ptr<T, Free<kFree>>;

PCRE2_SPTR code_units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data()); }

std::string pcre_message(int code) {
  std::array<char, 256> text{};
  pcre2_get_error_message(code, reinterpret_cast<PCRE2_UCHAR*>(text.data()), text.size());
  return text.data();
}

struct Compiled {
  Compiled(std::string_view pattern, std::uint32_t flags) : source(pattern), syntax(translate_regex(pattern, flags)) {
    const Owned<pcre2_compile_context, pcre2_compile_context_free> context(pcre2_compile_context_create(nullptr));
    pcre2_set_newline(context.get(), PCRE2_NEWLINE_LF);
    pcre2_set_compile_extra_options(context.get(), PCRE2_EXTRA_ALLOW_SURROGATE_ESCAPES);
    int problem = 0;
    PCRE2_SIZE offset = 0;
    code.reset(pcre2_compile(code_units(syntax.pcre), syntax.pcre.size(), PCRE2_UTF | PCRE2_UCP | PCRE2_ALT_CIRCUMFLEX,
                             &problem, &offset, context.get()));
    if (code == nullptr)
      throw compilation_error("Invalid regular expression {}: {}", repr(source), pcre_message(problem));
  }

  std::string source;
  RegexSyntax syntax;
  Owned<pcre2_code, pcre2_code_free> code;
};

std::shared_ptr<const Compiled> cached(std::string_view pattern, std::uint32_t flags) {
  // Each key points into its own value.
  thread_local std::map<std::pair<std::uint32_t, std::string_view>, std::shared_ptr<const Compiled>> cache;
  if (const auto found = cache.find({flags, pattern}); found != cache.end()) return found->second;
  if (cache.size() == kCachedPatterns) cache.clear();
  auto compiled = std::make_shared<const Compiled>(pattern, flags);
  cache[{flags, compiled->source}] = compiled;
  return compiled;
}

Error match_error(int code, std::string_view pattern) {
  if (code == PCRE2_ERROR_MATCHLIMIT || code == PCRE2_ERROR_HEAPLIMIT || code == PCRE2_ERROR_DEPTHLIMIT ||
      code == PCRE2_ERROR_JIT_STACKLIMIT) {
    return compilation_error("The regular expression {} backtracks too much on this text", repr(pattern))
        .hint(
            "Look for a repetition within a repetition, such as (a+)+, and rewrite it or make it possessive: (a++)+.");
  }
  return compilation_error("The regular expression {} cannot run on this text: {}", repr(pattern), pcre_message(code));
}

}  // namespace

std::shared_ptr<const RegexSyntax> compile_regex(std::string_view pattern, std::uint32_t flags) {
  const std::shared_ptr<const Compiled> compiled = cached(pattern, flags);
  return {compiled, &compiled->syntax};
}

struct Scanner::State {
  std::shared_ptr<const Compiled> compiled;
  Owned<pcre2_match_data, pcre2_match_data_free> data;
  Owned<pcre2_match_context, pcre2_match_context_free> context{pcre2_match_context_create(nullptr)};
  Owned<pcre2_jit_stack, pcre2_jit_stack_free> stack;
};

Scanner::Scanner(std::string_view pattern, std::uint32_t flags, std::string_view subject, std::size_t start)
    : state_(std::make_unique<State>()), subject_(subject), position_(start) {
  State& state = *state_;
  state.compiled = cached(pattern, flags);
  spans_.resize(state.compiled->syntax.group_names.size());
  state.data.reset(pcre2_match_data_create(spans_.size(), nullptr));
  pcre2_set_match_limit(state.context.get(),
                        std::min<std::size_t>(kMatchSteps + kMatchStepsPerByte * subject.size(), UINT32_MAX));
  pcre2_set_heap_limit(state.context.get(), kMatchMemoryBytes >> 10U);
  if (subject.size() < kJitSubjectBytes) {
    options_ = PCRE2_NO_JIT;
    return;
  }
  pcre2_jit_compile(state.compiled->code.get(), PCRE2_JIT_COMPLETE);
  state.stack.reset(pcre2_jit_stack_create(std::size_t{32} << 10U, kMatchMemoryBytes, nullptr));
  pcre2_jit_stack_assign(state.context.get(), nullptr, state.stack.get());
}

Scanner::~Scanner() = default;

bool Scanner::next(Anchor anchor) {
  check_interrupt();
  if (position_ > subject_.size()) return false;
  std::uint32_t options = options_;
  if (anchor != Anchor::kNone) options |= PCRE2_ANCHORED;
  if (anchor == Anchor::kBoth) options |= PCRE2_ENDANCHORED;
  if (spans_[0].matched() && spans_[0].begin == spans_[0].end) options |= PCRE2_NOTEMPTY_ATSTART;
  const int result = pcre2_match(state_->compiled->code.get(), code_units(subject_), subject_.size(), position_,
                                 options, state_->data.get(), state_->context.get());
  const std::size_t reached = result > 0                ? pcre2_get_ovector_pointer(state_->data.get())[1]
                              : anchor == Anchor::kNone ? subject_.size()
                                                        : position_;
  spend_work(kWorkPerMatch + (reached - position_) * kWorkPerByte);
  if (result == PCRE2_ERROR_NOMATCH) return false;
  if (result < 0) throw match_error(result, state_->compiled->source);
  // The first search has checked all of the subject that a later one can reach.
  options_ |= PCRE2_NO_UTF_CHECK;
  const PCRE2_SIZE* offsets = pcre2_get_ovector_pointer(state_->data.get());
  for (std::size_t i = 0; i < spans_.size(); ++i) {
    spans_[i] = i < static_cast<std::size_t>(result) ? Span{offsets[2 * i], offsets[2 * i + 1]} : Span{};
  }
  position_ = spans_[0].end;
  return true;
}

std::string escape_regex(std::string_view text) {
  constexpr std::string_view kSpecial = "\t\n\v\f\r #$&()*+-.?[\\]^{|}~";
  std::string escaped;
  for (const char c : text) {
    if (kSpecial.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

char control_escape(char32_t letter) {
  const std::size_t index = std::u32string_view(U"afnrtv").find(letter);
  return index == std::u32string_view::npos ? '\0' : "\a\f\n\r\t\v"[index];
}

NumberEscape read_number_escape(std::string_view text, bool in_class) {
  const auto run_of = [&](std::string_view digits, std::size_t most) {
    return std::min({text.substr(0, most).find_first_not_of(digits), most, text.size()});
  };
  const std::size_t octal = run_of("01234567", 3);
  const bool is_group = !in_class && text[0] != '0' && octal < 3;
  NumberEscape escape{is_group, 0, is_group ? run_of("0123456789", 2) : octal};
  for (const char digit : text.substr(0, escape.digits))
    escape.value = escape.value * (is_group ? 10 : 8) + (digit - '0');
  if (escape.digits == 0 || escape.value > 0377)
    throw compilation_error("bad escape \\{}", text.substr(0, std::max<std::size_t>(octal, 1)));
  return escape;
}

}  // namespace flowstone::jinja
