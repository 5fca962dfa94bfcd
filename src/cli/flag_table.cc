#include <array>

#include "cli/flags.h"

namespace flowstone {
namespace {

using enum FlagType;
using enum FlagReach;

// Commands are named by Command::which().
constexpr std::string_view kSelecting =
    "run build plan seed snapshot test verify check compile list show clone generate freshness";
constexpr std::string_view kLevels = "debug info warn error none";
constexpr std::string_view kFormats = "text debug json default";
constexpr std::string_view kTypes =
    "model seed snapshot test unit_test source exposure analysis metric semantic_model saved_query function default "
    "all";

constexpr Flag ignored(std::string_view name, FlagType type = kSwitch, std::string_view fallback = "",
                       std::string_view commands = "") {
  return {name, type, kProject, commands, "", fallback, "", "", FlagSupport::kIgnored};
}

constexpr Flag missing(std::string_view name, FlagType type, std::string_view commands = "",
                       FlagReach reach = kEnvironment, std::string_view fallback = "", std::string_view aliases = "") {
  return {name, type, reach, commands, "", fallback, aliases, "", FlagSupport::kMissing};
}

constexpr auto kFlags = std::to_array<Flag>({
    // What to work on.
    {"select", kWords, kCommandLine,
     "run build plan seed snapshot test verify check compile show clone generate freshness", "The nodes to include.",
     "", "-s -m --models --model"},
    {"select", kWords, kCommandLine, "list", "The nodes to include.", "", "-s"},
    {"models", kWords, kCommandLine, "list", "As --select, but lists only models.", "", "-m --model"},
    {"exclude", kWords, kCommandLine, kSelecting, "The nodes to leave out."},
    {"selector", kText, kCommandLine, kSelecting, "A selection from selectors.yml."},
    {"resource-types", kWords, kEnvironment, "build plan test list clone", "Only nodes of these types.", "",
     "--resource-type", kTypes},
    {"exclude-resource-types", kWords, kEnvironment, "build plan test list clone", "No nodes of these types.", "",
     "--exclude-resource-type", kTypes},
    {"inline", kText, kCommandLine, "compile show", "SQL with Jinja, in place of a node."},
    {"from-stdin", kSwitch, kCommandLine, "compile",
     "Render standard input in the place of the one selected node's code, and print that as a JSON string."},
    {"inline-direct", kText, kCommandLine, "show", "Plain SQL, which is run without parsing the project."},

    // Of single commands.
    {"full-refresh", kSwitch, kEnvironment, "run build plan seed compile show clone retry",
     "Rebuild incremental models and seeds.", "", "-f"},
    {"empty", kSwitch, kEnvironment, "run build plan seed snapshot compile", "Read no rows from refs and sources."},
    {"sample", kText, kEnvironment, "run build plan",
     "Read only a window of event time from refs and sources: '3 days', or '{start: DATE, end: DATE}'."},
    {"event-time-start", kText, kEnvironment, "run build plan",
     "With --event-time-end, the first moment to batch, in UTC."},
    {"event-time-end", kText, kEnvironment, "run build plan", "The moment before which batches end, in UTC."},
    {"repair", kSwitch, kCommandLine, "verify", "Insert the missing rows, and correct the different ones."},
    {"delete-extra", kSwitch, kCommandLine, "verify", "With --repair, also delete the rows that the query lacks."},
    {"store-failures", kSwitch, kEnvironment, "build plan test", "Keep the rows that fail a test in a table."},
    {"test-before-publish", kSwitch, kProject, "build plan retry",
     "Run each model's data tests before readers see its new rows, and keep the old ones if a test fails."},
    {"show", kSwitch, kCommandLine, "build seed", "Print the first rows of each seed."},
    {"output", kText, kCommandLine, "compile show", "How to print.", "text", "", "text json"},
    {"output", kText, kCommandLine, "list", "What to print of each node, or the language of a graph.", "selector", "",
     "selector name path json mermaid dot"},
    {"diff", kSwitch, kCommandLine, "plan",
     "Evaluate what would change, and count the rows added, removed and changed."},
    {"output", kText, kCommandLine, "plan", "How to print.", "text", "", "text markdown json"},
    {"output", kText, kCommandLine, "lineage", "How to print.", "text", "", "text json mermaid"},
    {"output-keys", kWords, kCommandLine, "list", "The keys for --output json, such as config.materialized."},
    {"limit", kNumber, kCommandLine, "show", "How many rows to print; -1 for all.", "5"},
    {"args", kYaml, kCommandLine, "run-operation", "The macro's keyword arguments."},
    {"sql", kText, kCommandLine, "run-operation", "Statements with Jinja, in place of a macro."},
    {"inject-ephemeral-ctes", kSwitch, kCommandLine, "compile", "Put ephemeral parents in front as CTEs.", "true"},
    {"output", kText, kCommandLine, "freshness", "A file to write in place of sources.json.", "", "-o"},
    {"compile", kSwitch, kCommandLine, "generate", "Compile the nodes first, and write manifest.json.", "true"},
    {"empty-catalog", kSwitch, kCommandLine, "generate", "Write a catalog without asking the database."},
    {"static", kSwitch, kCommandLine, "generate", "Write the site as static_index.html too."},
    {"port", kNumber, kCommandLine, "serve", "The port to listen on; 0 for any that is free.", "8080"},
    {"host", kText, kCommandLine, "serve", "Only loopback is allowed.", "127.0.0.1"},
    {"browser", kSwitch, kCommandLine, "serve", "Open the site in a browser.", "true"},
    {"upgrade", kSwitch, kCommandLine, "deps", "Take the newest versions that fit, whatever package-lock.yml says."},
    {"lock", kSwitch, kCommandLine, "deps", "Write package-lock.yml, and install nothing."},
    {"add-package", kText, kCommandLine, "deps", "A package to add to the list first, as name@version."},
    {"source", kText, kCommandLine, "deps", "Where --add-package comes from.", "hub", "", "hub git local"},
    {"clean-project-files-only", kSwitch, kEnvironment, "clean", "Refuse folders outside the project.", "true"},
    {"connection", kSwitch, kCommandLine, "debug", "Check only the profile and the connection."},
    {"config-dir", kSwitch, kCommandLine, "debug", "Print the folder of profiles.yml."},
    {"skip-profile-setup", kSwitch, kCommandLine, "init", "Write no profiles.yml.", "", "-s"},

    // Of every command.
    {"project-dir", kText, kEnvironment, "", "The folder of dbt_project.yml; by default the nearest one upwards."},
    {"profiles-dir", kText, kEnvironment, "", "The folder of profiles.yml."},
    {"profile", kText, kEnvironment, "", "A profile other than the project's."},
    {"target", kText, kEnvironment, "", "An output other than the profile's default.", "", "-t"},
    {"target-path", kText, kEnvironment, "", "Where artifacts go, relative to the project."},
    {"state", kText, kEnvironment, "", "The folder of an earlier run's artifacts, relative to the project."},
    {"defer", kSwitch, kEnvironment, "", "Have ref() read from that run's relations where ours do not exist."},
    {"defer-state", kText, kEnvironment, "", "A folder to defer to, other than that of --state."},
    {"favor-state", kSwitch, kEnvironment, "", "With --defer, prefer those relations for all that is not selected."},
    {"vars", kYaml, kCommandLine, "", "Values for var()."},
    {"threads", kNumber, kCommandLine, "", "How many nodes run at once."},
    {"single-threaded", kSwitch, kEnvironment, "", "Run one node at a time, whatever --threads says."},
    {"indirect-selection", kText, kProject, "", "Which tests come with selected nodes.", "eager", "",
     "eager cautious buildable empty"},
    {"fail-fast", kSwitch, kProject, "", "Stop at the first failure.", "", "-x"},
    {"warn-error", kSwitch, kProject, "", "Make every warning an error."},
    {"warn-error-options", kYaml, kProject, "", "Lists of warnings by name, under error, warn and silence."},
    {"write-json", kSwitch, kProject, "", "Write manifest.json and run_results.json.", "true"},
    {"version-check", kSwitch, kProject, "", "Enforce require-dbt-version.", "true"},
    {"quiet", kSwitch, kEnvironment, "", "Print only errors and answers.", "", "-q"},
    {"debug", kSwitch, kProject, "", "Print debug lines too, with every statement.", "", "-d"},
    {"timings", kSwitch, kCommandLine, "", "Print where the time went."},
    {"print", kSwitch, kEnvironment, "", "Show what templates print().", "true"},
    {"log-level", kText, kProject, "", "The least that the terminal shows.", "info", "", kLevels},
    {"log-level-file", kText, kProject, "", "The least that dbt.log gets.", "debug", "", kLevels},
    {"log-format", kText, kProject, "", "The form of terminal lines.", "default", "", kFormats},
    {"log-format-file", kText, kProject, "", "The form of lines in dbt.log.", "debug", "", kFormats},
    {"log-path", kText, kEnvironment, "", "The folder of dbt.log; by default logs/ in the project."},
    {"log-file-max-bytes", kNumber, kEnvironment, "", "The size at which dbt.log is rotated.", "10485760"},
    {"use-colors", kSwitch, kProject, "",
     "Show colour and live progress; by default on a terminal, unless NO_COLOR is set."},
    {"use-colors-file", kSwitch, kProject, "", "Colour dbt.log."},
    {"printer-width", kNumber, kProject, "", "The column at which a node's status stands.", "80"},
    {"version", kSwitch, kCommandLine, "", "Print the version.", "", "-V -v"},
    {"help", kSwitch, kCommandLine, "", "Print this help.", "", "-h"},

    ignored("cache-selected-only"),
    ignored("export-saved-queries", kSwitch, "", "build"),
    ignored("hints-enabled", kSwitch, "true"),
    ignored("include-saved-query", kSwitch, "", "build"),
    ignored("introspect", kSwitch, "true"),
    ignored("log-cache-events"),
    ignored("macro-debugging"),
    ignored("maximum-seed-size-mib", kNumber, "1"),
    ignored("partial-parse", kSwitch, "true"),
    ignored("partial-parse-file-diff", kSwitch, "true"),
    ignored("partial-parse-file-path", kText),
    ignored("populate-cache", kSwitch, "true"),
    ignored("send-anonymous-usage-stats"),
    ignored("show-all-deprecations"),
    ignored("show-resource-report"),
    ignored("skip-debug", kSwitch, "", "init"),
    ignored("snowflake-projects-otel"),
    ignored("sqlparse", kText),
    ignored("static-parser", kSwitch, "true"),
    ignored("use-experimental-parser"),
    ignored("use-fast-test-edges"),
    ignored("use-v2-parser"),
    ignored("v2-parser", kText),

    missing("record-timing-info", kText, "", kCommandLine, "", "-r"),
    missing("upload-to-artifacts-ingest-api", kSwitch),
});

}  // namespace

std::span<const Flag> all_flags() { return kFlags; }

}  // namespace flowstone
