#pragma once

#include "project/parser.h"

namespace flowstone {

/// Renders a node only to learn what it asks for: `ref()` and its like add to the draft's needs, and `config()` to its
/// own config.
class ParseContext : public Context {
 public:
  ParseContext(Runtime& runtime, Draft& draft);

  /// Makes `ref` and `source` the built-in ones, even if a macro has the name.
  void ignore_ref_overrides();
  /// Takes the arguments of a `config()` call.
  void configure(const jinja::Args& args, const Place& place);
  Draft& draft() const { return draft_; }
  /// The ids of the macros used so far join those that the node depends on.
  void record_macros() const;

 protected:
  Value make_builtin(std::string_view name) override;

 private:
  Draft& draft_;
};

}  // namespace flowstone
