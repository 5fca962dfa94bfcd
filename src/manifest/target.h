#pragma once

#include <string>

#include "base/source.h"
#include "jinja/value.h"

namespace flowstone {

/// One output of a profile.
struct Target {
  std::string profile_name;
  std::string name;
  std::string type;
  int threads = 1;
  jinja::Value settings;  ///< The output's rendered keys. They may hold secrets.
  Place place;            ///< Where profiles.yml declares the output.
};

}  // namespace flowstone
