#include "project/draft.h"

#include "context/context.h"
#include "jinja/ops.h"
#include "project/call_text.h"
#include "project/records.h"

namespace flowstone {
namespace {

std::string_view field_of(ResourceType type) {
  if (type == ResourceType::kModel) return "refs";
  return type == ResourceType::kSource ? "sources" : type == ResourceType::kMetric ? "metrics" : "functions";
}

Value need_value(const Need& need) {
  const RefTarget& target = need.target;
  if (need.type == ResourceType::kModel) {
    return record({{"name", target.name}, {"package", text_or_none(target.package)}, {"version", target.version}});
  }
  return target.package.empty() ? Value::list({target.name}) : Value::list({target.package, target.name});
}

}  // namespace

void Draft::set(std::string_view key, Value value) const { put(node.fields, key, std::move(value)); }

void Draft::set_config(std::string_view key, Value value) {
  node.config = overlay(node.config, {});
  put(node.config, key, std::move(value));
}

void Draft::record_needs() const {
  for (const Need& need : needs) {
    const std::string_view field = field_of(need.type);
    if (node.fields[field].is_absent()) set(field, Value::list());
    node.fields[field].as_list().push_back(need_value(need));
  }
}

void Draft::blame(Error& error) const {
  if (error.subject.empty()) error.subject = node.describe();
  if (!error.place.known()) error.place = node.place;
}

Draft& add_draft(Drafts& drafts, ResourceType type, const ProjectFile& file, std::string name) {
  Draft& draft = *drafts.emplace_back(std::make_unique<Draft>());
  draft.package = file.package;
  Node& node = draft.node;
  node.type = type;
  node.package_name = file.package->name;
  node.unique_id = concat({resource_type_name(type), ".", node.package_name, ".", name});
  node.path = file.path;
  node.original_file_path = file.original_file_path;
  node.fqn = file.fqn({name});
  node.place.path = file.package->shown(file.original_file_path);
  node.name = std::move(name);
  return draft;
}

Need make_need(std::string_view function, const jinja::Args& args, Place place) {
  if (function == "ref") return {ResourceType::kModel, parse_ref_args(args), std::move(place)};
  if (function == "source") {
    auto [source, table] = parse_source_args(args);
    return {ResourceType::kSource, {std::move(source), std::move(table)}, std::move(place)};
  }
  const auto [first, second] = args.bind(function, {"package", "name"}, 1);
  RefTarget target{second.is_absent() ? "" : std::string(jinja::expect_string(first, "the package")),
                   std::string(jinja::expect_string(second.is_absent() ? first : second, "the name"))};
  return {function == "metric" ? ResourceType::kMetric : ResourceType::kFunction, std::move(target), std::move(place)};
}

std::optional<Need> read_need(std::string_view text, const Place& place) {
  const std::optional<CallText> call = read_call(trim(text));
  if (!call || call->size != trim(text).size() || (call->name != "ref" && call->name != "source")) return std::nullopt;
  const std::optional<LiteralArgs> args = literal_args(*call);
  if (!args) return std::nullopt;
  try {
    return make_need(call->name, args->args(), place);
  } catch (Error& error) {
    throw std::move(error).at(place);
  }
}

}  // namespace flowstone
