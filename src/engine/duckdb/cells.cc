#include "engine/duckdb/cells.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/interrupt.h"
#include "jinja/bigint.h"
#include "jinja/modules.h"

namespace flowstone::duckdb {
namespace {

using jinja::Value;
using Int128 = __int128;
using Uint128 = unsigned __int128;

// Python's dates end at the years 1 and 9999, and DuckDB's `infinity` is read as those ends.
constexpr std::int64_t kFirstDay = -719'162;
constexpr std::int64_t kLastDay = 2'932'896;
constexpr std::int64_t kDay = 86'400'000'000;

struct ListCell {
  Index offset;
  Index length;
};

struct IntervalCell {
  std::int32_t months;
  std::int32_t days;
  std::int64_t micros;
};

Value integer_value(Int128 number) {
  if (number == static_cast<std::int64_t>(number)) return static_cast<std::int64_t>(number);
  return jinja::parse_integer(fmt::to_string(number), 10);
}

/// Reads the cells of one vector. Those of a fetched chunk are flat, at every depth.
class Reader {
 public:
  Reader(Handle vector, const char* column, const ZoneSource& zone)
      : type_(api().vector_get_column_type(vector)), id_(api().get_type_id(type_.get())), column_(column) {
    if (id_ == TypeId::kNull) return;
    validity_ = api().vector_get_validity(vector);
    if (id_ == TypeId::kStruct || id_ == TypeId::kUnion) {
      for (Index i = 0; i < api().struct_type_child_count(type_.get()); ++i) {
        children_.emplace_back(api().struct_vector_get_child(vector, i), column, zone);
        child_names_.push_back(take_text(api().struct_type_child_name(type_.get(), i)));
      }
    } else if (id_ == TypeId::kArray) {
      children_.emplace_back(api().array_vector_get_child(vector), column, zone);
    } else {
      data_ = static_cast<const char*>(api().vector_get_data(vector));
    }
    if (id_ == TypeId::kList || id_ == TypeId::kMap)
      children_.emplace_back(api().list_vector_get_child(vector), column, zone);
    if (id_ == TypeId::kTimestampTz || id_ == TypeId::kTimestampTzNs) zone_ = zone();
  }

