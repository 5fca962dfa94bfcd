#pragma once

#include <cstddef>
#include <cstdint>

// What a template may ask for. Each limit is far above what real projects reach, and exists so that a mistake ends in
// a clear Error rather than in a crash, a hang or an exhausted machine.
namespace flowstone::jinja {

/// Of one string, and of the output of one render. The longest generated statements are a few megabytes.
inline constexpr std::size_t kMaxStringBytes = std::size_t{256} << 20U;
/// Of one list, tuple, dict or set.
inline constexpr std::size_t kMaxItems = 10'000'000;
/// Of containers within containers. Python itself gives up near this depth.
inline constexpr int kMaxDataDepth = 1000;
/// Of one integer: nearly 20,000 digits.
inline constexpr std::size_t kMaxIntegerBits = 65'536;
/// Of macros calling macros. Python runs out of stack at under 200.
inline constexpr std::size_t kMaxCallDepth = 500;
/// Of blocks and expressions within each other in a template's source.
inline constexpr int kMaxSourceDepth = 400;
/// Of the VM's instructions in one render, and of work that takes as long (meter.h). 20 calls of 50 instructions for
/// each of 30 columns of 5,000 models are 30%.
inline constexpr std::uint64_t kMaxSteps = 500'000'000;
/// Of all the values that one render has made and still holds, the results of its queries among them.
inline constexpr std::size_t kMaxHeldBytes = std::size_t{2} << 30U;

// Each throws an Error past its limit. Call it with the size to come, before allocating.
void check_string_size(std::size_t bytes);
void check_item_count(std::size_t count);
void check_data_depth(int depth);
void check_integer_bits(std::size_t bits);
/// `a * b`, or the largest size if that overflows.
std::size_t saturating_product(std::size_t a, std::size_t b);

/// Held by a recursive walk over data while it is inside a container. It bounds the depth, and also the number of
/// containers that one walk visits, since 60 lists that each hold the last one twice are an endless tree.
class DataNesting {
 public:
  DataNesting();
  DataNesting(const DataNesting&) = delete;
  DataNesting& operator=(const DataNesting&) = delete;
  ~DataNesting();
};

}  // namespace flowstone::jinja
