#pragma once

#include <gtest/gtest.h>

#include <string>

#include "base/error.h"
#include "jinja/ops.h"
#include "jinja/vm.h"

namespace flowstone::jinja {

/// A host whose globals are a dict.
class VmFixture : public testing::Test, public Globals {
 protected:
  Value lookup(const Value& name) override { return names[name.as_string()]; }

  Value define(const std::string& name, const std::string& text) {
    Value macro = compile_macro(make_source(name + ".sql", text), 0, text.size(), name);
    names.as_dict().set(name, macro);
    return macro;
  }
  std::string render(const std::string& text) {
    return Vm(*this, options).render(compile(make_source("model.sql", text)));
  }
  Error failure(const std::string& text) {
    try {
      return internal_error("It rendered as '{}'", render(text));
    } catch (const Error& error) {
      return error;
    }
  }
  void expect_failure(const std::string& text, std::string_view part) {
    const std::string message = failure(text).render();
    EXPECT_NE(message.find(part), std::string::npos) << text.substr(0, 200) << "\n" << message;
  }

  Value names = Value::dict();
  VmOptions options;
};

}  // namespace flowstone::jinja