  Value read(Index row) const {
    if (id_ == TypeId::kNull || (validity_ != nullptr && ((validity_[row / 64] >> (row % 64)) & 1U) == 0)) return {};
    switch (id_) {
      case TypeId::kBoolean:
        return at<std::uint8_t>(row) != 0;
      case TypeId::kUhugeint:
        return jinja::parse_integer(fmt::to_string(at<Uint128>(row)), 10);
      case TypeId::kFloat:
        return static_cast<double>(at<float>(row));
      case TypeId::kDouble:
        return at<double>(row);
      case TypeId::kDecimal:
        return jinja::make_decimal(fmt::format("{}E-{}", integer(api().decimal_internal_type(type_.get()), row),
                                               api().decimal_scale(type_.get())));
      case TypeId::kVarchar:
        return text(row);
      case TypeId::kBlob:
        return blob(row);
      case TypeId::kEnum:
        return take_text(api().enum_dictionary_value(type_.get(), integer(api().enum_internal_type(type_.get()), row)));
      case TypeId::kUuid:
        return uuid(row);
      case TypeId::kDate:
        return jinja::make_date(std::clamp<std::int64_t>(at<std::int32_t>(row), kFirstDay, kLastDay));
      case TypeId::kTime:
        return jinja::make_time(at<std::int64_t>(row) % kDay);
      case TypeId::kTimeNs:
        return jinja::make_time(at<std::int64_t>(row) / 1000 % kDay);
      case TypeId::kTimeTz:
        return time_with_offset(row);
      case TypeId::kTimestamp:
      case TypeId::kTimestampTz:
        return timestamp(row, 1000);
      case TypeId::kTimestampS:
        return timestamp(row, 1'000'000'000);
      case TypeId::kTimestampMs:
        return timestamp(row, 1'000'000);
      case TypeId::kTimestampNs:
      case TypeId::kTimestampTzNs:
        return timestamp(row, 1);
      case TypeId::kInterval:
        return interval(row);
      case TypeId::kList:
        return list(at<ListCell>(row));
      case TypeId::kArray:
        return list({row * api().array_type_array_size(type_.get()), api().array_type_array_size(type_.get())});
      case TypeId::kMap:
        return map(at<ListCell>(row));
      case TypeId::kStruct:
        return record(row);
      case TypeId::kUnion:  // A struct whose first member says which of the others is set.
        return children_.at(children_[0].read(row).as_int() + 1).read(row);
      default:
        return integer_value(integer(id_, row));
    }
  }

 private:
  template <typename T>
  T at(Index row) const {
    T cell;
    std::memcpy(&cell, data_ + row * sizeof(T), sizeof(T));
    return cell;
  }

  Int128 integer(TypeId id, Index row) const {
    switch (id) {
      case TypeId::kTinyint:
        return at<std::int8_t>(row);
      case TypeId::kSmallint:
        return at<std::int16_t>(row);
      case TypeId::kInteger:
        return at<std::int32_t>(row);
      case TypeId::kBigint:
        return at<std::int64_t>(row);
      case TypeId::kHugeint:
        return at<Int128>(row);
      case TypeId::kUtinyint:
        return at<std::uint8_t>(row);
      case TypeId::kUsmallint:
        return at<std::uint16_t>(row);
      case TypeId::kUinteger:
        return at<std::uint32_t>(row);
      case TypeId::kUbigint:
        return at<std::uint64_t>(row);
      default:
        throw runtime_error(
            "The column '{}' has a type that cannot be fetched (such as BIT, BIGNUM, GEOMETRY or VARIANT).", column_)
            .hint("Cast it to VARCHAR in the query.");
    }
  }

  std::string_view text(Index row) const { return string_at(data_, row); }

  /// A blob as DuckDB casts it to text.
  std::string blob(Index row) const {
    std::string out;
    for (const char c : text(row)) {
      const bool plain = c >= ' ' && c <= '~' && c != '\\' && c != '\'' && c != '"';
      out += plain ? std::string(1, c) : fmt::format("\\x{:02X}", static_cast<unsigned char>(c));
    }
    return out;
  }

  std::string uuid(Index row) const {
    // Stored with the top bit flipped, so that it sorts as a signed number.
    const std::string hex = fmt::format("{:032x}", at<Uint128>(row) ^ (Uint128{1} << 127U));
    return std::string(hex).insert(20, "-").insert(16, "-").insert(12, "-").insert(8, "-");
  }

  std::string time_with_offset(Index row) const {
    // 40 bits of microseconds, then 24 that hold the largest offset less this one, in seconds.
    constexpr std::int64_t kLargestOffset = 16 * 3600 - 1;
    const auto bits = at<std::uint64_t>(row);
    const std::int64_t offset = kLargestOffset - static_cast<std::int64_t>(bits & 0xFFFFFFU);
    const Value time = jinja::make_time(static_cast<std::int64_t>(bits >> 24U) % kDay);
    return fmt::format("{}{}{:02}:{:02}", jinja::iso_format(time).value_or(""), offset < 0 ? '-' : '+',
                       std::abs(offset) / 3600, std::abs(offset) / 60 % 60);
  }

  Value timestamp(Index row, std::int64_t nanoseconds_per_unit) const {
    const Int128 micros = Int128{at<std::int64_t>(row)} * nanoseconds_per_unit / 1000;
    const Int128 clamped = std::clamp<Int128>(micros, kFirstDay * kDay, (kLastDay + 1) * kDay - 1);
    return jinja::make_datetime(static_cast<std::int64_t>(clamped), clamped == micros ? zone_ : "");
  }

  Value interval(Index row) const {
    const auto cell = at<IntervalCell>(row);
    return jinja::make_timedelta(std::int64_t{cell.months} * 30 + cell.days, cell.micros);
  }

  Value list(ListCell cell) const {
    jinja::Values items;
    for (Index i = 0; i < cell.length; ++i) items.push_back(children_[0].read(cell.offset + i));
    return Value::list(std::move(items));
  }

  Value map(ListCell cell) const {
    Value out = Value::dict();
    const std::vector<Reader>& pair = children_[0].children_;
    for (Index i = cell.offset; i < cell.offset + cell.length; ++i)
      out.as_dict().set_key(pair[0].read(i), pair[1].read(i));
    return out;
  }

  Value record(Index row) const {
    const bool named = !child_names_.empty() && !child_names_[0].empty();
    Value out = named ? Value::dict() : Value::tuple();
    for (std::size_t i = 0; i < children_.size(); ++i) {
      if (named) {
        out.as_dict().set(child_names_[i], children_[i].read(row));
      } else {
        out.as_list().push_back(children_[i].read(row));
      }
    }
    return out;
  }

  Owned<&Api::destroy_logical_type> type_;
  TypeId id_;
  const char* column_;
  const char* data_ = nullptr;
  const std::uint64_t* validity_ = nullptr;
  std::vector<Reader> children_;
  std::vector<std::string> child_names_;
  std::string zone_;
};

}  // namespace

std::vector<jinja::Values> read_rows(Result& result, const ZoneSource& zone) {
  std::vector<jinja::Values> rows;
  const Index width = api().column_count(&result);
  while (const Owned<&Api::destroy_data_chunk> chunk{api().fetch_chunk(result)}) {
    check_interrupt();
    const std::size_t first = rows.size();
    rows.resize(first + api().data_chunk_get_size(chunk.get()), jinja::Values(width));
    for (Index column = 0; column < width; ++column) {
      const Reader reader(api().data_chunk_get_vector(chunk.get(), column), api().column_name(&result, column), zone);
      for (std::size_t row = first; row < rows.size(); ++row) rows[row][column] = reader.read(row - first);
    }
  }
  return rows;
}

}  // namespace flowstone::duckdb
