#include "report/plan_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "jinja/json.h"
#include "jinja/ops.h"
#include "report/colour.h"
#include "report/lineage.h"

namespace flowstone {
namespace {

using jinja::to_string;

constexpr auto kActions =
    std::to_array<std::string_view>({"stop", "create", "rebuild", "patch", "increment", "unchanged"});
/// GitHub takes 65,536 characters in a comment, and draws no graph of over 500 arrows.
constexpr std::size_t kMostMarkdown = 45'000;
constexpr std::size_t kMostDrawn = 80;
constexpr std::size_t kMostExamples = 3;

std::string action_of(const Value& entry) { return to_string(entry["action"]); }
bool is_blocked(const Value& entry) { return entry["blocked_by"].is_string(); }
const Node& node_of(const Manifest& manifest, const Value& id) { return *manifest.find(to_string(id)); }

/// Whether it has more to show than that it is unchanged.
bool is_news(const Value& entry) {
  const Value& diff = entry["diff"];
  return action_of(entry) != "unchanged" || entry["notes"].truthy() || diff["added"].truthy() ||
         diff["removed"].truthy() || diff["changed"].truthy();
}

std::string totals(const Value& plan) {
  std::map<std::string, std::size_t> counts;
  for (const Value& entry : plan["nodes"].as_list()) ++counts[is_blocked(entry) ? "" : action_of(entry)];
  Strings parts;
  for (const std::string_view action : kActions) {
    const std::size_t count = counts[std::string(action)];
    if (count > 0)
      parts.push_back(
          fmt::format("{} {}{}", count, action == "unchanged" ? "" : (action == "stop" ? "would " : "to "), action));
    if (action == "stop" && counts[""] > 0) parts.push_back(fmt::format("{} would be skipped", counts[""]));
  }
  return parts.empty() ? "nothing to do" : join(parts, ", ");
}

Strings column_lines(const Value& columns) {
  Strings lines;
  for (const Value& column : columns["added"].as_list())
    lines.push_back(fmt::format("+ {} {}", to_string(column["name"]), to_string(column["type"])));
  for (const Value& column : columns["removed"].as_list())
    lines.push_back(fmt::format("- {} {}", to_string(column["name"]), to_string(column["type"])));
  for (const Value& column : columns["retyped"].as_list()) {
    lines.push_back(fmt::format("~ {} {} -> {}", to_string(column["name"]), to_string(column["old_type"]),
                                to_string(column["type"])));
  }
  return lines;
}

std::string counts_of(const Value& diff) {
  Strings parts;
  for (const char* kind : {"added", "removed", "changed"}) {
    if (diff[kind].truthy()) parts.push_back(fmt::format("{} {}", diff[kind].as_int(), kind));
  }
  return parts.empty() ? "none differ" : join(parts, ", ");
}

void add_diff(Strings& lines, std::string_view title, const Value& diff) {
  if (!diff.is_dict()) return;
  Strings key;
  for (const Value& part : diff["key"].as_list()) key.push_back(to_string(part));
  lines.push_back(fmt::format("{}: {}{}", title, counts_of(diff),
                              diff["changed"].truthy() && !key.empty() ? ", by " + join(key, ", ") : ""));
  for (const auto& [column, rows] : diff["columns"].as_dict())
    lines.push_back(fmt::format("  {} differs in {}", to_string(column), count_of(rows.as_int(), "row")));
  for (const auto& [kind, rows] : diff["examples"].as_dict()) {
    for (const Value& row : std::span(rows.as_list()).first(std::min(rows.as_list().size(), kMostExamples)))
      lines.push_back(fmt::format("  {}: {}", to_string(kind), to_string(row)));
  }
}

/// All that is known of a node but its action and its reason.
Strings details_of(const Value& entry) {
  Strings lines = column_lines(entry["columns"]);
  if (entry["error"].is_dict())
    std::ranges::move(split(to_string(entry["error"]["message"]), '\n'), std::back_inserter(lines));
  if (entry["keeps_old_logic"].truthy()) lines.emplace_back("Its old rows keep the old logic, until a full refresh.");
  std::size_t number = 0;
  for (const Value& step : entry["steps"].as_list()) lines.push_back(fmt::format("{}. {}", ++number, to_string(step)));
  add_diff(lines, "Rows", entry["diff"]);
  add_diff(lines, "Rows after a full refresh", entry["full_refresh_diff"]);
  for (const Value& note : entry["notes"].as_list())
    std::ranges::move(split(to_string(note), '\n'), std::back_inserter(lines));
  return lines;
}

std::string names_of(const Manifest& manifest, const Value& ids) {
  Strings names;
  for (const Value& id : ids.as_list()) names.push_back(display_name(node_of(manifest, id)));
  return join(names, ", ");
}

/// No character of it can start a tag, a link, a mention or a cell.
std::string as_markdown_text(std::string_view text) {
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto is_letter = [&](std::size_t at) {
      return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
    };
    const char c = text[i];
    if (contains("\\`*[]<>|&~#@$!", {&c, 1}) || (c == '_' && !(is_letter(i - 1) && is_letter(i + 1)))) out += '\\';
    out += c == '\n' || c == '\r' ? ' ' : c;
  }
  return out;
}

std::string fenced(std::string_view language, std::string_view text) {
  std::string fence = "```";
  while (contains(text, fence)) fence += '`';
  return fmt::format("{0}{1}\n{2}\n{0}\n", fence, language, text);
}

std::string graph_of(const Manifest& manifest, const Value& plan) {
  std::vector<const Node*> nodes;
  std::map<std::string, Strings> classes;
  const auto add = [&](const Value& id, const std::string& action) {
    classes[action].push_back(fmt::format("n{}", nodes.size()));
    nodes.push_back(&node_of(manifest, id));
  };
  for (const Value& entry : plan["nodes"].as_list()) {
    if (is_news(entry)) add(entry["unique_id"], is_blocked(entry) ? "skipped" : action_of(entry));
  }
  for (const Value& id : plan["exposure_ids"].as_list()) add(id, "exposure");
  if (nodes.size() < 2) return "";
  if (nodes.size() > kMostDrawn)
    return fmt::format("The {} nodes that are affected are too many to draw.\n", nodes.size());
  std::string text = mermaid_text(manifest, nodes);
  constexpr auto kStyles = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"stop", "fill:#fee2e2,stroke:#d12a2a"},
       {"skipped", "fill:#f3f4f6,stroke:#d12a2a,stroke-dasharray:4"},
       {"create", "fill:#dcfce7,stroke:#15803d"},
       {"rebuild", "fill:#fef3c7,stroke:#a16207"},
       {"patch", "fill:#dbeafe,stroke:#2563eb"},
       {"increment", "fill:#ede9fe,stroke:#7c3aed"}});
  for (const auto& [name, style] : kStyles) {
    if (const Strings& members = classes[std::string(name)]; !members.empty())
      text += fmt::format("\n  classDef {0} {1},color:#18212f\n  class {2} {0}", name, style, join(members, ","));
  }
  return fenced("mermaid", text);
}

}  // namespace

