#include "project/project.h"

#include <algorithm>

#include "base/files.h"
#include "base/huge_pages.h"
#include "context/blocks.h"
#include "context/query_comment.h"
#include "project/code_files.h"
#include "project/declarations.h"
#include "project/docs.h"
#include "project/generic_tests.h"
#include "project/link.h"
#include "project/macro_files.h"
#include "project/project_secrets.h"
#include "project/sources.h"

namespace flowstone {
namespace {

std::string target_path_of(const Invocation& invocation, const Settings& root) {
  if (!invocation.target_path.empty()) return invocation.target_path;
  return root.rendered["target-path"].given() ? root.rendered["target-path"].text() : "target";
}

/// Runs `work`. An error from it that has no place of its own gets the entry's.
void at_entry(const Entry& entry, const std::function<void()>& work) {
  try {
    work();
  } catch (Error& error) {
    throw std::move(error).at(entry.node.place());
  }
}

/// The nodes that an entry declares.
void add_declared(Worker& worker, const Entry& entry, const SourceOverrides& overrides, Drafts& drafts) {
  const std::string_view section = entry.section;
  if (section == "models" || section == "seeds" || section == "snapshots") add_entry_tests(worker, entry, drafts);
  if (section == "models") add_model_semantics(worker, entry, drafts);
  if (section == "sources") add_sources(worker, entry, overrides, drafts);
  if (section == "exposures") add_exposure(worker, entry, drafts);
  if (section == "semantic_models") add_semantic_model(worker, entry, drafts);
  if (section == "metrics") add_metric(worker, entry, {}, drafts);
  if (section == "saved_queries") add_saved_query(worker, entry, drafts);
}

Drafts read_unit_tests(Parser& parser, std::vector<FileFinder>& finders, std::vector<const Entry*> entries) {
  std::erase_if(entries, [](const Entry* entry) { return entry->section != "unit_tests"; });
  std::vector<ProjectFile> fixtures;
  for (FileFinder& finder : finders) {
    Strings folders = finder.package().folders("test");
    for (std::string& folder : folders) folder = join_path(folder, "fixtures");
    std::ranges::move(finder.find(folders, {".csv", ".sql"}), std::back_inserter(fixtures));
  }
  parser.runtime.manifest.index();
  Drafts drafts;
  parser.collect(drafts, entries.size(), [&](std::size_t index, Worker& worker, Drafts& made) {
    at_entry(*entries[index], [&] { add_unit_tests(worker, *entries[index], fixtures, made); });
  });
  return drafts;
}

/// Each file is read once, and each node's config is worked out once, when all that bears on it is known.
void parse_files(Parser& parser, std::vector<FileFinder>& finders, Timings& timings) {
  Manifest& manifest = parser.runtime.manifest;
  check_macros(parser);
  read_docs(parser, finders);
  read_selectors(parser.worker());
  timings.start("parse YAML");
  std::deque<PropertyFile> files = read_property_files(parser, finders);
  timings.start("parse SQL");
  Drafts drafts = read_code_files(parser, finders);
  timings.start("apply properties, make tests");
  match_entries(parser, files, drafts);
  std::vector<const Entry*> entries;
  for (const PropertyFile& file : files) {
    for (const Entry& entry : file.entries) {
      entries.push_back(&entry);
      if (entry.section == "groups") add_group(manifest, entry);
    }
  }
  describe_macros(parser, entries);
  const SourceOverrides overrides(parser, entries);
  // An entry's own nodes are settled just before their tests are made, while both are in the cache.
  parser.for_each(drafts.size(), [&](std::size_t index, Worker& worker) {
    Draft& draft = *drafts[index];
    if (draft.entry == nullptr || std::ranges::count(draft.entry->subjects, &draft) == 0) apply_entry(worker, draft);
  });
  parser.collect(drafts, entries.size(), [&](std::size_t index, Worker& worker, Drafts& made) {
    for (Draft* subject : entries[index]->subjects) {
      if (subject != nullptr) apply_entry(worker, *subject);
    }
    at_entry(*entries[index], [&] { add_declared(worker, *entries[index], overrides, made); });
  });

  timings.start("link");
  link(parser, std::move(drafts));
  link(parser, read_unit_tests(parser, finders, entries));
  link_metrics(manifest);
  timings.start("check");
  check_manifest(parser);
  parser.raise_grouped_warnings();
  manifest.index();
}

}  // namespace

std::unique_ptr<Project> load_project(const Invocation& invocation, Events& events) {
  auto project = std::make_unique<Project>();
  project->timings.start("read settings and macros");
  project->target = read_target(invocation, read_project_settings(invocation, events), events);
  project->engine = make_engine(project->target, events);
  if (invocation.only_reads()) project->engine->forbid_writes();
  if (!invocation.builds() && !invocation.only_reads() && !invocation.args["repair"].truthy())
    project->engine->expect_only_reads();
  if (invocation.renders_queries()) project->engine->expect_use();
  std::deque<Settings> packages = read_packages(invocation, target_value(project->target, *project->engine), events);

  Manifest& manifest = project->manifest;
  const Settings& root = packages.front();
  std::vector<FileFinder> finders;
  for (const Settings& package : packages) {
    manifest.packages.push_back(
        {package.name, package.root, package.rendered.value(), package_vars(package, root, invocation)});
    finders.emplace_back(package, root.rendered["flags"]["allow_jinja_file_extensions"].flag(false));
  }
  read_macro_files(manifest, finders);
  add_builtin_macros(manifest.macros, project->target.type);
  project->runtime = std::make_unique<Runtime>(invocation, project->target, *project->engine, manifest, events,
                                               target_path_of(invocation, root));
  // Moving a deque leaves its elements where they are, so the finders stay valid.
  project->parser = std::make_shared<Parser>(*project->runtime, std::move(packages));
  parse_files(*project->parser, finders, project->timings);
  note_passwords_in_code(manifest);
  note_public_names(manifest);
  use_huge_pages(false);
  try {
    // Render the query comment now, so that a broken one fails once and not for each node.
    query_comment(*project->runtime, nullptr);
  } catch (Error& error) {
    throw std::move(error).at(root.rendered["query-comment"].place());
  }
  return project;
}

Node& add_inline_query(Project& project, std::string sql) {
  Parser& parser = *project.parser;
  Drafts drafts;
  const ProjectFile file{&parser.packages.front(), "sql/inline_query", "inline_query.sql"};
  Draft& draft = add_draft(drafts, ResourceType::kSqlOperation, file, "inline_query");
  draft.set("checksum", checksum_value(sql));
  parse_sql(parser.worker(), draft, make_source(draft.node.place.path, std::move(sql)));
  apply_entry(parser.worker(), draft);
  draft.set_config("enabled", true);
  link(parser, std::move(drafts));
  return project.manifest.nodes.back();
}

}  // namespace flowstone
