#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/threads.h"

namespace flowstone {
namespace {

TEST(Hash, DigestsAreThoseOfHashlib) {
  const std::string many(1000, 'a');
  EXPECT_EQ(md5(""), "d41d8cd98f00b204e9800998ecf8427e");
  EXPECT_EQ(md5(many), "cabe45dcc9ae5b66ba86600cca6b8ba8");
  EXPECT_EQ(sha256(""), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  EXPECT_EQ(sha256(many), "41edece42d63e8d9bf515a9ba6932e1c20cbc9f5a5d134645adb5db1b9737ea3");
}

TEST(Text, OnlyANearNameIsSuggested) {
  EXPECT_EQ(suggest("ordres", {"customers", "orders", "borders"}), "Did you mean 'orders'?");
  EXPECT_EQ(suggest("payments", {"customers", "orders", ""}), "");
}

TEST(Text, OnlyWhatIsMissingIsAddedAndEachOnce) {
  Strings list{"b", "a", "b"};
  add_missing(list, {"c", "a", "c", "", "d", "b"});
  EXPECT_EQ(list, (Strings{"b", "a", "b", "c", "", "d"}));
}

TEST(Error, ShowsThePlaceWithACaretCountedInCharacters) {
  const SourcePtr source = make_source("m.sql", "select\n'é' + x\n");
  const Error error = compilation_error("No x.").at(source->place_at(source->text.find('x'))).hint("Define it.");
  EXPECT_EQ(error.render(), "Compilation Error\n  No x.\n  --> m.sql:2:8\n  2 | 'é' + x\n    |       ^\n  Define it.");
}

TEST(Files, AreListedInOrderPastALinkThatLoopsAndReadAsText) {
  const std::string root = fmt::format("{}files_{}", testing::TempDir(), getpid());
  write_file(root + "/b/c.sql", "\xEF\xBB\xBFx\r\ny");
  replace_file(root + "/a.sql", "");
  std::filesystem::create_directory_symlink(root, root + "/b/up");
  EXPECT_EQ(list_files(root), (Strings{"a.sql", "b/c.sql"}));
  EXPECT_EQ(read_text_file(root + "/b/c.sql"), "x\ny");
  EXPECT_THROW(read_file(root + "/missing"), Error);
  std::filesystem::remove_all(root);
}

TEST(Threads, EachIndexIsVisitedOnce) {
  std::atomic<std::size_t> sum = 0;
  parallel_for(1000, [&](std::size_t index, std::size_t /*worker*/) { sum += index + 1; });
  EXPECT_EQ(sum, 1000 * 1001 / 2);
}

TEST(Threads, TheFailureOfTheLowestIndexIsRethrown) {
  try {
    parallel_for(1000, [](std::size_t index, std::size_t /*worker*/) {
      if (index >= 500) throw runtime_error("{}", index);
    });
    ADD_FAILURE() << "Nothing was thrown";
  } catch (const Error& error) {
    EXPECT_EQ(error.cause, "500");
  }
}

}  // namespace
}  // namespace flowstone
