#include "jinja/enum_text.h"

#include <mutex>

namespace flowstone::jinja {
namespace {

/// Members are told from equal strings by their address, which costs other strings nothing.
Value member(std::string_view text, bool make) {
  static std::mutex mutex;
  static auto* const members = new Dict;
  const std::lock_guard lock(mutex);
  if (make && !members->contains(text)) members->set(text, text);
  const Value* found = members->find(text);
  return found != nullptr ? *found : Value();
}

}  // namespace

Value enum_text(std::string_view text) { return member(text, true); }

bool is_enum_text(const Value& value) { return value.is_string() && value.same_as(member(value.as_string(), false)); }

}  // namespace flowstone::jinja
