#include "report/lineage.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <unordered_map>

#include "jinja/ops.h"
#include "manifest/views.h"

namespace flowstone {
namespace {

using enum ResourceType;

struct Shape {
  std::string_view mermaid_open;
  std::string_view mermaid_close;
  std::string_view dot;
};

Shape shape_of(const Node& node) {
  if (node.type == kSource || node.type == kSeed) return {"[(", ")]", "cylinder"};
  if (is_view_model(node)) return {"{{", "}}", "hexagon"};
  if (node.is_refable()) return {"[", "]", "box"};
  return {"([", "])", "ellipse"};
}

std::string dot_escape(std::string text) {
  for (const auto& [from, to] : {std::pair("\\", "\\\\"), {"\"", "\\\""}, {"&", "&amp;"}, {"\n", "\\n"}}) {
    text = replace_all(text, from, to);
  }
  return text;
}

std::string arrows(const Manifest& manifest, std::span<const Node* const> nodes, std::string_view arrow) {
  std::string text;
  const auto flows = flows_into(manifest, nodes);
  for (std::size_t to = 0; to < flows.size(); ++to) {
    for (const std::size_t from : flows[to]) text += fmt::format("\n  n{} {} n{}", from, arrow, to);
  }
  return text;
}

}  // namespace

std::vector<std::vector<std::size_t>> flows_into(const Manifest& manifest, std::span<const Node* const> nodes) {
  std::unordered_map<std::string_view, std::size_t> positions(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) positions[nodes[i]->unique_id] = i;
  std::vector<std::vector<std::size_t>> flows(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Node* target = is_view_model(*nodes[i]) ? declared_target(manifest, *nodes[i]) : nullptr;
    for (const std::string& id : nodes[i]->depends_on) {
      const auto parent = positions.find(id);
      if (parent == positions.end()) continue;
      nodes[parent->second] == target ? flows[parent->second].push_back(i) : flows[i].push_back(parent->second);
    }
  }
  for (std::vector<std::size_t>& into : flows) {
    std::ranges::sort(into);
    into.erase(std::unique(into.begin(), into.end()), into.end());
  }
  return flows;
}

std::string display_name(const Node& node) {
  if (node.type == kSource) return jinja::to_string(node.fields["source_name"]) + "." + node.name;
  const Value& version = node.fields["version"];
  return node.type != kModel || version.is_nothing() ? node.name : node.name + ".v" + jinja::to_string(version);
}

std::string form_of(const Node& node) {
  if (node.type == kOperation) return "hook";
  return replace_all(node.type == kModel ? node.materialized() : resource_type_name(node.type), "_", " ");
}

/// Mermaid reads HTML, Markdown and directives inside quotes, but not what is written as a number.
std::string mermaid_escape(std::string_view text) {
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto is_letter = [&](std::size_t at) {
      return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
    };
    const auto byte = static_cast<unsigned char>(text[i]);
    const bool inside_word = byte == '_' && is_letter(i - 1) && is_letter(i + 1);
    const bool plain = is_letter(i) || inside_word || byte == '.' || byte == ' ' || byte >= 0x80;
    out += plain ? std::string(1, text[i]) : fmt::format("#{};", static_cast<int>(byte));
  }
  return out;
}

std::string mermaid_text(const Manifest& manifest, std::span<const Node* const> nodes) {
  std::string text = "flowchart LR";
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Shape shape = shape_of(*nodes[i]);
    text += fmt::format("\n  n{}{}\"{}\"{}", i, shape.mermaid_open, mermaid_escape(display_name(*nodes[i])),
                        shape.mermaid_close);
  }
  return text + arrows(manifest, nodes, "-->");
}

std::string dot_text(const Manifest& manifest, std::span<const Node* const> nodes) {
  std::string text = "digraph lineage {\n  rankdir=LR\n  node [fontname=Helvetica]";
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    text += fmt::format("\n  n{} [label=\"{}\", shape={}]", i, dot_escape(display_name(*nodes[i])),
                        shape_of(*nodes[i]).dot);
  }
  return text + arrows(manifest, nodes, "->") + "\n}";
}

}  // namespace flowstone
