#pragma once

#include <string>
#include <string_view>

#include "jinja/object.h"

namespace flowstone::jinja {

/// Python's `bytes`, with `decode` and `hex` for methods.
class Bytes final : public Object {
 public:
  explicit Bytes(std::string data) : data_(std::move(data)) {}

  const std::string& data() const { return data_; }

  std::string_view type_name() const override { return "bytes"; }
  std::string repr() const override;
  Method method(std::string_view name) const override;
  Value item(const Value& key) const override;
  std::optional<std::size_t> length() const override { return data_.size(); }
  Value iterate() const override;
  bool equals(const Value& other) const override;
  std::size_t hash() const override { return hash_text(data_); }
  Value binary(BinaryOp op, const Value& other, bool reflected) const override;

 private:
  std::string data_;
  Holding holding_{data_.size()};
};

/// Python's `str.encode`, for UTF-8, ASCII and Latin-1.
Value encode_text(std::string_view text, std::string_view encoding, std::string_view errors);

}  // namespace flowstone::jinja
