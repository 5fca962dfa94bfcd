#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "manifest/relation.h"
#include "materialize/seed/cell.h"
#include "materialize/seed/file.h"

namespace flowstone {
namespace {

using namespace reading;

bool reads_as(std::string_view cell, Readings reading) { return (readings_of(cell) & reading) != 0; }

TEST(SeedCell, IntegersGetTheNarrowestTypeThatHoldsThem) {
  EXPECT_TRUE(reads_as("2147483647", kInt32));
  EXPECT_FALSE(reads_as("2147483648", kInt32));
  EXPECT_FALSE(reads_as("9223372036854775808", kInt64));
  EXPECT_FALSE(reads_as("9007199254740993", kFloat));
  EXPECT_FALSE(reads_as("1.00000000000000001", kInt128));
}

TEST(SeedCell, NothingThatANumberWouldLoseIsANumber) {
  for (const std::string_view cell : {"007", "-01", "+01", "00.5", "1_000", "0x1F", "1e999", "1.2.3", "-", "+-1"}) {
    EXPECT_FALSE(reads_as(cell, kInt128 | kFloat | kDecimalComma | kGrouped)) << cell;
  }
}

TEST(SeedCell, SpellingsAreRewritten) {
  std::string buffer;
  EXPECT_EQ(respell("-1.234,5", kDecimalComma, buffer), "-1234.5");
  EXPECT_EQ(respell("31.01.2026 09:05", kDayFirst, buffer), "2026-01-31 09:05");
  EXPECT_EQ(respell("2026-12-31T23:00:00.5-0130", kIsoTimestamp, buffer), "2027-01-01 00:30:00.50+00");
}

std::string text_of(std::string_view alphabet) {
  return *rc::gen::container<std::string>(rc::gen::elementOf(std::string(alphabet)));
}

/// With a window so small that it ends at every kind of place.
SeedFile seed_of(std::string_view text) {
  const std::string path = fmt::format("{}seed_{}.csv", testing::TempDir(), getpid());
  write_file(path, text);
  SeedText source(path, "s.csv", *rc::gen::inRange<std::size_t>(1, 40));
  std::remove(path.c_str());
  return {std::move(source), ","};
}

RC_GTEST_PROP(SeedFile, QuotedCellsReadBackAsWritten, ()) {
  std::vector<Strings> rows(*rc::gen::inRange(0, 6));
  std::string text = "id,a,b\n";
  for (Strings& row : rows) {
    row = {"é€", text_of("a,;\"\n\r "), text_of("b\",")};
    text += "é€," + quote_name(row[1], '"') + "," + quote_name(row[2], '"') +
            *rc::gen::element<std::string>("\n", "\r\n", "\n\n");
  }
  std::vector<Strings> read;
  seed_of(text).each_row(false, [&](const CsvRecord& row) { read.emplace_back(row.cells.begin(), row.cells.end()); });
  RC_ASSERT(read == rows);
}

RC_GTEST_PROP(SeedFile, AnyTextGivesFullRowsOrAnErrorWithAPlace, ()) {
  try {
    const SeedFile file = seed_of(text_of("12.-/:T,;\"\n\r "));
    file.each_row(true, [&](const CsvRecord& row) {
      RC_ASSERT(row.cells.size() == file.header().size());
      if (!trim(row.cells[0]).empty()) readings_of(trim(row.cells[0]));
    });
  } catch (const Error& error) {
    RC_ASSERT(error.place.path == "s.csv");
  }
}

}  // namespace
}  // namespace flowstone
