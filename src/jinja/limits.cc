#include "jinja/limits.h"

#include <limits>

#include "base/error.h"

namespace flowstone::jinja {
namespace {

thread_local int walk_depth = 0;
thread_local std::size_t walk_visits = 0;

}  // namespace

void check_string_size(std::size_t bytes) {
  if (bytes <= kMaxStringBytes) return;
  throw compilation_error("The text would be longer than the limit of {} MB", kMaxStringBytes >> 20U)
      .hint("Look for a loop or a repetition that runs far longer than intended.");
}

void check_item_count(std::size_t count) {
  if (count <= kMaxItems) return;
  throw compilation_error("The collection would have more than the limit of {} items", kMaxItems)
      .hint("Look for a loop or a repetition that runs far longer than intended.");
}

void check_data_depth(int depth) {
  if (depth <= kMaxDataDepth) return;
  throw compilation_error("The data is nested deeper than the limit of {} levels", kMaxDataDepth)
      .hint("Look for a list or dict that contains itself.");
}

void check_integer_bits(std::size_t bits) {
  if (bits <= kMaxIntegerBits) return;
  throw compilation_error("The integer would be larger than the limit of {} bits", kMaxIntegerBits)
      .hint("Use a float for numbers of this size.");
}

std::size_t saturating_product(std::size_t a, std::size_t b) {
  std::size_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? std::numeric_limits<std::size_t>::max() : product;
}

DataNesting::DataNesting() {
  if (walk_depth == 0) walk_visits = 0;
  check_data_depth(walk_depth + 1);
  check_item_count(++walk_visits);
  ++walk_depth;
}

DataNesting::~DataNesting() { --walk_depth; }

}  // namespace flowstone::jinja
