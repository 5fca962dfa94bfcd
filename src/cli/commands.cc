#include "cli/commands.h"

#include <array>

namespace flowstone {

std::span<const Command> all_commands() {
  static constexpr auto kCommands = std::to_array<Command>({
      {"build", build_command, "Load seeds, build models and run tests, in the order of the graph.", "-s +orders"},
      {"run", run_command, "Build models.", "--select orders+ --full-refresh"},
      {"seed", seed_command, "Load CSV files into tables.", "--show"},
      {"snapshot", snapshot_command, "Record how the rows of a query change over time.", "--select customers"},
      {"test", test_command, "Run tests.", "--select source:raw"},
      {"verify", verify_command, "Compare incremental models and materialized views with their SQL.",
       "--select orders --repair"},
      {"retry", retry_command, "Run again what failed or was skipped in the last command.", "--threads 1"},
      {"clone", clone_command, "Bring the relations of another environment into this one.", "--state prod"},
      {"source freshness", source_freshness_command, "Check how long ago each source got rows.", "--select source:raw",
       "", "source snapshot-freshness"},
      {"check", check_command, "Find incremental models whose queries will drift from a full build.",
       "--select tag:daily"},
      {"compile", compile_command, "Render SQL into target/compiled, without running it.", "--select orders"},
      {"show", show_command, "Print the first rows of a model or a query.",
       "--inline \"select * from {{ ref('orders') }}\""},
      {"list", list_command, "Print the nodes of a selection.", "--select tag:daily --output name", "", "ls"},
      {"parse", parse_command, "Check the project and write manifest.json.", "--target prod"},
      {"run-operation", run_operation_command, "Call a macro, or run SQL.", "drop_old --args '{days: 30}'", "[MACRO]"},
      {"init", init_command, "Write a small project to start from.", "shop", "NAME"},
      {"debug", debug_command, "Check the profile, the project and the connection.", "--connection"},
      {"clean", clean_command, "Delete the folders listed under clean-targets.", "--project-dir shop"},
      {"deps", deps_command, "Install the packages that packages.yml lists.", "--upgrade"},
      {"docs generate", docs_generate_command, "Compile, and write catalog.json from the database.", "--no-compile"},
      {"docs serve"},
  });
  return kCommands;
}

}  // namespace flowstone
