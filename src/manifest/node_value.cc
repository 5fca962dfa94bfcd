#include <array>

#include "jinja/ops.h"
#include "manifest/node_json.h"
#include "manifest/node_layout.h"

// A node in the form of manifest schema v12, as a value or as JSON.
namespace flowstone {
namespace {

using Key = NodeLayout::Key;
using Member = NodeLayout::Member;

class DictSink {
 public:
  explicit DictSink(jinja::Dict& out) : out_(out) {}

  void fallback(const Key& key) { out_.set_key(key.name, key.fallback); }
  void value(const Key& key, const Value& value) { out_.set_key(key.name, value); }
  void text(const Key& key, std::string_view text) { out_.set_key(key.name, text); }
  void texts(const Key& key, const Strings& texts) { out_.set_key(key.name, Value::list_of(texts)); }
  void extra(const Value& name, const Value& value) { out_.set_key(name, value); }

  void depends_on(const Key& key, const Strings& macros, const Strings* nodes) {
    const Value lists = Value::dict();
    lists.as_dict().set_key(Value::interned("macros"), Value::list_of(macros));
    if (nodes != nullptr) lists.as_dict().set_key(Value::interned("nodes"), Value::list_of(*nodes));
    value(key, lists);
  }

 private:
  jinja::Dict& out_;
};

/// Each entry starts with a comma.
class JsonSink {
 public:
  JsonSink(std::string& out, NodeJson& json) : out_(out, kArtifactStyle), json_(json) {}

  void fallback(const Key& key) { out_.put(key.json); }
  void value(const Key& key, const Value& value) {
    key.is_shared ? label(key).put(json_.shared(value)) : label(key).write(value);
  }
  void text(const Key& key, std::string_view text) { label(key).write_string(text); }

  void texts(const Key& key, const Strings& texts) {
    label(key);
    list(texts);
  }

  void extra(const Value& name, const Value& value) {
    out_.put(',');
    out_.write(name);
    out_.put(':');
    out_.write(value);
  }

  void depends_on(const Key& key, const Strings& macros, const Strings* nodes) {
    label(key).put(R"({"macros":)");
    list(macros);
    if (nodes != nullptr) {
      out_.put(R"(,"nodes":)");
      list(*nodes);
    }
    out_.put('}');
  }

 private:
  jinja::JsonWriter& label(const Key& key) {
    out_.put({key.json.data(), key.label_size});
    return out_;
  }

  void list(const Strings& texts) {
    out_.put('[');
    for (const std::string& text : texts) {
      if (&text != texts.data()) out_.put(',');
      out_.write_string(text);
    }
    out_.put(']');
  }

  jinja::JsonWriter out_;
  NodeJson& json_;
};

template <typename Sink>
void add_depends_on(Sink& sink, const Key& key, const Node& node, const Compiled& compiled) {
  const Strings* const nodes = node.type == ResourceType::kSeed ? nullptr : &node.depends_on;
  if (compiled.macros.empty()) return sink.depends_on(key, node.depends_on_macros, nodes);
  Strings macros = node.depends_on_macros;
  add_missing(macros, compiled.macros);
  sink.depends_on(key, macros, nodes);
}

template <typename Sink>
void add_member(Sink& sink, const Key& key, const Node& node, const Compiled& compiled) {
  const auto if_any = [&](std::string_view text) { text.empty() ? sink.fallback(key) : sink.text(key, text); };
  switch (key.member) {
    case Member::kNone:
      return sink.fallback(key);
    case Member::kDatabase:
      return sink.text(key, node.database);
    case Member::kSchema:
      return if_any(node.schema);
    case Member::kName:
      return sink.text(key, node.name);
    case Member::kPackageName:
      return sink.text(key, node.package_name);
    case Member::kPath:
      return sink.text(key, node.path);
    case Member::kOriginalFilePath:
      return sink.text(key, node.original_file_path);
    case Member::kUniqueId:
      return sink.text(key, node.unique_id);
    case Member::kFqn:
      return sink.texts(key, node.fqn);
    case Member::kConfig:
      return sink.value(key, node.config);
    case Member::kAlias:
      return sink.text(key, node.alias);
    case Member::kTags:
      return sink.texts(key, node.tags);
    case Member::kRawCode:
      return node.source && node.type != ResourceType::kSeed ? sink.text(key, node.source->text) : sink.fallback(key);
    case Member::kBuildPath:
      return if_any(compiled.build_path);
    case Member::kCompiledPath:
      return compiled.done ? if_any(compiled.path) : sink.fallback(key);
    case Member::kDependsOn:
      return add_depends_on(sink, key, node, compiled);
  }
}

template <typename Sink>
void add_compiled(Sink& sink, const Compiled& compiled) {
  const Value ctes = Value::list();
  for (const std::string& id : compiled.ephemeral) ctes.as_list().push_back(Value::dict({{"id", id}, {"sql", ""}}));
  sink.extra(Value::interned("compiled"), true);
  sink.extra(Value::interned("compiled_code"), compiled.code);
  sink.extra(Value::interned("extra_ctes_injected"), true);
  sink.extra(Value::interned("extra_ctes"), ctes);
}

template <typename Sink>
void add_entries(Sink sink, const NodeLayout& layout, const Node& node, const Compiled& compiled) {
  std::array<const Value*, NodeLayout::kMostKeys> given{};
  std::vector<const jinja::Dict::Entry*> others;
  for (const jinja::Dict::Entry& entry : node.fields.as_dict()) {
    if (const Value* position = layout.positions.find_key(entry.key)) {
      given.at(position->as_int()) = &entry.value;
    } else {
      others.push_back(&entry);
    }
  }
  for (std::size_t i = 0; i < layout.keys.size(); ++i) {
    given.at(i) != nullptr ? sink.value(layout.keys[i], *given[i]) : add_member(sink, layout.keys[i], node, compiled);
  }
  if (compiled.done && layout.positions.contains("compiled_path")) add_compiled(sink, compiled);
  for (const jinja::Dict::Entry* entry : others) sink.extra(entry->key, entry->value);
}

}  // namespace

Value shared_node_value(const Node& node) {
  const NodeLayout& layout = NodeLayout::of(node);
  Value value = Value::dict();
  value.as_dict().reserve(layout.keys.size());
  add_entries(DictSink(value.as_dict()), layout, node, node.compiled);
  return value;
}

Value node_value(const Node& node) {
  Value value = shared_node_value(node);
  value.as_dict().change_values([](Value& item) { item = jinja::deep_copy(item); });
  return value;
}

std::string_view NodeJson::shared(const Value& value) {
  Known& known = known_.at((value.identity() * 0x9E3779B97F4A7C15ULL) >> (64 - kPlaceBits));
  if (!known.value.same_as(value)) known = {value, jinja::to_json(value, kArtifactStyle)};
  return known.json;
}

void NodeJson::append(std::string& out, const Node& node, const Compiled& compiled) {
  const std::size_t start = out.size();
  add_entries(JsonSink(out, *this), NodeLayout::of(node), node, compiled);
  out[start] = '{';
  out += '}';
}

}  // namespace flowstone
