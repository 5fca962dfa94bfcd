// Breaks a paragraph into lines.

#include <algorithm>

#include "base/error.h"
#include "jinja/library/strings.h"
#include "jinja/library/unicode.h"
#include "jinja/limits.h"

namespace flowstone::jinja {
namespace {

bool is_blank(char32_t code) { return code == ' ' || (code >= '\t' && code <= '\r'); }

bool is_letter(char32_t code) { return unicode::is_word(code) && !unicode::is_decimal(code); }

/// A text by character, with the places where a line may end.
class Paragraph {
 public:
  Paragraph(std::string_view text, bool break_on_hyphens) : text_(text), break_on_hyphens_(break_on_hyphens) {
    check_item_count(utf8::count(text));
    unicode::for_each(text, [this](char32_t code, std::string_view bytes) {
      codes_ += code;
      offsets_.push_back(offsets_.back() + bytes.size());
    });
  }

  std::size_t size() const { return codes_.size(); }
  /// 0 outside the text, also at positions that have wrapped below zero.
  char32_t at(std::size_t i) const { return i < size() ? codes_[i] : 0; }
  std::string_view between(std::size_t from, std::size_t to) const {
    return text_.substr(offsets_[from], offsets_[to] - offsets_[from]);
  }
  bool is_space(std::size_t from, std::size_t to) const {
    return from == to || unicode::consists_of(between(from, to), unicode::is_space);
  }

  /// Where the word, the dash or the run of blanks that starts here ends.
  std::size_t chunk_end(std::size_t start) const {
    if (const std::size_t end = dash_end(start); end != start) return end;
    const bool blank = is_blank(at(start));
    std::size_t end = start + 1;
    while (end < size() && is_blank(at(end)) == blank && dash_end(end) == end) {
      if (end > start + 1 && follows_hyphen(end)) break;
      ++end;
    }
    return end;
  }

  /// Where to cut a word that is too long: after its last hyphen that fits, or else at `limit`.
  std::size_t cut(std::size_t start, std::size_t limit) const {
    const std::u32string_view fitting = std::u32string_view(codes_).substr(start, limit - start);
    const std::size_t hyphen = break_on_hyphens_ ? fitting.rfind('-') : std::u32string_view::npos;
    return hyphen != std::u32string_view::npos && fitting.find_first_not_of('-') < hyphen ? start + hyphen + 1 : limit;
  }

 private:
  /// The end of two or more hyphens between words, or `start` if there are none here.
  std::size_t dash_end(std::size_t start) const {
    if (!break_on_hyphens_ || at(start) != '-') return start;
    const char32_t before = at(start - 1);
    if (!unicode::is_word(before) && std::u32string_view(U"!\"'&.,?").find(before) == std::u32string_view::npos) {
      return start;
    }
    const std::size_t end = std::min(codes_.find_first_not_of('-', start), size());
    return end >= start + 2 && unicode::is_word(at(end)) ? end : start;
  }

  /// Whether a hyphen comes before this position, with two letters on each side of it.
  bool follows_hyphen(std::size_t i) const {
    return break_on_hyphens_ && at(i - 1) == '-' && is_letter(at(i - 2)) &&
           is_letter(at(i - (at(i - 3) == '-' ? 4 : 3))) && is_letter(at(i)) &&
           is_letter(at(i + (at(i + 1) == '-' ? 2 : 1)));
  }

  std::string_view text_;
  bool break_on_hyphens_;
  std::u32string codes_;
  std::vector<std::size_t> offsets_{0};
};

}  // namespace

Pieces wrap_text(std::string_view text, const WrapStyle& style) {
  if (style.width == 0) throw compilation_error("The width to wrap at must be above 0");
  const Paragraph paragraph(text, style.break_on_hyphens);
  Pieces lines;
  // What is left of the current chunk lies between these two.
  std::size_t next = 0;
  std::size_t end = paragraph.chunk_end(0);
  const auto advance = [&] { next = std::exchange(end, paragraph.chunk_end(end)); };
  while (next < paragraph.size()) {
    if (!lines.empty() && paragraph.is_space(next, end)) advance();
    const std::size_t start = next;
    std::size_t last_chunk = next;
    for (; next < paragraph.size() && end - start <= style.width; advance()) last_chunk = next;
    if (next < paragraph.size() && end - next > style.width && (style.break_long_words || next == start)) {
      last_chunk = next;
      if (style.break_long_words) {
        next = paragraph.cut(next, start + style.width);
      } else {
        advance();
      }
    }
    const std::size_t stop = paragraph.is_space(last_chunk, next) ? last_chunk : next;
    if (stop > start) lines.push_back(paragraph.between(start, stop));
  }
  return lines;
}

}  // namespace flowstone::jinja
