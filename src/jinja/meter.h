#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

// Counts the memory that this thread's values hold and the work done on them, so that a render which runs away ends
// in an Error. Outside a Budget nothing is refused.
namespace flowstone::jinja {

/// Work is counted in bytes copied. One instruction of the VM, a step, takes about as long as copying this many.
inline constexpr std::size_t kWorkPerStep = 256;
/// The work of comparing or visiting one item.
inline constexpr std::size_t kWorkPerItem = 64;

/// Counts work, and throws if that exceeds the budget.
void spend_work(std::size_t work);
/// Counts memory, and must be called before allocating it. It also counts as work, and throws past the budget.
void hold_bytes(std::size_t bytes);
void release_bytes(std::size_t bytes) noexcept;

/// Limits the work and the growth of memory on this thread while it lives. Inside another Budget it has no effect.
class Budget {
 public:
  Budget(std::uint64_t max_steps, std::size_t max_bytes);
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
  ~Budget();

 private:
  bool outermost_;
};

/// Counts memory that an object keeps outside of any Value.
class Holding {
 public:
  explicit Holding(std::size_t bytes) : bytes_(bytes) { hold_bytes(bytes); }
  Holding(const Holding&) = delete;
  Holding& operator=(const Holding&) = delete;
  ~Holding() { release_bytes(bytes_); }

 private:
  std::size_t bytes_;
};

/// An allocator whose memory is counted.
template <typename T>
struct Metered {
  using value_type = T;

  Metered() = default;
  template <typename U>
  Metered(const Metered<U>& /*other*/) {}

  T* allocate(std::size_t count) {
    hold_bytes(count * sizeof(T));
    return std::allocator<T>().allocate(count);
  }
  void deallocate(T* items, std::size_t count) noexcept {
    release_bytes(count * sizeof(T));
    std::allocator<T>().deallocate(items, count);
  }
  bool operator==(const Metered&) const = default;
};

}  // namespace flowstone::jinja
