#pragma once

#include <cstdint>
#include <string_view>

#include "base/text.h"
#include "jinja/value.h"

namespace flowstone {

/// What `--warn-error` and `--warn-error-options` make of each warning.
class WarningPolicy {
 public:
  enum class Verdict : std::uint8_t { kWarn, kError, kSilence };

  WarningPolicy() = default;
  /// `options` is a dict of `error`, `warn` and `silence`, or the older `include` and `exclude`. Throws if it is
  /// malformed.
  WarningPolicy(bool all_are_errors, const jinja::Value& options);

  Verdict judge(std::string_view event_name) const;

 private:
  bool forced_ = false;
  bool errors_by_default_ = false;
  Strings error_;
  Strings warn_;
  Strings silence_;
};

}  // namespace flowstone
