#pragma once

#include <cstddef>
#include <cstdint>

// What a template may ask for. Each limit is far above what real projects reach, and exists so that a mistake ends in
// a clear Error rather than in a crash, a hang or an exhausted machine.
namespace flowstone::jinja {

/// The size limit of one string, and of the output of one render. The longest generated statements are a few megabytes.
inline constexpr std::size_t kMaxStringBytes = std::size_t{256} << 20U;
/// The most items in one list, tuple, dict or set.
inline constexpr std::size_t kMaxItems = 10'000'000;
/// The deepest nesting of containers. Python itself gives up near this depth.
inline constexpr int kMaxDataDepth = 1000;
/// The size limit of one integer, which allows nearly 20,000 digits.
inline constexpr std::size_t kMaxIntegerBits = 65'536;
/// The deepest nesting of macro calls. Python runs out of stack at a depth under 200.
inline constexpr std::size_t kMaxCallDepth = 500;
/// The deepest nesting of blocks and expressions in a template's source.
inline constexpr int kMaxSourceDepth = 400;
/// The most VM instructions in one render, counting other work by the time that it takes (see meter.h). For scale, 20
/// calls of 50 instructions for each of 30 columns of 5,000 models use 30% of it.
inline constexpr std::uint64_t kMaxSteps = 500'000'000;
/// The most memory that the values of one render may hold at a time, including the results of its queries.
inline constexpr std::size_t kMaxHeldBytes = std::size_t{2} << 30U;

// Each of these checks throws an Error past its limit. Call it with the intended size, before allocating.
void check_string_size(std::size_t bytes);
void check_item_count(std::size_t count);
void check_data_depth(int depth);
void check_integer_bits(std::size_t bits);
/// `a * b`, or the largest size if that overflows.
std::size_t saturating_product(std::size_t a, std::size_t b);

/// A recursive walk over data holds one of these while it is inside a container. It bounds the depth, and also the
/// number of containers that one walk visits: 60 lists that each hold the previous one twice would never finish.
class DataNesting {
 public:
  DataNesting();
  DataNesting(const DataNesting&) = delete;
  DataNesting& operator=(const DataNesting&) = delete;
  ~DataNesting();
};

}  // namespace flowstone::jinja
