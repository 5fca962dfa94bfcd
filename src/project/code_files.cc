#include "project/code_files.h"

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/hash.h"
#include "context/blocks.h"
#include "project/call_text.h"
#include "project/parse_context.h"
#include "project/records.h"
#include "project/settle.h"

namespace flowstone {
namespace {

/// A larger seed is known by its path and not by its content, as in dbt.
constexpr std::uintmax_t kLargestHashedSeed = 1U << 20U;
constexpr std::size_t kUsualFields = 15;

struct CodeFile {
  ResourceType type;
  ProjectFile file;
};

/// A part of a file that knows the line it starts on.
SourcePtr piece_of(const SourcePtr& whole, std::string_view part) {
  if (part.size() == whole->text.size()) return whole;
  const auto lines_before = std::count(whole->text.data(), part.data(), '\n');
  return make_source(whole->path, std::string(part), whole->first_line + static_cast<int>(lines_before));
}

void read_seed(Worker& worker, const ProjectFile& file, Drafts& drafts) {
  Draft& draft = add_draft(drafts, ResourceType::kSeed, file, file.stem());
  draft.set("root_path", file.package->root);
  std::error_code ignored;
  if (std::filesystem::file_size(file.absolute(), ignored) > kLargestHashedSeed) {
    draft.set("checksum", record({{"name", "path"}, {"checksum", file.original_file_path}}));
  } else {
    const std::string text = replace_all(read_file(file.absolute()), "\r\n", "\n");
    draft.set("checksum", record({{"name", "sha256"}, {"checksum", sha256(trim(text))}}));
  }
  prepare(worker, draft);
}

void read_snapshots(Worker& worker, const ProjectFile& file, Drafts& drafts) {
  static constexpr std::array<std::string_view, 1> kTags{"snapshot"};
  const SourcePtr source = file.read();
  const Value checksum = checksum_value(source->text);
  for (const Block& block : find_blocks(*source, kTags)) {
    Draft& draft = add_draft(drafts, ResourceType::kSnapshot, file, std::string(block.name));
    draft.node.fqn = file.fqn({file.stem(), block.name});
    draft.node.place = source->place_at(block.begin);
    draft.set("checksum", checksum);
    const std::string_view body =
        std::string_view(source->text).substr(block.body_begin, block.body_end - block.body_begin);
    parse_sql(worker, draft, piece_of(source, body));
  }
}

void read_code(Worker& worker, ResourceType type, ProjectFile file, Drafts& drafts) {
  if (type == ResourceType::kAnalysis && !worker.parser.flag("require_corrected_analysis_fqns", false)) {
    file.path = "analysis/" + file.path;
  }
  const SourcePtr whole = file.read();
  Draft& draft = add_draft(drafts, type, file, file.stem());
  draft.node.fields.as_dict().reserve(kUsualFields);
  draft.set("checksum", checksum_value(whole->text));
  const SourcePtr source = piece_of(whole, trim(whole->text));
  if (file.path.ends_with(".py")) return parse_python(worker, draft, source);
  if (!file.path.ends_with(".js")) return parse_sql(worker, draft, source);
  throw parsing_error("The function '{}' uses JavaScript, which this engine cannot run.", draft.node.name)
      .at(draft.node.place)
      .hint("Write it in SQL, or list it in .dbtignore.");
}

/// Whether a line of YAML ends in `|`, `>-` or the like, so that its value starts on the next.
bool opens_block_scalar(std::string_view line) {
  const std::size_t last = line.find_last_not_of(" +-");
  return last != std::string_view::npos && (line[last] == '|' || line[last] == '>');
}

void read_run_hooks(Worker& worker, const Settings& package, Drafts& drafts) {
  const Value checksum = checksum_value(read_text_file(join_path(package.root, kProjectFile)));
  for (const std::string_view kind : {"on-run-start", "on-run-end"}) {
    const YamlNode listed = package.rendered[kind];
    int index = 0;
    for (const YamlNode& hook : listed.value().is_string() ? std::vector{listed} : listed.items()) {
      const std::string name = fmt::format("{}-{}-{}", package.name, kind, index);
      const ProjectFile file{&package, fmt::format("hooks/{}.sql", name), fmt::format("./{}", kProjectFile)};
      Draft& draft = add_draft(drafts, ResourceType::kOperation, file, name);
      const Place& place = draft.node.place = hook.place();
      draft.node.tags.emplace_back(kind);
      draft.set("index", index++);
      draft.set("checksum", checksum);
      const std::string sql = hook.text();
      const bool starts_below = opens_block_scalar(place.excerpt);
      parse_sql(worker, draft, make_source(place.path, sql, place.line + (starts_below ? 1 : 0)));
    }
  }
}

void list_code_files(FileFinder& finder, std::vector<CodeFile>& files) {
  const auto add = [&](ResourceType type, std::initializer_list<std::string_view> extensions) {
    for (ProjectFile& file : finder.find(finder.package().folders(resource_type_name(type)), extensions)) {
      const bool is_part = file.path.starts_with("generic/") || file.path.starts_with("fixtures/");
      if (type != ResourceType::kTest || !is_part) files.push_back({type, std::move(file)});
    }
  };
  add(ResourceType::kModel, {".sql", ".py"});
  add(ResourceType::kSnapshot, {".sql"});
  add(ResourceType::kAnalysis, {".sql"});
  add(ResourceType::kTest, {".sql"});
  add(ResourceType::kSeed, {".csv"});
  add(ResourceType::kFunction, {".sql", ".py", ".js"});
  files.push_back({ResourceType::kOperation, {&finder.package()}});
}

bool reads_statically(Worker& worker, const Draft& draft) {
  return draft.node.type == ResourceType::kModel && is_static_model(draft.node.source->text) &&
         worker.is_builtin("ref", *draft.package) && worker.is_builtin("source", *draft.package);
}

}  // namespace

void parse_sql(Worker& worker, Draft& draft, SourcePtr source) {
  try {
    prepare(worker, draft);
    Node& node = draft.node;
    node.source = std::move(source);
    node.is_template = true;
    ParseContext context(worker.parser.runtime, draft);
    context.render(node.code());
    context.record_macros();
    if (draft.own.calls.is_dict() && worker.parser.flag("state_modified_compare_more_unrendered_values", true) &&
        !reads_statically(worker, draft)) {
      draft.own.raw_calls = unrendered_call(node.source->text);
    }
  } catch (Error& error) {
    draft.blame(error);
    throw;
  }
}

Drafts read_code_files(Parser& parser, std::vector<FileFinder>& finders) {
  std::vector<CodeFile> files;
  for (FileFinder& finder : finders) list_code_files(finder, files);
  Drafts drafts;
  parser.collect(drafts, files.size(), [&](std::size_t index, Worker& worker, Drafts& made) {
    const auto& [type, file] = files[index];
    if (type == ResourceType::kSeed) return read_seed(worker, file, made);
    if (type == ResourceType::kSnapshot) return read_snapshots(worker, file, made);
    if (type == ResourceType::kOperation) return read_run_hooks(worker, *file.package, made);
    read_code(worker, type, file, made);
  });
  return drafts;
}

}  // namespace flowstone
