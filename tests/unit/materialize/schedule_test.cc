#include "materialize/microbatch/schedule.h"

#include <gtest/gtest.h>

#include "base/error.h"

namespace flowstone::microbatch {
namespace {

Instant at(const char* text) { return read_instant(text).value_or(0); }

std::string labels(const Windows& batches, Grain grain) {
  Strings out;
  for (const Window& batch : batches) out.push_back(label(batch.start, grain));
  return join(out, " ");
}

TEST(Schedule, SpansJoinAndSplit) {
  Windows spans;
  for (const Window window : {Window{5, 6}, Window{1, 2}, Window{2, 3}, Window{8, 9}}) add(spans, window);
  EXPECT_EQ(spans, (Windows{{1, 3}, {5, 6}, {8, 9}}));
  add(spans, {3, 8});
  remove(spans, {4, 5});
  EXPECT_EQ(spans, (Windows{{1, 4}, {5, 9}}));
}

TEST(Schedule, GapsAndTheLookbackAreDue) {
  const Schedule schedule{Grain::kDay, at("2024-02-26 08:00"), 1, at("2024-03-03 10:00")};
  const Windows finished = {{at("2024-02-27"), at("2024-02-29")}, {at("2024-03-01"), at("2024-03-03")}};
  EXPECT_EQ(labels(schedule.due(finished), Grain::kDay), "2024-02-26 2024-02-29 2024-03-02 2024-03-03");
}

TEST(Schedule, ABatchWithTwoGapsRunsOnce) {
  const Schedule schedule{Grain::kMonth, at("2023-12-01"), 0, at("2024-02-01")};
  EXPECT_EQ(labels(schedule.due({{at("2023-12-10"), at("2023-12-20")}}), Grain::kMonth), "2023-12 2024-01");
}

TEST(Schedule, ABatchIsSettledByTheLastRunThatLooksBackAtIt) {
  Schedule schedule{Grain::kDay, 0, 3, at("2024-03-10 00:05")};
  EXPECT_EQ(schedule.settled(), at("2024-03-08"));
  schedule.lookback = 0;
  EXPECT_EQ(schedule.settled(), at("2024-03-10"));
}

TEST(Schedule, HasLimits) {
  EXPECT_THROW((Schedule{Grain::kHour, at("1800-01-01"), 1, at("2024-01-01")}.due({})), Error);
  EXPECT_THROW((Schedule{Grain::kYear}.split({{at("9999-06-01"), at("9999-07-01")}})), Error);
  EXPECT_EQ((Schedule{Grain::kYear, at("2023-01-01"), INT64_MAX, at("2024-06-01")}.due({}).size()), 2U);
}

TEST(Schedule, AMonthAgoEndsWithItsMonth) {
  EXPECT_EQ(shift(at("2024-03-31 16:06"), Grain::kMonth, -1), at("2024-02-29 16:06"));
  EXPECT_EQ(shift(at("2024-02-29 16:06"), Grain::kYear, 1), at("2025-02-28 16:06"));
}

}  // namespace
}  // namespace flowstone::microbatch
