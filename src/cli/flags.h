#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/text.h"
#include "jinja/value.h"

namespace flowstone {

enum class FlagType : std::uint8_t {
  kSwitch,  ///< Takes no value, and has a `--no-` form.
  kText,
  kNumber,
  kWords,  ///< Takes every word up to the next flag, and may be given again.
  kYaml,   ///< A mapping.
};

/// Where a flag's value may come from. Each also allows those before it, and is outranked by them.
enum class FlagReach : std::uint8_t { kCommandLine, kEnvironment, kProject };

enum class FlagSupport : std::uint8_t {
  kWorks,
  kIgnored,  ///< It tunes a part of dbt that Flowstone has no need of.
  kMissing,  ///< Refused, unless it has its default.
};

/// One row of the table that drives parsing, environment variables, help and Invocation::args. The lists in it are
/// words between spaces.
struct Flag {
  std::string_view name;  ///< Without the dashes in front.
  FlagType type = FlagType::kSwitch;
  FlagReach reach = FlagReach::kEnvironment;
  std::string_view commands;  ///< "" for all.
  std::string_view help;
  std::string_view fallback;  ///< The default, as it would be typed.
  std::string_view aliases;   ///< With their dashes.
  std::string_view choices;
  FlagSupport support = FlagSupport::kWorks;

  /// "full_refresh": its name in Invocation::args and under `flags:`.
  std::string key() const;
  /// "DBT_ENGINE_FULL_REFRESH", then "DBT_FULL_REFRESH"; none if the environment cannot set it.
  Strings variables() const;
  Strings spellings() const;
  bool applies_to(std::string_view command) const;
  /// Checks and converts. `origin` names the flag or the variable in the UsageError.
  jinja::Value parse(std::string_view text, std::string_view origin) const;
  jinja::Value default_value() const;
};

std::span<const Flag> all_flags();

/// A command line that cannot be understood.
struct UsageError : std::exception {
  explicit UsageError(std::string message) : message(std::move(message)) {}
  const char* what() const noexcept override { return message.c_str(); }

  std::string message;
};

/// The pieces between spaces.
Strings words_of(std::string_view text);

}  // namespace flowstone
