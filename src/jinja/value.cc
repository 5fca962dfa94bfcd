#include "jinja/value.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <cstring>
#include <memory>
#include <mutex>
#include <new>
#include <unordered_map>

#include "jinja/object.h"
#include "jinja/utf8.h"

namespace flowstone::jinja {
namespace {

std::size_t text_bytes(std::size_t size) { return sizeof(Text) + size + 1; }

Text* make_text(std::string_view text) {
  auto* made = ::new (Counted::operator new(text_bytes(text.size()))) Text;
  made->size = text.size();
  char* characters = reinterpret_cast<char*>(made + 1);
  characters[text.copy(characters, text.size())] = '\0';
  return made;
}

/// Shared by all ASCII strings.
constinit const Text::Offsets kNoOffsets;

void free_container(Kind kind, Counted* counted) {
  if (kind == Kind::kDict) {
    delete static_cast<Dict*>(counted);
  } else if (kind == Kind::kObject) {
    delete static_cast<Object*>(counted);
  } else {
    delete static_cast<List*>(counted);
  }
}

}  // namespace

void* Counted::operator new(std::size_t bytes) { return Metered<char>().allocate(bytes); }

void Counted::operator delete(void* memory, std::size_t bytes) noexcept {
  Metered<char>().deallocate(static_cast<char*>(memory), bytes);
}

const Text::Offsets& Text::starts() const {
  const Offsets* known = starts_.load(std::memory_order_acquire);
  if (known != nullptr) return *known;
  if (utf8::is_ascii(view())) {
    starts_.store(&kNoOffsets, std::memory_order_release);
    return kNoOffsets;
  }
  auto found = std::make_unique<Offsets>();
  for (std::size_t at = 0; at < size; at += utf8::first(view().substr(at)).size) found->push_back(at);
  found->push_back(size);
  // Another thread may have got there first.
  return starts_.compare_exchange_strong(known, found.get(), std::memory_order_acq_rel) ? *found.release() : *known;
}

Value::Value(std::string_view text) : Value(Kind::kString, make_text(text)) {}

Value Value::undefined(std::string_view reason) { return {Kind::kUndefined, make_text(reason)}; }

Value Value::interned(std::string_view text) {
  // Each thread caches the names that it has met, and finds them there without the lock unless other names have
  // displaced them.
  constexpr std::size_t kPlaces = 4;
  thread_local std::array<Text*, 4096> seen{};
  const std::uint32_t hash = hash_text(text);
  Text** place = nullptr;
  for (std::size_t i = 0; i < kPlaces; ++i) {
    place = &seen[(hash + i) % seen.size()];
    if (*place == nullptr) break;
    if ((*place)->view() == text) return {Kind::kString, *place};
  }

  static std::mutex mutex;
  static auto* const all = new std::unordered_map<std::string_view, Text*>;
  const std::lock_guard lock(mutex);
  auto found = all->find(text);
  if (found == all->end()) {
    Text* made = make_text(text);
    made->references_ = Counted::kImmortal;
    made->hash = hash;
    found = all->emplace(made->view(), made).first;
  }
  return {Kind::kString, *place = found->second};
}

Value Value::list(Values items) { return {Kind::kList, new List(std::move(items))}; }

Value Value::list_of(const std::vector<std::string>& texts) { return list({texts.begin(), texts.end()}); }

Value Value::tuple(Values items) { return {Kind::kTuple, new List(std::move(items))}; }

Value Value::dict() { return {Kind::kDict, new Dict}; }

Value Value::dict(std::initializer_list<std::pair<std::string_view, Value>> entries) {
  Value made = dict();
  made.as_dict().reserve(entries.size());
  for (const auto& [key, value] : entries) made.as_dict().set(key, value);
  return made;
}

Value Value::share(const Object& object) {
  Value shared(Kind::kObject, const_cast<Object*>(&object));
  shared.retain();
  return shared;
}

Value Value::marked(bool markup) const {
  Value copy = *this;
  copy.tag_.markup = markup && is_string();
  return copy;
}

bool Value::truthy() const {
  switch (tag_.kind) {
    case Kind::kBool:
    case Kind::kInt:
      return payload_.integer != 0;
    case Kind::kFloat:
      return payload_.real != 0;
    case Kind::kString:
      return as_text().size != 0;
    case Kind::kList:
    case Kind::kTuple:
      return !as_list().empty();
    case Kind::kDict:
      return !as_dict().empty();
    case Kind::kObject:
      return as_object().truthy();
    default:
      return false;
  }
}

const Value& Value::operator[](std::string_view key) const {
  static const Value nothing = absent();
  const Value* found = is_dict() ? as_dict().find(key) : nullptr;
  return found != nullptr ? *found : nothing;
}

void Value::release() const {
  std::atomic<std::uint32_t>& references = payload_.counted->references_;
  // Nobody can copy the last reference meanwhile, so dropping it takes no locked instruction.
  const std::uint32_t count = references.load(std::memory_order_acquire);
  if (count == 1 || (count < Counted::kImmortal && references.fetch_sub(1, std::memory_order_acq_rel) == 1)) destroy();
}

void Value::destroy() const {
  if (tag_.kind <= Kind::kString) {
    const Text::Offsets* starts = as_text().starts_.load(std::memory_order_relaxed);
    if (starts != &kNoOffsets) delete starts;
    Counted::operator delete(payload_.counted, text_bytes(as_text().size));
    return;
  }
  // A template can nest lists a million deep in a loop, so below a fixed depth freeing goes by a queue.
  constexpr int kDeepest = 200;
  using Queue = std::vector<std::pair<Kind, Counted*>>;
  thread_local int depth = 0;
  thread_local Queue* queue = nullptr;
  if (depth >= kDeepest) {
    if (queue == nullptr) queue = new Queue;
    queue->emplace_back(tag_.kind, payload_.counted);
    return;
  }
  ++depth;
  free_container(tag_.kind, payload_.counted);
  if (depth == 1 && queue != nullptr) {
    while (!queue->empty()) {
      const auto [kind, counted] = queue->back();
      queue->pop_back();
      free_container(kind, counted);
    }
    delete std::exchange(queue, nullptr);
  }
  --depth;
}

std::uint32_t hash_text(std::string_view text) {
  const auto hash = static_cast<std::uint32_t>(XXH3_64bits(text.data(), text.size()));
  return hash != 0 ? hash : 1;
}

}  // namespace flowstone::jinja
