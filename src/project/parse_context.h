#pragma once

#include "project/parser.h"

namespace flowstone {

/// Renders a node only to learn what it asks for: `ref()`, `source()` and similar calls add to the draft's needs, and
/// `config()` adds to the node's own config.
class ParseContext : public Context {
 public:
  ParseContext(Runtime& runtime, Draft& draft);

  /// Makes `ref` and `source` the built-in ones, even if a macro has the name.
  void ignore_ref_overrides();
  /// Takes the arguments of a `config()` call.
  void configure(const jinja::Args& args, const Place& place);
  Draft& draft() const { return draft_; }
  /// Adds the ids of the macros that were called so far to the macros that the node depends on.
  void record_macros() const;

 protected:
  Value make_builtin(std::string_view name) override;

 private:
  Draft& draft_;
};

}  // namespace flowstone
