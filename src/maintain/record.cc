#include "maintain/record.h"

#include <array>
#include <charconv>

#include "base/error.h"
#include "base/hash.h"
#include "jinja/json.h"
#include "jinja/ops.h"

namespace flowstone::maintain {
namespace {

using jinja::Value;
constexpr int kBase = 36;

Error damaged() { return runtime_error("The record is damaged."); }

std::int64_t number(const Value& value) { return jinja::expect_int(value, "a number of the record"); }

std::string text(const Value& value) {
  if (!value.is_string()) throw damaged();
  return std::string(value.as_string());
}

/// The elements of a list, which must have `size` unless that is 0.
jinja::Values elements(const Value& list, std::size_t size = 0) {
  if (!list.is_list() || (size != 0 && list.as_list().size() != size)) throw damaged();
  return jinja::to_values(list);
}

Value encode_items(const std::vector<Record::Item>& items) {
  jinja::Values list;
  for (const auto& [name, proof, slices, unpatchable] : items) {
    list.push_back(
        Value::list({name, proof.shape, proof.layout,
                     proof.digest ? Value(static_cast<std::int64_t>(*proof.digest)) : Value(), slices, unpatchable}));
  }
  return Value::list(std::move(list));
}

std::vector<Record::Item> decode_items(const Value& list) {
  std::vector<Record::Item> items;
  for (const Value& item : elements(list)) {
    const jinja::Values fields = elements(item, 6);
    items.push_back({text(fields[0]), {text(fields[1]), text(fields[2])}, text(fields[4]), text(fields[5])});
    if (!fields[3].is_none()) items.back().proof.digest = number(fields[3]);
  }
  return items;
}

/// Each slice is four numbers in base 36: the step from the last one's number, its rows, fingerprint and places.
void append_slice(std::string& out, const Slice& slice, std::int64_t previous) {
  const std::uint64_t step = static_cast<std::uint64_t>(slice.number) - static_cast<std::uint64_t>(previous);
  std::array<char, 16> digits{};
  for (const std::uint64_t field :
       {step, static_cast<std::uint64_t>(slice.rows), slice.fingerprint, std::uint64_t{slice.places}})
    out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), field, kBase).ptr).push_back(' ');
}

Slice take_slice(std::string_view& rest, std::int64_t previous) {
  std::array<std::uint64_t, 4> fields{};
  for (std::uint64_t& field : fields) {
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), field, kBase);
    if (error != std::errc() || end == rest.end()) throw damaged();
    rest.remove_prefix(end + 1 - rest.begin());
  }
  return {static_cast<std::int64_t>(static_cast<std::uint64_t>(previous) + fields[0]),
          static_cast<std::int64_t>(fields[1]), fields[2], static_cast<std::uint32_t>(fields[3])};
}

/// The text after its own checksum, since the slices' keys are SQL, and a wrong slice is a wrong table.
std::string sealed(const std::string& body, const std::string& id) { return sha256(id + sha256(body)) + body; }

}  // namespace

std::string encode(const Record& record) {
  return jinja::to_json(Value::dict({{"definition", record.definition},
                                     {"inputs", encode_items(record.inputs)},
                                     {"outputs", encode_items(record.outputs)},
                                     {"misses", record.misses},
                                     {"rest", record.rest}}),
                        {.compact = true});
}

Record decode_record(std::string_view json) {
  const Value state = jinja::from_json(json);
  return {text(state["definition"]), decode_items(state["inputs"]), decode_items(state["outputs"]),
          number(state["misses"]), number(state["rest"])};
}

std::string encode(const Slices& slices, const std::string& id) {
  const SliceKey& key = slices.pair.key;
  jinja::Values columns;
  for (const Column& column : slices.columns) columns.push_back(Value::list({column.name, column.type}));
  jinja::Values chunks;
  for (const Chunk& chunk : slices.chunks)
    chunks.push_back(Value::list({chunk.id, chunk.rows, chunk.low, chunk.high, chunk.has_null}));
  jinja::Values unsure;
  for (const auto& [first, last] : slices.unsure.ranges) unsure.push_back(Value::list({first, last}));
  std::string body =
      jinja::to_json(Value::dict({{"key", Value::list({slices.pair.output, slices.output_type, key.column.name,
                                                       key.column.type, key.sql, key.type})},
                                  {"shift", slices.shift},
                                  {"columns", Value::list(std::move(columns))},
                                  {"chunks", Value::list(std::move(chunks))},
                                  {"unsure", Value::list(std::move(unsure))},
                                  {"unsure_null", slices.unsure.has_null}}),
                     {.compact = true});
  body.push_back('\n');
  append_slice(body, slices.nulls, 0);
  std::int64_t previous = 0;
  for (const Slice& slice : slices.slices) append_slice(body, slice, std::exchange(previous, slice.number));
  return sealed(body, id);
}

Slices decode_slices(std::string_view stored, const std::string& id) {
  constexpr std::size_t kSeal = 64;
  std::string_view rest = stored.substr(std::min(kSeal, stored.size()));
  if (!stored.starts_with(sha256(id + sha256(rest)))) throw damaged();
  const Value head = jinja::from_json(rest.substr(0, rest.find('\n')));
  rest.remove_prefix(rest.find('\n') + 1);
  const jinja::Values key = elements(head["key"], 6);
  Slices slices{.pair = {text(key[0]), {{text(key[2]), text(key[3])}, text(key[4]), text(key[5])}},
                .output_type = text(key[1]),
                .shift = static_cast<int>(number(head["shift"])),
                .unsure = {.has_null = head["unsure_null"].truthy()}};
  for (const Value& column : elements(head["columns"])) {
    const jinja::Values fields = elements(column, 2);
    slices.columns.push_back({text(fields[0]), text(fields[1])});
  }
  for (const Value& chunk : elements(head["chunks"])) {
    const jinja::Values fields = elements(chunk, 5);
    slices.chunks.push_back(
        {text(fields[0]), number(fields[1]), number(fields[2]), number(fields[3]), fields[4].truthy()});
  }
  for (const Value& range : elements(head["unsure"])) {
    const jinja::Values ends = elements(range, 2);
    slices.unsure.ranges.emplace_back(number(ends[0]), number(ends[1]));
  }
  slices.nulls = take_slice(rest, 0);
  while (!rest.empty())
    slices.slices.push_back(take_slice(rest, slices.slices.empty() ? 0 : slices.slices.back().number));
  return slices;
}

}  // namespace flowstone::maintain
