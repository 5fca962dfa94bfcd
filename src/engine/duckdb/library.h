#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>

// The part of DuckDB's stable C API that is used, as duckdb.h declares it. The library is loaded at run time.
namespace flowstone::duckdb {

using Index = std::uint64_t;
/// Stands for each of the API's opaque pointer types.
using Handle = void*;
/// `duckdb_state`: 0 is success.
using State = int;

struct Result {
  Index deprecated_counts[3];  // NOLINT(*-c-arrays)
  void* deprecated_columns;
  char* deprecated_error;
  void* internal;
};

enum class TypeId : int {
  kBoolean = 1,
  kTinyint = 2,
  kSmallint = 3,
  kInteger = 4,
  kBigint = 5,
  kUtinyint = 6,
  kUsmallint = 7,
  kUinteger = 8,
  kUbigint = 9,
  kFloat = 10,
  kDouble = 11,
  kTimestamp = 12,
  kDate = 13,
  kTime = 14,
  kInterval = 15,
  kHugeint = 16,
  kVarchar = 17,
  kBlob = 18,
  kDecimal = 19,
  kTimestampS = 20,
  kTimestampMs = 21,
  kTimestampNs = 22,
  kEnum = 23,
  kList = 24,
  kStruct = 25,
  kMap = 26,
  kUuid = 27,
  kUnion = 28,
  kBit = 29,
  kTimeTz = 30,
  kTimestampTz = 31,
  kUhugeint = 32,
  kArray = 33,
  kAny = 34,
  kBignum = 35,
  kNull = 36,
  kTimeNs = 39,
  kTimestampTzNs = 42,
};

/// The computation of a scalar function: its context, a chunk of arguments, and the vector for the results.
using ScalarFunction = void (*)(Handle, Handle, Handle);

inline constexpr int kSelectStatement = 1;
inline constexpr int kMergeStatement = 30;
inline constexpr int kInterruptError = 29;

// clang-format off
#define FLOWSTONE_DUCKDB_API(F) \
  F(const char*, library_version, void) \
  F(void, free, void*) \
  F(State, create_config, Handle*) \
  F(State, set_config, Handle, const char*, const char*) \
  F(void, destroy_config, Handle*) \
  F(State, open_ext, const char*, Handle*, Handle, char**) \
  F(void, close, Handle*) \
  F(State, connect, Handle, Handle*) \
  F(void, disconnect, Handle*) \
  F(void, interrupt, Handle) \
  F(State, query, Handle, const char*, Result*) \
  F(void, destroy_result, Result*) \
  F(const char*, result_error, Result*) \
  F(int, result_error_type, Result*) \
  F(int, result_statement_type, Result) \
  F(Index, column_count, Result*) \
  F(const char*, column_name, Result*, Index) \
  F(Handle, fetch_chunk, Result) \
  F(void, destroy_data_chunk, Handle*) \
  F(Index, data_chunk_get_size, Handle) \
  F(Index, data_chunk_get_column_count, Handle) \
  F(Handle, data_chunk_get_vector, Handle, Index) \
  F(Handle, vector_get_column_type, Handle) \
  F(void*, vector_get_data, Handle) \
  F(std::uint64_t*, vector_get_validity, Handle) \
  F(Handle, list_vector_get_child, Handle) \
  F(Index, list_vector_get_size, Handle) \
  F(Handle, array_vector_get_child, Handle) \
  F(Handle, struct_vector_get_child, Handle, Index) \
  F(Handle, create_logical_type, TypeId) \
  F(void, destroy_logical_type, Handle*) \
  F(TypeId, get_type_id, Handle) \
  F(std::uint8_t, decimal_scale, Handle) \
  F(TypeId, decimal_internal_type, Handle) \
  F(TypeId, enum_internal_type, Handle) \
  F(char*, enum_dictionary_value, Handle, Index) \
  F(Index, array_type_array_size, Handle) \
  F(Index, struct_type_child_count, Handle) \
  F(char*, struct_type_child_name, Handle, Index) \
  F(Handle, create_scalar_function, void) \
  F(void, destroy_scalar_function, Handle*) \
  F(void, scalar_function_set_name, Handle, const char*) \
  F(void, scalar_function_set_varargs, Handle, Handle) \
  F(void, scalar_function_set_return_type, Handle, Handle) \
  F(void, scalar_function_set_special_handling, Handle) \
  F(void, scalar_function_set_function, Handle, ScalarFunction) \
  F(void, scalar_function_set_error, Handle, const char*) \
  F(void, scalar_function_set_extra_info, Handle, void*, void (*)(void*)) \
  F(void*, scalar_function_get_extra_info, Handle) \
  F(void, scalar_function_set_volatile, Handle) \
  F(void, vector_assign_string_element_len, Handle, Index, const char*, Index) \
  F(State, register_scalar_function, Handle, Handle) \
  F(State, appender_create_ext, Handle, const char*, const char*, const char*, Handle*) \
  F(State, append_varchar_length, Handle, const char*, Index) \
  F(State, append_null, Handle) \
  F(State, appender_end_row, Handle) \
  F(State, appender_flush, Handle) \
  F(Handle, appender_error_data, Handle) \
  F(State, appender_destroy, Handle*) \
  F(const char*, error_data_message, Handle) \
  F(void, destroy_error_data, Handle*)
// clang-format on

/// Each member is the function `duckdb_<name>`.
struct Api {
#define FLOWSTONE_DECLARE(result, name, ...) result (*name)(__VA_ARGS__);  // NOLINT(bugprone-macro-parentheses)
  FLOWSTONE_DUCKDB_API(FLOWSTONE_DECLARE)
#undef FLOWSTONE_DECLARE
};

/// Loads the library on the first call: `$FLOWSTONE_DUCKDB_LIBRARY`, else the libduckdb.so beside the executable,
/// else the system's.
const Api& api();

/// One cell of the data of a vector of strings.
inline std::string_view string_at(const char* data, Index row) {
  constexpr std::uint32_t kLongestInlined = 12;
  const char* cell = data + (row * (sizeof(std::uint32_t) + kLongestInlined));
  std::uint32_t length = 0;
  std::memcpy(&length, cell, sizeof length);
  const char* text = cell + sizeof length;
  if (length > kLongestInlined) std::memcpy(&text, cell + sizeof text, sizeof text);
  return {text, length};
}

void register_function(Handle database, Handle function);

/// Copies and frees a string that the API allocated.
std::string take_text(char* text);

/// Destroys a handle with the API's function for its type.
template <auto Api::*Destroy>
struct Destroyer {
  void operator()(Handle handle) const { (api().*Destroy)(&handle); }
};

template <auto Api::*Destroy>
using Owned = std::unique_ptr<void, Destroyer<Destroy>>;

}  // namespace flowstone::duckdb
