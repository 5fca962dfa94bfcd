#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "context/context.h"
#include "engine/dialect.h"

namespace flowstone::unit {

/// What stands in for the tables that a model reads. Use it under the template lock.
class Inputs {
 public:
  /// Finds the node that each entry of the test's `given` names.
  Inputs(Session& session, const Node& test, const Node& model);

  /// Makes `ref`, `source` and `this` of the context name the fixtures.
  void install(Context& context);
  /// The fixtures that the rendered model reads, as CTEs; "" if it reads none. Throws if it reads a table that has
  /// none.
  std::string ctes(std::string_view body) const;

 private:
  struct Input {
    const Node* node = nullptr;
    Value given;  ///< None if the test has no fixture for the node.
    Relation cte;
    bool used = false;
  };
  /// Shared with the functions of the context, which a template may keep.
  using List = std::vector<Input>;

  static Input& entry_for(List& inputs, const Runtime& runtime, const Node& node);
  static Error not_given(const Node& node);
  const Node& find_node(const std::string& text) const;
  Columns columns_of(const Node& node) const;
  std::string fixture_sql(const Input& input) const;
  std::string fixture_by_macros(const Input& input) const;

  Session& session_;
  const Node& test_;
  const Node& model_;
  std::shared_ptr<List> inputs_ = std::make_shared<List>();
};

}  // namespace flowstone::unit
