#include "jinja/modules.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "base/threads.h"
#include "jinja/ops.h"
#include "jinja/vm.h"

namespace flowstone::jinja {
namespace {

constexpr std::int64_t kJuly = 1'720'000'000'000'001;

TEST(Modules, HostsMakeTemporalValues) {
  EXPECT_EQ(repr(make_date(-1)), "datetime.date(1969, 12, 31)");
  EXPECT_EQ(repr(make_time(3'723'000'004)), "datetime.time(1, 2, 3, 4)");
  EXPECT_EQ(to_string(make_datetime(kJuly)), "2024-07-03 09:46:40.000001");
  EXPECT_EQ(to_string(make_datetime(kJuly, "UTC")), "2024-07-03 09:46:40.000001+00:00");
  EXPECT_EQ(iso_format(make_datetime(kJuly, "Europe/Paris")), "2024-07-03T11:46:40.000001+02:00");
  EXPECT_EQ(to_string(make_timedelta(1, -1)), "23:59:59.999999");
  EXPECT_EQ(iso_format("2024-07-03"), std::nullopt);
}

TEST(Modules, InstantsAreInUtc) {
  EXPECT_EQ(instant_of(make_datetime(kJuly, "Asia/Tokyo")), kJuly);
  EXPECT_EQ(instant_of(make_datetime(kJuly)), kJuly);
  EXPECT_EQ(instant_of(make_date(1)), 86'400'000'000);
  EXPECT_EQ(instant_of(make_time(1)), std::nullopt);
}

TEST(Modules, ValuesOutsidePythonsRangeAreRefused) {
  for (const std::int64_t extreme : {INT64_MIN, INT64_MAX}) {
    EXPECT_THROW(make_date(extreme), Error);
    EXPECT_THROW(make_time(extreme), Error);
    EXPECT_THROW(make_datetime(extreme), Error);
    EXPECT_THROW(make_datetime(extreme, "Asia/Tokyo"), Error);
    EXPECT_THROW(make_timedelta(extreme, extreme), Error);
  }
}

TEST(Modules, OthersAreAbsent) { EXPECT_TRUE(find_module("os").is_absent()); }

class NoGlobals final : public Globals {
 public:
  Value lookup(const Value& /*name*/) override { return Value::absent(); }
};

TEST(Modules, APatternWorksOnAnyThread) {
  NoGlobals globals;
  const Value pattern = Vm(globals).call(get_attribute(find_module("re"), "compile"), {"a."});
  const Value subject = std::string(5000, 'a');
  std::vector<std::size_t> counts(16);
  parallel_for(counts.size(), [&](std::size_t index, std::size_t /*worker*/) {
    counts[index] = Vm(globals).call(get_attribute(pattern, "findall"), {subject}).as_list().size();
  });
  EXPECT_EQ(counts, std::vector<std::size_t>(16, 2500));
}

}  // namespace
}  // namespace flowstone::jinja
