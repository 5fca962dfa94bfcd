#include "project/macro_files.h"

#include "base/files.h"
#include "base/threads.h"
#include "context/blocks.h"
#include "project/call_text.h"
#include "project/docs.h"
#include "project/macro_calls.h"
#include "project/records.h"

namespace flowstone {
namespace {

/// The parameters in the macro's opening tag.
Value arguments_of(const Macro& macro) {
  const std::string_view block = std::string_view(macro.source->text).substr(macro.begin, macro.end - macro.begin);
  const std::string_view tag = trim(block.substr(block.find_first_not_of("{%-+")));
  const std::optional<CallText> header = read_call(trim(tag.substr(std::min(tag.find_first_of(" \t\n"), tag.size()))));
  Value arguments = Value::list();
  for (const CallText::Argument& argument : header ? header->arguments : std::vector<CallText::Argument>{}) {
    const std::string_view written = argument.keyword.empty() ? argument.expression : argument.keyword;
    arguments.as_list().push_back(
        record({{"name", trim(written.substr(0, written.find(':')))}, {"type", {}}, {"description", ""}}));
  }
  return arguments;
}

Value languages_of(const Macro& materialization) {
  const std::string_view block = std::string_view(materialization.source->text).substr(materialization.begin);
  const std::string_view tag = block.substr(0, block.find("%}"));
  return contains(tag, "python") ? Value::list({"sql", "python"}) : Value::list({"sql"});
}

void describe_macro(Worker& worker, const Entry& entry, const Value& fields) {
  const YamlNode& node = entry.node;
  const Describer describe{worker, *entry.file->package};
  const Value meta = overlay(node["meta"].mapping(), node["config"]["meta"].mapping());
  const Value docs = shaped(either(node["config"]["docs"], node["docs"]), {{"show", true}, {"node_color", {}}});
  put(fields, "patch_path", entry.patch_path());
  put(fields, "description", describe(node["description"]));
  put(fields, "meta", meta);
  put(fields, "docs", docs);
  put(fields, "config", record({{"meta", meta}, {"docs", docs}}));
  if (node["arguments"].value().truthy()) put(fields, "arguments", Value::list());
  for (const YamlNode& argument : node["arguments"].items()) {
    fields["arguments"].as_list().push_back(record({{"name", argument.require("name").text()},
                                                    {"type", or_none(argument["type"].value())},
                                                    {"description", describe(argument["description"])}}));
  }
}

}  // namespace

void read_macro_files(Manifest& manifest, std::vector<FileFinder>& finders) {
  std::vector<ProjectFile> files;
  for (FileFinder& finder : finders) {
    Strings folders = finder.package().folders("macro");
    for (const std::string& tests : finder.package().folders("test"))
      add_missing(folders, {join_path(tests, "generic")});
    std::ranges::move(finder.find(folders, {".sql"}), std::back_inserter(files));
  }
  std::vector<SourcePtr> sources(files.size());
  parallel_for(files.size(), [&](std::size_t index, std::size_t) { sources[index] = files[index].read(); });
  for (std::size_t i = 0; i < files.size(); ++i) {
    add_macros(manifest.macros, sources[i], files[i].package->name, files[i].original_file_path);
  }
}

void check_macros(Parser& parser) {
  Manifest& manifest = parser.runtime.manifest;
  parser.for_each(manifest.macros.size(), [&](std::size_t index, Worker&) {
    Macro& macro = manifest.macros[index];
    macro.fields =
        record({{"depends_on", record({{"macros", Value::list_of(macros_called(parser.runtime.macros, macro))}})}});
    if (macro.package_name == kBuiltinPackage) return;
    put(macro.fields, "arguments", arguments_of(macro));
    if (macro.name.starts_with("materialization_")) put(macro.fields, "supported_languages", languages_of(macro));
    if (macro.package_name != manifest.root().name) return;
    try {
      macro.callable();  // Throws for a syntax error.
    } catch (Error& error) {
      error.subject = fmt::format("macro {} ({})", macro.name, macro.original_file_path);
      throw;
    }
  });
}

void describe_macros(Parser& parser, const std::vector<const Entry*>& entries) {
  const MacroIndex& index = parser.runtime.macros;
  for (const Entry* entry : entries) {
    if (entry->section != "macros") continue;
    const std::string& package = entry->file->package->name;
    const Macro* macro = index.in_package(package, entry->name);
    if (macro == nullptr) {
      parser.warn("MacroNotFoundForPatch",
                  fmt::format("Found patch for macro \"{}\" which was not found.{}", entry->name,
                              parser.suggest_in_warning(entry->name, [&] { return index.names(package); })),
                  entry->node.place());
    } else if (const Value& earlier = macro->fields["patch_path"]; earlier.is_string()) {
      throw described_twice(*entry, earlier.as_string());
    } else {
      describe_macro(parser.worker(), *entry, macro->fields);
    }
  }
}

}  // namespace flowstone
