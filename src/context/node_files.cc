#include "context/node_files.h"

#include <filesystem>
#include <system_error>

#include "base/files.h"
#include "base/secrets.h"
#include "context/event_time.h"

namespace flowstone {
namespace {

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

std::string write_node_file(const Runtime& runtime, const Node& node, std::string_view folder, std::string_view text) {
  // Where one file declares many nodes, as a property file does its tests, it becomes a folder.
  const bool snapshot = node.type == ResourceType::kSnapshot;
  const bool own_file = !snapshot && file_name(node.path) == file_name(node.original_file_path);
  const std::string inner =
      own_file ? node.original_file_path : node.original_file_path + "/" + (snapshot ? node.name + ".sql" : node.path);
  std::string path = fmt::format("{}/{}", join_path(runtime.target_path, folder), node.package_name);
  for (const std::string& part : split(inner, '/')) {
    // A model path may lead out of the project. Followed here, it could reach and overwrite the source file.
    if (!part.empty() && part != ".") path += "/" + (part == ".." ? "__" : part);
  }
  if (const std::string batch = batch_label(node); !batch.empty()) {
    path.resize(path.rfind('.'));
    path += fmt::format("/{}_{}.sql", file_name(path), batch);
  }
  const std::string file = join_path(runtime.invocation.project_dir, path);
  const std::string scrubbed = scrub_data(text);
  // Most files are as the last run left them, and to replace one costs several times as much as to read it.
  std::error_code missing;
  if (std::filesystem::file_size(file, missing) != scrubbed.size() || read_file(file) != scrubbed)
    write_file(file, scrubbed);
  return path;
}

}  // namespace flowstone
