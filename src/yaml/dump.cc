#include <yaml.h>

#include <algorithm>
#include <cmath>

#include "jinja/modules.h"
#include "jinja/ops.h"
#include "yaml/scalar.h"
#include "yaml/yaml.h"

namespace flowstone {
namespace {

using jinja::Value;

constexpr std::size_t kLongestDump = std::size_t{64} << 20U;

std::string float_text(double number) {
  if (std::isnan(number)) return ".nan";
  if (std::isinf(number)) return number > 0 ? ".inf" : "-.inf";
  const std::string text = jinja::float_repr(number);
  return contains(text, ".") ? text : replace_all(text, "e", ".0e");
}

std::string plain_text(const Value& value) {
  if (value.is_none()) return "null";
  if (value.is_bool()) return value.as_bool() ? "true" : "false";
  if (value.is_float()) return float_text(value.as_float());
  if (jinja::type_name(value) == "int" || jinja::iso_format(value)) return jinja::to_string(value);
  throw compilation_error("A value of type '{}' cannot be written as YAML.", jinja::type_name(value));
}

bool reads_back_as_text(std::string_view text) {
  try {
    return text != "<<" && text != "=" && resolve_yaml_scalar(text).is_absent();
  } catch (const Error&) {
    return false;
  }
}

class Dumper {
 public:
  explicit Dumper(bool sort_keys) : sort_keys_(sort_keys) {
    yaml_emitter_initialize(&emitter_);
    yaml_emitter_set_output(&emitter_, append, &out_);
  }
  Dumper(const Dumper&) = delete;
  Dumper& operator=(const Dumper&) = delete;
  ~Dumper() { yaml_emitter_delete(&emitter_); }

  std::string document(const Value& value) {
    emit(yaml_stream_start_event_initialize(&event_, YAML_UTF8_ENCODING));
    emit(yaml_document_start_event_initialize(&event_, nullptr, nullptr, nullptr, 1));
    write(value, 0);
    emit(yaml_document_end_event_initialize(&event_, 1));
    emit(yaml_stream_end_event_initialize(&event_));
    const bool is_plain = !value.is_list_or_tuple() && !value.is_dict() && out_.find_first_of("'\"") != 0;
    return is_plain && !out_.ends_with("\n...\n") ? out_ + "...\n" : out_;
  }

 private:
  static int append(void* out, unsigned char* bytes, std::size_t size) {
    return static_cast<std::string*>(out)->append(reinterpret_cast<const char*>(bytes), size).size() <= kLongestDump;
  }

  void emit(int made) {
    if (made != 0 && yaml_emitter_emit(&emitter_, &event_) != 0) return;
    throw compilation_error("The value is too large for YAML, or holds text that is not UTF-8.");
  }

  void scalar(std::string text, bool may_be_plain) {
    emit(yaml_scalar_event_initialize(&event_, nullptr, nullptr, reinterpret_cast<yaml_char_t*>(text.data()),
                                      static_cast<int>(text.size()), may_be_plain, 1, YAML_ANY_SCALAR_STYLE));
  }

  void mapping(const jinja::Dict& dict, int depth) {
    std::vector<jinja::Dict::Entry> entries(dict.begin(), dict.end());
    if (sort_keys_) std::ranges::stable_sort(entries, jinja::less, &jinja::Dict::Entry::key);
    emit(yaml_mapping_start_event_initialize(&event_, nullptr, nullptr, 1, YAML_BLOCK_MAPPING_STYLE));
    for (const auto& [key, value] : entries) {
      write(key, depth + 1);
      write(value, depth + 1);
    }
    emit(yaml_mapping_end_event_initialize(&event_));
  }

  void write(const Value& value, int depth) {
    if (depth > kDeepestYaml) throw compilation_error("The value is nested too deeply for YAML, or contains itself.");
    if (value.is_dict()) {
      mapping(value.as_dict(), depth);
    } else if (value.is_list_or_tuple()) {
      emit(yaml_sequence_start_event_initialize(&event_, nullptr, nullptr, 1, YAML_BLOCK_SEQUENCE_STYLE));
      for (const Value& item : value.as_list()) write(item, depth + 1);
      emit(yaml_sequence_end_event_initialize(&event_));
    } else if (value.is_string()) {
      scalar(std::string(value.as_string()), reads_back_as_text(value.as_string()));
    } else {
      scalar(plain_text(value), true);
    }
  }

  bool sort_keys_;
  yaml_emitter_t emitter_{};
  yaml_event_t event_{};
  std::string out_;
};

}  // namespace

std::string to_yaml(const Value& value, bool sort_keys) { return Dumper(sort_keys).document(value); }

}  // namespace flowstone
