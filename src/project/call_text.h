#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "jinja/object.h"

// Reads calls without running them, in the syntax that Jinja and Python share.
namespace flowstone {

/// `name(arguments)` as it is written. The views point into the text.
struct CallText {
  struct Argument {
    std::string_view keyword;  ///< "" if the argument is positional.
    std::string_view expression;
  };

  std::string_view name;  ///< The callee's name, including any dots.
  std::vector<Argument> arguments;
  std::size_t size = 0;  ///< The size of the call's text, including the closing parenthesis.
};

/// The call that the text starts with, if it starts with one. With `python`, `#` starts a comment.
std::optional<CallText> read_call(std::string_view text, bool python = false);
/// The position after the string literal that opens at `quote`.
std::size_t skip_string(std::string_view text, std::size_t quote);

/// The arguments of a call, evaluated.
struct LiteralArgs {
  jinja::Args args() const { return {positional, keywords}; }

  jinja::Values positional;
  std::vector<jinja::Keyword> keywords;
};

/// Evaluates a call's arguments. Returns nothing unless every argument is a literal.
std::optional<LiteralArgs> literal_args(const CallText& call);

/// The keyword arguments of the first `config()` in a template, as dbt's `unrendered_config` has them: a string
/// literal's value, and the source of any other expression. None if there is no such call.
jinja::Value unrendered_call(std::string_view code);
/// Whether all the Jinja in a model is `ref`, `source` and `config` calls with the simplest literals. dbt reads such
/// a model without rendering it, and then keeps the values themselves in `unrendered_config`.
bool is_static_model(std::string_view code);

}  // namespace flowstone
