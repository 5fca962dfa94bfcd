#include "compile/ephemeral.h"

#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "sql/tokens.h"

namespace flowstone {
namespace {

/// The ephemeral models above a node, each after its own parents.
struct Ancestors {
  void add(const std::vector<const Node*>& parents) {
    for (const Node* parent : parents) {
      if (!seen.insert(parent->unique_id).second) continue;
      Body body;
      try {
        body = render(*parent);
      } catch (Error& error) {
        if (error.subject.empty()) error.subject = parent->describe();
        throw;
      }
      add(body.ephemeral_refs);
      ids.push_back(parent->unique_id);
      ctes.push_back(fmt::format("{} as (\n{}\n)", runtime.cte_of(*parent).render(),
                                 runtime.engine.dialect().trim_query(body.sql)));
    }
  }

  const Runtime& runtime;
  const std::function<Body(const Node&)>& render;
  std::unordered_set<std::string> seen;
  Strings ids;
  Strings ctes;
};

}  // namespace

Body render_body(Context& context) {
  std::string sql = context.render(context.node()->code());
  return {std::move(sql), context.ephemeral_refs()};
}

Compiled with_ephemeral_parents(const Runtime& runtime, Body body,
                                const std::function<Body(const Node&)>& render_parent) {
  Ancestors ancestors{runtime, render_parent};
  ancestors.add(body.ephemeral_refs);
  Compiled compiled{
      .done = true, .body = std::move(body.sql), .ctes = join(ancestors.ctes, ", "), .ephemeral = ancestors.ids};
  compiled.code = prepend_ctes(compiled.body, compiled.ctes, runtime.engine.dialect().traits().syntax);
  return compiled;
}

}  // namespace flowstone
