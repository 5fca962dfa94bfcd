#include <algorithm>
#include <bit>

#include "jinja/ops.h"
#include "jinja/value.h"

namespace flowstone::jinja {
namespace {

constexpr std::size_t kMissing = ~std::size_t{0};
constexpr std::size_t kLargestScanned = 32;
constexpr std::size_t kFirstCapacity = 2;

std::uint32_t hash_of(const Value& key) {
  if (key.is_string()) {
    const Text& text = key.as_text();
    std::uint32_t known = text.hash.load(std::memory_order_relaxed);
    if (known == 0) text.hash.store(known = hash_text(text.view()), std::memory_order_relaxed);
    return known;
  }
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

const Dict::Entry* Dict::next(std::size_t& place) const {
  place = std::max<std::size_t>(place, first_);
  while (place < entries_.size() && entries_[place].key.is_absent()) ++place;
  return place < entries_.size() ? &entries_[place++] : nullptr;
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
  if (!slots_.empty()) unindex(i);
  entries_[i].key = Value::absent();
  ++holes_;
  for (; !entries_.empty() && entries_.back().key.is_absent(); --holes_) {
    entries_.pop_back();
    hashes_.pop_back();
  }
  while (first_ < entries_.size() && entries_[first_].key.is_absent()) ++first_;
  if (slots_.empty() || holes_ > size() || empty()) reindex();
  return removed;
}

void Dict::update(const Dict& other) {
  if (!empty() || other.holes_ > 0) {
    for (const Entry& entry : other) set_key(entry.key, entry.value);
    return;
  }
  // Copied before anything changes, since the budget may refuse any of them.
  auto entries = other.entries_;
  auto hashes = other.hashes_;
  slots_ = Numbers(other.slots_);
  hashes_ = std::move(hashes);
  entries_ = std::move(entries);
}

void Dict::reserve(std::size_t count) {
  entries_.reserve(count);
  hashes_.reserve(count);
}

void Dict::clear() {
  holes_ = first_ = 0;
  hashes_.clear();
  slots_.clear();
  entries_.clear();
}

void Dict::append(std::uint32_t hash, Value key, Value value) {
  // Room comes first, so that the dict stays whole if the budget refuses it.
  if (slots_.empty() ? size() >= kLargestScanned : size() * 2 >= slots_.size()) reindex();
  if (hashes_.size() == hashes_.capacity()) hashes_.reserve(std::max(kFirstCapacity, hashes_.size() * 2));
  if (entries_.capacity() == 0) entries_.reserve(kFirstCapacity);
  entries_.push_back({std::move(key), std::move(value)});
  hashes_.push_back(hash);
  if (!slots_.empty()) index(entries_.size() - 1);
}

void Dict::index(std::size_t position) {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = hashes_[position] & mask;
  while (slots_[slot] != 0) slot = (slot + 1) & mask;
  slots_[slot] = static_cast<std::uint32_t>(position + 1);
}

void Dict::unindex(std::size_t position) {
  const std::size_t mask = slots_.size() - 1;
  std::size_t gap = hashes_[position] & mask;
  while (slots_[gap] != position + 1) gap = (gap + 1) & mask;
  // A search stops at an empty slot, so each later entry whose search passes the gap moves into it.
  for (std::size_t slot = (gap + 1) & mask; slots_[slot] != 0; slot = (slot + 1) & mask) {
    const std::size_t probes = (slot - hashes_[slots_[slot] - 1]) & mask;
    if (probes < ((slot - gap) & mask)) continue;
    slots_[gap] = slots_[slot];
    gap = slot;
  }
  slots_[gap] = 0;
}

void Dict::reindex() {
  slots_ = Numbers(size() < kLargestScanned ? 0 : std::bit_ceil(size() * 3));
  std::size_t kept = 0;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].key.is_absent()) continue;
    std::swap(entries_[kept], entries_[i]);
    hashes_[kept] = hashes_[i];
    if (!slots_.empty()) index(kept);
    ++kept;
  }
  entries_.resize(kept);
  hashes_.resize(kept);
  holes_ = first_ = 0;
}

}  // namespace flowstone::jinja