std::string plan_text(const Manifest& manifest, const Value& plan) {
  std::string text;
  for (const Value& entry : plan["nodes"].as_list()) {
    if (!is_news(entry)) continue;
    const std::string action = action_of(entry);
    const Colour colour = action == "stop" ? Colour::kRed : (action == "create" ? Colour::kGreen : Colour::kYellow);
    const Node& node = node_of(manifest, entry["unique_id"]);
    text += fmt::format("{} {} ({}){}\n", paint(fmt::format("{:<9}", action), colour),
                        paint(display_name(node), Colour::kBold), form_of(node),
                        entry["error"].is_dict() ? "" : ": " + to_string(entry["reason"]));
    for (const std::string& line : details_of(entry)) text += concat({"            ", line, "\n"});
  }
  if (plan["exposure_ids"].truthy())
    text += fmt::format("Exposures that are affected: {}\n", names_of(manifest, plan["exposure_ids"]));
  return fmt::format("{}{}Plan: {}. Nothing was written.", text, text.empty() ? "" : "\n", totals(plan));
}

std::string plan_markdown(const Manifest& manifest, const Value& plan) {
  jinja::Values entries = plan["nodes"].as_list();
  std::erase_if(entries, [](const Value& entry) { return !is_news(entry); });
  // What is cut off at the end is what matters least.
  std::stable_partition(entries.begin(), entries.end(), [](const Value& entry) { return entry["error"].is_dict(); });
  std::string table;
  std::string details;
  std::size_t shown = 0;
  for (; shown < entries.size() && table.size() + details.size() < kMostMarkdown; ++shown) {
    const Value& entry = entries[shown];
    const Node& node = node_of(manifest, entry["unique_id"]);
    const std::string name = as_markdown_text(display_name(node));
    const bool stops = entry["error"].is_dict();
    constexpr std::size_t kLongestReason = 200;
    constexpr std::size_t kLongestDetails = 6'000;
    table += fmt::format("| {} | {} | {} | {} |\n", stops ? "**stop**" : action_of(entry), name,
                         as_markdown_text(form_of(node)),
                         as_markdown_text(to_string(entry["reason"]).substr(0, kLongestReason)));
    if (const Strings lines = details_of(entry); !lines.empty())
      details += fmt::format("\n#### {}\n\n{}", name,
                             fenced(stops ? "text" : "diff", join(lines, "\n").substr(0, kLongestDetails)));
  }
  std::string text = fmt::format("### Plan for {}: {}\n", as_markdown_text(to_string(plan["target"])), totals(plan));
  if (!table.empty()) text += "\n| Action | Node | Kind | Because |\n|---|---|---|---|\n" + table;
  if (shown < entries.size()) text += fmt::format("\n{} more are in `target/plan.json`.\n", entries.size() - shown);
  if (plan["exposure_ids"].truthy())
    text +=
        fmt::format("\nExposures that are affected: {}\n", as_markdown_text(names_of(manifest, plan["exposure_ids"])));
  if (const std::string graph = graph_of(manifest, plan); !graph.empty()) text += "\n" + graph;
  return std::string(trim(text + details));
}

}  // namespace flowstone
