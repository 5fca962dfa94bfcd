#include <spawn.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <thread>

#include "base/files.h"
#include "base/interrupt.h"
#include "cli/commands.h"
#include "cli/file_server.h"
#include "jinja/ops.h"
#include "project/project.h"

namespace flowstone {
namespace {

std::uint16_t checked_port(const Job& job) {
  const std::string host = job.text("host");
  if (host != "127.0.0.1" && host != "localhost") {
    throw runtime_error("The site is served on loopback only, and not on '{}'.", host)
        .hint("Leave out --host. To share the site, copy target/index.html, which needs no other file.");
  }
  const std::int64_t port = job.invocation.args["port"].as_int();
  if (port < 0 || port > UINT16_MAX)
    throw runtime_error("There is no port {}.", port).hint("Give one from 0 to 65535.");
  return static_cast<std::uint16_t>(port);
}

/// The site, the artifacts that describe the project, and the assets. The folder may hold databases too.
Strings public_files(const std::string& target, const Value& settings) {
  Strings files = {"index.html", "manifest.json", "catalog.json", "column_lineage.json"};
  for (const std::string& folder : texts_of(settings["asset-paths"])) {
    const std::string copy = absolute_path(join_path(target, folder));
    if (!copy.starts_with(target + "/")) continue;
    for (const std::string& file : list_files(copy)) files.push_back(join_path(copy.substr(target.size() + 1), file));
  }
  return files;
}

/// A machine with no desktop has no such program, and the address has been printed.
void open_browser(std::string address) {
  std::string program = "xdg-open";
  const std::array<char*, 3> words = {program.data(), address.data(), nullptr};
  pid_t ignored = 0;
  posix_spawnp(&ignored, program.c_str(), nullptr, nullptr, words.data(), environ);
}

}  // namespace

Exit docs_serve_command(const Job& job) {
  const std::uint16_t port = checked_port(job);
  const Value settings = read_project_settings(job.invocation, job.log);
  std::string target = job.invocation.target_path;
  if (target.empty()) target = settings["target-path"].truthy() ? jinja::to_string(settings["target-path"]) : "target";
  target = absolute_path(join_path(job.invocation.project_dir, target));
  if (!is_file(join_path(target, "index.html"))) {
    throw runtime_error("There is no index.html in {}.", target).hint("Run `flowstone docs generate` first.");
  }

  const FileServer server(target, public_files(target, settings), port);
  const std::string address = fmt::format("http://127.0.0.1:{}/", server.port());
  job.log.emit({"PrintEvent", Level::kInfo, fmt::format("Serving docs at {}\nPress Ctrl+C to exit.", address)});
  job.log.flush();
  if (job.is_on("browser")) open_browser(address);
  while (!interrupted()) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  return Exit::kSuccess;
}

}  // namespace flowstone
