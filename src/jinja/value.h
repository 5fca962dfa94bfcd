#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jinja/meter.h"

// Python's data model. Copying a Value shares what it holds, as assignment does in Python.
//
// Reference counts are atomic, so threads may read and copy the same value. Nothing else is locked: whoever shares a
// list, dict or object between threads must keep them from changing it at the same time.
namespace flowstone::jinja {

class Dict;
class List;
class Object;
class Value;

using Values = std::vector<Value, Metered<Value>>;

/// The reference count at the start of everything that a Value points to.
class Counted {
 public:
  Counted() = default;
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;

  static void* operator new(std::size_t bytes);
  static void operator delete(void* memory, std::size_t bytes) noexcept;

 private:
  friend class Value;
  /// Interned strings are never freed, so threads that share them never write to the same cache line.
  static constexpr std::uint32_t kImmortal = 1U << 31U;
  mutable std::atomic<std::uint32_t> references_{1};
};

/// The characters follow this header in memory, then a NUL.
struct Text : Counted {
  mutable std::atomic<std::uint32_t> hash{0};  ///< 0 until it is first needed.
  std::size_t size = 0;

  using Offsets = std::vector<std::uint32_t, Metered<std::uint32_t>>;

  std::string_view view() const { return {reinterpret_cast<const char*>(this + 1), size}; }
  /// Where each character starts, and then the size; empty for ASCII. Found once, so that a loop over positions is
  /// linear.
  const Offsets& starts() const;

 private:
  friend class Value;
  mutable std::atomic<const Offsets*> starts_{nullptr};
};

enum class Kind : std::uint8_t {
  kAbsent,  ///< "No such key, attribute or argument" in C++ interfaces. Templates never see it.
  kNone,
  kBool,
  kInt,  ///< Integers beyond 64 bits are objects.
  kFloat,
  kUndefined,
  kString,  ///< UTF-8.
  kList,
  kTuple,
  kDict,
  kObject,
};

class Value {
 public:
  Value() = default;  ///< Makes None.
  template <std::same_as<bool> B>
  Value(B flag) : tag_{Kind::kBool}, payload_{.integer = flag} {}
  template <std::integral I>
  requires(!std::same_as<I, bool> && !std::same_as<I, char>) Value(I number)
      : tag_{Kind::kInt}, payload_{.integer = static_cast<std::int64_t>(number)} {}
  Value(double number) : tag_{Kind::kFloat}, payload_{.real = number} {}
  Value(std::string_view text);
  Value(const std::string& text) : Value(std::string_view(text)) {}
  Value(const char* text) : Value(std::string_view(text)) {}

  static Value absent() { return {Kind::kAbsent, nullptr}; }
  /// `reason` is the message for a use that fails, such as "'x' is undefined".
  static Value undefined(std::string_view reason);
  /// A string that is never freed, with one copy per spelling: for names, which are few and shared by all threads.
  static Value interned(std::string_view text);
  static Value list(Values items = {});
  static Value list_of(const std::vector<std::string>& texts);
  static Value tuple(Values items = {});
  static Value dict();
  static Value dict(std::initializer_list<std::pair<std::string_view, Value>> entries);
  template <std::derived_from<Object> T, typename... Args>
  static Value make(Args&&... args) {
    return {Kind::kObject, new T(std::forward<Args>(args)...)};
  }
  /// Another reference to an object that a Value already holds.
  static Value share(const Object& object);

  Value(const Value& other) : tag_(other.tag_), payload_(other.payload_) { retain(); }
  Value(Value&& other) noexcept : tag_(std::exchange(other.tag_, {})), payload_(other.payload_) {}
  Value& operator=(Value other) noexcept {
    std::swap(tag_, other.tag_);
    std::swap(payload_, other.payload_);
    return *this;
  }
  ~Value() {
    if (tag_.kind >= Kind::kUndefined) release();
  }

  Kind kind() const { return tag_.kind; }
  bool is_absent() const { return tag_.kind == Kind::kAbsent; }
  bool is_none() const { return tag_.kind == Kind::kNone; }
  bool is_undefined() const { return tag_.kind == Kind::kUndefined; }
  /// Absent, None or undefined: a setting or argument that was not given.
  bool is_nothing() const { return is_absent() || is_none() || is_undefined(); }
  bool is_bool() const { return tag_.kind == Kind::kBool; }
  bool is_int() const { return tag_.kind == Kind::kInt; }
  bool is_float() const { return tag_.kind == Kind::kFloat; }
  bool is_string() const { return tag_.kind == Kind::kString; }
  /// Whether the value is Jinja's Markup: a string that is not escaped again. Only library/markup.h treats it
  /// differently from other strings.
  bool is_markup() const { return tag_.markup; }
  bool is_list() const { return tag_.kind == Kind::kList; }
  bool is_tuple() const { return tag_.kind == Kind::kTuple; }
  bool is_list_or_tuple() const { return is_list() || is_tuple(); }
  bool is_dict() const { return tag_.kind == Kind::kDict; }
  bool is_object() const { return tag_.kind == Kind::kObject; }

  // The `as_` accessors do not check the value's kind, so test that first. ops.h has conversions that check.
  bool as_bool() const { return payload_.integer != 0; }
  std::int64_t as_int() const { return payload_.integer; }  ///< It works on a bool too.
  double as_float() const { return payload_.real; }
  const Text& as_text() const { return *static_cast<const Text*>(payload_.counted); }
  std::string_view as_string() const { return as_text().view(); }  ///< For an undefined value, this is its reason.
  Values& as_list() const;                                         ///< It works on a tuple too.
  Dict& as_dict() const;
  Object& as_object() const;
  /// The object if it is a T, else null.
  template <std::derived_from<Object> T>
  T* as() const {
    return is_object() ? dynamic_cast<T*>(&as_object()) : nullptr;
  }
  /// The same string, as Markup or as plain text.
  Value marked(bool markup) const;

