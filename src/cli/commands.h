#pragma once

#include <span>
#include <string_view>

#include "cli/job.h"

namespace flowstone {

struct Command {
  std::string_view name;  ///< One word, or a group and a word: "docs generate".
  Exit (*run)(const Job&) = nullptr;
  std::string_view summary;
  std::string_view examples;  ///< A line for each: what follows the name, " # ", and what that does.
  std::string_view operand;   ///< Such as "NAME", or "[MACRO]" if it may be left out; "" if it takes none.
  std::string_view alias;

  /// The last word of the name, by which flags, templates and artifacts know the command.
  std::string_view which() const { return name.substr(name.rfind(' ') + 1); }
};

std::span<const Command> all_commands();

// Each is in the file of its name.
Exit build_command(const Job& job);
Exit check_command(const Job& job);
Exit clean_command(const Job& job);
Exit clone_command(const Job& job);
Exit compile_command(const Job& job);
Exit completions_command(const Job& job);
Exit debug_command(const Job& job);
Exit deps_command(const Job& job);
Exit docs_generate_command(const Job& job);
Exit docs_serve_command(const Job& job);
Exit init_command(const Job& job);
Exit lineage_command(const Job& job);
Exit list_command(const Job& job);
Exit parse_command(const Job& job);
Exit plan_command(const Job& job);
Exit retry_command(const Job& job);
Exit run_command(const Job& job);
Exit run_operation_command(const Job& job);
Exit seed_command(const Job& job);
Exit show_command(const Job& job);
Exit snapshot_command(const Job& job);
Exit source_freshness_command(const Job& job);
Exit test_command(const Job& job);
Exit verify_command(const Job& job);

}  // namespace flowstone
