#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <cstdlib>

#include "base/error.h"
#include "jinja/bigint.h"
#include "jinja/json.h"
#include "jinja/limits.h"

namespace flowstone::jinja {
namespace {

/// Makes values of RapidJSON's events. The items of the open containers wait on one stack.
class Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
 public:
  bool Null() { return push({}); }
  bool Bool(bool flag) { return push(flag); }
  bool String(const char* text, std::size_t size, bool /*copy*/) { return push(std::string_view(text, size)); }
  bool StartObject() { return open(); }
  bool StartArray() { return open(); }

  bool RawNumber(const char* text, std::size_t size, bool /*copy*/) {
    const std::string_view digits(text, size);
    if (digits.find_first_not_of("-0123456789") == std::string_view::npos) return push(parse_integer(digits, 10));
    // RapidJSON also takes these, which Python does not.
    if (digits.ends_with("Inf") || digits == "-NaN") return false;
    const std::string terminated(digits);
    char* end = nullptr;
    const double number = std::strtod(terminated.c_str(), &end);
    return *end == '\0' && push(number);
  }

  bool EndArray(std::size_t count) {
    const auto first = stack_.end() - static_cast<std::ptrdiff_t>(count);
    return close(count, Value::list({std::move_iterator(first), std::move_iterator(stack_.end())}));
  }

  bool EndObject(std::size_t count) {
    Value made = Value::dict();
    made.as_dict().reserve(count);
    for (std::size_t i = stack_.size() - 2 * count; i < stack_.size(); i += 2) {
      made.as_dict().set_key(std::move(stack_[i]), std::move(stack_[i + 1]));
    }
    return close(2 * count, std::move(made));
  }

  Value result() { return std::move(stack_.back()); }

 private:
  bool push(Value value) {
    stack_.push_back(std::move(value));
    return true;
  }

  bool open() {
    check_data_depth(++depth_);
    return true;
  }

  bool close(std::size_t used, Value made) {
    --depth_;
    stack_.resize(stack_.size() - used);
    return push(std::move(made));
  }

  Values stack_;
  int depth_ = 0;
};

Error invalid_json(std::size_t offset, rapidjson::ParseErrorCode code) {
  return compilation_error("Invalid JSON at offset {}: {}", offset, rapidjson::GetParseError_En(code));
}

}  // namespace

Value from_json(std::string_view text) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  Builder builder;
  const rapidjson::ParseResult result =
      rapidjson::Reader().Parse<rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag>(stream,
                                                                                                        builder);
  if (result.Code() == rapidjson::kParseErrorTermination) {
    throw invalid_json(result.Offset(), rapidjson::kParseErrorValueInvalid);
  }
  if (result.IsError()) throw invalid_json(result.Offset(), result.Code());
  // RapidJSON takes a NUL for the end of the text.
  if (stream.Tell() != text.size()) throw invalid_json(stream.Tell(), rapidjson::kParseErrorDocumentRootNotSingular);
  return builder.result();
}

}  // namespace flowstone::jinja
