#include "base/secrets.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <cstdint>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "base/text.h"

namespace flowstone {
namespace {

constexpr std::size_t kNone = std::string_view::npos;
/// A shorter secret is found by chance inside many words.
constexpr std::size_t kShortestRareSecret = 4;

/// Where scrub_data() replaces a secret, from the most places to the fewest.
enum class Reach : std::uint8_t { kEverywhere, kWholeWords, kNowhere };

struct Spelling {
  std::string text;
  bool is_variable = false;  ///< A variable's value is replaced everywhere in messages, as it is under dbt.
  Reach reach = Reach::kEverywhere;
};

bool is_alphanumeric(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

std::size_t find_word(std::string_view text, std::string_view word, std::size_t from = 0) {
  for (std::size_t at = text.find(word, from); at != kNone; at = text.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    const bool joins_left = at > 0 && is_alphanumeric(text[at - 1]) && is_alphanumeric(word.front());
    const bool joins_right = end < text.size() && is_alphanumeric(text[end]) && is_alphanumeric(word.back());
    if (!joins_left && !joins_right) return at;
  }
  return kNone;
}

std::string hide_word(std::string_view text, std::string_view word) {
  std::string out;
  std::size_t copied = 0;
  for (std::size_t at = 0; (at = find_word(text, word, copied)) != kNone; copied = at + word.size())
    out.append(text.substr(copied, at - copied)).append(kStars);
  return out.append(text.substr(copied));
}

class Secrets {
 public:
  Secrets() {
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view variable = *entry;
      if (variable.starts_with(kSecretPrefix)) add(trim(variable.substr(variable.find('=') + 1)), true);
    }
  }

  bool any() const { return any_; }

  void add(std::string_view value, bool is_variable) {
    if (value.empty()) return;
    const std::string escaped = replace_all(replace_all(value, "\\", "\\\\"), "\n", "\\n");
    const std::lock_guard lock(mutex_);
    for (const std::string& text : {std::string(value), replace_all(value, "'", "''"), escaped,
                                    replace_all(escaped, "\"", "\\\""), replace_all(escaped, "'", "\\'")}) {
      if (std::ranges::count(spellings_, text, &Spelling::text) > 0) continue;
      // Longest first, or a secret that contains another would be left partly showing.
      const auto shorter = std::ranges::find_if(spellings_, [&](const auto& s) { return s.text.size() < text.size(); });
      spellings_.insert(
          shorter, {text, is_variable, text.size() < kShortestRareSecret ? Reach::kWholeWords : Reach::kEverywhere});
    }
    any_ = true;
  }

  void publish(std::string_view name) {
    const std::lock_guard lock(mutex_);
    for (Spelling& spelling : spellings_) {
      if (spelling.reach == Reach::kNowhere || !contains(name, spelling.text)) continue;
      spelling.reach = find_word(name, spelling.text) == kNone ? Reach::kWholeWords : Reach::kNowhere;
    }
  }

  std::string scrub(std::string_view text, bool is_message) const {
    std::string out(text);
    if (!any_) return out;
    const std::shared_lock lock(mutex_);
    for (const Spelling& spelling : spellings_) {
      if (!contains(out, spelling.text)) continue;
      if (spelling.reach == Reach::kEverywhere || (is_message && spelling.is_variable)) {
        out = replace_all(out, spelling.text, kStars);
      } else if (spelling.reach == Reach::kWholeWords) {
        out = hide_word(out, spelling.text);
      } else if (!spelling.is_variable) {
        // A password that is also a public name is replaced only where it is a whole quoted string.
        for (const std::string_view quote : {"'", "\""})
          out = replace_all(out, concat({quote, spelling.text, quote}), concat({quote, kStars, quote}));
      }
    }
    return out;
  }

 private:
  mutable std::shared_mutex mutex_;
  std::vector<Spelling> spellings_;
  std::atomic<bool> any_ = false;
};

Secrets& secrets() {
  static Secrets all;
  return all;
}

/// Where the value starts in a line such as `password: x`, `'password': 'x'` or `password=x`.
std::size_t find_credential(std::string_view line) {
  const std::string text = lower(line);
  std::size_t first = kNone;
  for (const std::string_view word : {"password", "secret", "token", "access_key", "api_key", "private_key"}) {
    for (std::size_t at = text.find(word); at != kNone; at = text.find(word, at + 1)) {
      const std::size_t sign = text.find_first_not_of("'\"", at + word.size());
      const bool assigns = sign != kNone && (text[sign] == '=' || (text[sign] == ':' && text[sign + 1] != ':'));
      if (assigns) first = std::min(first, sign + 1);
    }
  }
  return first;
}

}  // namespace

bool has_secrets() { return secrets().any(); }
void add_password(std::string_view password) { secrets().add(trim(password), false); }
void add_public_name(std::string_view name) { secrets().publish(name); }
std::string scrub_secrets(std::string_view text) { return secrets().scrub(text, true); }
std::string scrub_data(std::string_view text) { return secrets().scrub(text, false); }

bool is_in_profiles(const Place& place) { return place.path.ends_with("/profiles.yml") && place.path[0] == '/'; }

bool names_credential(std::string_view key) {
  const std::string name = lower(key);
  return std::ranges::any_of(std::array{"password", "secret", "token", "_key", "connection_string"},
                             [&](const char* word) { return contains(name, word); });
}

std::string without_credentials(std::string_view text) {
  const std::size_t scheme = text.find("://");
  if (scheme == kNone) return std::string(text);
  std::string rest(text.substr(scheme + 3));
  // The last `@`, since a password may hold one, or a `/`. After a `/` it can also be part of a path.
  const std::size_t at = rest.rfind('@');
  if (at != kNone && (rest.find('/') > at || rest.find(':') < std::min(at, rest.find('/'))))
    rest.replace(0, at, kStars);
  if (const std::size_t query = rest.find('?'); query != kNone) rest.replace(query + 1, kNone, kStars);
  return concat({text.substr(0, scheme + 3), rest});
}

std::string without_credentials_in_line(std::string_view line) {
  std::string shown = without_credentials(line);
  const std::size_t value = find_credential(shown);
  return value == kNone ? shown : concat({std::string_view(shown).substr(0, value), " ", kStars});
}

}  // namespace flowstone
