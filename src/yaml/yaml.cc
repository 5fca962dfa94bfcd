#include "yaml/yaml.h"

#include <yaml.h>

#include <algorithm>
#include <unordered_map>

#include "base/secrets.h"
#include "jinja/ops.h"
#include "yaml/scalar.h"

namespace flowstone {
namespace {

using jinja::Value;
using Spot = YamlLayout::Spot;

constexpr std::string_view kStandardTag = "tag:yaml.org,2002:";
constexpr std::size_t kBytesPerWeight = 32;
constexpr std::size_t kMostRepeatedKeys = 20;

std::string_view view(const yaml_char_t* text) { return text == nullptr ? "" : reinterpret_cast<const char*>(text); }

Spot spot_at(const yaml_mark_t& mark) {
  return {{}, static_cast<std::uint32_t>(mark.line), static_cast<std::uint32_t>(mark.column)};
}

/// Advice for a YAML syntax error. `above` is the line before the error's place, where a key may lack its colon or its
/// space.
std::string advice(std::string_view problem, const Place& place, std::string_view above) {
  if (contains(place.excerpt, "\t")) return "Indent with spaces: YAML does not allow tabs there.";
  if (contains(place.excerpt, "\u00A0") || contains(above, "\u00A0")) {
    return "This line or the one above has a no-break space. Type an ordinary one in its place.";
  }
  if (place.excerpt.starts_with("```")) return "Remove the lines of backticks, which belong to Markdown.";
  if (contains(place.excerpt, ": {{") || contains(place.excerpt, ": {%")) {
    return "Put a value that starts with Jinja in quotes: \"{{ ... }}\".";
  }
  if (contains(problem, "mapping values")) return "Check the indentation, and quote any value that contains ': '.";
  return "Check the indentation, quotes and brackets on this line and the ones before it.";
}

/// A finished value.
struct Part {
  Value value;
  Spot spot;
  std::size_t weight = 1;  ///< The size of the value with its aliases expanded, as kMostYamlRepeats counts it.
  int depth = 0;
  bool is_merge_key = false;
};

class Loader {
 public:
  Loader(YamlLayout& layout, std::vector<Place>& repeated_keys) : layout_(layout), repeated_keys_(repeated_keys) {
    const std::string& text = layout.source->text;
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const yaml_char_t*>(text.data()), text.size());
  }
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  Part document() {
    advance();
    if (advance() == YAML_STREAM_END_EVENT) return {};
    advance();
    Part root = part(0);
    advance();
    if (advance() != YAML_STREAM_END_EVENT) {
      throw here("The file holds more than one YAML document.").hint("Remove this '---', or split the file.");
    }
    return root;
  }

