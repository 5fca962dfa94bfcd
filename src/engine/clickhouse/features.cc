#include "engine/clickhouse/features.h"

#include <array>
#include <cstdlib>
#include <utility>

namespace flowstone::clickhouse {
namespace {

constexpr std::array kSyntax = {feature::kInsertStart, feature::kSettingOrDefault, feature::kParallelWith,
                                feature::kCheckGrant, feature::kAttachAll};
constexpr std::array kSettings = {feature::kAtomicPopulate, feature::kUncheckedView, feature::kOneSnapshot,
                                  feature::kJoinOrder};

/// The year and the month.
std::pair<int, int> release_of(std::string_view version) {
  Strings parts = split(version, '.');
  parts.resize(2);
  return {std::atoi(parts[0].c_str()), std::atoi(parts[1].c_str())};
}

}  // namespace

Settings feature_settings() {
  Settings names;
  for (const std::string_view name : kSettings) names.emplace_back(name, "");
  return names;
}

Strings features_of(std::string_view version, const Pins& pins) {
  Strings found;
  if (release_of(version) >= release_of(kFullySupported)) found.assign(kSyntax.begin(), kSyntax.end());
  for (const std::string_view name : kSettings) {
    if (pins.may_change(name)) found.emplace_back(name);
  }
  return found;
}

}  // namespace flowstone::clickhouse
