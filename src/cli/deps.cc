#include "deps/deps.h"

#include "cli/commands.h"

namespace flowstone {

Exit deps_command(const Job& job) {
  deps::Options options{.upgrade = job.is_on("upgrade"), .lock_only = job.is_on("lock")};
  if (job.is_on("add_package")) {
    const deps::Addition& addition = options.addition.emplace(job.text("add_package"), job.text("source"));
    if (addition.version.empty() && addition.source != "local") {
      throw runtime_error("Version is required in --add-package when source is {}.", addition.source)
          .hint("Write it as name@version.");
    }
  }
  deps::install_packages(job.invocation, options, job.log);
  return Exit::kSuccess;
}

}  // namespace flowstone
