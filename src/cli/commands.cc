#include "cli/commands.h"

#include <array>

namespace flowstone {

std::span<const Command> all_commands() {
  static constexpr auto kCommands = std::to_array<Command>({
      {"build", build_command, "Run seeds, snapshots, models and tests, in the order of the graph.",
       " # Everything\n"
       "--select +orders # orders, and all that it is made from\n"
       "--select state:modified+ --defer --state prod # What changed, on top of production"},
      {"plan", plan_command, "Say what `build` would do and what would stop it, without writing.",
       "--select state:modified+ --state prod --diff # The rows that a change would change\n"
       "--target prod --output markdown # For a pull request"},
      {"run", run_command, "Build models.",
       "--select tag:daily # The models with this tag\n"
       "--select orders+ --full-refresh # Rebuild orders and all below it"},
      {"seed", seed_command, "Load CSV files into tables.",
       "--show # Load all, and print the first rows of each\n"
       "--select countries # Only this file"},
      {"snapshot", snapshot_command, "Record how the rows of a query change over time.",
       " # Every snapshot\n"
       "--select customers # One"},
      {"test", test_command, "Run tests.",
       "--select source:raw # The tests of one source\n"
       "--select orders --store-failures # Keep the failing rows in tables"},
      {"verify", verify_command, "Compare incremental models and materialized views with their SQL.",
       " # Report the rows that have drifted\n"
       "--select orders --repair # Correct them"},
      {"retry", retry_command, "Run again what failed or was skipped in the last command.",
       " # With the flags that it had\n"
       "--threads 1 # One node at a time"},
      {"clone", clone_command, "Bring the relations of another environment into this one.",
       "--state prod # Those that are missing here\n"
       "--state prod --select orders --full-refresh # Replace orders"},
      {"source freshness", source_freshness_command, "Check how long ago each source got rows.",
       " # All that have a freshness rule\n"
       "--select source:raw # The tables of one source",
       "", "source snapshot-freshness"},
      {"check", check_command, "Find incremental models whose queries will drift from a full build.",
       " # Every incremental model\n"
       "--select tag:daily # Those with this tag"},
      {"compile", compile_command, "Render SQL into target/compiled, without running it.",
       "--select orders # Print its SQL too\n"
       "--inline \"{{ ref('orders') }}\" # Try out some Jinja"},
      {"show", show_command, "Print the first rows of a model or a query.",
       "--select orders --limit 20 # A model's query\n"
       "--inline \"from {{ ref('orders') }}\" # Any query"},
      {"list", list_command, "Print the nodes of a selection, or draw their graph.",
       "--select tag:daily --output name # A name on each line\n"
       "--select +orders --output mermaid # A graph for a pull request",
       "", "ls"},
      {"lineage", lineage_command, "Print what feeds a column, and what it feeds.",
       "orders.amount # Of a model\n"
       "raw.payments.amount --output mermaid # Of a source, as a graph",
       "NODE.COLUMN"},
      {"parse", parse_command, "Check the project and write manifest.json.",
       " # It opens no database\n"
       "--target prod --target-path prod # A state to compare with"},
      {"run-operation", run_operation_command, "Call a macro, or run SQL.",
       "drop_old --args '{days: 30}' # A macro with arguments\n"
       "--sql 'checkpoint' # A statement",
       "[MACRO]"},
      {"init", init_command, "Write a small project to start from.",
       "shop # On DuckDB, with its own profile\n"
       "shop --profile warehouse # With a profile that you have",
       "NAME"},
      {"debug", debug_command, "Check the profile, the project and the connection.",
       " # All three\n"
       "--connection --target prod # Can prod be reached?"},
      {"clean", clean_command, "Delete the folders listed under clean-targets.",
       " # In this project\n"
       "--project-dir shop # In another"},
      {"deps", deps_command, "Install the packages that packages.yml lists.",
       " # The versions in package-lock.yml\n"
       "--upgrade # The newest that fit"},
      {"docs generate", docs_generate_command, "Write the docs site, target/index.html, and catalog.json.",
       " # Compile, read the database and write both\n"
       "--no-compile --empty-catalog # Without the database"},
      {"docs serve", docs_serve_command, "Serve the docs site on this machine.",
       " # At http://127.0.0.1:8080, in a browser\n"
       "--port 8001 --no-browser # Only print the address"},
      {"completions", completions_command, "Print the completion script of bash, zsh or fish.",
       "bash > ~/.local/share/bash-completion/completions/flowstone # Once\n"
       "fish | source # For this session",
       "SHELL"},
  });
  return kCommands;
}

}  // namespace flowstone
