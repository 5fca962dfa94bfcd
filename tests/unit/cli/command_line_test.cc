#include "cli/command_line.h"

#include <gtest/gtest.h>

#include <set>

#include "cli/commands.h"
#include "cli/flags.h"
#include "jinja/json.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::Value;

std::string flags_of(std::string_view line) {
  Strings words = words_of(line);
  const std::string command = take_command(words, {"run", "show", "init"});
  try {
    return jinja::repr(parse_command_line(command, words).flags);
  } catch (const UsageError& error) {
    return error.message;
  }
}

TEST(CommandLine, ReadsDbtsSpellings) {
  EXPECT_EQ(flags_of("run -s a b --select=c -xf"),
            "{'select': ['a', 'b', 'c'], 'fail_fast': True, 'full_refresh': True}");
  EXPECT_EQ(flags_of("--no-use-colors -t run run"), "{'use_colors': False, 'target': 'run'}");
  EXPECT_EQ(flags_of("-s a b run -tprod"), "{'select': ['a', 'b'], 'target': 'prod'}");
  EXPECT_EQ(flags_of("show --limit -1 --output JSON"), "{'limit': -1, 'output': 'json'}");
  EXPECT_EQ(flags_of("init -s shop"), "{'skip_profile_setup': True}");
}

TEST(CommandLine, SaysWhatIsWrong) {
  EXPECT_EQ(flags_of("run --ful-refresh"), "No such option: --ful-refresh. Did you mean '--full-refresh'?");
  EXPECT_EQ(flags_of("run --limit 1"), "No such option: --limit. It belongs to: show.");
  EXPECT_EQ(flags_of("run --threads"), "Option '--threads' requires an argument.");
  EXPECT_EQ(flags_of("run --threads 1x"), "Invalid value for '--threads': '1x' is not a valid integer.");
  EXPECT_EQ(flags_of("run --select="), "Invalid value for '--select': it is empty.");
  EXPECT_EQ(flags_of("run --debug=1"), "Option '--debug' does not take a value.");
}

TEST(CommandLine, OutranksTheEnvironmentWhichOutranksTheProject) {
  Value given = Value::dict({{"fail_fast", false}});
  add_environment_flags(given, "run", jinja::from_json(R"({"DBT_FAIL_FAST": "1", "DBT_PRINTER_WIDTH": "60",
      "DBT_TARGET": "old", "DBT_ENGINE_TARGET": "new", "DBT_DEBUG": ""})"));
  add_project_flags(given, "run", jinja::from_json(R"({"fail_fast": true, "printer_width": 70, "debug": true})"));
  const Value args = with_defaults(given, "run");
  EXPECT_FALSE(args["fail_fast"].truthy());
  EXPECT_EQ(args["printer_width"].as_int(), 60);
  EXPECT_EQ(args["target"].as_string(), "new");
  EXPECT_TRUE(args["debug"].truthy());
  EXPECT_TRUE(args["write_json"].truthy());
}

TEST(CommandLine, RefusesAMissingFeatureOnlyIfItIsAskedFor) {
  EXPECT_NO_THROW(with_defaults(Value::dict({{"upload_to_artifacts_ingest_api", false}}), "run"));
  EXPECT_THROW(with_defaults(Value::dict({{"upload_to_artifacts_ingest_api", true}}), "run"), Error);
}

TEST(FlagTable, GivesEachSpellingOneMeaningInEachCommand) {
  for (const Command& command : all_commands()) {
    std::set<std::string> seen;
    for (const Flag& flag : all_flags()) {
      if (!flag.applies_to(command.name)) continue;
      for (const std::string& spelling : flag.spellings()) EXPECT_TRUE(seen.insert(spelling).second) << spelling;
    }
  }
}

}  // namespace
}  // namespace flowstone
