#include "project/docs.h"

#include "context/blocks.h"
#include "context/yaml_render.h"
#include "jinja/ops.h"
#include "project/records.h"

namespace flowstone {
namespace {

class NoGlobals : public jinja::Globals {
 public:
  Value lookup(const Value& /*name*/) override { return Value::absent(); }
};

jinja::Values docs_of(const ProjectFile& file) {
  static constexpr std::array<std::string_view, 1> kTags{"docs"};
  const SourcePtr source = file.read();
  NoGlobals nothing;
  jinja::Vm vm(nothing);
  jinja::Values docs;
  for (const Block& block : find_blocks(*source, kTags)) {
    std::string text = source->text.substr(block.body_begin, block.body_end - block.body_begin);
    if (jinja::has_markup(text)) text = vm.render(jinja::compile(source, block.body_begin, block.body_end));
    docs.push_back(record({{"name", block.name},
                           {"resource_type", "doc"},
                           {"package_name", file.package->name},
                           {"path", file.path},
                           {"original_file_path", file.original_file_path},
                           {"unique_id", fmt::format("doc.{}.{}", file.package->name, block.name)},
                           {"block_contents", trim(text)}}));
  }
  return docs;
}

const Value& find_doc(const Manifest& manifest, const jinja::Args& args, const std::string& from_package) {
  const auto [first, second] = args.bind("doc", {"package", "name"}, 1);
  const std::string name = jinja::to_string(second.is_absent() ? first : second);
  Strings packages{second.is_absent() ? manifest.root().name : jinja::to_string(first)};
  if (second.is_absent()) {
    packages.push_back(from_package);
    for (const Package& package : manifest.packages) packages.push_back(package.name);
  }
  for (const std::string& package : packages) {
    if (const Value& doc = manifest.docs[fmt::format("doc.{}.{}", package, name)]; doc.is_dict()) return doc;
  }
  Strings names;
  for (const auto& [id, doc] : manifest.docs.as_dict()) names.emplace_back(doc["name"].as_string());
  const std::string near = suggest(name, names);
  throw compilation_error("Documentation depends on doc '{}' which was not found.", name)
      .hint(near.empty() ? fmt::format("Define it in a .md file: {{% docs {} %}} ... {{% enddocs %}}", name) : near);
}

/// Renders a description, and appends the ids of the docs blocks that it uses to `blocks`.
Value render_description(const Describer& describer, const YamlNode& description, const Value& blocks) {
  if (!description.value().is_string()) return description.text();
  if (!describer.enabled || !jinja::has_markup(description.value().as_string())) return description.value();
  Worker& worker = describer.worker;
  if (!worker.docs_context) worker.docs_context = worker.make_yaml_context(worker.parser.packages.front());
  const Manifest& manifest = worker.parser.runtime.manifest;
  const auto doc = [&manifest, &package = describer.package, blocks](jinja::Vm&, const jinja::Args& args) {
    const Value& found = find_doc(manifest, args, package.name);
    blocks.as_list().push_back(found["unique_id"]);
    return found["block_contents"];
  };
  worker.docs_context->set("doc", jinja::make_function("doc", doc));
  const auto render = [&](const Value& text, KeyPath) -> Value {
    return worker.docs_context->vm().render(jinja::compile(make_source("", std::string(text.as_string()), 0)));
  };
  return map_leaves(description, render).value();
}

}  // namespace

void read_docs(Parser& parser, std::vector<FileFinder>& finders) {
  std::vector<ProjectFile> files;
  for (FileFinder& finder : finders) {
    const YamlNode listed = finder.package().rendered["docs-paths"];
    const Strings folders = listed.given() ? listed.texts() : finder.package().all_folders();
    std::ranges::move(finder.find(folders, {".md"}), std::back_inserter(files));
  }
  std::vector<jinja::Values> found(files.size());
  parser.for_each(files.size(), [&](std::size_t index, Worker&) { found[index] = docs_of(files[index]); });
  const Value& all = parser.runtime.manifest.docs;
  for (std::size_t i = 0; i < files.size(); ++i) {
    for (const Value& doc : found[i]) {
      const std::string_view id = doc["unique_id"].as_string();
      if (all[id].is_dict()) {
        throw compilation_error("There are two docs with the name \"{}\". The other is in {}.", doc["name"].as_string(),
                                all[id]["original_file_path"].as_string())
            .at({files[i].package->shown(files[i].original_file_path)})
            .hint("Rename one of them.");
      }
      all.as_dict().set(id, doc);
    }
  }
}

Value Describer::operator()(const YamlNode& description) const {
  return render_description(*this, description, Value::list());
}

void Describer::into(const Value& fields, const YamlNode& description) const {
  const Value blocks = Value::list();
  put(fields, "description", render_description(*this, description, blocks));
  put(fields, "doc_blocks", blocks);
}

}  // namespace flowstone
