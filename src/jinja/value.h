#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Python's data model. Copying a Value shares what it holds, as assignment does in Python.
//
// Reference counts are atomic, so threads may read and copy the same value. Nothing else is locked: whoever shares a
// list, dict or object between threads must keep them from changing it at the same time.
namespace flowstone::jinja {

class Dict;
class List;
class Object;

/// The header of all that a Value points to.
class Counted {
 public:
  Counted() = default;
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;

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

  std::string_view view() const { return {reinterpret_cast<const char*>(this + 1), size}; }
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
  Value() = default;  ///< None.
  template <std::same_as<bool> B>
  Value(B flag) : kind_(Kind::kBool), payload_{.integer = flag} {}
  template <std::integral I>
  requires(!std::same_as<I, bool> && !std::same_as<I, char>) Value(I number)
      : kind_(Kind::kInt), payload_{.integer = static_cast<std::int64_t>(number)} {}
  Value(double number) : kind_(Kind::kFloat), payload_{.real = number} {}
  Value(std::string_view text);
  Value(const std::string& text) : Value(std::string_view(text)) {}
  Value(const char* text) : Value(std::string_view(text)) {}

  static Value absent() { return {Kind::kAbsent, nullptr}; }
  /// `reason` is the message for a use that fails, such as "'x' is undefined".
  static Value undefined(std::string_view reason);
  /// A string that is never freed, with one copy per spelling: for names, which are few and shared by all threads.
  static Value interned(std::string_view text);
  static Value list(std::vector<Value> items = {});
  static Value list_of(const std::vector<std::string>& texts);
  static Value tuple(std::vector<Value> items = {});
  static Value dict();
  static Value dict(std::initializer_list<std::pair<std::string_view, Value>> entries);
  template <std::derived_from<Object> T, typename... Args>
  static Value make(Args&&... args) {
    return {Kind::kObject, new T(std::forward<Args>(args)...)};
  }
  /// Another reference to an object that a Value already holds.
  static Value share(const Object& object);

  Value(const Value& other) : kind_(other.kind_), payload_(other.payload_) { retain(); }
  Value(Value&& other) noexcept : kind_(std::exchange(other.kind_, Kind::kNone)), payload_(other.payload_) {}
  Value& operator=(Value other) noexcept {
    std::swap(kind_, other.kind_);
    std::swap(payload_, other.payload_);
    return *this;
  }
  ~Value() {
    if (is_counted() && payload_.counted->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) destroy();
  }

  Kind kind() const { return kind_; }
  bool is_absent() const { return kind_ == Kind::kAbsent; }
  bool is_none() const { return kind_ == Kind::kNone; }
  bool is_undefined() const { return kind_ == Kind::kUndefined; }
  /// Absent, None or undefined: a setting or argument that was not given.
  bool is_nothing() const { return is_absent() || is_none() || is_undefined(); }
  bool is_bool() const { return kind_ == Kind::kBool; }
  bool is_int() const { return kind_ == Kind::kInt; }
  bool is_float() const { return kind_ == Kind::kFloat; }
  bool is_string() const { return kind_ == Kind::kString; }
  bool is_list() const { return kind_ == Kind::kList; }
  bool is_tuple() const { return kind_ == Kind::kTuple; }
  bool is_list_or_tuple() const { return is_list() || is_tuple(); }
  bool is_dict() const { return kind_ == Kind::kDict; }
  bool is_object() const { return kind_ == Kind::kObject; }

  // Unchecked: test the kind first. ops.h has conversions that check.
  bool as_bool() const { return payload_.integer != 0; }
  std::int64_t as_int() const { return payload_.integer; }  ///< Also of a bool.
  double as_float() const { return payload_.real; }
  const Text& as_text() const { return *static_cast<const Text*>(payload_.counted); }
  std::string_view as_string() const { return as_text().view(); }  ///< Of an undefined value, its reason.
  std::vector<Value>& as_list() const;                             ///< Also of a tuple.
  Dict& as_dict() const;
  Object& as_object() const;
  /// The object if it is a T, else null.
  template <std::derived_from<Object> T>
  T* as() const {
    return is_object() ? dynamic_cast<T*>(&as_object()) : nullptr;
  }

  /// Python's `is`.
  bool same_as(const Value& other) const {
    return kind_ == other.kind_ && (kind_ <= Kind::kNone || payload_.integer == other.payload_.integer);
  }
  /// Python's `bool()`. Absent and undefined are false.
  bool truthy() const;
  /// The entry of a dict; absent if there is none or this is no dict. For C++ that reads settings: `a["b"]["c"]`.
  const Value& operator[](std::string_view key) const;

 private:
  Value(Kind kind, Counted* counted) : kind_(kind), payload_{.counted = counted} {}
  bool is_counted() const {
    return kind_ >= Kind::kUndefined &&
           payload_.counted->references_.load(std::memory_order_relaxed) < Counted::kImmortal;
  }
  void retain() const {
    if (is_counted()) payload_.counted->references_.fetch_add(1, std::memory_order_relaxed);
  }
  void destroy() const;

  Kind kind_ = Kind::kNone;
  union Payload {
    std::int64_t integer;
    double real;
    Counted* counted;
  } payload_{};
};

using Values = std::vector<Value>;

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

  std::size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  const Entry& entry(std::size_t position) const { return entries_[position]; }

  /// Null if there is no such key. The `_key` forms take any key, and throw for one that is not hashable.
  const Value* find(std::string_view key) const;
  const Value* find_key(const Value& key) const;
  bool contains(std::string_view key) const { return find(key) != nullptr; }
  void set(std::string_view key, Value value);
  void set_key(Value key, Value value);
  /// Returns the value that was removed, or absent.
  Value erase(std::string_view key) { return erase_key(key); }
  Value erase_key(const Value& key);
  void update(const Dict& other);
  void reserve(std::size_t count);
  void clear();

 private:
  template <typename Matches>
  std::size_t position_of(std::uint32_t hash, Matches matches) const;
  void append(std::uint32_t hash, Value key, Value value);
  void index(std::size_t position);
  void reindex();

  std::vector<Entry> entries_;
  std::vector<std::uint32_t> hashes_;  ///< One per entry. Small dicts scan these and have no slots.
  std::vector<std::uint32_t> slots_;   ///< Open addressing: an entry's position plus one, or 0.
};

inline Values& Value::as_list() const { return static_cast<List*>(payload_.counted)->items; }
inline Dict& Value::as_dict() const { return *static_cast<Dict*>(payload_.counted); }

std::uint32_t hash_text(std::string_view text);

}  // namespace flowstone::jinja
