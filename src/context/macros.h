#pragma once

#include <string_view>
#include <unordered_map>

#include "manifest/manifest.h"

namespace flowstone {

/// Finds macros by dbt's rules. It never changes once made, so all threads share it. Each search returns null if no
/// macro matches.
class MacroIndex {
 public:
  /// Throws if a package has two macros of one name.
  MacroIndex(const Manifest& manifest, std::string_view engine_type);

  const Macro* in_package(std::string_view package, std::string_view name) const;
  bool has_package(std::string_view package) const { return packages_.contains(package); }
  /// What a bare name means to a node of this package: its own macro, else the root project's, else the built-in one.
  const Macro* find(std::string_view name, std::string_view from_package) const;
  /// The macro that `adapter.dispatch(name, space)` means to a node of `from_package`. `space` may be "".
  const Macro* dispatch(std::string_view name, std::string_view space, std::string_view from_package) const;
  /// A project's own `{% materialization %}`: the one for this engine, or the `default` one. The root project comes
  /// first. The built-in ones are not macros.
  const Macro* materialization(std::string_view name, bool for_this_engine, bool root_only) const;
  /// The names of one package's macros, for suggestions.
  Strings names(std::string_view package) const;

 private:
  using ByName = std::unordered_map<std::string_view, const Macro*>;

  const Manifest& manifest_;
  std::string engine_prefix_;
  std::unordered_map<std::string_view, ByName> packages_;
  std::unordered_map<std::string, Strings> search_orders_;
};

}  // namespace flowstone
