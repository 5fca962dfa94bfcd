#include "jinja/template.h"

#include "jinja/compiler/generator.h"
#include "jinja/runtime/macro.h"

namespace flowstone::jinja {

Template compile(SourcePtr source, std::size_t begin, std::size_t end) {
  auto program = std::make_shared<Program>(Program{std::move(source)});
  Parser parser(*program, begin, end);
  Generator(*program, parser).generate_template(parser.parse_template());
  return program;
}

Value compile_macro(SourcePtr source, std::size_t begin, std::size_t end, std::string_view name, Value id) {
  auto program = std::make_shared<Program>(Program{std::move(source)});
  Parser parser(*program, begin, end);
  Generator(*program, parser).generate_macro(parser.parse_definition(), name);
  return Value::make<Macro>(program, program->routines.back(), nullptr, std::move(id));
}

bool has_markup(std::string_view text) {
  for (std::size_t at = text.find('{'); at < text.size() - 1 && !text.empty(); at = text.find('{', at + 1)) {
    if (text[at + 1] == '{' || text[at + 1] == '%' || text[at + 1] == '#') return true;
  }
  return false;
}

}  // namespace flowstone::jinja
