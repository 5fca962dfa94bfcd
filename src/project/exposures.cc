#include "project/declarations.h"
#include "project/docs.h"
#include "project/parse_context.h"
#include "project/records.h"
#include "project/settle.h"

namespace flowstone {
namespace {

Value owner_of(const YamlNode& entry) {
  const YamlNode owner = entry.require("owner");
  if (!owner.mapping()["name"].truthy() && !owner.mapping()["email"].truthy()) {
    throw owner.error("An owner must have at least one of 'name' or 'email'.").hint("Add one of them.");
  }
  return overlay(record({{"email", {}}, {"name", {}}}), owner.value());
}

}  // namespace

void add_needs(Worker& worker, Draft& draft, const YamlNode& call) {
  const Place place = call.place();
  const std::size_t before = draft.needs.size();
  ParseContext context(worker.parser.runtime, draft);
  context.ignore_ref_overrides();
  try {
    context.render(jinja::compile(make_source(place.path, "{{ " + call.text() + " }}", place.line)));
  } catch (Error& error) {
    error.place = place;
    throw;
  }
  for (std::size_t i = before; i < draft.needs.size(); ++i) draft.needs[i].place = place;
}

void add_exposure(Worker& worker, const Entry& entry, Drafts& drafts) {
  const YamlNode& given = entry.node;
  allow_keys(given, {"name", "type", "owner", "description", "label", "maturity", "meta", "tags", "url", "depends_on",
                     "config"});
  Draft& draft = declare(drafts, ResourceType::kExposure, entry);
  Node& node = draft.node;
  node.tags = given["tags"].texts();
  configure(worker, draft);
  node.tags = sorted_set(node.tags);
  draft.set_config("tags", Value::list_of(node.tags));
  draft.set_config("meta", overlay(given["meta"].mapping(), node.config["meta"]));
  draft.set("meta", node.config["meta"]);
  draft.set("type", given.require("type").one_of({"dashboard", "notebook", "analysis", "ml", "application"}));
  draft.set("maturity", text_or_none(given["maturity"].one_of({"low", "medium", "high"})));
  draft.set("owner", owner_of(given));
  draft.set("description", Describer{worker, *draft.package, node.enabled()}(given["description"]));
  for (const std::string_view key : {"label", "url"}) draft.set(key, given[key].given() ? given[key].text() : Value());
  for (const YamlNode& call : given["depends_on"].items()) add_needs(worker, draft, call);
  draft.record_needs();
}

void add_group(Manifest& manifest, const Entry& entry) {
  allow_keys(entry.node, {"name", "owner", "description", "config"});
  const std::string& package = entry.file->package->name;
  const std::string id = fmt::format("group.{}.{}", package, entry.name);
  if (const Value& earlier = manifest.groups[id]; earlier.is_dict()) {
    throw described_twice(entry, fmt::format("{}://{}", package, earlier["original_file_path"].as_string()));
  }
  manifest.groups.as_dict().set(
      id, record({{"name", entry.name},
                  {"resource_type", "group"},
                  {"package_name", package},
                  {"path", entry.file->path},
                  {"original_file_path", entry.file->original_file_path},
                  {"unique_id", id},
                  {"owner", owner_of(entry.node)},
                  {"description", or_none(entry.node["description"].value())},
                  {"config", overlay(record({{"meta", Value::dict()}}), entry.node["config"].mapping())}}));
}

}  // namespace flowstone
