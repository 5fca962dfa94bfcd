#include <algorithm>
#include <bit>
#include <memory>
#include <span>

#include "jinja/ops.h"
#include "jinja/value.h"

namespace flowstone::jinja {
namespace {

constexpr std::size_t kMissing = ~std::size_t{0};
constexpr std::size_t kLargestScanned = 48;

std::size_t room_for(std::size_t size) { return size + size / 2 + 2; }

std::size_t block_bytes(std::size_t capacity, std::size_t slot_count) {
  return capacity * sizeof(Dict::Entry) + (capacity + slot_count) * sizeof(std::uint32_t);
}

void free_block(Dict::Entry* entries, std::size_t bytes) {
  if (entries != nullptr) Metered<char>().deallocate(reinterpret_cast<char*>(entries), bytes);
}

[[gnu::always_inline]] inline std::uint32_t hash_of(const Value& key) {
  if (key.is_string()) {
    const Text& text = key.as_text();
    std::uint32_t known = text.hash.load(std::memory_order_relaxed);
    if (known == 0) text.hash.store(known = hash_text(text.view()), std::memory_order_relaxed);
    return known;
  }
  // The hash is mixed, since the hash of an integer is the integer, and consecutive integers would crowd the slots.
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
[[gnu::always_inline]] inline std::size_t Dict::position_of(std::uint32_t hash, Matches matches) const {
  const std::uint32_t* const known = hashes();
  if (slot_count_ == 0) {
    for (std::size_t i = 0; i < used_; ++i) {
      if (known[i] == hash && matches(entries_[i].key)) return i;
    }
    return kMissing;
  }
  const std::size_t mask = slot_count_ - 1;
  for (std::size_t slot = hash & mask; slots()[slot] != 0; slot = (slot + 1) & mask) {
    const std::size_t i = slots()[slot] - 1;
    if (known[i] == hash && matches(entries_[i].key)) return i;
  }
  return kMissing;
}

const Dict::Entry* Dict::next(std::size_t& place) const {
  place = std::max<std::size_t>(place, first_);
  while (place < used_ && entries_[place].key.is_absent()) ++place;
  return place < used_ ? &entries_[place++] : nullptr;
}

const Value* Dict::find(std::string_view key) const {
  if (empty()) return nullptr;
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
  if (slot_count_ == 0) {
    std::move(entries_ + i + 1, entries_ + used_, entries_ + i);
    std::copy(hashes() + i + 1, hashes() + used_, hashes() + i);
    std::destroy_at(entries_ + --used_);
    return removed;
  }
  unindex(i);
  entries_[i].key = Value::absent();
  for (++holes_; used_ > 0 && entries_[used_ - 1].key.is_absent(); --holes_) --used_;
  first_ = std::min(first_, used_);
  while (first_ < used_ && entries_[first_].key.is_absent()) ++first_;
  if (holes_ > size()) move_to_block(room_for(size()));
  return removed;
}

void Dict::update(const Dict& other) {
  if (!empty() || other.holes_ > 0) {
    for (const Entry& entry : other) set_key(entry.key, entry.value);
    return;
  }
  reserve(other.used_);
  std::uninitialized_copy_n(other.entries_, other.used_, entries_);
  std::copy_n(other.hashes(), other.used_, hashes());
  used_ = other.used_;
  for (std::size_t i = 0; slot_count_ > 0 && i < used_; ++i) index(i);
}

void Dict::reserve(std::size_t count) {
  if (count > capacity_) move_to_block(count);
}

void Dict::clear() {
  // Emptied first, since a value that is destroyed may still look at the dict.
  const std::span entries(std::exchange(entries_, nullptr), std::exchange(used_, 0));
  const std::size_t bytes = block_bytes(std::exchange(capacity_, 0), std::exchange(slot_count_, 0));
  holes_ = first_ = 0;
  std::ranges::destroy(entries);
  free_block(entries.data(), bytes);
}

void Dict::append(std::uint32_t hash, Value key, Value value) {
  if (used_ == capacity_) move_to_block(room_for(size()));
  new (entries_ + used_) Entry{std::move(key), std::move(value)};
  hashes()[used_] = hash;
  if (slot_count_ > 0) index(used_);
  ++used_;
}

void Dict::index(std::size_t position) {
  const std::size_t mask = slot_count_ - 1;
  std::size_t slot = hashes()[position] & mask;
  while (slots()[slot] != 0) slot = (slot + 1) & mask;
  slots()[slot] = static_cast<std::uint32_t>(position + 1);
}

void Dict::unindex(std::size_t position) {
  const std::size_t mask = slot_count_ - 1;
  std::uint32_t* const table = slots();
  std::size_t gap = hashes()[position] & mask;
  while (table[gap] != position + 1) gap = (gap + 1) & mask;
  // A search stops at an empty slot, so each later entry whose search passes the gap moves into it.
  for (std::size_t slot = (gap + 1) & mask; table[slot] != 0; slot = (slot + 1) & mask) {
    const std::size_t probes = (slot - hashes()[table[slot] - 1]) & mask;
    if (probes < ((slot - gap) & mask)) continue;
    table[gap] = table[slot];
    gap = slot;
  }
  table[gap] = 0;
}

void Dict::move_to_block(std::size_t capacity) {
  const std::size_t slot_count = capacity > kLargestScanned ? std::bit_ceil(capacity * 2) : 0;
  // Allocated before anything changes, so that the dict stays whole if the budget refuses it.
  auto* const block = reinterpret_cast<Entry*>(Metered<char>().allocate(block_bytes(capacity, slot_count)));
  const std::uint32_t* const old_hashes = hashes();
  const std::size_t old_bytes = block_bytes(std::exchange(capacity_, capacity), std::exchange(slot_count_, slot_count));
  const std::span old(std::exchange(entries_, block), std::exchange(used_, 0));
  holes_ = first_ = 0;
  std::fill_n(slots(), slot_count_, 0);
  for (std::size_t i = 0; i < old.size(); ++i) {
    if (old[i].key.is_absent()) continue;
    new (entries_ + used_) Entry(std::move(old[i]));
    hashes()[used_] = old_hashes[i];
    if (slot_count_ > 0) index(used_);
    ++used_;
  }
  free_block(old.data(), old_bytes);
}

}  // namespace flowstone::jinja
