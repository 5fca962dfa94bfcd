#include <gtest/gtest.h>

#include <filesystem>

#include "base/files.h"
#include "base/hash.h"
#include "jinja/json.h"
#include "report/artifact.h"
#include "report/colour.h"
#include "report/log.h"

namespace flowstone {
namespace {

using jinja::Value;
using Verdict = WarningPolicy::Verdict;

class Files : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder); }

  const std::string folder = join_path(testing::TempDir(), random_uuid());
};

TEST(LogLine, HasDbtsLayouts) {
  const LogStamp stamp{(3600 + 120 + 3) * 1'000'000LL + 4, "Thread-1", "id"};
  const Event event{"Note", Level::kWarn, paint("careful", Colour::kYellow)};
  EXPECT_EQ(format_log_line(event, stamp, LogFormat::kText, false), "01:02:03  careful\n");
  EXPECT_EQ(format_log_line(event, stamp, LogFormat::kText, true), "01:02:03  \033[33mcareful\033[0m\n");
  EXPECT_EQ(format_log_line(event, stamp, LogFormat::kDebug, false), "01:02:03.000004 [warn ] [Thread-1  ]: careful\n");
  EXPECT_EQ(format_log_line({"PrintEvent", Level::kInfo, "row"}, stamp, LogFormat::kText, false), "row\n");
}

TEST(WarningPolicy, PutsANameBeforeItsGroupAndTheGroupBeforeAll) {
  const WarningPolicy policy(
      false, jinja::from_json(R"({"error": "all", "warn": ["A", "OldDeprecation"], "silence": ["Deprecations"]})"));
  EXPECT_EQ(policy.judge("A"), Verdict::kWarn);
  EXPECT_EQ(policy.judge("B"), Verdict::kError);
  EXPECT_EQ(policy.judge("OldDeprecation"), Verdict::kWarn);
  EXPECT_EQ(policy.judge("OtherDeprecation"), Verdict::kSilence);
}

TEST(WarningPolicy, TakesTheOlderKeysButNotBothKinds) {
  EXPECT_EQ(WarningPolicy(false, jinja::from_json(R"({"include": ["A"]})")).judge("A"), Verdict::kError);
  EXPECT_THROW(WarningPolicy(false, jinja::from_json(R"({"include": [], "error": []})")), Error);
  EXPECT_THROW(WarningPolicy(false, jinja::from_json(R"({"error": "A"})")), Error);
}

TEST_F(Files, AFullLogIsRotatedAndFiveAreKept) {
  LogFile log(folder + "/dbt.log", 3);
  for (int i = 0; i < 8; ++i) log.write(fmt::format("{}\n", i));
  log.flush();
  EXPECT_EQ(list_files(folder).size(), 6U);
  EXPECT_EQ(read_file(folder + "/dbt.log"), "7\n");
  EXPECT_EQ(read_file(folder + "/dbt.log.5"), "2\n");
}

TEST_F(Files, AnArtifactKeepsItsMembersInOrder) {
  constexpr std::size_t kCount = 1000;
  ArtifactWriter writer(folder + "/a.json", "a/v1", {}, Value::dict());
  writer.add("numbers", "[]", kCount,
             [](std::size_t i, std::size_t /*worker*/, std::string& out) { out += std::to_string(i); });
  writer.commit();
  const Value artifact = jinja::from_json(read_file(folder + "/a.json"));
  ASSERT_EQ(artifact["numbers"].as_list().size(), kCount);
  for (std::size_t i = 0; i < kCount; ++i) ASSERT_EQ(artifact["numbers"].as_list()[i].as_int(), std::int64_t(i));
}

TEST_F(Files, AnArtifactThatIsNotFinishedLeavesTheOldOne) {
  write_file(folder + "/a.json", "old");
  ArtifactWriter(folder + "/a.json", "a/v1", {}, Value::dict()).add("key", 1);
  EXPECT_EQ(list_files(folder), Strings{"a.json"});
  EXPECT_EQ(read_file(folder + "/a.json"), "old");
}

}  // namespace
}  // namespace flowstone
