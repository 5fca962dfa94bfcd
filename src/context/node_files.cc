#include "context/node_files.h"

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
  write_file(join_path(runtime.invocation.project_dir, path), scrub_data(text));
  return path;
}

}  // namespace flowstone
