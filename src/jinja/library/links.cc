// Finds web and mail addresses in text, for the `urlize` filter.

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "jinja/library/markup.h"
#include "jinja/library/strings.h"
#include "jinja/library/unicode.h"

namespace flowstone::jinja {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

bool is_label(std::string_view text, std::size_t shortest, std::size_t longest) {
  return unicode::consists_of(text, [](char32_t c) { return unicode::is_word(c) || c == '%' || c == '-'; }) &&
         utf8::count(text) >= shortest && utf8::count(text) <= longest;
}

bool is_run_of(std::string_view text, std::string_view alphabet, std::size_t shortest, std::size_t longest) {
  return text.size() >= shortest && text.size() <= longest && text.find_first_not_of(alphabet) == kNone;
}

bool is_number(std::string_view text, std::size_t longest) { return is_run_of(text, "0123456789", 1, longest); }

bool is_ip_address(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) {
    const Pieces groups = split_text(host.substr(1, host.size() - 2), ":");
    return groups.size() >= 3 && groups.size() <= 9 &&
           std::ranges::all_of(groups, [](std::string_view g) { return is_run_of(g, "0123456789abcdef", 0, 4); });
  }
  const Pieces groups = split_text(host, ".");
  return groups.size() == 4 && std::ranges::all_of(groups, [](std::string_view g) { return is_number(g, 3); });
}

/// Whether the host is a domain. Without a scheme or `www.` in front, only a name under one of the oldest top-level
/// domains counts.
bool is_domain(std::string_view host, bool announced) {
  Pieces labels = split_text(host, ".");
  const std::string_view top = labels.back();
  labels.pop_back();
  if (!std::ranges::all_of(
          labels, [=](std::string_view l) { return announced ? is_label(l, 1, kNone) : is_label(l, 2, 63); })) {
    return false;
  }
  if (announced) {
    return is_run_of(top, "abcdefghijklmnopqrstuvwxyz", 2, 63) ||
           (top.starts_with("xn--") && is_label(top, 6, 63) && !contains(top.substr(4), "-"));
  }
  constexpr std::array<std::string_view, 8> kOldest{"com", "net", "int", "edu", "gov", "org", "info", "mil"};
  return !labels.empty() && std::ranges::find(kOldest, top) != kOldest.end();
}

std::size_t scheme_size(std::string_view text) {
  return text.starts_with("https://") ? 8 : text.starts_with("http://") ? 7 : 0;
}

bool is_web_address(std::string_view word) {
  const std::string text = lower(word);
  const std::size_t scheme = scheme_size(text);
  std::string_view host = std::string_view(text).substr(scheme);
  host = host.substr(0, host.find_first_of("/?#"));
  if (const std::size_t colon = host.rfind(':'); colon != kNone && is_number(host.substr(colon + 1), 5)) {
    host = host.substr(0, colon);
  }
  if (scheme > 0) return is_domain(host, true) || is_ip_address(host);
  return host.starts_with("www.") ? is_domain(host.substr(4), true) : is_domain(host, false);
}

bool is_mail_address(std::string_view word) {
  const std::size_t at = word.rfind('@');
  if (at == kNone || at == 0) return false;
  const std::string_view domain = word.substr(at + 1);
  const std::size_t dot = domain.rfind('.');
  return dot != kNone && unicode::is_word(utf8::first(domain).code) &&
         unicode::consists_of(domain, [](char32_t c) { return unicode::is_word(c) || c == '.' || c == '-'; }) &&
         unicode::consists_of(domain.substr(dot + 1), unicode::is_word);
}

std::string shown_address(std::string_view word, std::optional<std::int64_t> limit) {
  const auto size = static_cast<std::int64_t>(utf8::count(word));
  if (!limit || size <= *limit) return std::string(word);
  return fmt::format("{}...", unicode::take(word, *limit >= 0 ? *limit : std::max<std::int64_t>(size + *limit, 0)));
}

std::string linked(std::string_view word, const LinkStyle& style) {
  if (is_web_address(word)) {
    return fmt::format(R"(<a href="{}{}"{}>{}</a>)", scheme_size(word) > 0 ? "" : "https://", word, style.attributes,
                       shown_address(word, style.limit));
  }
  const bool announced = word.starts_with("mailto:");
  const std::string_view mail = word.substr(announced ? 7 : 0);
  const bool bare = !word.starts_with("www.") && !word.starts_with('@') && !contains(word, ":");
  if ((announced || bare) && is_mail_address(mail)) return fmt::format(R"(<a href="mailto:{0}">{0}</a>)", mail);
  if (std::ranges::any_of(style.schemes, [word](const std::string& s) { return word.starts_with(s) && word != s; })) {
    return fmt::format(R"(<a href="{0}"{1}>{0}</a>)", word, style.attributes);
  }
  return std::string(word);
}

std::size_t opening_size(std::string_view word) { return word.starts_with('(') ? 1 : word.starts_with("&lt;") ? 4 : 0; }

std::size_t closing_size(std::string_view word) {
  return word.ends_with("&gt;") ? 4 : word.ends_with(')') || word.ends_with('.') || word.ends_with(',') ? 1 : 0;
}

std::size_t occurrences(std::string_view text, std::string_view part) { return split_text(text, part).size() - 1; }

/// The word without the punctuation around it, but with the brackets that close ones within it.
std::string_view core_of(std::string_view word) {
  while (opening_size(word) > 0) word.remove_prefix(opening_size(word));
  std::string_view core = word;
  while (closing_size(core) > 0) core.remove_suffix(closing_size(core));
  for (const auto& [open, close] : {std::pair<std::string_view, std::string_view>{"(", ")"}, {"&lt;", "&gt;"}}) {
    const std::size_t opened = occurrences(core, open);
    for (std::size_t left = opened > occurrences(core, close) ? opened : 0, at = 0;
         left > 0 && (at = word.find(close, core.size())) != kNone; --left) {
      core = word.substr(0, at + close.size());
    }
  }
  return core;
}

}  // namespace

std::string link_addresses(std::string_view html, const LinkStyle& style) {
  std::string out;
  std::size_t done = 0;
  for (const std::string_view word : split_words(html)) {
    const std::string_view core = core_of(word);
    const auto start = static_cast<std::size_t>(core.data() - html.data());
    out += html.substr(done, start - done);
    append_checked(out, linked(core, style));
    done = start + core.size();
  }
  return out += html.substr(done);
}

}  // namespace flowstone::jinja
