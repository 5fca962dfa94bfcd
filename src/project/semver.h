#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/text.h"

namespace flowstone {

/// A semantic version. As in dbt, the dash in front of a pre-release may be left out.
struct Version {
  /// Parses a version. Throws if the text is malformed.
  explicit Version(std::string_view text);
  std::strong_ordering operator<=>(const Version& other) const;

  std::array<std::uint64_t, 3> numbers{};
  Strings prerelease;  ///< The dot-separated parts of the pre-release; empty for a release.
};

/// A version, and perhaps a comparison in front of it: ">=1.3.0".
struct Requirement {
  /// Parses a requirement. Throws if the text is malformed.
  explicit Requirement(std::string_view text);
  /// Whether the version meets the requirement. "<2.0.0" admits no pre-release of 2.0.0.
  bool admits(const Version& candidate) const;

  std::string sign;
  Version version;
};

}  // namespace flowstone