 private:
  yaml_event_type_t advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) throw syntax_error();
    return event_.type;
  }

  Error syntax_error() const {
    const std::string_view problem = parser_.problem == nullptr ? "out of memory" : parser_.problem;
    if (parser_.error == YAML_READER_ERROR) {
      Place place = layout_.source->place_at(parser_.problem_offset);
      place.excerpt.clear();
      return parsing_error("The file is not valid YAML: {}.", problem).at(place).hint("Save it as plain UTF-8 text.");
    }
    // A quote or bracket that is never closed fails at the end of the file, but the user must correct it where it
    // opens.
    const bool past_last_line =
        parser_.problem_mark.line + 1 >= layout_.lines.size() && parser_.problem_mark.column == 0;
    const bool unclosed = contains(problem, "end of stream") || (past_last_line && contains(problem, "',' or"));
    const Place place = layout_.place_of(spot_at(unclosed ? parser_.context_mark : parser_.problem_mark));
    const std::string context = parser_.context == nullptr ? ""
                                                           : fmt::format(" {} that starts on line {}", parser_.context,
                                                                         parser_.context_mark.line + 1);
    const Place above =
        layout_.place_of({{}, static_cast<std::uint32_t>(std::max<std::size_t>(parser_.problem_mark.line, 1) - 1), 0});
    return parsing_error("Syntax error in YAML: {}{}.", problem, context)
        .at(place)
        .hint(advice(problem, place, above.excerpt));
  }

  /// For a message about the current value. YAML takes a password that starts with `*` or `!` for an alias or a tag.
  std::string_view shown(std::string_view text) const {
    const Place place = layout_.place_of(spot_at(event_.start_mark));
    return is_in_profiles(place) || without_credentials_in_line(place.excerpt) != place.excerpt ? kStars : text;
  }

  Error here(std::string cause) const { return at(spot_at(event_.start_mark), std::move(cause)); }
  Error at(const Spot& spot, std::string cause) const {
    return Error(ErrorKind::kParsing, std::move(cause)).at(layout_.place_of(spot));
  }

  void check_depth(int depth) const {
    if (depth <= kDeepestYaml) return;
    throw here(fmt::format("The YAML is nested more than {} levels deep.", kDeepestYaml)).hint("Flatten it.");
  }

  /// Reads the value that starts at the current event.
  Part part(int depth) {
    check_depth(depth);
    if (event_.type == YAML_ALIAS_EVENT) return alias(depth);
    const bool is_scalar = event_.type == YAML_SCALAR_EVENT;
    const bool is_mapping = event_.type == YAML_MAPPING_START_EVENT;
    const auto& data = event_.data;
    const std::string anchor(view(is_scalar    ? data.scalar.anchor
                                  : is_mapping ? data.mapping_start.anchor
                                               : data.sequence_start.anchor));
    if (!is_scalar) check_tag(view(is_mapping ? data.mapping_start.tag : data.sequence_start.tag), {"map", "seq"});
    Part made = is_scalar ? scalar() : is_mapping ? mapping(depth) : sequence(depth);
    if (!anchor.empty()) anchors_[anchor] = made;
    return made;
  }

  Part alias(int depth) {
    const std::string name(view(event_.data.alias.anchor));
    const auto found = anchors_.find(name);
    if (found == anchors_.end()) {
      throw here(fmt::format("The alias *{} has no anchor that ends before it.", shown(name)))
          .hint(fmt::format("Define &{} earlier in the file, or quote the value if it is text.", shown(name)));
    }
    check_depth(depth + found->second.depth);
    repeats_ += found->second.weight;
    if (repeats_ > kMostYamlRepeats) {
      throw here(fmt::format("The file's aliases expand to more than {} values.", kMostYamlRepeats))
          .hint("Use fewer aliases inside anchored values.");
    }
    Part copy = found->second;
    copy.spot.line = event_.start_mark.line;
    copy.spot.column = event_.start_mark.column;
    return copy;
  }

  /// Gives the tag's short name, or "" if there is no tag.
  std::string_view check_tag(std::string_view tag, std::initializer_list<std::string_view> known) const {
    if (tag.empty() || tag == "!") return "";
    const std::string_view name = tag.substr(tag.starts_with(kStandardTag) ? kStandardTag.size() : 0);
    if (std::ranges::find(known, name) != known.end()) return name;
    throw here(fmt::format("The YAML tag '{}' is not supported.", shown(tag)))
        .hint("Quote a value that starts with '!'.");
  }

  Part scalar() {
    const auto& data = event_.data.scalar;
    const std::string_view text(reinterpret_cast<const char*>(data.value), data.length);
    const std::string_view tag = check_tag(view(data.tag), {"str", "int", "float", "bool", "null", "timestamp"});
    const bool resolves = tag.empty() ? data.style == YAML_PLAIN_SCALAR_STYLE : tag != "str";
    Part made{Value::absent(), spot_at(event_.start_mark), 1 + text.size() / kBytesPerWeight};
    try {
      if (resolves) made.value = resolve_yaml_scalar(text);
    } catch (Error& error) {
      error.cause = replace_all(error.cause, text, shown(text));
      throw std::move(error).at(layout_.place_of(made.spot));
    }
    if (tag == "float" && made.value.is_int()) made.value = static_cast<double>(made.value.as_int());
    if (made.value.is_absent() && resolves && !tag.empty()) throw here(fmt::format("'{}' is no {}.", shown(text), tag));
    if (made.value.is_absent()) made.value = text;
    made.is_merge_key = resolves && text == "<<";
    return made;
  }

  static void count(Part& parent, const Part& child) {
    parent.weight += child.weight;
    parent.depth = std::max(parent.depth, child.depth + 1);
  }

  /// Moves the pending spots from `first` on to the layout, as the children of `parent`.
  void adopt(Spot& parent, std::size_t first) {
    parent.first_child = layout_.spots.size();
    parent.child_count = pending_.size() - first;
    std::move(pending_.begin() + first, pending_.end(), std::back_inserter(layout_.spots));
    pending_.resize(first);
  }

  Part sequence(int depth) {
    Part list{Value::list(), spot_at(event_.start_mark)};
    const std::size_t first = pending_.size();
    while (advance() != YAML_SEQUENCE_END_EVENT) {
      Part item = part(depth + 1);
      count(list, item);
      list.value.as_list().push_back(std::move(item.value));
      pending_.push_back(std::move(item.spot));
    }
    adopt(list.spot, first);
    return list;
  }

  /// A file has the same few keys again and again. One copy of each keeps later searches in the cache.
  void share(Value& key) {
    if (const Value* earlier = keys_.find_key(key)) {
      key = *earlier;
    } else {
      keys_.set_key(key, key);
    }
  }

  Part mapping(int depth) {
    Part map{Value::dict(), spot_at(event_.start_mark)};
    const std::size_t first = pending_.size();
    std::vector<Part> merged;
    while (advance() != YAML_MAPPING_END_EVENT) {
      Part key = part(depth + 1);
      if (key.value.is_dict() || key.value.is_list()) {
        throw at(key.spot, "A key must be plain text, not a list or a mapping.")
            .hint("Put a value that starts with Jinja in quotes: \"{{ ... }}\".");
      }
      if (key.value.is_string()) share(key.value);
      advance();
      Part entry = part(depth + 1);
      count(map, key);
      count(map, entry);
      if (key.is_merge_key) {
        merged.push_back(std::move(entry));
        continue;
      }
      jinja::Dict& dict = map.value.as_dict();
      const std::size_t size = dict.size();
      dict.set_key(key.value, std::move(entry.value));
      if (dict.size() == size && repeated_keys_.size() < kMostRepeatedKeys) {
        repeated_keys_.push_back(layout_.place_of(key.spot));
      }
      pending_.push_back({key.value, key.spot.line, key.spot.column, entry.spot.first_child, entry.spot.child_count});
    }
    if (!merged.empty()) merge(map, merged, first);
    adopt(map.spot, first);
    return map;
  }

  /// The mapping's own keys win, and then the earlier of a list of merged mappings.
  void merge(Part& map, const std::vector<Part>& merged, std::size_t first) {
    const Value own = std::exchange(map.value, Value::dict());
    std::vector<Spot> inherited;
    const auto inherit = [&](const Value& from, const Spot& spot) {
      if (!from.is_dict()) throw at(spot, "'<<' needs a mapping, or a list of mappings, to merge.");
      map.value.as_dict().update(from.as_dict());
      std::copy_n(layout_.spots.begin() + spot.first_child, spot.child_count, std::back_inserter(inherited));
    };
    for (const Part& from : merged) {
      if (!from.value.is_list()) inherit(from.value, from.spot);
      for (std::size_t i = from.value.is_list() ? from.value.as_list().size() : 0; i-- > 0;) {
        inherit(from.value.as_list()[i], layout_.spots[from.spot.first_child + i]);
      }
    }
    map.value.as_dict().update(own.as_dict());
    pending_.insert(pending_.begin() + first, inherited.begin(), inherited.end());
  }

  YamlLayout& layout_;
  std::vector<Place>& repeated_keys_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::unordered_map<std::string, Part> anchors_;
  jinja::Dict keys_;
  std::vector<Spot> pending_;  ///< The children so far of each open list and mapping.
  std::size_t repeats_ = 0;
};

}  // namespace

Place YamlLayout::place_of(const Spot& spot) const {
  Place place = lines.place_of_row(spot.line);
  const std::string_view line = place.excerpt;
  std::size_t byte = 0;
  for (std::size_t character = 0; character < spot.column && byte < line.size(); ++character) {
    ++byte;
    while (byte < line.size() && (static_cast<unsigned char>(line[byte]) & 0xC0U) == 0x80U) ++byte;
  }
  place.column = static_cast<int>(line.empty() ? spot.column : byte) + 1;
  return place;
}

Yaml::Yaml(SourcePtr source) {
  const auto layout = std::make_shared<YamlLayout>(YamlLayout{std::move(source)});
  Part root = Loader(*layout, repeated_keys_).document();
  layout->spots.push_back(root.spot);
  value_ = std::move(root.value);
  layout_ = layout;
}

YamlNode Yaml::root() const {
  YamlNode node;
  node.layout_ = layout_.get();
  node.spot_ = layout_ ? &layout_->spots.back() : nullptr;
  node.value_ = value_;
  return node;
}

}  // namespace flowstone
