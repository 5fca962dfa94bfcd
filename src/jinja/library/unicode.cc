#include "jinja/library/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"

namespace flowstone::jinja::unicode {
namespace {

struct Interval {
  char32_t first;
  char32_t last;
};

// Properties of the Unicode database that utf8proc does not carry.
constexpr auto kOtherDigits = std::to_array<Interval>(
    {{0xB2, 0xB3},     {0xB9, 0xB9},       {0x1369, 0x1371},   {0x19DA, 0x19DA},   {0x2070, 0x2070},
     {0x2074, 0x2079}, {0x2080, 0x2089},   {0x2460, 0x2468},   {0x2474, 0x247C},   {0x2488, 0x2490},
     {0x24EA, 0x24EA}, {0x24F5, 0x24FD},   {0x24FF, 0x24FF},   {0x2776, 0x277E},   {0x2780, 0x2788},
     {0x278A, 0x2792}, {0x10A40, 0x10A43}, {0x10E60, 0x10E68}, {0x11052, 0x1105A}, {0x1F100, 0x1F10A}});
constexpr auto kOtherLowercase = std::to_array<Interval>({{0xAA, 0xAA},
                                                          {0xBA, 0xBA},
                                                          {0x2B0, 0x2B8},
                                                          {0x2C0, 0x2C1},
                                                          {0x2E0, 0x2E4},
                                                          {0x345, 0x345},
                                                          {0x37A, 0x37A},
                                                          {0x1D2C, 0x1D6A},
                                                          {0x1D78, 0x1D78},
                                                          {0x1D9B, 0x1DBF},
                                                          {0x2071, 0x2071},
                                                          {0x207F, 0x207F},
                                                          {0x2090, 0x209C},
                                                          {0x2170, 0x217F},
                                                          {0x24D0, 0x24E9}});
constexpr auto kOtherUppercase = std::to_array<Interval>({{0x2160, 0x216F}, {0x24B6, 0x24CF}});
constexpr std::u32string_view kHanNumerals = U"零一二三四五六七八九十百千万萬亿億兆";

bool within(std::span<const Interval> intervals, char32_t code) {
  return std::ranges::any_of(intervals, [code](Interval i) { return code >= i.first && code <= i.last; });
}

utf8proc_category_t category(char32_t code) { return utf8proc_category(static_cast<utf8proc_int32_t>(code)); }

bool in_categories(char32_t code, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t found = category(code);
  return found >= first && found <= last;
}

bool is_cased(char32_t code) { return is_lower(code) || is_capital(code); }

bool is_case_ignorable(char32_t code) {
  const utf8proc_category_t found = category(code);
  return std::u32string_view(U"'.:·’").find(code) != std::u32string_view::npos || found == UTF8PROC_CATEGORY_MN ||
         found == UTF8PROC_CATEGORY_ME || found == UTF8PROC_CATEGORY_CF || found == UTF8PROC_CATEGORY_LM ||
         found == UTF8PROC_CATEGORY_SK;
}

std::u32string fold(char32_t code) {
  std::array<utf8proc_int32_t, 4> codes{};
  const auto size = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(code), codes.data(), codes.size(),
                                            UTF8PROC_CASEFOLD, nullptr);
  return {codes.begin(), codes.begin() + std::clamp<utf8proc_ssize_t>(size, 0, codes.size())};
}

char32_t mapped(utf8proc_int32_t (*mapping)(utf8proc_int32_t), char32_t code) {
  return static_cast<char32_t>(mapping(static_cast<utf8proc_int32_t>(code)));
}

/// A small letter whose capital is several letters (ß, ﬁ) is one that folds to several.
void append_upper(std::string& out, char32_t code) {
  const std::u32string folded = is_upper(code) ? std::u32string() : fold(code);
  for (const char32_t part : folded.size() > 1 ? folded : std::u32string(1, code)) {
    utf8::append(out, mapped(utf8proc_toupper, part));
  }
}

void append_title(std::string& out, char32_t code) {
  const char32_t simple = mapped(utf8proc_totitle, code);
  const std::u32string folded = fold(code);
  if (!is_lower(code) || folded.size() < 2 || category(simple) == UTF8PROC_CATEGORY_LT) {
    utf8::append(out, simple);
    return;
  }
  bool started = false;
  for (const char32_t part : folded) {
    utf8::append(out, started ? part : mapped(utf8proc_totitle, part));
    started = started || is_cased(part);
  }
}

bool ends_word(std::string_view before, std::string_view after) {
  before.remove_suffix(take_last_while(before, is_case_ignorable).size());
  after.remove_prefix(take_while(after, is_case_ignorable).size());
  return !before.empty() && is_cased(last(before).code) && (after.empty() || !is_cased(utf8::first(after).code));
}

void append_lower(std::string& out, char32_t code, std::string_view before, std::string_view after) {
  if (code == U'İ') {
    out += "i\u0307";
  } else {
    utf8::append(out, code == U'Σ' && ends_word(before, after) ? U'ς' : mapped(utf8proc_tolower, code));
  }
}

/// kLower, kUpper, kFolded or kTitle: what becomes of one character.
Case case_of_character(Case to, char32_t code, bool first, bool after_cased) {
  if (to == Case::kSwapped) return is_upper(code) ? Case::kLower : is_lower(code) ? Case::kUpper : Case::kTitle;
  if (to == Case::kTitle) return after_cased ? Case::kLower : Case::kTitle;
  if (to == Case::kCapitalized) return first ? Case::kTitle : Case::kLower;
  return to;
}

bool has_only_case(std::string_view text, bool (*wanted)(char32_t)) {
  bool seen = false;
  return consists_of(text,
                     [&](char32_t code) {
                       seen = seen || wanted(code);
                       return wanted(code) || !is_cased(code);
                     }) &&
         seen;
}

}  // namespace

