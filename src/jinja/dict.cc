#include <bit>

#include "jinja/library/markup.h"
#include "jinja/ops.h"
#include "jinja/value.h"

namespace flowstone::jinja {
namespace {

constexpr std::size_t kMissing = ~std::size_t{0};
constexpr std::size_t kLargestScanned = 32;

std::uint32_t hash_of(const Value& key) {
  if (key.is_string()) {
    const Text& text = key.as_text();
    std::uint32_t known = text.hash.load(std::memory_order_relaxed);
    if (known == 0) text.hash.store(known = hash_text(text.view()), std::memory_order_relaxed);
    return known;
  }
  if (is_markup(key)) return hash_of(without_markup(key));
  // Mixed, since the hash of an integer is the integer, and runs of them would crowd the slots.
  return static_cast<std::uint32_t>((hash(key) * 0x9E3779B97F4A7C15ULL) >> 32U);
}

auto same_text(std::string_view text) {
  return [text](const Value& key) {
    return key.is_string() ? key.as_string() == text : key.is_object() && equal(key, text);
  };
}

auto same_key(const Value& wanted) {
  return [&wanted](const Value& key) { return key.same_as(wanted) || equal(key, wanted); };
}

}  // namespace

template <typename Matches>
std::size_t Dict::position_of(std::uint32_t hash, Matches matches) const {
  if (slots_.empty()) {
    for (std::size_t i = 0; i < hashes_.size(); ++i) {
      if (hashes_[i] == hash && matches(entries_[i].key)) return i;
    }
    return kMissing;
  }
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t slot = hash & mask; slots_[slot] != 0; slot = (slot + 1) & mask) {
    const std::size_t i = slots_[slot] - 1;
    if (hashes_[i] == hash && matches(entries_[i].key)) return i;
  }
  return kMissing;
}

const Value* Dict::find(std::string_view key) const {
  const std::size_t i = position_of(hash_text(key), same_text(key));
  return i == kMissing ? nullptr : &entries_[i].value;
}

const Value* Dict::find_key(const Value& key) const {
  const std::size_t i = position_of(hash_of(key), same_key(key));
  return i == kMissing ? nullptr : &entries_[i].value;
}

void Dict::set(std::string_view key, Value value) {
  const std::uint32_t hash = hash_text(key);
  if (const std::size_t i = position_of(hash, same_text(key)); i != kMissing) {
    entries_[i].value = std::move(value);
  } else {
    append(hash, key, std::move(value));
  }
}

void Dict::set_key(Value key, Value value) {
  const std::uint32_t hash = hash_of(key);
  if (const std::size_t i = position_of(hash, same_key(key)); i != kMissing) {
    entries_[i].value = std::move(value);
  } else {
    append(hash, std::move(key), std::move(value));
  }
}

Value Dict::erase_key(const Value& key) {
  const std::size_t i = position_of(hash_of(key), same_key(key));
  if (i == kMissing) return Value::absent();
  Value removed = std::move(entries_[i].value);
  entries_.erase(entries_.begin() + static_cast<std::ptrdiff_t>(i));
  hashes_.erase(hashes_.begin() + static_cast<std::ptrdiff_t>(i));
  reindex();
  return removed;
}

void Dict::update(const Dict& other) {
  if (empty()) {
    entries_ = other.entries_;
    hashes_ = other.hashes_;
    slots_ = other.slots_;
    return;
  }
  for (const Entry& entry : other.entries_) set_key(entry.key, entry.value);
}

void Dict::reserve(std::size_t count) {
  entries_.reserve(count);
  hashes_.reserve(count);
}

void Dict::clear() {
  hashes_.clear();
  slots_.clear();
  entries_.clear();
}

void Dict::append(std::uint32_t hash, Value key, Value value) {
  entries_.push_back({std::move(key), std::move(value)});
  hashes_.push_back(hash);
  if (size() <= kLargestScanned) return;
  if (size() * 2 > slots_.size()) {
    reindex();
  } else {
    index(size() - 1);
  }
}

void Dict::index(std::size_t position) {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = hashes_[position] & mask;
  while (slots_[slot] != 0) slot = (slot + 1) & mask;
  slots_[slot] = static_cast<std::uint32_t>(position + 1);
}

void Dict::reindex() {
  slots_.clear();
  if (size() <= kLargestScanned) return;
  slots_.resize(std::bit_ceil(size() * 3));
  for (std::size_t i = 0; i < size(); ++i) index(i);
}

}  // namespace flowstone::jinja
