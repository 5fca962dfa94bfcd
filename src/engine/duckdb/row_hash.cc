#include "engine/duckdb/row_hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <exception>
#include <limits>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/error.h"
#include "sql/tokens.h"

namespace flowstone::duckdb {
namespace {

using Hash = std::uint64_t;
using Hashes = std::vector<Hash>;

constexpr Hash kNullHash = 0x9E3779B97F4A7C15;
/// A string's cell has its length in four bytes, and then the text if that is this short. Else it ends in a pointer.
constexpr std::uint32_t kInlineLength = 12;

Hash combine(Hash first, Hash second) {
  const std::array pair = {first, second};
  return XXH3_64bits(pair.data(), sizeof pair);
}

template <typename Cell>
Cell cell_at(const char* data, Index place) {
  Cell cell;
  std::memcpy(static_cast<void*>(&cell), data + (place * sizeof cell), sizeof cell);
  return cell;
}

/// The number of bytes in a cell that is all of its value.
std::size_t width_of(Handle type, TypeId id) {
  switch (id) {
    case TypeId::kBoolean:
    case TypeId::kTinyint:
    case TypeId::kUtinyint:
      return 1;
    case TypeId::kSmallint:
    case TypeId::kUsmallint:
      return 2;
    case TypeId::kInteger:
    case TypeId::kUinteger:
    case TypeId::kDate:
      return 4;
    case TypeId::kBigint:
    case TypeId::kUbigint:
    case TypeId::kTime:
    case TypeId::kTimeNs:
    case TypeId::kTimeTz:
    case TypeId::kTimestamp:
    case TypeId::kTimestampS:
    case TypeId::kTimestampMs:
    case TypeId::kTimestampNs:
    case TypeId::kTimestampTz:
    case TypeId::kTimestampTzNs:
      return 8;
    case TypeId::kHugeint:
    case TypeId::kUhugeint:
    case TypeId::kUuid:
    case TypeId::kInterval:
      return 16;
    case TypeId::kDecimal:
      return width_of(type, api().decimal_internal_type(type));
    case TypeId::kEnum:
      return width_of(type, api().enum_internal_type(type));
    default:
      throw std::runtime_error("A column has a type whose values Flowstone cannot compare.");
  }
}

/// A NaN has many patterns of bits.
template <typename Float>
Float plain(Float value) {
  return std::isnan(value) ? std::numeric_limits<Float>::quiet_NaN() : value;
}

template <typename Float>
Hash hash_float(Float value) {
  value = plain(value);
  return XXH3_64bits(&value, sizeof value);
}

Hash hash_string(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

/// The entries of a map count in any order.
Hash hash_elements(const Hashes& elements, Index first, Index length, bool in_order) {
  if (in_order) return XXH3_64bits(elements.data() + first, length * sizeof(Hash));
  Hash sum = 0;
  for (Index i = first; i < first + length; ++i) sum += elements[i];
  return combine(length, sum);
}

/// A hash for each cell. The arguments of a function are flat at every depth. Only the cells that are `wanted` are
/// read, since those below a NULL, or in a part of a list's vector that no row uses, may hold anything.
Hashes hash_vector(Handle vector, std::vector<bool> wanted) {
  const Index count = wanted.size();
  Hashes hashes(count, kNullHash);
  const Owned<&Api::destroy_logical_type> type(api().vector_get_column_type(vector));
  const TypeId id = api().get_type_id(type.get());
  if (id == TypeId::kNull || count == 0) return hashes;
  if (const std::uint64_t* validity = api().vector_get_validity(vector)) {
    for (Index row = 0; row < count; ++row) wanted[row] = wanted[row] && ((validity[row / 64] >> (row % 64)) & 1U) != 0;
  }
  const auto fill = [&](const auto& hash_row) {
    for (Index row = 0; row < count; ++row) {
      if (wanted[row]) hashes[row] = hash_row(row);
    }
  };
  if (id == TypeId::kStruct || id == TypeId::kUnion) {
    for (Index i = 0; i < api().struct_type_child_count(type.get()); ++i) {
      const Hashes field = hash_vector(api().struct_vector_get_child(vector, i), wanted);
      fill([&](Index row) { return combine(hashes[row], field[row]); });
    }
    return hashes;
  }
  if (id == TypeId::kArray) {
    const Index size = api().array_type_array_size(type.get());
    std::vector<bool> used(count * size);
    for (Index i = 0; i < used.size(); ++i) used[i] = wanted[i / size];
    const Hashes elements = hash_vector(api().array_vector_get_child(vector), std::move(used));
    fill([&](Index row) { return hash_elements(elements, row * size, size, true); });
    return hashes;
  }
  const auto* data = static_cast<const char*>(api().vector_get_data(vector));
  if (id == TypeId::kList || id == TypeId::kMap) {
    const auto first = [&](Index row) { return cell_at<Index>(data, 2 * row); };
    const auto length = [&](Index row) { return cell_at<Index>(data, (2 * row) + 1); };
    std::vector<bool> used(api().list_vector_get_size(vector));
    for (Index row = 0; row < count; ++row) {
      for (Index i = 0; wanted[row] && i < length(row); ++i) used.at(first(row) + i) = true;
    }
    const Hashes elements = hash_vector(api().list_vector_get_child(vector), std::move(used));
    fill([&](Index row) {
      return hash_elements(elements, length(row) == 0 ? 0 : first(row), length(row), id == TypeId::kList);
    });
  } else if (id == TypeId::kFloat) {
    fill([&](Index row) { return hash_float(cell_at<float>(data, row)); });
  } else if (id == TypeId::kDouble) {
    fill([&](Index row) { return hash_float(cell_at<double>(data, row)); });
  } else if (id == TypeId::kVarchar || id == TypeId::kBlob || id == TypeId::kBit || id == TypeId::kBignum) {
    fill([&](Index row) { return hash_string(string_at(data, row)); });
  } else {
    const std::size_t width = width_of(type.get(), id);
    fill([&](Index row) { return XXH3_64bits(data + (row * width), width); });
  }
  return hashes;
}

/// Hashes each valid cell with its row's hash so far as the seed. `cell` gives a row's bytes.
template <typename Cell>
void add_cells(Handle vector, std::span<Hash> results, const Cell& cell) {
  const std::uint64_t* validity = api().vector_get_validity(vector);
  for (std::size_t row = 0; row < results.size(); ++row) {
    if (validity != nullptr && ((validity[row / 64] >> (row % 64)) & 1U) == 0) {
      results[row] = combine(results[row], kNullHash);
    } else {
      const auto bytes = cell(row);
      results[row] = XXH3_64bits_withSeed(bytes.data(), bytes.size(), results[row]);
    }
  }
}

/// Adds a column to its rows' hashes. The commonest types take one step for each cell.
void add_column(Handle vector, std::span<Hash> results) {
  const Owned<&Api::destroy_logical_type> type(api().vector_get_column_type(vector));
  const auto* data = static_cast<const char*>(api().vector_get_data(vector));
  const TypeId id = api().get_type_id(type.get());
  switch (id == TypeId::kDecimal ? api().decimal_internal_type(type.get()) : id) {
    case TypeId::kInteger:
    case TypeId::kDate:
      return add_cells(vector, results, [&](Index row) { return cell_at<std::array<char, 4>>(data, row); });
    case TypeId::kBigint:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return add_cells(vector, results, [&](Index row) { return cell_at<std::array<char, 8>>(data, row); });
    case TypeId::kDouble:
      return add_cells(vector, results, [&](Index row) {
        return std::bit_cast<std::array<char, 8>>(plain(cell_at<double>(data, row)));
      });
    case TypeId::kVarchar:
      return add_cells(vector, results, [&](Index row) { return string_at(data, row); });
    default:
      const Hashes cells = hash_vector(vector, std::vector<bool>(results.size(), true));
      for (std::size_t row = 0; row < results.size(); ++row) results[row] = combine(results[row], cells[row]);
  }
}

void hash_rows(Handle context, Handle arguments, Handle output) {
  try {
    const Index count = api().data_chunk_get_size(arguments);
    auto* results = static_cast<Hash*>(api().vector_get_data(output));
    std::fill_n(results, count, 0);
    for (Index i = 0; i < api().data_chunk_get_column_count(arguments); ++i)
      add_column(api().data_chunk_get_vector(arguments, i), {results, count});
    for (Index row = 0; row < count; ++row) results[row] >>= 1U;
  } catch (const std::exception& error) {
    api().scalar_function_set_error(context, error.what());
  }
}

}  // namespace

void register_row_hash(Handle database) {
  const Api& duck = api();
  const Owned<&Api::destroy_scalar_function> function(duck.create_scalar_function());
  const Owned<&Api::destroy_logical_type> argument(duck.create_logical_type(TypeId::kAny));
  const Owned<&Api::destroy_logical_type> result(duck.create_logical_type(TypeId::kBigint));
  duck.scalar_function_set_name(function.get(), std::string(kRowHash).c_str());
  duck.scalar_function_set_varargs(function.get(), argument.get());
  duck.scalar_function_set_return_type(function.get(), result.get());
  // Without this, one NULL among the arguments makes the result NULL.
  duck.scalar_function_set_special_handling(function.get());
  duck.scalar_function_set_function(function.get(), hash_rows);
  register_function(database, function.get());
}

bool can_hash(std::string_view type) {
  return std::ranges::none_of(tokenize_sql(type, SqlSyntax::kStandard), [](const SqlToken& token) {
    return token.is_word("variant") || token.is_word("geometry") || token.is_word("aggregate_state");
  });
}

}  // namespace flowstone::duckdb