bool is_space(char32_t code) {
  if (code < 0x80) return code == ' ' || (code >= '\t' && code <= '\r') || (code >= 0x1C && code <= 0x1F);
  return code == 0x85 || in_categories(code, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool is_line_break(char32_t code) {
  return (code >= '\n' && code <= '\r') || (code >= 0x1C && code <= 0x1E) || code == 0x85 || code == 0x2028 ||
         code == 0x2029;
}

bool is_letter(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO); }

bool is_decimal(char32_t code) { return category(code) == UTF8PROC_CATEGORY_ND; }

bool is_digit(char32_t code) { return is_decimal(code) || within(kOtherDigits, code); }

bool is_numeric(char32_t code) {
  return in_categories(code, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO) ||
         kHanNumerals.find(code) != std::u32string_view::npos;
}

bool is_alphanumeric(char32_t code) { return is_letter(code) || is_numeric(code); }

bool is_word(char32_t code) { return code == '_' || is_alphanumeric(code); }

bool is_printable(char32_t code) {
  return code == ' ' || in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_SO);
}

bool starts_identifier(char32_t code) {
  return code == '_' || is_letter(code) || category(code) == UTF8PROC_CATEGORY_NL;
}

bool continues_identifier(char32_t code) {
  return starts_identifier(code) || is_decimal(code) || category(code) == UTF8PROC_CATEGORY_PC ||
         in_categories(code, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_MC);
}

bool is_lower(char32_t code) {
  return category(code) == UTF8PROC_CATEGORY_LL || (code >= 0x80 && within(kOtherLowercase, code));
}

bool is_upper(char32_t code) { return category(code) == UTF8PROC_CATEGORY_LU || within(kOtherUppercase, code); }

bool is_capital(char32_t code) { return is_upper(code) || category(code) == UTF8PROC_CATEGORY_LT; }

int decimal_value(char32_t code) {
  // Unicode keeps each script's digits together, from zero to nine.
  int before = 0;
  while (is_decimal(--code)) ++before;
  return before % 10;
}

std::string change_case(std::string_view text, Case to) {
  spend_work(text.size() * kWorkPerItem / 2);
  if (to <= Case::kFolded && utf8::is_ascii(text)) return to == Case::kUpper ? upper(text) : lower(text);
  std::string out;
  out.reserve(text.size());
  bool after_cased = false;
  for_each(text, [&](char32_t code, std::string_view bytes) {
    const auto offset = static_cast<std::size_t>(bytes.data() - text.data());
    const Case target = case_of_character(to, code, offset == 0, after_cased);
    after_cased = is_cased(code);
    if (!after_cased) {
      out += bytes;
    } else if (target == Case::kLower) {
      append_lower(out, code, text.substr(0, offset), text.substr(offset + bytes.size()));
    } else if (target == Case::kUpper) {
      append_upper(out, code);
    } else if (target == Case::kTitle) {
      append_title(out, code);
    } else {
      for (const char32_t part : fold(code)) utf8::append(out, part);
    }
  });
  return out;
}

bool is_lower_text(std::string_view text) { return has_only_case(text, is_lower); }

bool is_upper_text(std::string_view text) { return has_only_case(text, is_upper); }

utf8::Character last(std::string_view text) {
  std::size_t size = 1;
  while (size < std::min<std::size_t>(4, text.size()) &&
         (static_cast<unsigned char>(text[text.size() - size]) & 0xC0U) == 0x80) {
    ++size;
  }
  const utf8::Character character = utf8::first(text.substr(text.size() - size));
  return character.size == size ? character : utf8::Character{utf8::kReplacement, 1};
}

std::string_view take(std::string_view text, std::size_t count) {
  if (utf8::is_ascii(text.substr(0, count))) return text.substr(0, count);
  return take_while(text, [&count](char32_t /*code*/) { return count-- > 0; });
}

}  // namespace flowstone::jinja::unicode