  /// Python's `is`.
  bool same_as(const Value& other) const {
    return tag_.kind == other.tag_.kind && (tag_.kind <= Kind::kNone || payload_.integer == other.payload_.integer);
  }
  /// Python's `id()`, but only distinct within a kind.
  std::uint64_t identity() const { return tag_.kind <= Kind::kNone ? 0 : payload_.integer; }
  /// Python's `bool()`. Absent and undefined are false.
  bool truthy() const;
  /// The entry of a dict; absent if there is none or this is no dict. For C++ that reads settings: `a["b"]["c"]`.
  const Value& operator[](std::string_view key) const;

 private:
  Value(Kind kind, Counted* counted) : tag_{kind}, payload_{.counted = counted} {}
  bool is_counted() const {
    return tag_.kind >= Kind::kUndefined &&
           payload_.counted->references_.load(std::memory_order_relaxed) < Counted::kImmortal;
  }
  void retain() const {
    if (is_counted()) payload_.counted->references_.fetch_add(1, std::memory_order_relaxed);
  }
  void release() const;
  void destroy() const;

  struct alignas(2) Tag {
    Kind kind = Kind::kNone;
    bool markup = false;
  } tag_;
  union Payload {
    std::int64_t integer;
    double real;
    Counted* counted;
  } payload_{};
};

class List : public Counted {
 public:
  explicit List(Values items) : items(std::move(items)) {}
  Values items;
};

/// Python's dict: any hashable key, in insertion order. Adding or erasing invalidates iterators and pointers.
class Dict : public Counted {
 public:
  struct Entry {
    Value key;
    Value value;
  };

  /// Iterates over the entries, and skips the holes that erasing leaves.
  class Walker {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = Entry;
    using difference_type = std::ptrdiff_t;
    using pointer = const Entry*;
    using reference = const Entry&;

    Walker() = default;
    Walker(const Entry* at, const Entry* end) : at_(at), end_(end) {}

    const Entry& operator*() const { return *at_; }
    const Entry* operator->() const { return at_; }
    Walker& operator++() {
      while (++at_ != end_ && at_->key.is_absent()) {
      }
      return *this;
    }
    Walker operator++(int) { return std::exchange(*this, ++Walker(*this)); }
    bool operator==(const Walker& other) const { return at_ == other.at_; }

   private:
    const Entry* at_ = nullptr;
    const Entry* end_ = nullptr;
  };

  Dict() = default;
  ~Dict() { clear(); }

  std::size_t size() const { return used_ - holes_; }
  bool empty() const { return used_ == 0; }
  Walker begin() const { return {entries_ + first_, entries_ + used_}; }
  Walker end() const { return {entries_ + used_, nullptr}; }
  const Entry& front() const { return entries_[first_]; }
  const Entry& back() const { return entries_[used_ - 1]; }
  /// For a walk during which the dict may change: the next entry, or null. `place` starts at 0, and is moved on.
  const Entry* next(std::size_t& place) const;

  /// These return null if there is no such key. The `_key` forms take any key, and throw for one that is not hashable.
  const Value* find(std::string_view key) const;
  const Value* find_key(const Value& key) const;
  bool contains(std::string_view key) const { return find(key) != nullptr; }
  void set(std::string_view key, Value value);
  void set_key(Value key, Value value);
  /// Returns the value that was removed, or absent.
  Value erase(std::string_view key) { return erase_key(key); }
  Value erase_key(const Value& key);
  void update(const Dict& other);
  /// Calls `change` with each value, which it may assign to.
  template <typename Change>
  void change_values(Change change) {
    for (Entry* entry = entries_ + first_; entry != entries_ + used_; ++entry) {
      if (!entry->key.is_absent()) change(entry->value);
    }
  }
  void reserve(std::size_t count);
  void clear();

 private:
  template <typename Matches>
  std::size_t position_of(std::uint32_t hash, Matches matches) const;
  void append(std::uint32_t hash, Value key, Value value);
  void index(std::size_t position);
  void unindex(std::size_t position);
  /// Moves the entries to a new block of this capacity, which also removes the holes.
  void move_to_block(std::size_t capacity);
  /// The hash of each entry. Small dicts scan the hashes, and have neither slots nor holes.
  std::uint32_t* hashes() const { return reinterpret_cast<std::uint32_t*>(entries_ + capacity_); }
  /// Open addressing: an entry's position plus one, or 0.
  std::uint32_t* slots() const { return hashes() + capacity_; }

  std::uint32_t used_ = 0;
  std::uint32_t capacity_ = 0;
  std::uint32_t holes_ = 0;  ///< The number of erased entries, whose keys are absent. The last entry is never erased.
  std::uint32_t first_ = 0;  ///< The position of the first entry that is no hole.
  std::uint32_t slot_count_ = 0;
  Entry* entries_ = nullptr;  ///< The hashes and the slots follow in the same block, as a manifest has a million dicts.
};

inline Values& Value::as_list() const { return static_cast<List*>(payload_.counted)->items; }
inline Dict& Value::as_dict() const { return *static_cast<Dict*>(payload_.counted); }

inline Value or_none(const Value& value) { return value.is_nothing() ? Value() : value; }

std::uint32_t hash_text(std::string_view text);

}  // namespace flowstone::jinja
